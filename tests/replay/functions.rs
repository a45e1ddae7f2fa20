//! Maths, geometry, windows and text, beyond what the manual's own traces show.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::rosmon::{Folder, replay};

fn on_t(time: f64, fields: Value) -> String {
    json!({"time": time, "message": {"/t": fields}}).to_string() + "\n"
}

#[test]
fn a_bad_argument_is_an_error_with_its_line() {
    for (formula, why) in [
        ("matches(t.s, \"(a\")", "unclosed group"),
        ("matches(t.s, \"(a{100}){100}\")", "size limit"),
        ("matches(t.s, t.r)", "matches"),
        ("inside(t.x, t.y, [[0,0],[1,1]])", "3 to 200 corners"),
        ("inside(t.x, t.y, [[0,0],[2,2],[2,0],[0,2]])", "cross"),
        ("inside(t.x, t.y, [[0,0],[1,1],[2,2]])", "no area"),
        ("tf(\"map\", \"base\").position.x > 0", "translation"),
        ("sqrt(\"four\") > 0", "number"),
        ("atan2(t.y) > 0", "atan2"),
    ] {
        let scenario = format!("Source: topic: t\nProperty:\nltl: [] {formula}");
        let run = Folder::new(&scenario, "").run("check s.rosmon");
        assert_eq!(run.status, 2, "{run:?}");
        assert!(
            run.stderr.contains(why) && run.stderr.contains("s.rosmon:3"),
            "{run:?}"
        );
    }
}

#[test]
fn outside_its_domain_a_function_is_a_violation() {
    for call in [
        "sqrt(x)",
        "log(x + 2)",
        "asin(x)",
        "pow(x, 0.5)",
        "clamp(1, 0, x)",
        "number(t.s)",
    ] {
        let scenario = format!("Source: topic: t  Var: x: t.x  Property: ltl: [] !({call} > 99)");
        let run = replay(&scenario, on_t(0.0, json!({"x": -2, "s": "12 V"})));
        assert_eq!(run.column("status"), json!(["violated"]), "{call}");
    }
}

#[test]
fn no_new_word_is_reserved() {
    let scenario = "Source: topic: t, tf as include
        Var: pi: t.x  sum: t.x  uptime: t.x  deg: t.x  over: t.x  held: t.x  distance: t.x
        Event: never: pi > 3  always: sum > 3  after: over > 3  within: held > 3
        Property: ltl rule: [] !(never or always or after or within) and uptime + deg + distance == 3";

    assert_eq!(
        replay(scenario, on_t(0.0, json!({"x": 1}))).column("status"),
        json!(["ok"])
    );
}

#[test]
fn an_alert_names_the_element_that_failed() {
    for formula in [
        "all r in t.ranges: r > 1",
        "!(any r in t.ranges: r < 1)",
        "min(t.ranges) > 1",
        "min(r for r in t.ranges if finite(r)) > 1",
    ] {
        let scenario = format!("Source: topic: t  Property: ltl: [] {formula}");
        let run = replay(&scenario, on_t(0.0, json!({"ranges": [4, 3, 0.5, 2]})));
        assert_eq!(
            run.each("values")[0]["ranges[2]"],
            0.5,
            "{formula}: {run:?}"
        );
    }
}

/// Each message carries what the definitions give for the window that ends with it.
#[test]
fn a_window_agrees_with_working_it_out_from_all_its_samples() {
    let names = ["min", "max", "sum", "mean", "stddev", "integral"];
    let rule = |name| format!("ltl: [] t.send => abs({name}(v over 2s) - t.{name}_) < 1e-6\n");
    let scenario = format!(
        "Source: topic: t  Var: v: t.v  Property: {}",
        names.map(rule).concat()
    );
    for seed in 0..10 {
        let (mut random, mut recording) = (Rng::with_seed(seed), String::new());
        let (mut samples, mut now) = (Vec::new(), 0.0);
        for _ in 0..300 {
            now += f64::from(random.u8(1..40)) / 64.0;
            let v = 1000.0 + f64::from(random.i8(..));
            samples.push((now, v));
            let within = samples.iter().filter(|it| it.0 > now - 2.0);
            let within: Vec<f64> = within.map(|it| it.1).collect();
            let (sum, count) = (within.iter().sum::<f64>(), within.len() as f64);
            let spread: f64 = within.iter().map(|it| (it - sum / count).powi(2)).sum();
            let area =
                |pair: &[(f64, f64)]| pair[0].1 * (pair[1].0 - pair[0].0.max(now - 2.0)).max(0.0);
            recording += &on_t(
                now,
                json!({
                    "v": v,
                    "min_": within.iter().copied().reduce(f64::min),
                    "max_": within.iter().copied().reduce(f64::max),
                    "sum_": sum,
                    "mean_": sum / count,
                    "stddev_": (spread / count).sqrt(),
                    "integral_": samples.windows(2).map(area).sum::<f64>(),
                }),
            );
        }
        let run = replay(&scenario, recording);
        assert_eq!(
            run.column("status"),
            json!(vec!["ok"; 6]),
            "seed {seed}: {run:?}"
        );
        assert!(
            run.column("steps")
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it.as_u64() > Some(280))
        );
    }
}

#[test]
fn a_chain_that_never_forms_is_unchecked_and_a_cycle_is_no_chain() {
    let scenario = "Property: ltl: [] tf('map', 'base').translation.x < 1";
    let link = |parent: &str, child: &str| {
        let (shift, turn) = (
            json!({"x": 0, "y": 0, "z": 0}),
            json!({"x": 0, "y": 0, "z": 0, "w": 1}),
        );
        let transform = json!({"translation": shift, "rotation": turn});
        let link = json!({"header": {"frame_id": parent}, "child_frame_id": child, "transform": transform});
        json!({"message": {"/tf": {"transforms": [link]}}}).to_string() + "\n"
    };
    for (links, status) in [
        (vec![("odom", "base")], "unchecked"),
        (
            vec![("odom", "base"), ("base", "odom"), ("map", "dock")],
            "unchecked",
        ),
        (vec![("odom", "base"), ("map", "odom")], "ok"),
        (
            vec![
                ("odom", "base"),
                ("map", "odom"),
                ("moon", "odom"),
                ("odom", "base"),
            ],
            "blind",
        ),
    ] {
        let recording: String = links.iter().map(|(a, b)| link(a, b)).collect();
        assert_eq!(
            replay(scenario, recording).column("status"),
            json!([status]),
            "{links:?}"
        );
    }
}
