//! `tf()` beside tf2's own buffer, on trees that grow, move and are hung up anew. Each round
//! renews every moving link, so that tf2 has nothing to interpolate.

use std::process::Command;

use fastrand::Rng;
use rosmon_bed::in_checkout;
use serde_json::{Value, json};

use crate::batch::{TICK, output, records};

const TREES: u64 = 100;
const ROUNDS: usize = 5;
const PAIRS: usize = 6;

fn random_link(random: &mut Rng, child: usize, is_static: bool) -> Value {
    let [x, y, z, a, b, c, d] = [(); 7].map(|()| random.f64() * 20.0 - 10.0);
    let length = [a, b, c, d].into_iter().fold(0.0, f64::hypot);
    let slash = if random.u8(..5) == 0 { "/" } else { "" };
    json!({
        "is_static": is_static,
        "header": {"frame_id": format!("{slash}f{}", random.usize(child.saturating_sub(3)..child))},
        "child_frame_id": format!("f{child}"),
        "transform": {
            "translation": {"x": x, "y": y, "z": z},
            "rotation": {"x": a / length, "y": b / length, "z": c / length, "w": d / length},
        },
    })
}

fn random_case(random: &mut Rng) -> Value {
    let frames = random.usize(2..14);
    let mut rounds = vec![Vec::new(); ROUNDS];
    for child in 1..frames {
        let (is_static, first) = (random.u8(..3) == 0, random.usize(..6).saturating_sub(3));
        for links in rounds
            .iter_mut()
            .skip(first)
            .take(if is_static { 1 } else { ROUNDS })
        {
            links.push(random_link(random, child, is_static));
        }
    }
    rounds.iter_mut().for_each(|links| random.shuffle(links));
    let pairs = [(); PAIRS].map(|()| {
        let target = random.usize(..frames);
        [target, (target + random.usize(1..frames)) % frames].map(|it| format!("f{it}"))
    });
    json!({"rounds": rounds, "pairs": pairs})
}

/// For each round and then each pair, the seven numbers.
fn ours(case: &Value) -> Vec<Vec<Option<Vec<f64>>>> {
    let mut scenario = "Source: topic: ask  Property:".to_owned();
    for pair in case["pairs"].as_array().unwrap() {
        let parts = ["translation.x", "translation.y", "translation.z"].into_iter();
        let parts = parts.chain(["rotation.x", "rotation.y", "rotation.z", "rotation.w"]);
        let frames = format!("{}, {}", pair[0], pair[1]).replace('"', "'");
        let shown: String = parts.map(|it| format!("{{tf({frames}).{it}}} ")).collect();
        scenario += &format!("\nltl: [] !ask.send  @violation: print \"{shown}\"");
    }
    let mut lines = Vec::new();
    for (round, links) in case["rounds"].as_array().unwrap().iter().enumerate() {
        let time = round * TICK;
        for (topic, is_static) in [("/tf", false), ("/tf_static", true)] {
            let links = links.as_array().unwrap().iter();
            let links: Vec<_> = links.filter(|it| it["is_static"] == is_static).collect();
            let message = |some| json!({"time": time, "message": {topic: {"transforms": some}}});
            lines.extend(links.chunks(3).map(message));
        }
        lines.push(json!({"time": time + 1, "message": {"/ask": {}}}));
    }
    let recording: String = lines.iter().map(|it| format!("{it}\n")).collect();
    let mut alerts = records(&scenario, &recording);
    alerts.retain(|it| it["type"] == "violation");
    let numbers = |alert: &Value| {
        let words = alert["message"].as_str().unwrap().split_whitespace();
        words.map(|it| it.parse().ok()).collect()
    };
    let rounds = alerts.chunks(PAIRS);
    rounds
        .map(|round| round.iter().map(numbers).collect())
        .collect()
}

#[test]
fn a_transform_is_what_tf2_looks_up_and_is_unknown_where_tf2_has_none() {
    let cases = Vec::from_iter((0..TREES).map(|seed| random_case(&mut Rng::with_seed(seed))));
    let mut python = Command::new("/usr/bin/python3");
    python
        .arg("-B")
        .arg(in_checkout("tests/oracles/tf2_lookups.py"));
    let answer = output(&mut python, &json!(cases).to_string());
    let theirs: Vec<Vec<Vec<Option<Vec<f64>>>>> = serde_json::from_str(&answer).unwrap();

    let (mut found, mut broken) = (0, 0);
    for (seed, (case, theirs)) in cases.iter().zip(theirs).enumerate() {
        let ours = ours(case).concat();
        assert_eq!(ours.len(), ROUNDS * PAIRS, "seed {seed}");
        for (ours, theirs) in ours.into_iter().zip(theirs.concat()) {
            let context = format!("seed {seed}: {ours:?}, but tf2 has {theirs:?}");
            assert_eq!(ours.is_some(), theirs.is_some(), "{context}");
            let Some((ours, mut theirs)) = ours.zip(theirs) else {
                broken += 1;
                continue;
            };
            let sign = theirs[6].signum();
            theirs[3..].iter_mut().for_each(|it| *it *= sign);
            let mut apart = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs());
            assert!(apart.all(|it| it < 1e-9), "{context}");
            found += 1;
        }
    }
    println!("{found} transforms and {broken} broken chains");
    assert!(found > 2000 && broken > 100);
}
