//! What a step costs with few live instances of a parametric rule, and with many.

use anyhow::Result;

use crate::cookbook::ACTION;
use crate::cpu_nanos;
use crate::robot::Robot;

const FEW: u64 = 10;
const MANY: u64 = 10_000;
/// The two take turns, and each counts by its best turn, so that noise falls on both alike.
const TURNS: u64 = 5;

/// In nanoseconds of CPU, with `live` goals open all along: the oldest is answered as each new one is sent.
fn cost_of_a_step(live: u64, steps: u64) -> Result<f64> {
    let mut robot = Robot::new("goal_answered", ACTION)?;
    for number in 0..live {
        robot.send(0, |it| it.goal(number));
    }
    let (goals, start) = (steps.div_ceil(2), cpu_nanos());
    for oldest in 0..goals {
        robot.wait(1);
        robot.send(1, |it| it.result(oldest));
        robot.send(0, |it| it.goal(oldest + live));
    }
    let nanos = (cpu_nanos() - start) / (2 * goals) as f64;
    // Left to run out, the open goals show that they were all alive.
    robot.wait(301_000);
    robot.finish(live)?;
    Ok(nanos)
}

pub fn compare(steps: u64) -> Result<()> {
    let (mut few, mut many) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..TURNS {
        few = few.min(cost_of_a_step(FEW, steps / TURNS)?);
        many = many.min(cost_of_a_step(MANY, steps / TURNS)?);
    }
    println!(
        "\nA step of goal_answered takes {few:.0} ns of CPU with {FEW} live instances and {many:.0} ns with {MANY}: {:.2} times as long.",
        many / few
    );
    Ok(())
}
