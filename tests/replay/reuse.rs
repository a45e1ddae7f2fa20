//! Constants, includes, and rules that run once for each namespace or element.

use serde_json::{Value, json};

use crate::rosmon::{Folder, read, replay, values_of_x};

const RULE: &str = "include \"../shared/limits.rosmon\"
Source: topic: t
Property: ltl: [] t.x <= limit";

fn robot(limits: &str) -> Folder {
    Folder::new("", values_of_x(&["3"]))
        .with("rules/own/speed.rosmon", RULE)
        .with("rules/shared/limits.rosmon", limits)
}

#[test]
fn an_included_constant_can_be_set_and_those_made_of_it_follow() {
    let folder = robot("\u{feff}CONST:\r\n  top: 2\r\n\r\n  limit: 2 * top\r\n");
    for (flags, margin) in [
        ("", 1.0),
        ("--set top=1", -1.0),
        ("--set top=1 --set limit=9", 6.0),
    ] {
        let run = folder.run(&format!("replay r.jsonl rules --json {flags}"));
        assert_eq!(run.column("margin"), json!([margin]), "{run:?}");
    }
    for (flags, why) in [
        ("--set tpo=1", "did you mean `top`?"),
        ("--set top", "such as top_speed=1.5"),
        ("--set top=1+", "top"),
        ("--set top=fast", "top"),
    ] {
        for command in ["replay r.jsonl rules", "check rules"] {
            let run = folder.run(&format!("{command} {flags}"));
            assert!(run.status == 2 && run.stderr.contains(why), "{run:?}");
        }
    }
}

#[test]
fn evidence_replays_with_the_constants_that_it_was_judged_by() {
    let folder = robot("Const: limit: 4");
    assert_eq!(
        folder
            .run("replay r.jsonl rules --set limit=2 --evidence kept")
            .status,
        1
    );

    let mut kept = std::fs::read_dir(folder.path().join("kept")).unwrap();
    let file = kept.next().unwrap().unwrap().file_name();

    let again = folder.run(&format!("replay kept/{} rules --json", file.display()));
    assert_eq!(again.column("status"), json!(["violated"]), "{again:?}");
}

#[test]
fn an_included_property_runs_once_although_its_file_is_in_the_folder() {
    let folder = robot("Const: limit: 4  Source: topic: t as u  Property: ltl low: [] u.x > 0");

    assert_eq!(
        folder.run("replay r.jsonl rules --json").column("name"),
        json!(["low", "V2"])
    );
}

#[test]
fn a_bad_include_is_an_error_with_its_file_and_line() {
    for (limits, expected) in [
        (
            "\ninclude \"../own/speed.rosmon\"",
            ["would include itself", "limits.rosmon:2"],
        ),
        (
            "\ninclude \"limits.rosmon\"",
            ["would include itself", "limits.rosmon:2"],
        ),
        (
            "include \"gone.rosmon\"",
            ["No such file", "limits.rosmon:1"],
        ),
        (
            "include \"/dev/zero\"",
            ["no plain file", "limits.rosmon:1"],
        ),
        (
            "Const:\n limit: 4\n other: nope",
            ["nope", "limits.rosmon:3"],
        ),
    ] {
        let run = robot(limits).run("replay r.jsonl rules");
        assert_eq!(run.status, 2, "{run:?}");
        assert!(expected.iter().all(|it| run.stderr.contains(it)), "{run:?}");
    }
}

fn lines(messages: impl IntoIterator<Item = (f64, String, Value)>) -> String {
    let line = |(time, topic, fields): (f64, String, Value)| json!({"time": time, "message": {topic: fields}});
    messages
        .into_iter()
        .map(|it| format!("{}\n", line(it)))
        .collect()
}

fn command(time: f64, robot: &str, speed: f64) -> (f64, String, Value) {
    (
        time,
        format!("/{robot}/cmd_vel"),
        json!({"linear": {"x": speed, "y": 0}}),
    )
}

#[test]
fn each_robot_has_its_own_variables_and_an_alert_names_it() {
    let scenario = "Source: topic: /$robot/cmd_vel as cmd  Var: v: cmd.linear.x
        Property: ltl: [] abs(v - prev(v)) < 1";
    let commands = [("a", 0.0), ("b", 5.0), ("a", 0.5), ("b", 5.5), ("b", 7.0)];
    let commands = (0..)
        .zip(commands)
        .map(|(time, (robot, v))| command(time.into(), robot, v));

    let run = replay(scenario, lines(commands));

    assert_eq!(run.each("binding"), json!([{"robot": "b"}]));
    assert_eq!(
        (run.column("steps"), run.column("margin")),
        (json!([3]), json!([-0.5]))
    );
}

#[test]
fn with_no_robot_or_too_many_the_rule_is_not_ok() {
    let scenario = read("specs/fleet_speed_limit.rosmon");
    let crowd = (0..1001).map(|it| command(0.0, &format!("r{it}"), 1.0));
    let none = [(0.0, "/cmd_vel".to_owned(), json!({}))];

    assert_eq!(
        replay(&scenario, lines(crowd)).column("status"),
        json!(["blind"])
    );
    assert_eq!(
        replay(&scenario, lines(none)).column("status"),
        json!(["unchecked"])
    );
}

#[test]
fn an_item_is_named_when_its_own_time_is_up() {
    let item = |time, name, level| {
        let status = json!({"status": [{"name": name, "level": level, "message": "down"}]});
        (time, "/diagnostics".to_owned(), status)
    };
    let items = [
        item(0.0, "gps", 0),
        item(1.0, "lidar", 2),
        item(4.0, "gps", 2),
        item(8.0, "gps", 0),
    ];

    let run = replay(&read("specs/diagnostics.rosmon"), lines(items));

    assert_eq!(run.each("message"), json!(["lidar: down"]));
    assert_eq!(run.records()[0]["time"], 6.0);
}
