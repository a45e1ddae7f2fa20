//! How soon a handler's message reaches the robot, and what the gate costs.

use std::time::Instant;

use anyhow::{Context, Result};
use rosmon_bed::{Process, Signal};

use crate::figures::{Figures, in_turn};
use crate::rig::{Rig, SPEED_LIMIT, receipt};
use crate::stack::Stack;
use crate::twist::{pair, scenario};

const STOPPER: &str = "rosmon-user/benches/wire/nodes/stopper.py";
const GATE: &str = r#"Gate: topic: /cmd_vel publish: node "/planner""#;

/// Each command violates another property, whose episode is over before its next turn. The stop
/// carries the time at which the planner began to publish that command.
fn measure(
    rig: &Rig,
    (planner, estop): (&Process, &Process),
    start_peer: impl Fn() -> Result<Process>,
    title: &str,
) -> Result<()> {
    const MESSAGES: usize = 300;
    let rules = scenario((0..100).map(|serial| {
        format!(
            "[] serial != {serial}\n @violation: publish \"/estop\" geometry_msgs/Twist \
             {{linear.x: speed, angular.x: cmd_vel.angular.x}}"
        )
    }));
    let mut figures = Figures::of(rig.builds);
    for round in rig.builds.rounds(rig.rounds) {
        for name in in_turn(["rosmon", "the node"], round) {
            let mut stopper = match name {
                "rosmon" => rig.monitor(&rules)?.process,
                _ => start_peer().and_then(|it| it.order("await").map(|()| it))?,
            };
            // No multiple of the ring's period.
            planner.order(&format!("run {MESSAGES} 73"))?;
            let got = receipt(estop, MESSAGES)?;
            figures.add(format!("{name}: median, ms"), got.median / 1e3);
            figures.add(format!("{name}: p99, ms"), got.p99 / 1e3);
            stopper.signal(Signal::INT)?;
            stopper.await_exit()?;
        }
    }
    figures.print(title);
    Ok(())
}

pub fn stop(rig: &Rig) -> Result<()> {
    let (planner, _base) = pair(rig)?;
    let estop = rig.node("estop", &["subscribe Twist /estop"])?;
    let peer = || Process::start("peer", rig.graph().program(STOPPER)?.arg("rospy"));
    let title = "From a command's publish to the stop's arrival, beside a rospy node";
    measure(rig, (&planner, &estop), peer, title)
}

pub fn stop_ros2(stack: &Stack) -> Result<()> {
    let (rig, domain) = (stack.rig, stack.domain.as_ref().context("this is ROS 1")?);
    let _base = stack.node("base", &["subscribe Twist /cmd_vel"])?;
    let estop = stack.node("estop", &["subscribe Twist /estop"])?;
    let planner = stack.node("planner", &["advertise Twist /cmd_vel"])?;
    let peer = || Process::start("peer", domain.program(STOPPER)?.arg("rclpy"));
    let title = "From a command's publish to the stop's arrival, beside an rclpy node";
    measure(rig, (&planner, &estop), peer, title)
}

pub fn gate(rig: &Rig) -> Result<()> {
    const MESSAGES: usize = 1000;
    let ((planner, base), mut figures) = (pair(rig)?, Figures::of(rig.builds));
    let rules = [SPEED_LIMIT, GATE].concat();
    // Short turns, so that both meet the same noise.
    for round in rig.builds.rounds(5 * rig.rounds) {
        let mut medians = [0.0; 2];
        for (place, flags) in in_turn([(0, &[][..]), (1, &["--enforce"])], round) {
            let rosmon = rig.monitor_with(&rules, flags)?;
            planner.order(&format!("run {MESSAGES} 1000"))?;
            medians[place] = receipt(&base, MESSAGES)?.median;
            rosmon.stop(["limit".to_owned()], MESSAGES)?;
        }
        figures.add("median latency without --enforce, µs", medians[0]);
        figures.add("with it, µs", medians[1]);
        figures.add("ratio", medians[1] / medians[0]);
    }
    for round in rig.builds.rounds(rig.rounds) {
        for (name, signal) in in_turn(
            [("kill -9", Signal::KILL), ("SIGSTOP", Signal::STOP)],
            round,
        ) {
            let mut rosmon = rig.monitor_with(&rules, &["--enforce"])?;
            let stranger = rig.node("stranger", &["await-subscribers 0"])?;
            let start = Instant::now();
            rosmon.process.signal(signal)?;
            for order in [
                "advertise Twist /cmd_vel",
                "await-subscribers 1",
                "run 10 0",
            ] {
                stranger.order(order)?;
            }
            receipt(&base, 10)?;
            let name = format!("from {name} to a new link's messages, s");
            figures.add(name, start.elapsed().as_secs_f64());
        }
    }
    figures.print("The gate, on an allowed link of Twists at 1 kHz");
    Ok(())
}
