//! What rosmon missed is said, raises no alarm, and is made up for.

use rosmon_bed::Signal;

use crate::rig::{Library, Puppet, Robot, Run};

const SCENARIO: &str = r#"
Source:
    topic: chatter, flood
    node: talker
Event:
    advertised: talker.publish(chatter)
    closed: talker.unregister
    sent: talker.send(chatter)
Property:
    ltl no_zombie: [] sent => (not closed S advertised)
    ltl polite: [] chatter.data != "rude"
    ltl flooded: [] flood.data != "rude"
    ltl counted: [] chatter.data != "counted"
"#;

#[test]
fn a_node_that_starts_while_the_ring_overflows_is_found_and_checked() {
    let robot = Robot::start();
    let mut rosmon = Run::with_flags(&robot, SCENARIO, &["--ring-size=16", "--guards"]);
    let flooder = Puppet::start(&robot.graph(), Library::Roscpp, "/flooder");
    let sink = Puppet::start(&robot.graph(), Library::Roscpp, "/sink");
    flooder.link("String", "/flood", &[&sink]);

    rosmon.signal(Signal::STOP);
    flooder.order("publish /flood 30 1000000 numbered");
    sink.hears_all("/flood", &flooder);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    rosmon.signal(Signal::CONT);

    rosmon.await_blind("packets were lost");
    // The link's handshake was lost too. Only a message shows that it has been found.
    rosmon.provoke("polite", || talker.say(&["rude"], &listener));
    talker.say(&["counted"; 25], &listener);
    flooder.order("say /flood rude");
    sink.hears_all("/flood", &flooder);

    let report = rosmon.stop();
    assert!(report.summary.packets_lost > 0);
    let zombie = report.tally("no_zombie");
    assert_eq!((zombie.status.as_str(), zombie.violations), ("blind", 0));
    assert_eq!(report.tally("flooded").violations, 1);
    assert_eq!(report.tally("counted").violations, 25);
    assert_eq!(report.alarms(), ["polite", "counted", "flooded"]);
}

#[test]
fn the_earlier_owner_of_a_name_is_no_zombie_while_it_drains() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, SCENARIO);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    // It must not hear the master's order to shut down, so that it goes on sending.
    talker.deafen(&robot);

    let mut forger = robot.launch("bare_registration.py", &["http://127.0.0.1:9/", "/other"]);
    assert!(forger.await_exit().unwrap().success());
    talker.say(&["rude"], &listener);

    let report = rosmon.stop();
    assert_eq!(report.tally("no_zombie").violations, 0);
    report.assert_checked("polite", 1, 1);
}
