//! The cookbook and the other commands on ROS 2 bags.

use std::fs;
use std::process::Command;

use rosmon_bed::{Ros2, output_of};
use serde_json::{Value, json};

use super::{folder_with, healthy};

/// Those that read only messages.
const COOKBOOK: [&str; 10] = [
    "acceleration_limit",
    "battery",
    "estop",
    "joint_limits",
    "minimum_rate",
    "obstacle_sector",
    "speed_limit",
    "stale_stamps",
    "tf_jump",
    "watchdog",
];

fn cookbook() -> String {
    COOKBOOK
        .map(|name| format!("specs/{name}.rosmon"))
        .join(" ")
}

#[test]
fn the_cookbook_passes_a_healthy_drive_and_fails_a_faulty_one_also_as_json_lines() {
    let folder = folder_with(&["split", "faulty_mcap"]);
    for (bag, status) in [("split", "ok"), ("faulty_mcap", "violated")] {
        let direct = folder.shell(&format!("rosmon replay {bag} {} --json", cookbook()));
        direct.assert_statuses(&[status; COOKBOOK.len()]);
        let events = format!("rosmon events --topic '*' --input {bag}");
        let printed = folder.shell(&format!("{events} | rosmon replay - {} --json", cookbook()));
        assert_eq!(printed.column("violations"), direct.column("violations"));
        assert_eq!(printed.column("status"), direct.column("status"));
    }
}

#[test]
fn a_rule_on_senders_is_blind() {
    let run = folder_with(&["sqlite_none"])
        .shell("rosmon replay sqlite_none specs/only_commander.rosmon --json");
    run.assert_statuses(&["blind"]);
    run.assert_says("does not say which node published on /cmd_vel");
}

#[test]
fn graph_names_each_topic_and_its_type() {
    let run = folder_with(&["mcap_none"]).shell("rosmon graph --input mcap_none --json");
    let graph: Value = serde_json::from_str(&run.stdout).unwrap();
    let topics = graph["topics"].as_array().unwrap();
    let names: Vec<_> = topics
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, Vec::from_iter(healthy().keys()));
    run.assert_says("tf2_msgs/msg/TFMessage");
}

#[test]
fn what_is_learned_from_a_healthy_drive_passes_it_and_fails_a_faulty_one() {
    let folder = folder_with(&["sqlite_none", "faulty_mcap"]);
    let learned = folder
        .shell("rosmon learn --input sqlite_none --topic /cmd_vel --topic /odom")
        .stdout;
    assert!(
        !learned.contains("nanosec") && learned.contains("linear.x"),
        "{learned}"
    );
    folder.write("learned.rosmon", learned);

    assert_eq!(
        folder
            .shell("rosmon replay sqlite_none learned.rosmon")
            .status,
        0
    );
    assert_eq!(
        folder
            .shell("rosmon replay faulty_mcap learned.rosmon")
            .status,
        1
    );
}

#[test]
fn evidence_replays_alone_and_opens_in_rosbags() {
    let folder = folder_with(&["faulty_mcap"]);
    let rules = "specs/speed_limit.rosmon specs/tf_jump.rosmon";
    folder.shell(&format!(
        "rosmon replay faulty_mcap {rules} --evidence kept --report r.html"
    ));
    assert!(
        fs::read_to_string(folder.path("r.html"))
            .unwrap()
            .contains("tf_continuous")
    );

    let again = folder.shell(&format!("rosmon replay kept/*.mcap {rules} --json"));
    again.assert_statuses(&["violated", "violated"]);

    let evidence = fs::read_dir(folder.path("kept"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let evidence = evidence.filter(|it| it.extension() == Some("mcap".as_ref()));
    let script = "
import sys, pathlib, rosbags.highlevel
with rosbags.highlevel.AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    read = bag.messages([it for it in bag.connections if it.topic == '/cmd_vel'])
    print(sorted({bag.deserialize(body, it.msgtype).linear.x for it, _, body in read}))";
    let mut python = Command::new(Ros2::Peers.python().unwrap());
    let speeds = output_of(python.args(["-c", script]).args(evidence)).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&speeds).unwrap(),
        json!([0.25, 3.0])
    );
}
