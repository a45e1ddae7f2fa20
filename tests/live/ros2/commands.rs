//! `graph`, `events`, `learn` and the console, on a live ROS 2 graph and on a capture of it.

use std::fs;

use rosmon_bed::{Process, Ros2, Signal, Stream, output_of};
use serde_json::{Value, json};

use crate::captures::Tcpdump;
use crate::graph::{Survey, entry, links, names};
use crate::rig::{Events, POLITE, Puppet, Robot, Run, replay};

/// Its two ends have a TCP connection that is older than any capture, as a browser's may be.
const OLDER_CONNECTION: &str = "
import socket, sys
server = socket.create_server(('127.0.0.1', 8765))
client = socket.create_connection(server.getsockname())
print('up', flush=True)
for line in sys.stdin:
    client.send(line.encode())
    print('done', flush=True)
";

const TOKEN: &str = "a-token-for-this-test";

fn ask_console(robot: &Robot, path: &str) -> Value {
    let script = format!(
        "from urllib.request import *
request = Request('http://127.0.0.1:9311/api/{path}', headers={{'Authorization': 'Bearer {TOKEN}'}})
print(urlopen(request).read().decode())"
    );
    let mut python = robot.host.command("/usr/bin/python3");
    serde_json::from_str(&output_of(python.args(["-c", &script])).unwrap()).unwrap()
}

#[track_caller]
fn assert_is_the_chat(graph: &Value, messages: usize) {
    assert_eq!(names(graph, "nodes"), ["/listener", "/talker"].into());
    let topic = entry(graph, "topics", "/chatter");
    assert_eq!(topic["type"], "std_msgs/msg/String");
    assert_eq!(topic["publishers"][0]["messages"], messages);
    assert_eq!(links(graph, "/chatter"), ["/talker /listener: seen"]);
    assert_eq!(entry(graph, "services", "/arm")["server"], "/listener");
    assert_eq!(graph["blind"], json!([]));
}

#[test]
fn each_command_shows_the_live_graph_and_the_same_from_a_capture() {
    let robot = Robot::without_master();
    let mut python = robot.host.command("/usr/bin/python3");
    let browser = Process::start("browser", python.args(["-c", OLDER_CONNECTION])).unwrap();
    browser.await_text(Stream::Stdout, "up").unwrap();
    let tcpdump = Tcpdump::start(&robot, "chat.pcap", "-i any");
    browser.order("before").unwrap();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    listener.order("serve /arm");
    let (survey, events) = (Survey::start(&robot), Events::start(&robot, &["/chatter"]));

    talker.say(&["hello", "rude", "sorry"], &listener);
    browser.order("meanwhile").unwrap();

    events
        .stop()
        .assert_exact("/chatter", &talker, &[&listener]);
    let graph = survey.stop();
    assert_is_the_chat(&graph, 3);
    assert_eq!(
        entry(&graph, "nodes", "/talker")["pid"],
        talker.process.id()
    );

    tcpdump.stop();
    let of_capture = |arguments: &[&str]| {
        output_of(robot.rosmon().args(arguments).arg("--input=chat.pcap")).unwrap()
    };
    assert_is_the_chat(
        &serde_json::from_str(&of_capture(&["graph", "--json"])).unwrap(),
        3,
    );
    let table = of_capture(&["graph"]);
    assert!(
        table.contains("/arm") && !table.contains("parameter"),
        "{table}"
    );
    let sends = of_capture(&["events", "--type=send", "--topic=/chatter"]);
    assert_eq!(sends.matches(r#""data":"#).count(), 3, "{sends}");
    assert!(of_capture(&["learn"]).contains("chatter_publishers"));
    let report = replay(&robot, &["chat.pcap"], &POLITE.replace("rude", "vile"));
    report.assert_checked("polite", 3, 0);
    assert_eq!(report.exit_status, 0);
}

#[test]
fn a_learned_scenario_is_silent_on_the_healthy_graph_and_the_console_shows_it() {
    let robot = Robot::without_master();
    let domain = robot.domain(Ros2::Jazzy);
    let (talker, listener) = Puppet::chatting_in(&domain);
    let mut learner = Process::start("learn", robot.rosmon().arg("learn")).unwrap();
    learner.await_text(Stream::Stderr, "rosmon: ready").unwrap();
    talker.say(&["hello"], &listener);
    learner.signal(Signal::INT).unwrap();
    assert_eq!(learner.await_exit().unwrap().code(), Some(0));
    let scenario = learner.lines(Stream::Stdout).join("\n");

    fs::write(robot.host.home().join("token"), TOKEN).unwrap();
    let flags = ["--web=127.0.0.1:9311", "--token-file=token", "--guards"];
    let rosmon = Run::with_flags(&robot, &scenario, &flags);
    talker.say(&["hello"], &listener);
    // A new node has /rosout and /parameter_events, which are no news.
    let newcomer = Puppet::ros2(&domain, "/newcomer");
    newcomer.order("advertise String /chatter plain");
    let alert = rosmon.await_violation("chatter_publishers");
    assert_eq!(alert["message"], "/newcomer is a new publisher of /chatter");

    let graph = ask_console(&robot, "graph");
    assert_eq!(
        links(&graph, "/chatter").last().unwrap(),
        "/talker /listener: seen"
    );
    assert_eq!(ask_console(&robot, "fields")["/chatter"], json!(["data"]));
    let properties = ask_console(&robot, "properties");
    let rules = ["chatter_publishers", "chatter_subscribers", "known_topics"];
    let rules = rules.into_iter().chain(super::guards::GUARDS);
    assert_eq!(names(&properties, "properties"), rules.collect());
    assert_eq!(rosmon.stop().alarms(), ["chatter_publishers"]);
}

#[test]
fn a_capture_that_lacks_discovery_is_inconclusive_and_says_how_to_make_one() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Ros2::Jazzy));
    let tcpdump = Tcpdump::start(&robot, "late.pcap", "-i any");
    talker.say(&["hello", "rude"], &listener);
    tcpdump.stop();

    let report = replay(&robot, &["late.pcap"], POLITE);

    assert_eq!((report.tally("polite").steps, report.exit_status), (0, 3));
    let faults = report.faults().join("\n");
    assert!(faults.contains("before the nodes start"), "{faults}");
}
