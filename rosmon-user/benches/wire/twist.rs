//! Small messages: their latency, their highest rate, and how soon an alert follows one.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use rosmon_bed::Process;

use crate::camera::compare_latencies;
use crate::figures::{Figures, in_turn, percentile};
use crate::rig::{Rig, SPEED_LIMIT, receipt};

pub fn pair(rig: &Rig) -> Result<(Process, Process)> {
    let base = rig.node("base", &["subscribe Twist /cmd_vel"])?;
    Ok((
        rig.node(
            "planner",
            &["advertise Twist /cmd_vel", "await-subscribers 1"],
        )?,
        base,
    ))
}

pub fn scenario(formulas: impl Iterator<Item = String>) -> String {
    let properties: String = formulas
        .enumerate()
        .map(|(index, formula)| format!(" ltl p{index}: {formula}\n"))
        .collect();
    format!(
        "Source:\n topic: cmd_vel\nVar:\n speed: cmd_vel.linear.x\n serial: cmd_vel.linear.y\nProperty:\n{properties}"
    )
}

pub fn latency(rig: &Rig) -> Result<()> {
    const MESSAGES: usize = 1000;
    let ((planner, base), mut figures) = (pair(rig)?, Figures::of(rig.builds));
    // Short turns, so that both meet the same noise.
    for round in rig.builds.rounds(5 * rig.rounds) {
        let mut receipts = Vec::new();
        for is_watched in in_turn([false, true], round) {
            let rosmon = is_watched.then(|| rig.monitor(SPEED_LIMIT)).transpose()?;
            planner.order(&format!("run {MESSAGES} 1000"))?;
            receipts.push(receipt(&base, MESSAGES)?);
            rosmon
                .map(|it| it.stop(["limit".to_owned()], MESSAGES))
                .transpose()?;
        }
        receipts.rotate_right(round % 2);
        compare_latencies(&receipts[0], &receipts[1], &mut figures);
    }
    figures.print("Twists at 1 kHz");
    Ok(())
}

pub fn flood(rig: &Rig) -> Result<()> {
    const PROPERTIES: usize = 20;
    // All differ, yet each is violated by just the faults.
    let formula = |index: usize| {
        let limit = 2.0 + index as f64 / 2.0;
        match index % 4 {
            0 => format!("[] speed <= {limit}"),
            1 => format!("[] !(abs(speed) > {limit} and serial >= 0)"),
            2 => format!("[] speed > {limit} => [*][0,{index}s] speed <= {limit}"),
            _ => format!("[] speed > {limit} => (serial < 0 S speed < -{index})"),
        }
    };
    let ((planner, base), mut figures) = (pair(rig)?, Figures::of(rig.builds));
    for round in rig.builds.rounds(rig.rounds) {
        for messages in in_turn([30_000, 300_000], round) {
            let rosmon = rig.monitor(&scenario((0..PROPERTIES).map(formula)))?;
            let (before, started) = (rosmon.cpu()?, Instant::now());
            planner.order(&format!("run {messages} 0"))?;
            receipt(&base, messages)?;
            figures.add(
                format!("{messages} messages: rate, a second"),
                messages as f64 / started.elapsed().as_secs_f64(),
            );
            let cpu: f64 = rosmon.cpu_since(before)?.iter().sum();
            figures.add(
                format!("{messages} messages: rosmon with its eBPF, µs each"),
                1e6 * cpu / messages as f64,
            );
            rosmon.stop((0..PROPERTIES).map(|index| format!("p{index}")), messages)?;
        }
    }
    figures.print("Twists at roscpp's highest rate, 20 properties: none was missed");
    Ok(())
}

/// Each message violates another property, whose episode is over before its next turn.
pub fn alert(rig: &Rig) -> Result<()> {
    const MESSAGES: usize = 300;
    let ((planner, _base), mut figures) = (pair(rig)?, Figures::of(rig.builds));
    let scenario = scenario((0..100).map(|serial| format!("[] serial != {serial}")));
    for _ in rig.builds.rounds(rig.rounds) {
        let mut rosmon = rig
            .run_command(&scenario)?
            .args(["--duration", "20"])
            .stdout(Stdio::piped())
            .spawn()?;
        let mut delays = Vec::new();
        for line in BufReader::new(rosmon.stdout.take().context("no stdout")?).lines() {
            let (line, now) = (line?, SystemTime::now().duration_since(UNIX_EPOCH)?);
            let record: serde_json::Value = serde_json::from_str(&line)?;
            match (record["type"].as_str(), record["time"].as_f64()) {
                // No multiple of the ring's period.
                (Some("ready"), _) => planner.tell(&format!("run {MESSAGES} 73"))?,
                (Some("violation"), Some(packet)) => {
                    delays.push(1e3 * (now.as_secs_f64() - packet))
                }
                _ => {}
            }
            if delays.len() == MESSAGES {
                break;
            }
        }
        rosmon.kill()?;
        rosmon.wait()?;
        ensure!(
            delays.len() == MESSAGES,
            "{MESSAGES} violations gave {} alerts",
            delays.len()
        );
        figures.add("median, ms", percentile(&delays, 0.5));
        figures.add("p99, ms", percentile(&delays, 0.99));
    }
    figures.print("From the kernel's stamp on the packet to the alert's reader");
    Ok(())
}
