//! Waiting for a topic's first message is silent, until it has lasted too long.

use crate::rig::{Puppet, Robot, Run};

const SCENARIO: &str = "
Source:
    topic: chatter, gossip, rumour
Property:
    ltl fresh: [] chatter.data != gossip.data
    ltl original: [] chatter.data != rumour.data
";

#[test]
fn only_a_value_that_does_not_come_is_told_of() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.link("String", "/gossip", &[&listener]);
    talker.link("String", "/rumour", &[&listener]);
    let rosmon = Run::start(&robot, SCENARIO);

    talker.order("say /chatter hello");
    talker.order("say /gossip news");
    let blind = rosmon.await_blind("rumour.data has no value yet");
    let report = rosmon.stop();

    assert_eq!(blind["properties"], serde_json::json!(["original"]));
    assert_eq!(report.records("blind"), [&blind]);
    assert_eq!(report.records("sighted").len(), 0);
    report.assert_checked("fresh", 2, 0);
    assert_eq!(report.tally("original").status, "blind");
}
