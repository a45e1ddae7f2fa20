//! The paper's first example, in which a node registers before it publishes: genuine and forged nodes.

use rosmon_bed::{Stream, in_checkout};

use crate::rig::{Attach, Library, Puppet, Report, Robot, Run};

fn watch(robot: &Robot) -> Run {
    let scenario = std::fs::read_to_string(in_checkout("specs/registration.rosmon"));
    Run::start(robot, &scenario.unwrap())
}

/// A script registers /talker as a publisher at `uri`, and exits at once.
fn forge(robot: &Robot, uri: &str) {
    let mut script = robot.launch("bare_registration.py", &[uri]);
    assert!(script.await_exit().unwrap().success());
}

#[track_caller]
fn assert_one_forgery(report: &Report, bystanders: usize) {
    // Each bystander's register, and a publish with no register before it.
    report.assert_checked("V1", bystanders + 1, 1);
    let [alert] = report.records("violation")[..] else {
        panic!("there should be one alert");
    };
    assert_eq!(alert["node"], "/talker");
    assert_eq!(alert["message"], "a node published without registering");
    assert_eq!(report.exit_status, 1);
}

#[test]
fn the_tutorial_talker_raises_no_alarm() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (rosmon, _talker) = attach.order(
            || watch(&robot),
            || {
                let talker = robot.launch("talker.py", &[]);
                talker.await_text(Stream::Stdout, "up /talker_").unwrap();
                talker
            },
        );

        let report = rosmon.stop();
        report.assert_checked("V1", 2, 0);
        assert_eq!(report.exit_status, 0);
    }
}

#[test]
fn nodes_that_live_very_briefly_are_genuine() {
    let robot = Robot::start();
    let rosmon = watch(&robot);

    for _ in 0..3 {
        let mut talker = robot.launch("talker.py", &["--briefly"]);
        assert!(talker.await_exit().unwrap().success());

        let mut talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
        talker.order("advertise String /chatter plain");
        talker.exit_cleanly();
    }

    // Each registers, publishes and leaves.
    rosmon.stop().assert_checked("V1", 6 * 3, 0);
}

#[test]
fn a_bare_registration_of_a_dead_uri_fires_once() {
    let robot = Robot::start();
    let rosmon = watch(&robot);

    forge(&robot, "http://127.0.0.1:9/");

    assert_one_forgery(&rosmon.stop(), 0);
}

#[test]
fn a_bare_registration_of_a_bystanders_uri_fires_once() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (rosmon, bystander) = attach.order(
            || watch(&robot),
            || Puppet::start(&robot.graph(), Library::Rospy, "/bystander"),
        );

        forge(&robot, &bystander.api_uri);

        assert_one_forgery(&rosmon.stop(), 1);
    }
}

#[test]
fn a_uri_on_which_the_caller_listened_until_just_before_is_forged() {
    let robot = Robot::start();
    let rosmon = watch(&robot);

    forge(&robot, "just-closed");

    assert_one_forgery(&rosmon.stop(), 0);
}
