//! Transforms, namespaces, items and text, on real messages.

use std::fs;

use rosmon_bed::{Process, Stream, in_checkout};
use serde_json::json;

use crate::rig::{Attach, Robot, Run};

fn nodes(robot: &Robot) -> [Process; 2] {
    let nodes = ["publisher", "subscriber"].map(|role| robot.launch("fleet.py", &[role]));
    nodes[0].await_text(Stream::Stdout, "up").unwrap();
    nodes[1].await_text(Stream::Stdout, "/tf_static").unwrap();
    nodes
}

fn each_fault_is_found_and_named(attach: Attach) {
    let robot = Robot::start();
    let start = || {
        let log = fs::read_to_string(in_checkout("specs/log_errors.rosmon")).unwrap();
        let log = log.replace("topic: rosout", "topic: /log as rosout");
        fs::write(robot.host.home().join("log.rosmon"), log).unwrap();
        let files = ["geofence", "fleet_speed_limit", "diagnostics"];
        let mut rosmon = robot.rosmon();
        rosmon.args(["run", "--json", "log.rosmon", "--set=top_speed=1.25"]);
        Run::ready(rosmon.args(files.map(|it| in_checkout(&format!("specs/{it}.rosmon")))))
    };
    let (rosmon, [publisher, subscriber]) = attach.order(start, || nodes(&robot));

    publisher.tell("go").unwrap();
    subscriber
        .await_lines(Stream::Stdout, 13, |_| true)
        .unwrap();

    for (property, message) in [
        ("geofence", "outside the fence, at -2.00, 4.00"),
        ("fleet_speed", "beta was commanded 2.00 m/s"),
        ("clean_log", "/base logged: OVERCURRENT"),
        ("no_lasting_error", "lidar: no data"),
    ] {
        assert_eq!(rosmon.await_violation(property)["message"], message);
    }
    let report = rosmon.stop();
    report.assert_checked("fleet_speed", 4, 1);
    report.assert_checked("clean_log", 2, 1);
    assert_eq!(report.alarms().len(), 4);
    let properties = &report.records("summary")[0]["properties"];
    assert_eq!(
        [1, 2].map(|it| &properties[it]["margin"]),
        [&json!(-2.0), &json!(-0.75)]
    );
}

#[test]
fn from_the_start() {
    each_fault_is_found_and_named(Attach::Early);
}

#[test]
fn with_a_static_transform_that_was_latched_before_the_attach() {
    each_fault_is_found_and_named(Attach::Late);
}

#[test]
fn check_finds_what_does_not_fit_the_live_graph() {
    let robot = Robot::start();
    let _nodes = nodes(&robot);
    let scenario = "Source: topic: /alpha/cmd_vel, diagnostic, tf_static  Property:
        ltl silent: [] cmd_vel.linear.x < 1
        ltl misnamed: [] len(diagnostic.status) > 0
        ltl misspelt: [] len(tf_static.transform) > 0";
    fs::write(robot.host.home().join("s.rosmon"), scenario).unwrap();

    let mut check = robot.rosmon();
    check.args(["check", "s.rosmon", "--against", "live", "--duration=1"]);
    let mut check = Process::start("check", &mut check).unwrap();

    assert_eq!(check.await_exit().unwrap().code(), Some(1));
    for (start, text) in [
        ("  not checked: silent", "cmd_vel"),
        ("  MISMATCH: misnamed", "did you mean /diagnostics"),
        ("  MISMATCH: misspelt", "did you mean `transforms`"),
    ] {
        assert!(
            check
                .await_text(Stream::Stdout, start)
                .unwrap()
                .contains(text)
        );
    }
}
