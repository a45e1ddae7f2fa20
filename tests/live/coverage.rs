//! rosmon never says "ok" about a topic that it could not see.

use crate::rig::{Attach, Library, POLITE, Puppet, Robot, Run};

fn talk_to_nobody(robot: &Robot) -> Puppet {
    let talker = Puppet::start(&robot.graph(), Library::Rospy, "/talker");
    talker.order("advertise String /chatter plain");
    talker.order("say /chatter rude");
    talker
}

#[test]
fn a_publisher_with_no_subscriber_is_blind_and_strict_makes_that_a_violation() {
    for (attach, flags, exit_status) in [
        (Attach::Early, &[][..], 3),
        (Attach::Late, &["--strict"], 1),
    ] {
        let robot = Robot::start();
        let (rosmon, _talker) = attach.order(
            || Run::with_flags(&robot, POLITE, flags),
            || talk_to_nobody(&robot),
        );

        let blind = rosmon.await_record("blind");

        assert_eq!(blind["properties"], serde_json::json!(["polite"]));
        assert!(blind["reason"].as_str().unwrap().contains("no subscriber"));
        let report = rosmon.stop();
        assert_eq!(report.tally("polite").status, "blind");
        assert_eq!(report.exit_status, exit_status);
    }
}

#[test]
fn the_first_subscriber_restores_sight() {
    let robot = Robot::start();
    let talker = Puppet::start(&robot.graph(), Library::Rospy, "/talker");
    talker.order("advertise String /chatter plain");
    let rosmon = Run::with_flags(&robot, POLITE, &["--strict"]);
    rosmon.await_record("blind");

    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");
    talker.order("await-subscribers /chatter 1");
    rosmon.await_record("sighted");
    talker.say(&["hello"], &listener);

    let report = rosmon.stop();
    report.assert_checked("polite", 1, 0);
    assert_eq!(report.exit_status, 0);
}

#[test]
fn a_topic_with_no_publisher_is_truly_silent() {
    let robot = Robot::start();
    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");

    let mute = "Source: topic: chatter  Property: ltl mute: [] !chatter.send";
    let rosmon = Run::with_flags(&robot, mute, &["--strict", "--duration", "1.5"]);

    let report = rosmon.await_end();
    report.assert_checked("mute", 0, 0);
    assert_eq!(report.records("blind").len(), 0);
    assert_eq!(report.exit_status, 0);
}

#[test]
fn a_link_inside_one_process_is_blind_and_says_so() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, POLITE);
    let node = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");

    node.link("String", "/chatter", &[&node]);

    rosmon.await_blind("inside one process");
    assert_eq!(rosmon.stop().tally("polite").status, "blind");
}

#[test]
fn a_publisher_that_answers_its_subscriber_late_has_hidden_nothing() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, POLITE);
    let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
    listener.order("subscribe String /chatter");
    let talker = robot.launch("slow_greeter.py", &[]);
    rosmon.await_record("blind");

    talker.tell("greet").unwrap();

    listener.await_messages("/chatter", 3);
    let report = rosmon.stop();
    report.assert_nothing_missed();
    report.assert_checked("polite", 3, 0);
}
