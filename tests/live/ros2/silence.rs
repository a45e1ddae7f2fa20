//! A publisher is blamed for a silence only if its messages would have been seen. The probe sees all.

use std::thread::sleep;
use std::time::Duration;

use rosmon_bed::Ros2;

use super::network::Network;
use crate::rig::{Puppet, Robot, Run};

fn watchdog(limit: &str) -> String {
    format!("Source:\n    topic: chatter\nProperty:\n    ltl alive: [] age(chatter) <= {limit}\n")
}

#[test]
fn a_publisher_without_a_subscriber_is_blind_before_a_watchdog_can_blame_it() {
    let robot = Robot::without_master();
    let talker = Puppet::ros2(&robot.domain(Ros2::Jazzy), "/talker");
    talker.order("advertise String /chatter plain");
    let rosmon = Run::with_flags(&robot, &watchdog("50ms"), &["--no-probes"]);

    rosmon.await_blind("no subscriber");
    sleep(Duration::from_millis(200));

    assert_eq!(rosmon.stop().tally("alive").status, "blind");
}

/// The talker's only subscriber is on the laptop. It falls silent, and the cable may be pulled then.
fn alarms_after_silence(laptop: Ros2, is_unplugged: bool) -> usize {
    let network = Network::start();
    let rosmon = Run::with_flags(&network.robot, &watchdog("5s"), &["--no-probes"]);
    let talker = Puppet::ros2(&network.robot.domain(Ros2::Jazzy), "/talker");
    let listener = Puppet::ros2(&network.laptop(laptop), "/listener");
    talker.link_with_qos("String", "/chatter", "plain", &[&listener]);
    // Its usual pause leaves time to pull the cable.
    talker.say(&["hello"], &listener);
    sleep(Duration::from_secs(2));
    talker.say(&["again"], &listener);

    match is_unplugged {
        true => {
            network.unplug_robot();
            sleep(Duration::from_secs(6));
        }
        false => _ = rosmon.await_violation("alive"),
    }
    rosmon.stop().tally("alive").violations
}

#[test]
fn a_pulled_cable_is_not_the_publishers_silence() {
    assert_eq!(alarms_after_silence(Ros2::Jazzy, true), 0);
}

#[test]
fn a_silence_counts_while_the_other_host_answers() {
    assert_eq!(alarms_after_silence(Ros2::Peers, false), 1);
}
