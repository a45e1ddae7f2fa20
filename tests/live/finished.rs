//! A live run says when a rule has given its one verdict, and no longer watches.

use crate::rig::{Puppet, Robot, Run};

#[test]
fn an_automaton_that_fails_says_so_once_and_one_that_resets_goes_on() {
    let scenario = r#"Source: topic: chatter
        Event: hello: chatter.data == "hello"  bye: chatter.data == "bye"
        Property:
            ere strict: hello* bye
            ere lenient: hello* bye  @fail: print "again"; RESET"#;
    let robot = Robot::start();
    let rosmon = Run::start(&robot, scenario);
    let (talker, listener) = Puppet::chatting(&robot.graph());

    talker.say(&["hello", "bye", "bye", "bye", "bye"], &listener);

    assert_eq!(rosmon.await_record("finished")["property"], "strict");
    let report = rosmon.stop();
    assert_eq!(report.records("finished").len(), 1);
    report.assert_checked("strict", 3, 1);
    report.assert_checked("lenient", 5, 2);
}
