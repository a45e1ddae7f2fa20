//! A float32 equals the number that its node set it to: live, in a bag, and in JSON Lines.

use std::fs;

use rosmon_bed::{Process, output_of};

use crate::rig::{Report, Robot, Run, replay};

/// Of what `ranger.py` sets.
const TRUE: [&str; 13] = [
    "scan.range_max <= 0.8",
    "scan.range_max == 0.8 and 0.7 <= scan.range_min",
    "scan.range_max > 0.7999999 and scan.range_max < 0.8000001",
    "scan.range_max <= limit and scan.range_max in [0.1, limit]",
    "scan.angle_max == 3.14159265358979 and abs(scan.angle_min) <= 3.14159265358979",
    "-scan.angle_min == 3.14159265358979 and scan.intensities[0] == 123456789",
    "max(scan.ranges) <= 0.8 and min(scan.ranges) >= 0.7 and max(scan.range_max, 0.1) == 0.8",
    "0.8 in scan.ranges and scan.ranges[index(scan.ranges, 0.8) + 1] == 0.75",
    "all r in scan.ranges: r <= 0.8 and r >= 0.7",
    "prev(scan.range_max) == 0.8",
    "scan.range_max * 100 <= 80 and scan.scan_time == 300ms",
    "scan.header.frame_id == \"laser\"",
    "wide.data > 0.8",
];

fn scenario() -> String {
    let rules = TRUE.iter().enumerate().map(|(number, condition)| {
        format!("ltl holds{number}: [] {condition}\nltl fails{number}: [] !({condition})\n")
    });
    let head = "Source: topic: scan, wide  Var: limit: 0.8  Property:\n";
    head.to_owned() + &rules.collect::<String>()
}

#[track_caller]
fn assert_exact(report: &Report, source: &str) {
    for (number, condition) in TRUE.iter().enumerate() {
        let violations = |name| report.tally(&format!("{name}{number}")).violations;
        assert_eq!(violations("holds"), 0, "{source}: {condition}");
        assert!(violations("fails") > 0, "{source}: {condition}");
    }
}

#[test]
fn a_float32_is_compared_at_its_own_precision_and_a_float64_exactly() {
    let robot = Robot::start();
    output_of(
        robot
            .graph()
            .command("rosparam")
            .args(["set", "/farthest", "0.8"]),
    )
    .unwrap();
    let by_param = scenario().replace("Var:", "param: farthest  Var:")
        + "ltl by_param: [] scan.send => scan.range_max != farthest";
    let rosmon = Run::start(&robot, &by_param);
    let _ranger = robot.launch("ranger.py", &[]);
    let mut record = robot.graph().tool("rosbag", "record");
    record.args(["-O", "r.bag", "-l", "10", "/scan", "/wide"]);
    let mut rosbag = Process::start("rosbag", &mut record).unwrap();
    assert!(rosbag.await_exit().unwrap().success());

    let live = rosmon.stop();

    assert_exact(&live, "live");
    assert!(live.tally("by_param").violations > 0);
    assert_exact(&replay(&robot, &["r.bag"], &scenario()), "the bag");
    let bag = robot.host.home().join("r.bag");
    let mut events = robot.rosmon();
    let lines = output_of(events.args(["events", "--topic", "*", "--input"]).arg(bag)).unwrap();
    fs::write(robot.host.home().join("r.jsonl"), lines).unwrap();
    assert_exact(&replay(&robot, &["r.jsonl"], &scenario()), "JSON Lines");
}
