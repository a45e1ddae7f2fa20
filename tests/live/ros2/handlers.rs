//! Handlers that publish and call, on ROS 2.

use rosmon_bed::{Domain, Process, Ros2, Stream};

use crate::rig::{Puppet, Robot, Run, STOPPING};

const ARMING: &str = r#"
    @violation: call "/arm" std_srvs/srv/SetBool {data: false}
    @recovered: call "/arm" std_srvs/SetBool {data: true}"#;

fn is_told_and_called(ros: Ros2) {
    let robot = Robot::without_master();
    let domain = Domain::on(&robot.host, ros);
    let (talker, listener) = Puppet::chatting_in(&domain);
    let base = Puppet::ros2(&domain, "/base");
    listener.order("subscribe String /estop best-effort");
    base.order("subscribe String /estop");
    base.order("serve /arm");
    let rosmon = Run::with_flags(&robot, &[STOPPING, ARMING].concat(), &["--guards"]);
    [&base, &listener]
        .iter()
        .for_each(|it| it.order("await-publishers /estop 1"));

    talker.say(&["hello", "rude", "rude", "sorry"], &listener);
    [&base, &listener]
        .iter()
        .for_each(|it| it.hears("/estop", &["stop, rude", "go"]));
    rosmon.await_notice("call /arm: it answered `success: false`: refused");
    if ros != Ros2::Peers {
        base.order("await-nodes 4");
    }

    let report = rosmon.stop();
    report.assert_checked("polite", 4, 2);
    assert_eq!((report.alarms(), report.faults()), (vec!["polite"], vec![]));
    assert_eq!(
        Vec::from_iter(report.records("handlers").iter().map(|it| &it["failed"])),
        [1]
    );
    base.order("await-publishers /estop 0");
}

#[test]
fn jazzy_is_told_and_called() {
    is_told_and_called(Ros2::Jazzy);
}

#[test]
fn kilted_is_told_and_called() {
    is_told_and_called(Ros2::Kilted);
}

#[test]
fn cyclone_is_told_and_called() {
    is_told_and_called(Ros2::Peers);
}

#[test]
fn a_graph_that_starts_later_gets_a_latched_stop_and_a_lost_subscriber_is_reported() {
    let robot = Robot::without_master();
    let rosmon = Run::start(&robot, &STOPPING.replace("String {", "String latched {"));
    assert_eq!(rosmon.await_record("target")["ok"], false);
    let domain = robot.domain(Ros2::Jazzy);
    let (talker, listener) = Puppet::chatting_in(&domain);
    talker.say(&["rude", "sorry"], &listener);
    rosmon.await_record("reaction");
    talker.say(&["rude"], &listener);
    rosmon.await_nth(2, "violation", "polite");

    let base = Puppet::ros2(&domain, "/base");
    base.order("subscribe String /estop latched");
    base.hears("/estop", &["stop, rude"]);
    assert_eq!(rosmon.await_records(2, "target")["ok"], true);
    drop(base);
    assert_eq!(
        rosmon.await_records(3, "target")["reason"],
        "it has no subscriber"
    );
}

#[test]
fn a_replay_with_exec_finds_the_graph_by_itself() {
    let robot = Robot::without_master();
    let base = Puppet::ros2(&Domain::on(&robot.host, Ros2::Jazzy), "/base");
    base.order("subscribe String /estop");
    std::fs::write(robot.host.home().join("test.rosmon"), STOPPING).unwrap();
    let lines = r#"{"timestamp":1,"message":{"/chatter":{"data":"rude"}}}"#;
    std::fs::write(robot.host.home().join("run.jsonl"), lines).unwrap();

    let mut replay = robot.rosmon();
    let replay = Process::start(
        "replay",
        replay.args(["replay", "--exec", "run.jsonl", "test.rosmon"]),
    )
    .unwrap();
    replay.await_text(Stream::Stdout, "VIOLATION").unwrap();
    base.hears("/estop", &["stop, rude"]);
}

#[test]
fn the_gate_is_refused_with_the_reason_and_without_enforce_it_is_blind() {
    let robot = Robot::without_master();
    let _nodes = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    let rosmon = Run::start(&robot, r#"Gate: topic: /chatter publish: node "/talker""#);
    rosmon.await_blind("the gate judges only the links of ROS 1");
    assert_eq!(rosmon.stop().tally("gate").status, "blind");

    let refusal = robot.give("run --enforce test.rosmon").unwrap_err();
    assert!(
        refusal.contains("--enforce works only on ROS 1"),
        "{refusal}"
    );
}
