//! What rosmon missed is said, raises no alarm, and is made up for.

use std::thread::sleep;
use std::time::Duration;

use rosmon_bed::Signal;

use crate::rig::{Library, Puppet, Robot, Run, Streamer};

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
fn an_overflow_is_one_blind_spell_and_no_silence() {
    const WATCHDOG: &str = "
Source:
    topic: image
Property:
    ltl alive: [] age(image) <= 400ms
";
    let robot = Robot::start();
    let streamer = Streamer::start(&robot, &[Library::Roscpp; 2], &["urgent"]);
    streamer.order("start 500 2000");
    let mut rosmon = Run::with_flags(&robot, WATCHDOG, &["--ring-size=1"]);

    // After the long stop, the ring overflows again and again.
    for stop in [900, 50, 50, 50, 50, 50] {
        rosmon.signal(Signal::STOP);
        sleep(Duration::from_millis(stop));
        rosmon.signal(Signal::CONT);
        sleep(Duration::from_millis(20));
    }

    rosmon.await_blind("ring overflowed");
    let report = rosmon.stop();
    assert!(streamer.stop().longest_silence < 0.4, "the stream stalled");
    let alive = report.tally("alive");
    assert_eq!((alive.status.as_str(), alive.violations), ("blind", 0));
    // So small a ring may overflow at other times too, but a spell lasts a second at least.
    let notices = report.records("blind").into_iter();
    let times: Vec<_> = notices.map(|it| it["time"].as_f64().unwrap()).collect();
    assert!(times.is_sorted_by(|a, b| b - a >= 1.0), "{times:?}");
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
