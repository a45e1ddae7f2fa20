//! What the probe does not show, or may not.

use rosmon_bed::{Domain, Ros2};

use super::as_shipped;
use crate::rig::{POLITE, Puppet, Robot, Run};

#[test]
fn what_was_published_is_checked_but_what_arrived_is_blind() {
    let scenario = "
Source:
    topic: chatter
    node: talker, listener
Property:
    ltl polite: [] chatter.data != \"vile\"
    ltl arrives: [] talker.send(chatter) => <>[0,100ms] listener.receive(chatter)
";
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&as_shipped(&robot, Ros2::Jazzy));
    let rosmon = Run::start(&robot, scenario);

    talker.say(&["hello", "again"], &listener);

    rosmon.await_blind("/chatter to /listener can't be seen");
    let report = rosmon.stop();
    report.assert_checked("polite", 2, 0);
    assert_eq!(report.tally("arrives").status, "blind");
}

/// No package has rclcpp, so these nodes only have a library of that name.
fn with_rclcpp(robot: &Robot) -> Domain<'_> {
    robot
        .host
        .shell("cp /usr/lib/x86_64-linux-gnu/libz.so.1 librclcpp.so")
        .unwrap();
    let library = robot.host.home().join("librclcpp.so");
    as_shipped(robot, Ros2::Jazzy).with("LD_PRELOAD", library.to_str().unwrap())
}

#[test]
fn a_topic_that_rclcpp_may_keep_from_dds_is_never_ok_or_blamed_on_silence() {
    let scenario = "
Source:
    topic: silent, spoken, shared
Property:
    ltl silent_is_polite: [] silent.data != \"rude\"
    ltl silent_is_alive: [] age(silent) <= 500ms
    ltl spoken_is_polite: [] spoken.data != \"rude\"
    ltl shared_is_alive: [] age(shared) <= 500ms
";
    let robot = Robot::without_master();
    let container = Puppet::ros2(&with_rclcpp(&robot), "/camera");
    let outsider = Puppet::ros2(&as_shipped(&robot, Ros2::Jazzy), "/viewer");
    container.link_with_qos("String", "/shared", "plain", &[&outsider]);
    for topic in ["/silent", "/spoken"] {
        container.link_with_qos("String", topic, "plain", &[&container]);
    }
    let rosmon = Run::start(&robot, scenario);

    container.order("say /spoken hello");

    rosmon.await_blind("/silent from /camera can't be seen: rclcpp may keep it");
    let report = rosmon.stop();
    report.assert_checked("spoken_is_polite", 1, 0);
    assert_eq!(report.alarms(), ["shared_is_alive"]);
    for property in ["silent_is_polite", "silent_is_alive"] {
        assert_eq!(report.tally(property).status, "blind");
    }
}

/// The tests' ROS 2 is built without security, but the distribution's own Fast DDS has it.
#[test]
fn a_secured_nodes_messages_are_read_only_if_the_user_asks() {
    let robot = Robot::without_master();
    let keystore = rosmon_bed::in_checkout("tests/nodes/keystore.sh");
    (robot.host.shell(&format!("sh {}", keystore.display()))).unwrap();
    let peer = |keys: &[&str]| Puppet::once_up("peer", robot.launch("fast_dds_peer.cpp", keys));
    let plain = peer(&[]);
    let [discreet, asked] =
        [&[][..], &["--probe-secured"]].map(|it| Run::with_flags(&robot, POLITE, it));
    plain.order("say 1 hello");

    let secured = peer(&[robot.host.home().to_str().unwrap()]);
    secured.order("say 2 rude");

    discreet.await_blind("--probe-secured");
    let report = discreet.stop();
    let tally = report.tally("polite");
    assert_eq!((tally.status.as_str(), tally.violations), ("blind", 0));
    let report = asked.stop();
    report.assert_checked("polite", 3, 2);
    report.assert_nothing_missed();
}
