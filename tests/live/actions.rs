//! The cookbook's rule for actionlib, on a real action server and client.

use rosmon_bed::{Stream, output_of};

use crate::rig::{Report, Robot, Run};

const GOAL_ANSWERED: &str = include_str!("../../specs/goal_answered.rosmon");

/// Gives each goal's last state and id as the client has them, ten simulated minutes on.
fn run_errands(fates: &[&str]) -> (Report, Vec<String>, Vec<String>) {
    let robot = Robot::start();
    let mut rosparam = robot.graph().command("rosparam");
    output_of(rosparam.args(["set", "/use_sim_time", "true"])).unwrap();
    let rosmon = Run::start(&robot, GOAL_ANSWERED);
    let _server = robot.launch("errands.py", &["server"]);
    let client = robot.launch("errands.py", &[&["client"], fates].concat());
    let goals = client.await_lines(Stream::Stdout, fates.len(), |_| true);
    let split = |line: &String| line.split_once(' ').map(|(a, b)| (a.into(), b.into()));
    let (states, ids) = goals.unwrap().iter().filter_map(split).unzip();
    (rosmon.stop(), states, ids)
}

#[test]
fn goals_that_end_in_any_way_are_answered() {
    let (report, states, _) = run_errands(&["succeed", "abort", "reject", "preempt"]);
    assert_eq!(states, ["SUCCEEDED", "ABORTED", "REJECTED", "PREEMPTED"]);
    report.assert_checked("goal_answered", 8, 0);
}

#[test]
fn a_dropped_goal_is_a_violation_that_names_it() {
    let (report, states, ids) = run_errands(&["succeed", "drop", "succeed"]);
    assert_eq!(states, ["SUCCEEDED", "ACTIVE", "SUCCEEDED"]);
    report.assert_checked("goal_answered", 5, 1);
    let expected = format!("no result for the goal {}", ids[1]);
    assert_eq!(report.records("violation")[0]["message"], expected);
}
