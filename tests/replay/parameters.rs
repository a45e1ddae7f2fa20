//! Properties that run once for each node, topic or id.

use fastrand::Rng;
use serde_json::json;

use crate::rosmon::{Folder, replay};

const NODES: [&str; 3] = ["a", "b", "c"];
const TOPICS: [&str; 3] = ["u", "v", "w"];

fn event(time: f64, node: &str, kind: &str, topic: &str) -> String {
    json!({"time": time, "node_event": {"node": node, "type": kind, "topic": topic}}).to_string()
        + "\n"
}

fn past(rng: &mut Rng, depth: u32) -> String {
    const ATOMS: [&str; 6] = [
        "$n.register",
        "$n.unregister",
        "$n.publish($t)",
        "$n.send($t)",
        "$t.subscribe",
        "a.unpublish(u)",
    ];
    let choice = if depth == 0 { 0 } else { rng.u8(..8) };
    let mut part = || past(rng, depth.saturating_sub(1));
    match choice {
        0 => ATOMS[rng.usize(..ATOMS.len())].to_owned(),
        1 => format!("(!{})", part()),
        2 => format!("((*) {})", part()),
        3 => format!("(<*> {})", part()),
        4 => format!("(<*>[0,3] {})", part()),
        5 => format!("({} S {})", part(), part()),
        6 => format!("({} and {})", part(), part()),
        _ => format!("({} or {})", part(), part()),
    }
}

#[test]
fn it_counts_what_one_plain_property_for_each_binding_counts() {
    let mut violations = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let demand = match rng.u8(..3) {
            0 => format!("<>[0,4] {}", past(rng, 1)),
            _ => past(rng, 3),
        };
        let formula = format!("ltl: [] $n.send($t) => {demand}\n");
        let mut scenario = format!("Source: node: a, b, c  topic: u, v, w\nProperty:\n{formula}");
        for (node, topic) in NODES
            .iter()
            .flat_map(|node| TOPICS.map(|topic| (node, topic)))
        {
            scenario += &formula.replace("$n", node).replace("$t", topic);
        }
        let kinds = [
            "register",
            "unregister",
            "publish",
            "unpublish",
            "subscribe",
            "send",
            "send",
        ];
        let line = |step| {
            event(
                f64::from(step) / 4.0,
                NODES[rng.usize(..3)],
                kinds[rng.usize(..kinds.len())],
                TOPICS[rng.usize(..3)],
            )
        };
        let trace: String = (0..120).map(line).collect();

        let run = replay(&scenario, &trace);

        if run.stderr.contains("never true in one step") {
            continue;
        }
        let counts: Vec<u64> = serde_json::from_value(run.column("violations")).unwrap();
        assert_eq!(
            counts[0],
            counts[1..].iter().sum::<u64>(),
            "seed {seed}: {formula}"
        );
        violations += counts[0];
    }
    assert!(violations > 1000);
}

#[test]
fn the_alert_names_the_binding_and_each_binding_has_its_own_episode() {
    let scenario = r#"Source: node: * as anyone
        Property: ltl: [] $n.send($t) => <*> $n.publish($t)  @violation: print "{$n} on {$t}""#;
    let trace = [
        ("a", "publish", "u"),
        ("a", "send", "u"),
        ("b", "send", "u"),
        ("a", "send", "v"),
        ("b", "send", "u"),
    ];
    let trace: String = trace
        .map(|(node, kind, topic)| event(1.0, node, kind, topic))
        .concat();

    let run = replay(scenario, trace);

    assert_eq!(
        run.each("binding"),
        json!([{"n": "/b", "t": "/u"}, {"n": "/a", "t": "/v"}])
    );
    assert_eq!(run.each("message"), json!(["/b on /u", "/a on /v"]));
    assert_eq!(
        (run.column("violations"), run.column("episodes")),
        (json!([3]), json!([2]))
    );
}

const GOALS: &str = "Source: topic: goal, result
    Event: asked: goal.id == $id  done: result.id == $id
    Property: ltl: [] asked => <>[0,5min] done";

fn message(time: u32, topic: &str, id: impl Into<serde_json::Value>) -> String {
    json!({"time": time, "message": {topic: {"id": id.into()}}}).to_string() + "\n"
}

#[test]
fn each_goal_needs_its_own_result() {
    let trace = [
        (0, "goal", "g1"),
        (1, "goal", "g2"),
        (2, "result", "g2"),
        (3, "result", "g3"),
        (400, "goal", "g4"),
    ];

    let run = replay(
        GOALS,
        trace
            .map(|(time, topic, id)| message(time, topic, id))
            .concat(),
    );

    let alert = &run.records()[0];
    assert_eq!(
        (&alert["time"], &alert["binding"]),
        (&json!(300.0), &json!({"id": "g1"}))
    );
    assert_eq!(run.column("violations"), json!([1]));
}

#[test]
fn answered_goals_take_no_room_but_too_many_open_ones_are_blind() {
    let goals = |answered: bool| -> String {
        let answer = |id| {
            if answered {
                message(0, "result", id)
            } else {
                String::new()
            }
        };
        (0..101_000)
            .map(|id| message(0, "goal", id) + &answer(id))
            .collect()
    };
    assert_eq!(replay(GOALS, goals(true)).column("status"), json!(["ok"]));
    let crowded = replay(GOALS, message(0, "result", -1) + &goals(false));
    assert_eq!(crowded.column("status"), json!(["blind"]));
    assert!(crowded.stdout.contains("cap"), "{}", crowded.stdout);
}

#[test]
fn a_rule_past_a_limit_is_refused_with_its_place_beside_other_mistakes() {
    let scenario = "Source: topic: t\nProperty:\nltl: [] t.a == $a or t.b == $b or t.c == $c or t.d == $d or t.e == $e\nltl: [] typo";

    let run = replay(scenario, "");

    assert_eq!(run.status, 2);
    for said in ["at most 4 parameters", "s.rosmon:3:6", "s.rosmon:4:9"] {
        assert!(run.stderr.contains(said), "{}", run.stderr);
    }
}

#[test]
fn instances_keep_within_a_limit_on_memory_and_the_rule_is_blind_past_it() {
    let scenario = "Source: topic: goal, result
        Property: ltl: [] goal.id == $id => <>[0,1000s] result.id == $id";
    let line = |id| format!("{{\"message\":{{\"goal\":{{\"id\":{id}}}}}}}\n");
    let folder = Folder::new(scenario, (0..100_000).map(line).collect::<String>());
    let limited = format!(
        "ulimit -v 150000; exec {} replay r.jsonl s.rosmon",
        env!("CARGO_BIN_EXE_rosmon")
    );

    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", &limited])
        .current_dir(folder.path())
        .output()
        .unwrap();

    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("memory"),
        "{output:?}"
    );
}
