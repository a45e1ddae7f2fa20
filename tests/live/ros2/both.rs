//! ROS 2 alone, and beside ROS 1.

use std::fs;

use rosmon_bed::{Ros2, Signal, Stream, output_of};

use super::guards;
use crate::rig::{GUARDS, POLITE, Puppet, Report, Robot, Run, replay};

/// The `ros2` command speaks XML-RPC to its daemon, as a ROS 1 node does to its master.
const DAEMON_CALL: &str = "
import threading, xmlrpc.client, xmlrpc.server
daemon = xmlrpc.server.SimpleXMLRPCServer(('127.0.0.1', 11511))
daemon.register_function(lambda topic: [1, 2, 3], 'count_publishers')
threading.Thread(target=daemon.handle_request).start()
xmlrpc.client.ServerProxy('http://127.0.0.1:11511/').count_publishers('/chatter')
";

/// The status of `polite`, and then the guards of ROS 2 alone.
fn with_guards(status: &str) -> Vec<(&str, &str)> {
    let guards = guards::GUARDS.map(|name| (name, "ok"));
    [("polite", status)].into_iter().chain(guards).collect()
}

fn statuses(report: &Report) -> Vec<(&str, &str)> {
    let properties = report.summary.properties.iter();
    properties.map(|it| (&*it.name, &*it.status)).collect()
}

/// A ROS 2 pair whose names differ from those of [`Puppet::chatting`].
fn second_pair(robot: &Robot) -> (Puppet, Puppet) {
    let domain = robot.domain(Ros2::Jazzy);
    let [talker, listener] = ["/talker2", "/listener2"].map(|name| Puppet::ros2(&domain, name));
    talker.link_with_qos("String", "/chatter", "plain", &[&listener]);
    (talker, listener)
}

#[test]
fn a_healthy_ros_2_robot_passes_a_strict_run_without_the_guards_of_ros_1() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    let rosmon = Run::with_flags(
        &robot,
        POLITE,
        &["--guards", "--strict", "--record=run.mcap"],
    );

    talker.say(&["hello"], &listener);
    output_of(
        robot
            .host
            .command("/usr/bin/python3")
            .args(["-c", DAEMON_CALL]),
    )
    .unwrap();

    let report = rosmon.stop();
    assert_eq!(
        (statuses(&report), report.exit_status),
        (with_guards("ok"), 0)
    );
    report.assert_nothing_missed();
    let said = report.process.lines(Stream::Stderr).join("\n");
    assert!(
        said.contains("found ROS 2 (domain 0)") && !said.contains("master"),
        "{said}"
    );
    assert_eq!(
        statuses(&replay(&robot, &["run.mcap"], POLITE)),
        with_guards("ok")
    );
}

#[test]
fn one_rule_checks_both_graphs_and_the_guards_return_with_a_master() {
    let robot = Robot::without_master();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);
    rosmon.await_notice("no ROS graph yet");
    let (talker2, listener2) = second_pair(&robot);
    rosmon.await_notice("found ROS 2 (domain 0)");
    talker2.say(&["hello", "rude"], &listener2);

    let _master = robot.graph().start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    rosmon.await_notice("found ROS 1 and ROS 2 (domain 0)");
    talker.say(&["hello", "rude", "sorry"], &listener);
    talker2.say(&["sorry"], &listener2);

    let report = rosmon.stop();
    report.assert_checked("polite", 6, 2);
    let guards = GUARDS
        .iter()
        .chain(&guards::GUARDS[1..])
        .map(|&name| (name, "ok"));
    assert_eq!(statuses(&report)[1..], Vec::from_iter(guards));
}

#[test]
fn a_reload_tells_new_rules_the_state_of_both_graphs() {
    let robot = Robot::start();
    let ((talker, listener), (talker2, listener2)) =
        (Puppet::chatting(&robot.graph()), second_pair(&robot));
    let mut rosmon = Run::start(&robot, POLITE);
    rosmon.await_notice("found ROS 1 and ROS 2 (domain 0)");
    talker2.say(&["hello"], &listener2);

    let announced = "    ltl announced: [] $n.send(chatter) => <*> $n.publish(chatter)";
    fs::write(
        robot.host.home().join("test.rosmon"),
        format!("{POLITE}{announced}"),
    )
    .unwrap();
    rosmon.signal(Signal::HUP);
    assert_eq!(rosmon.await_record("reload")["ok"], true);
    talker.say(&["rude"], &listener);
    talker2.say(&["rude"], &listener2);

    let report = rosmon.stop();
    report.assert_checked("polite", 3, 2);
    assert_eq!(report.tally("announced").status, "ok");
    assert!(
        report.tally("announced").steps >= 4,
        "{:?}",
        report.tally("announced")
    );
    assert_eq!(report.records("ready").len(), 1);
    report.assert_nothing_missed();
}

#[test]
fn an_overflow_is_one_gap_and_ros_2_is_seen_again_without_a_master() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    let mut rosmon = Run::with_flags(&robot, POLITE, &["--guards", "--ring-size=1"]);

    rosmon.signal(Signal::STOP);
    talker.order("publish /chatter 100 50000 numbered");
    listener.hears_all("/chatter", &talker);
    rosmon.signal(Signal::CONT);
    rosmon.await_blind("packets were lost");
    let sees_nodes =
        |line: &str| line.contains(r#""type":"sighted""#) && line.contains("node_crashed");
    rosmon.0.await_lines(Stream::Stdout, 1, sees_nodes).unwrap();
    rosmon.provoke("polite", || talker.say(&["rude"], &listener));

    let report = rosmon.stop();
    let overflows = report
        .faults()
        .into_iter()
        .filter(|why| why.contains("ring overflowed"));
    assert_eq!(overflows.count(), 1, "{:?}", report.faults());
}

#[test]
fn evidence_of_ros_2_replays_without_the_guards_of_ros_1() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards", "--evidence=evidence"]);
    talker.say(&["hello", "rude"], &listener);
    rosmon.await_violation("polite");
    rosmon.stop();

    let mut files = fs::read_dir(robot.host.home().join("evidence")).unwrap();
    let evidence = files.next().unwrap().unwrap().path();
    let report = replay(&robot, &[evidence.to_str().unwrap()], POLITE);

    assert_eq!(statuses(&report), with_guards("violated"));
}

#[test]
fn a_parameter_and_a_latched_value_are_known_again_after_an_overflow() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    talker.order("declare limit 1");
    talker.link_with_qos("String", "/mode", "latched", &[&listener]);
    let scenario = "Source:\n    topic: chatter, mode\n    param: /talker/limit\nProperty:
    ltl calm: [] mode.data != \"rude\"
    ltl limited: [] chatter.send and chatter.data == \"rude\" => limit == 0\n";
    let mut rosmon = Run::with_flags(&robot, scenario, &["--guards", "--ring-size=1"]);

    rosmon.signal(Signal::STOP);
    talker.order("publish /chatter 100 50000 numbered");
    listener.hears_all("/chatter", &talker);
    talker.order("say /mode rude");
    listener.hears_all("/mode", &talker);
    rosmon.signal(Signal::CONT);
    rosmon.await_blind("packets were lost");

    rosmon.await_violation("calm");
    rosmon.provoke("limited", || talker.say(&["rude"], &listener));
    let report = rosmon.stop();
    let names = Vec::from_iter(statuses(&report).into_iter().map(|(name, _)| name));
    assert_eq!(names, [&["calm", "limited"][..], &guards::GUARDS].concat());
}
