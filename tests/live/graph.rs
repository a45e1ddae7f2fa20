//! `rosmon graph`, against what the nodes sent and what ROS's own tools say.

use std::collections::BTreeSet;
use std::fs;

use rosmon_bed::{Host, Process, Signal, Stream, output_of};
use serde_json::{Value, json};

use crate::rig::{Attach, Library, Metronome, Puppet, Robot};

/// A `rosmon graph --json` that watches until it is asked for its result.
pub struct Survey(Process);

impl Survey {
    pub fn start(robot: &Robot) -> Self {
        let mut rosmon = robot.rosmon();
        rosmon.args(["graph", "--json", "--duration=600"]);
        let process = Process::start("rosmon", &mut rosmon).unwrap();
        process.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(process)
    }

    pub fn stop(mut self) -> Value {
        self.0.signal(Signal::INT).unwrap();
        assert_eq!(self.0.await_exit().unwrap().code(), Some(0));
        serde_json::from_str(&self.0.lines(Stream::Stdout).concat()).unwrap()
    }
}

#[track_caller]
pub fn entry<'a>(graph: &'a Value, list: &str, name: &str) -> &'a Value {
    let mut entries = graph[list].as_array().unwrap().iter();
    let found = entries.find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} among the {list}: {graph:#}"))
}

pub fn names<'a>(graph: &'a Value, list: &str) -> BTreeSet<&'a str> {
    let entries = graph[list].as_array().unwrap().iter();
    entries.map(|it| it["name"].as_str().unwrap()).collect()
}

/// Each as `publisher subscriber: coverage`.
pub fn links(graph: &Value, topic: &str) -> Vec<String> {
    let links = entry(graph, "topics", topic)["links"].as_array().unwrap();
    let describe = |link: &Value| {
        let [from, to, coverage] =
            ["publisher", "subscriber", "coverage"].map(|key| link[key].as_str().unwrap_or("-"));
        format!("{from} {to}: {coverage}")
    };
    links.iter().map(describe).collect()
}

fn ask(robot: &Robot, command: &str) -> String {
    output_of(robot.graph().command("sh").args(["-c", command])).unwrap()
}

#[track_caller]
fn assert_near(ours: &Value, theirs: f64, share: f64) {
    let ours = ours.as_f64().unwrap();
    assert!((ours / theirs - 1.0).abs() <= share, "{ours}, not {theirs}");
}

fn the_graph_is_what_ros_lists(attach: Attach) {
    let robot = Robot::start();
    let (survey, (camera, viewer, logger)) = attach.order(
        || Survey::start(&robot),
        || {
            let camera = Puppet::start(&robot.graph(), Library::Roscpp, "/camera");
            let viewer = Puppet::start(&robot.graph(), Library::Rospy, "/viewer");
            let logger = Puppet::start(&robot.graph(), Library::Roscpp, "/logger");
            camera.link("Image", "/image", &[&viewer]);
            viewer.link("String", "/chatter", &[&camera, &logger]);
            logger.order("subscribe String /orphan");
            (camera, viewer, logger)
        },
    );
    let mut gone = Puppet::start(&robot.graph(), Library::Roscpp, "/gone");
    gone.link("String", "/past", &[&logger]);
    logger.order("unsubscribe /past");
    gone.exit_cleanly();

    camera.order("publish /image 3 1280 numbered");
    viewer.order("publish /chatter 40 96 numbered");
    viewer.hears_all("/image", &camera);
    camera.hears_all("/chatter", &viewer);
    logger.hears_all("/chatter", &viewer);

    let [nodes, topics, services] =
        ["rosnode", "rostopic", "rosservice"].map(|tool| ask(&robot, &format!("{tool} list")));
    let types = ["/image", "/chatter"].map(|it| (it, ask(&robot, &format!("rostopic type {it}"))));
    let graph = survey.stop();
    assert_eq!(names(&graph, "nodes"), nodes.lines().collect());
    assert_eq!(names(&graph, "topics"), topics.lines().collect());
    assert_eq!(names(&graph, "services"), services.lines().collect());
    for (topic, datatype) in types {
        assert_eq!(entry(&graph, "topics", topic)["type"], datatype.trim());
    }
    for node in [&camera, &viewer, &logger] {
        let (shown, pid) = (entry(&graph, "nodes", &node.name), node.process.id());
        let exe = fs::read_link(format!("/proc/{pid}/exe")).unwrap();
        assert_eq!(
            [&shown["pid"], &shown["exe"], &shown["user"]],
            [&json!(pid), &json!(exe), &json!("root")]
        );
    }
    let script = entry(&graph, "nodes", "/viewer")["script"].as_str();
    assert!(script.unwrap().ends_with("puppet.py"), "{script:?}");

    assert_eq!(links(&graph, "/image"), ["/camera /viewer: seen"]);
    assert_eq!(
        links(&graph, "/chatter"),
        ["/viewer /camera: seen", "/viewer /logger: seen"]
    );
    assert_eq!(links(&graph, "/orphan"), ["- /logger: no publisher"]);
    // Serialised, a String has 4 bytes more than its text, and this Image 47 more than its pixels.
    for (topic, count, size) in [("/chatter", 40, 96 + 4), ("/image", 3, 3 * 1280 * 720 + 47)] {
        let topic = entry(&graph, "topics", topic);
        assert_eq!(topic["publishers"][0]["messages"], count, "{topic}");
        let rate = topic["rate"].as_f64().unwrap();
        assert_near(&topic["bandwidth"], rate * f64::from(size), 1e-9);
    }
    assert_eq!(graph["blind"], json!([]));
}

#[test]
fn attached_early_it_is_what_ros_lists() {
    the_graph_is_what_ros_lists(Attach::Early);
}

#[test]
fn attached_late_it_is_what_ros_lists() {
    the_graph_is_what_ros_lists(Attach::Late);
}

#[test]
fn rate_and_bandwidth_agree_with_the_publisher_and_rostopic() {
    let robot = Robot::start();
    let metronome = Metronome::start(&robot);
    let [hz, bw] = ["hz", "bw"].map(|command| {
        let mut rostopic = robot.graph().command("rostopic");
        Process::start(command, rostopic.args([command, "/cmd_vel"])).unwrap()
    });
    hz.await_text(Stream::Stdout, "average").unwrap();
    bw.await_text(Stream::Stdout, "average").unwrap();

    let survey = Survey::start(&robot);
    let times = metronome.beats(101);
    let graph = survey.stop();

    let latest = |tool: &Process, label: &str| {
        let lines = tool.lines(Stream::Stdout);
        let line = lines.iter().rev().find_map(|it| it.split_once(label));
        let rest = line.unwrap().1;
        let number = rest.split(|it: char| it.is_alphabetic()).next().unwrap();
        number.trim().parse::<f64>().unwrap()
    };
    let topic = entry(&graph, "topics", "/cmd_vel");
    assert_near(&topic["rate"], 100.0 / (times[100] - times[0]), 0.2);
    assert_near(&topic["rate"], latest(&hz, "average rate:"), 0.2);
    let rate = topic["rate"].as_f64().unwrap();
    assert_near(&topic["bandwidth"], rate * latest(&bw, "mean:"), 1e-9);
    assert_eq!(topic["publishers"][0]["node"], metronome.name);
}

#[test]
fn each_format_says_why_a_link_cant_be_seen() {
    let robot = Robot::without_master();
    let base = Host::boot("base").unwrap();
    robot.host.cable("10.0.1.1", &base, "10.0.1.2").unwrap();
    let here = Robot::graph_at(&robot.host, "10.0.1.1", "10.0.1.1");
    let there = Robot::graph_at(&base, "10.0.1.2", "10.0.1.1");
    let _master = here.start_master().unwrap();
    let near = Puppet::start(&here, Library::Roscpp, "/near");
    let far = Puppet::start(&there, Library::Roscpp, "/far");
    let farther = Puppet::start(&there, Library::Roscpp, "/farther");
    near.link("String", "/inner", &[&near]);
    near.link("String", "/outward", &[&far]);
    far.link("String", "/afar", &[&farther]);
    near.order("advertise String /unheard plain");
    near.link("Empty", "/secret", &[&far]);
    robot.hide_definition("std_msgs/msg/Empty.msg");

    let show = |flags: &[&str]| output_of(robot.rosmon().arg("graph").args(flags)).unwrap();
    let graph: Value = serde_json::from_str(&show(&["--json"])).unwrap();
    let (table, dot) = (show(&["--duration=0"]), show(&["--duration=0", "--dot"]));

    for (topic, why) in [
        ("/outward", "seen"),
        ("/inner", "inside one process"),
        ("/afar", "between two other hosts"),
        ("/secret", "no definition"),
        ("/unheard", "no subscriber"),
    ] {
        let links = links(&graph, topic);
        assert!(links.len() == 1 && links[0].contains(why), "{links:?}");
        let row = table.lines().find(|row| row.starts_with(topic));
        assert!(row.unwrap().contains(why), "{table}");
        let arrow = dot.lines().find(|it| it.contains(&format!("\"{topic}\\n")));
        let arrow = arrow.unwrap();
        assert_eq!(
            arrow.contains("dashed") && arrow.contains(why),
            why != "seen"
        );
    }
    assert!(!table.contains("rosgraph_msgs/Log") && !dot.contains("/rosout"));
    assert!(show(&["--duration=0", "--all"]).contains("rosgraph_msgs/Log"));
    // Silence is a rate of 0 only where a message would have been seen.
    let rates = ["/outward", "/inner", "/afar", "/unheard"];
    let rates = rates.map(|topic| entry(&graph, "topics", topic)["rate"].as_f64());
    assert_eq!(rates, [Some(0.0), None, None, None]);
    let remote = entry(&graph, "nodes", "/far");
    assert_eq!(
        [&remote["host"], &remote["local"], &remote["pid"]],
        [&json!("10.0.1.2"), &json!(false), &Value::Null]
    );
}

#[test]
fn a_recording_gives_the_graph_that_was_live() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let survey = Survey::start(&robot);
    let mut events = crate::hosts::watch::Watch::start(robot.rosmon(), &["--topic=*"]);
    talker.say(&["one", "two", "three"], &listener);
    let live = survey.stop();
    events.stop();

    let recording = events.0.lines(Stream::Stdout).join("\n");
    fs::write(robot.host.home().join("run.jsonl"), recording).unwrap();
    let replayed = output_of(
        robot
            .rosmon()
            .args(["graph", "--json", "--input=run.jsonl"]),
    );
    let replayed: Value = serde_json::from_str(&replayed.unwrap()).unwrap();

    assert_eq!(replayed["nodes"], live["nodes"]);
    assert_eq!(replayed["services"], live["services"]);
    assert_eq!(links(&replayed, "/chatter"), ["/talker /listener: seen"]);
    let publisher = &entry(&replayed, "topics", "/chatter")["publishers"][0];
    assert_eq!(publisher["type"], "std_msgs/String");
    assert_eq!(publisher["messages"], 3);
}

#[test]
fn with_no_master_there_is_no_graph_and_no_scenario() {
    let robot = Robot::without_master();
    for command in [&["graph"][..], &["learn", "--output=robot.rosmon"]] {
        let output = robot
            .rosmon()
            .args(command)
            .arg("--duration=0")
            .output()
            .unwrap();

        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains("no ROS graph was found"), "{said}");
    }
    assert!(!robot.host.home().join("robot.rosmon").exists());
}
