//! A watchdog over a glob, where one live robot hides a dead one.

use serde_json::json;

use crate::check::check;
use crate::rosmon::replay;

const NAMES: &str =
    "Source: topic: /robot*/scan as scan, go  Var: near: scan.x expires 1s  Property: ";

fn warning(property: &str) -> Option<String> {
    let record = check(&format!("{NAMES}{property}"), "--json")
        .records()
        .remove(0);
    let mut warnings = record["warnings"].as_array().unwrap().iter();
    let found = warnings.find(|it| it["kind"] == "watchdog_over_glob")?;
    Some(found["message"].as_str()?.to_owned())
}

#[test]
fn each_kind_of_watchdog_is_warned_of() {
    for property in [
        "ltl: [] age(scan) <= 300ms",
        "ltl: [] age(scan.x) <= 300ms",
        "ltl: [] dt(scan) <= 300ms",
        "ltl: [] rate(scan, 1s) >= 5",
        "ltl: [] !(5 > count(scan, 1s))",
        "ltl: [] go.send => near > 0",
        "ltl: [] go.send => <>[0,1s] scan.send",
        "ltl: [] scan.send => o[0,1s] scan.send",
        "ltl: [] go.send => <*>[0,1s] scan.x > 0",
    ] {
        let message = warning(property).expect(property);
        assert!(message.contains("`/robot*/scan`"), "{message}");
    }
}

#[test]
fn a_rule_that_any_one_topic_can_break_is_not() {
    for property in [
        "ltl: [] scan.x < 5",
        "ltl: [] rate(scan, 1s) <= 100",
        "ltl: [] age(go) <= 1s",
        "ltl: [] go.send => !<*>[0,1s] scan.send",
        "ltl: [] scan.send => <>[0,1s] go.send",
    ] {
        assert_eq!(warning(property), None, "{property}");
    }
}

#[test]
fn the_rule_that_it_suggests_finds_the_dead_robot() {
    let message = warning("ltl: [] age(scan) <= 1s").unwrap();
    let suggested = format!("ltl: {}", message.rsplit('`').nth(1).unwrap());
    assert_eq!(warning(&suggested), None);
    let scans = (0..10).flat_map(|time| [(time, 1), (time, 2)]);
    let line =
        |(time, robot)| json!({"time": time, "message": {format!("/robot{robot}/scan"): {}}});
    let alive = scans.filter(|&(time, robot)| robot == 1 || time < 4);
    let trace: String = alive.map(|it| format!("{}\n", line(it))).collect();

    let run = replay(&format!("{NAMES}{suggested}"), trace);

    assert_eq!(run.column("violations"), json!([1]));
    assert_eq!(run.records()[0]["binding"], json!({"t": "/robot2/scan"}));
}
