//! The guards of ROS 2 catch each mistake once, and nothing on a healthy graph.

use rosmon_bed::{Domain, Ros2, Signal, output_of};

use super::network::Network;
use crate::graph::{Survey, entry, links};
use crate::rig::{Attach, Puppet, Report, Robot, Run};

pub const GUARDS: [&str; 5] = [
    "node_crashed",
    "duplicate_node",
    "duplicate_server",
    "incompatible_link",
    "remote_change",
];

fn messages(report: &Report) -> Vec<&str> {
    let alerts = report.records("violation").into_iter();
    let mut messages = Vec::from_iter(alerts.map(|it| it["message"].as_str().unwrap()));
    messages.sort_unstable();
    messages
}

/// /lidar offers less than /planner asks for, on each topic.
fn mismatch([lidar, planner]: [&Puppet; 2]) {
    for (topic, offer, request) in [
        ("/scan", "String best-effort", "String plain"),
        ("/map", "String plain", "String latched"),
        ("/tick", "String plain", "String punctual"),
        ("/word", "String plain", "Empty plain"),
    ] {
        for (node, order, wish) in [(lidar, "advertise", offer), (planner, "subscribe", request)] {
            node.order(&format!(
                "{order} {}",
                wish.replace(' ', &format!(" {topic} "))
            ));
        }
    }
}

#[test]
fn each_mistake_in_a_graph_is_one_alert() {
    for (ros, attach) in [(Ros2::Jazzy, Attach::Late), (Ros2::Kilted, Attach::Early)] {
        let robot = Robot::without_master();
        let domain = Domain::on(&robot.host, ros);
        let (rosmon, nodes) = attach.order(
            || Run::guards(&robot, &[]),
            || {
                let nodes = ["/lidar", "/planner", "/lidar"].map(|it| Puppet::ros2(&domain, it));
                mismatch([&nodes[0], &nodes[1]]);
                nodes[..2].iter().for_each(|it| it.order("serve /arm"));
                nodes
            },
        );

        rosmon.await_records(6, "violation");
        let report = rosmon.stop();
        let all = messages(&report);
        let of = |start: &str| Vec::from_iter(all.iter().copied().filter(|it| it.contains(start)));
        assert_eq!(
            of("a second node is called /lidar, beside process").len(),
            1,
            "{all:?}"
        );
        assert_eq!(of("offers the service /arm").len(), 1, "{all:?}");
        assert_eq!(
            of("gets nothing"),
            [
                "/planner gets nothing on /map from /lidar: their durability does not match",
                "/planner gets nothing on /scan from /lidar: their reliability does not match",
                "/planner gets nothing on /tick from /lidar: their deadline does not match",
                "/planner gets nothing on /word from /lidar: their type does not match",
            ]
        );
        assert_eq!(all.len(), 6);
        drop(nodes);
    }
}

#[test]
fn a_change_from_another_host_is_an_alert_and_one_from_here_is_not() {
    let network = Network::start();
    let here = Domain::on(&network.robot.host, Ros2::Jazzy);
    let [base, tuner] = ["/base", "/tuner"].map(|it| Puppet::ros2(&here, it));
    base.order("declare max_speed 1.0");
    base.order("become /arm");
    base.order("serve-states");
    let laptop = Puppet::ros2(&network.laptop(Ros2::Jazzy), "/rqt");
    let rosmon = Run::guards(&network.robot, &[]);

    for node in [&tuner, &laptop] {
        node.order("set-parameter /base max_speed 2.0");
        node.order("change-state /arm");
    }

    let report = rosmon.stop();
    let alerts = report.records("violation");
    assert!(alerts.iter().all(|it| it.to_string().contains("10.0.0.2")));
    // The caller's name may come after its first call.
    let calls = messages(&report)
        .into_iter()
        .map(|it| it.split_once(" on another host has called ").unwrap().1);
    let mut calls = Vec::from_iter(calls);
    calls.sort_unstable();
    assert_eq!(calls, ["change_state of /arm", "set_parameters of /base"]);
}

#[test]
fn a_healthy_day_raises_nothing_but_a_note_of_the_crash() {
    let robot = Robot::without_master();
    let domain = Domain::on(&robot.host, Ros2::Jazzy);
    let rosmon = Run::guards(&robot, &[]);
    let (mut talker, listener) = Puppet::chatting_in(&domain);
    talker.order("serve /arm");
    // A launch file's `name` goes to each node of a process.
    listener.order("become /listener");
    // It asks for less than is offered, and also tries for more.
    talker.order("advertise String /map latched");
    listener.order("subscribe String /map best-effort");
    talker.order("advertise String /scan best-effort");
    listener.order("subscribe String /scan plain");
    listener.order("subscribe String /scan best-effort");
    // After the crash, a request could go to the dead node and be lost.
    talker.order("declare max_speed 1.0");
    listener.order("set-parameter /talker max_speed 2.0");
    talker.process.signal(Signal::KILL).unwrap();
    rosmon.await_violation("node_crashed");
    let respawned = Puppet::ros2(&domain, "/talker");
    respawned.order("serve /arm");
    respawned.order("advertise String /scan best-effort");
    // A mistake is told within 4 s.
    std::thread::sleep(std::time::Duration::from_secs(4));

    let report = rosmon.stop();
    assert_eq!(report.alarms(), ["node_crashed"]);
    let statuses = report
        .summary
        .properties
        .iter()
        .map(|it| (it.name.as_str(), it.status.as_str()));
    let expected = GUARDS.map(|it| {
        (
            it,
            if it == "node_crashed" {
                "violated"
            } else {
                "ok"
            },
        )
    });
    assert_eq!(Vec::from_iter(statuses), expected);
}

#[test]
fn the_graph_shows_each_links_transport_and_qos() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&Domain::on(&robot.host, Ros2::Kilted));
    talker.link_with_qos("String", "/tf_static", "latched", &[&listener]);
    mismatch([&talker, &listener]);
    let survey = Survey::start(&robot);

    talker.say(&["hello", "again"], &listener);

    let graph = survey.stop();
    let [chatter, latched] = ["/chatter", "/tf_static"].map(|it| entry(&graph, "topics", it));
    assert_eq!(links(&graph, "/chatter"), ["/talker /listener: seen"]);
    assert_eq!(chatter["publishers"][0]["messages"], 2);
    assert_eq!(chatter["links"][0]["transport"], "shm");
    assert_eq!(latched["links"][0]["qos"], "reliable, transient_local");
    assert_eq!(
        links(&graph, "/scan"),
        ["/talker /listener: reliability does not match"]
    );
    let table = output_of(robot.rosmon().args(["graph", "--duration=0.1"])).unwrap();
    let row = table.lines().find(|it| it.starts_with("/chatter")).unwrap();
    assert!(
        Vec::from_iter(row.split_whitespace()).ends_with(&["shm", "reliable", "seen"]),
        "{table}"
    );
}
