//! Malformed input costs its own link, is reported once, and stops nothing.

use std::thread::sleep;
use std::time::Duration;

use rosmon_bed::{Process, Stream};

use crate::rig::{Library, Puppet, Report, Robot, Run};

const SCENARIO: &str = r#"
Source:
    topic: chatter, faulty
    node: talker
Var:
    text: chatter.data
    noise: faulty.data
Event:
    insult: text == "rude"
    alarm: noise == "fire"
    gone: talker.unregister
Property:
    ltl polite: [] !insult
    ltl calm: [] !alarm
    ltl present: [] !gone
"#;

/// A monitored robot with a healthy link, whose listener is also keen to hear /faulty.
struct Scene {
    rosmon: Run,
    talker: Puppet,
    listener: Puppet,
}

impl Scene {
    fn set(robot: &Robot) -> Self {
        let rosmon = Run::start(robot, SCENARIO);
        let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
        let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        listener.order("subscribe Any /faulty");
        talker.say(&["hello", "rude"], &listener);
        Self {
            rosmon,
            talker,
            listener,
        }
    }

    /// Checks that there was one report, on this property, and no harm to the healthy link.
    #[track_caller]
    fn end_with_one_fault(self, property: &str) -> Report {
        self.talker.say(&["rude", "sorry", "bye"], &self.listener);
        let report = self.rosmon.stop();
        report.assert_checked("polite", 5, 2);
        let [reason] = report.faults()[..] else {
            panic!("there should be one fault: {:?}", report.faults());
        };
        let mut blind = report.records("blind").into_iter();
        let fault = blind.find(|record| record["reason"] == reason).unwrap();
        let properties = fault["properties"].as_array().unwrap();
        assert!(properties.contains(&property.into()), "{fault}");
        assert!(!properties.contains(&"polite".into()), "{fault}");
        report
    }
}

fn misbehave(robot: &Robot, fault: &str) -> Process {
    let publisher = robot.launch("faulty_publisher.py", &[fault]);
    publisher.order("misbehave").unwrap();
    publisher
}

fn assert_fault_blinds_its_own_link(fault: &str) {
    let robot = Robot::start();
    let scene = Scene::set(&robot);

    let _publisher = misbehave(&robot, fault);

    let report = scene.end_with_one_fault("calm");
    assert_eq!(report.tally("calm").status, "blind");
    assert_eq!(report.tally("calm").violations, 0);
}

#[test]
fn a_malformed_header_blinds_its_own_link() {
    assert_fault_blinds_its_own_link("header");
}

#[test]
fn a_malformed_definition_blinds_its_own_link() {
    assert_fault_blinds_its_own_link("definition");
}

#[test]
fn a_frame_that_does_not_fit_its_type_blinds_its_own_link() {
    assert_fault_blinds_its_own_link("frame");
}

#[test]
fn an_absurd_frame_length_blinds_its_own_link() {
    assert_fault_blinds_its_own_link("length");
}

#[test]
fn a_link_is_checked_again_once_its_frames_are_sound() {
    for fault in ["frame", "length"] {
        let robot = Robot::start();
        let scene = Scene::set(&robot);
        let publisher = misbehave(&robot, fault);

        // A sound frame after a silence is a sure place to start again.
        sleep(Duration::from_millis(500));
        publisher.order("say fire").unwrap();

        scene.rosmon.await_violation("calm");
        assert_eq!(scene.end_with_one_fault("calm").tally("calm").violations, 1);
    }
}

#[test]
fn a_malformed_call_to_the_master_is_reported_and_harms_no_link() {
    let robot = Robot::start();
    let scene = Scene::set(&robot);

    let caller = robot.launch("garbled_call.py", &[]);
    caller.await_text(Stream::Stdout, "<fault>").unwrap();

    let report = scene.end_with_one_fault("present");
    assert_eq!(report.tally("present").violations, 0);
}
