//! A rule that needs two events in one step is refused, since it would pass whatever happened.

use crate::rosmon::replay;

const NAMES: &str = "Source: topic: stop, odom, /left/* as left, /right/* as right, */scan as scans
    node: planner, driver
    Event: halt: stop.send  both: stop.send and odom.send
    Property: ";

#[test]
fn each_spelling_is_refused_with_the_two_events_named() {
    for (property, one, other) in [
        (
            "ltl: [] (stop.send and odom.x == $x0) => [][0,2s] odom.x - $x0 < 0.3",
            "stop.send",
            "odom.x == $x0",
        ),
        (
            "ltl: [] !(halt and odom.x > 1 and odom.send)",
            "halt",
            "odom.send",
        ),
        ("ltl: [] halt => !odom.send", "halt", "odom.send"),
        ("ltl: [] !halt or !odom.send", "halt", "odom.send"),
        (
            "ltl: [] halt => (odom.send => odom.x < 1)",
            "halt",
            "odom.send",
        ),
        ("ltl: [] halt => <>[0,1s] !odom.send", "halt", "odom.send"),
        (
            "ltl: [] !<*> (halt and (odom.send or left.send))",
            "halt",
            "odom.send",
        ),
        (
            "ltl: [] !(left.send and right.send)",
            "left.send",
            "right.send",
        ),
        (
            "ltl: [] !(planner.send and driver.send)",
            "planner.send",
            "driver.send",
        ),
        (
            "ltl: [] !($n.register and $n.send)",
            "$n.register",
            "$n.send",
        ),
        ("ere: halt both", "stop.send", "odom.send"),
    ] {
        let run = replay(&format!("{NAMES}{property}"), "");
        let said = format!("`{one}` and `{other}` are never true in one step");
        assert_eq!(run.status, 2, "{property}");
        assert!(run.stderr.contains(&said), "{property}: {}", run.stderr);
        assert!(run.stderr.contains("<*>[0,100ms]"), "{}", run.stderr);
    }
}

#[test]
fn two_names_that_one_event_can_have_are_accepted() {
    for property in [
        "ltl: [] !(halt and planner.send)",
        "ltl: [] !(left.send and scans.send)",
        "ltl: [] halt and odom.x > 1 => <>[0,1s] odom.send",
        "ltl: [] halt => [][0,1s] !odom.send",
        "ltl: [] (halt or odom.send) and !left.send => odom.x < 1",
        "ltl: [] odom.send and <*>[0,100ms] halt => odom.x < 1",
        "ltl: [] odom.id == $id and odom.owner == $owner => odom.x < 1",
    ] {
        let run = replay(&format!("{NAMES}{property}"), "");
        assert_ne!(run.status, 2, "{property}: {}", run.stderr);
    }
}
