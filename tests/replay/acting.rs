//! `publish`, `call` and `Gate:`, as `check` reads them.

use crate::rosmon::{Finished, Folder};

const RULE: &str = "Source: topic: t  Property: ltl calm: [] t.x < 1\n";

fn check(scenario: &str) -> Finished {
    Folder::new("", "")
        .with("own.rosmon", scenario)
        .run("check own.rosmon")
}

#[track_caller]
fn assert_refused(scenario: &str, why: &str) {
    let checked = check(scenario);
    assert!(
        checked.status == 2 && checked.stderr.contains(why),
        "{scenario}: {checked:?}"
    );
}

#[test]
fn a_wrong_type_field_or_value_is_an_error_that_names_it() {
    for (action, why) in [
        ("std_msgs/Boolean {}", "std_msgs/Boolean"),
        (
            "std_msgs/Bool {date: true}",
            "has no field `date`; it has data",
        ),
        ("std_msgs/Bool {data: 1}", "`data` takes true or false"),
        ("std_msgs/UInt8 {data: 256}", "`data` can't hold 256"),
        ("std_msgs/String {data: 1}", "`data` is a string"),
        (
            "std_msgs/Bool {data: true, data: false}",
            "`data` is given twice",
        ),
        ("std_msgs/Bool {data: sped}", "sped"),
        (
            "geometry_msgs/Twist {linear: 0}",
            "whose fields go in braces",
        ),
        ("std_msgs/Int32MultiArray {data: 1}", "square brackets"),
        (
            "geometry_msgs/PoseWithCovariance {covariance: [1]}",
            "has 36 elements, not 1",
        ),
        (
            &format!("std_msgs/Bool {}", "{a: ".repeat(5000)),
            "nests at most 32 deep",
        ),
    ] {
        assert_refused(
            &format!("{RULE}@violation: publish \"/stop\" {action}"),
            why,
        );
    }
    assert_refused(
        &format!("{RULE}@violation: call \"/stop/*\" std_srvs/Trigger {{}}"),
        "not the name of one topic or service",
    );
}

#[test]
fn each_way_to_write_a_message_is_taken() {
    for action in [
        r#"publish "stop" std_msgs/msg/Bool latched {data: t.x > 2}"#,
        r#"PUBLISH "/stop" geometry_msgs/Twist {linear: {x: t.x / 2,}, angular.z = 0} latched"#,
        r#"publish "/stop" std_msgs/Float64MultiArray {data: [1, min(t.x, 2)]}"#,
        r#"call "/stop" std_srvs/SetBool {data: false}; print "stopped"; cut"#,
    ] {
        let checked = check(&format!("{RULE}@violation: {action}"));
        assert_eq!(checked.status, 0, "{checked:?}");
    }
}

#[test]
fn a_loop_through_another_rule_is_warned_of_unless_rosmon_is_excepted() {
    let pair = r#"Source: topic: a, b
        Property:
            ltl one: [] a.data @violation: publish "/b" std_msgs/Bool {}
            ltl other: [] b.data @violation: publish "/a" std_msgs/Bool {}"#;
    let loops = |scenario: &str| {
        let checked = check(scenario);
        (checked.stdout + &checked.stderr)
            .matches("can feed the rule itself")
            .count()
    };
    assert_eq!(loops(pair), 2);
    assert_eq!(loops(&format!("{pair} except: \"/rosmon_*\"")), 0);
}

#[test]
fn a_mistake_in_a_gate_is_an_error_and_never_an_open_door() {
    for (gate, why) in [
        ("topic: /a", "then who may use it"),
        ("publish: none", "follows no name"),
        ("topic: /a publish:", "expected `node`"),
        ("topic: /a call: none", "has no place here"),
        ("topic: /a* publish: none", "not the name of one topic"),
        (
            r#"topic: /a publish: node "/x" node "/y""#,
            "has a `node` already",
        ),
        (
            r#"topic: /a publish: address "10.0.0.0/33""#,
            "not an IP address",
        ),
    ] {
        assert_refused(&format!("Gate: {gate}"), why);
    }
}
