//! What healthy robots do is counted exactly, and raises no alarm.

use rosmon_bed::{Ros2, Signal};

use crate::rig::{POLITE, Puppet, Robot, Run};

/// It needs only each sample's first bytes.
const COUNTED: &str =
    "Source: topic: chatter  Property: ltl sized: [] chatter.send => event.bytes > 0";

#[test]
fn samples_that_an_asynchronous_publisher_packs_together_are_all_counted() {
    for mtu in [1500, 65_536] {
        let robot = Robot::without_master();
        let resize = format!("ip link set lo mtu {mtu}");
        robot.host.shell(&resize).unwrap();
        let domain = robot.domain(Ros2::Jazzy);
        let domain = domain.with("RMW_FASTRTPS_PUBLICATION_MODE", "ASYNCHRONOUS");
        let (talker, listener) = Puppet::chatting_in(&domain);
        let [counting, reading] = [COUNTED, POLITE].map(|rules| Run::start(&robot, rules));

        for messages in ["300 8", "100 1400", "50 3000", "4 70000", "300 30"] {
            talker.order(&format!("publish /chatter {messages} numbered"));
        }
        listener.hears_all("/chatter", &talker);

        for (rosmon, property) in [(counting, "sized"), (reading, "polite")] {
            let report = rosmon.stop();
            report.assert_checked(property, 754, 0);
            report.assert_nothing_missed();
        }
    }
}

#[test]
fn a_history_of_one_loses_nothing_on_the_wire() {
    for ros in [Ros2::Kilted, Ros2::Peers] {
        let robot = Robot::without_master();
        let rosmon = Run::start(&robot, POLITE);
        let [talker, listener] =
            ["/talker", "/listener"].map(|it| Puppet::ros2(&robot.domain(ros), it));
        talker.link_with_qos("String", "/chatter", "shallow", &[&listener]);

        talker.order("publish /chatter 500 30 numbered");
        talker.order("await-acknowledgements /chatter");

        let report = rosmon.stop();
        report.assert_checked("polite", 500, 0);
        report.assert_nothing_missed();
    }
}

#[test]
fn subscribers_that_come_and_go_change_no_count() {
    for ros in [Ros2::Jazzy, Ros2::Peers] {
        let robot = Robot::without_master();
        let domain = robot.domain(ros);
        let (talker, listener) = Puppet::chatting_in(&domain);
        let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);

        for qos in ["plain", "best-effort"] {
            let mut visitor = Puppet::ros2(&domain, "/visitor");
            visitor
                .process
                .tell(&format!("subscribe String /chatter {qos}"))
                .unwrap();
            while visitor.got("/chatter").is_empty() {
                talker.say(&["hello"], &listener);
            }
            visitor.exit_cleanly();
            talker.say(&["goodbye"], &listener);
        }

        let report = rosmon.stop();
        report.assert_checked("polite", talker.sent("/chatter").len(), 0);
        report.assert_nothing_missed();
        assert_eq!(report.exit_status, 0);
    }
}

#[test]
fn a_frozen_rosmon_holds_up_no_node_and_misses_nothing() {
    const SCENARIO: &str = "
Source:
    topic: chatter
    param: /talker/speed
Property:
    ltl polite: [] chatter.data != \"rude\"
    ltl sane: [] speed < 1000
";
    let robot = Robot::without_master();
    let domain = robot.domain(Ros2::Jazzy);
    let (talker, listener) = Puppet::chatting_in(&domain);
    talker.order("declare speed 0");
    let mut rosmon = Run::start(&robot, SCENARIO);

    rosmon.signal(Signal::STOP);
    for speed in 1..=100 {
        listener.order(&format!("set-parameter /talker speed {speed}"));
    }
    let mut newcomer = Puppet::ros2(&domain, "/newcomer");
    newcomer.order("advertise String /chatter");
    newcomer.order("await-subscribers /chatter 1");
    newcomer.say(&["hello", "rude"], &listener);
    newcomer.exit_cleanly();
    rosmon.signal(Signal::CONT);

    let report = rosmon.stop();
    report.assert_checked("polite", 2, 1);
    report.assert_checked("sane", 101, 0);
}

#[test]
fn deadlines_follow_the_simulated_clock_that_a_node_uses() {
    const WATCHDOG: &str = "Source: topic: chatter  Property: ltl alive: [] age(chatter) <= 1h";
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Kilted));
    talker.order("advertise rosgraph_msgs/msg/Clock /clock");
    talker.order("set-parameter /listener use_sim_time true");
    talker.order("await-subscribers /clock 1");
    let rosmon = Run::start(&robot, WATCHDOG);
    let set_clock = |minutes: u32| {
        talker.order(&format!(
            r#"send /clock {{"clock": {{"sec": {}}}}}"#,
            60 * minutes
        ));
    };

    for minutes in [1, 50, 100] {
        set_clock(minutes);
        talker.say(&["hello"], &listener);
    }
    set_clock(170);

    let alert = rosmon.await_violation("alive");
    assert_eq!(alert["time"], 160.0 * 60.0);
    assert_eq!(rosmon.stop().tally("alive").violations, 1);
}
