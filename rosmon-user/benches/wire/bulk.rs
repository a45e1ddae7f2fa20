//! A TCP stream that is not ROS, over loopback, where nothing but the CPU limits it.

use anyhow::{Context, Result, ensure};
use rosmon_bed::{Process, Stream, output_of};

use crate::figures::{Figures, in_turn};
use crate::rig::{Rig, SPEED_LIMIT};

pub fn run(rig: &Rig) -> Result<()> {
    let server = Process::start(
        "iperf3",
        rig.host
            .command("iperf3")
            .args(["--server", "--forceflush"]),
    )?;
    server.await_text(Stream::Stdout, "listening")?;
    let mut figures = Figures::of(rig.builds);
    // Short turns, so that both meet the same noise.
    for round in rig.builds.rounds(3 * rig.rounds) {
        let mut rates = [0.0; 2];
        for is_watched in in_turn([false, true], round) {
            let rosmon = is_watched.then(|| rig.monitor(SPEED_LIMIT)).transpose()?;
            let report = output_of(rig.host.command("iperf3").args([
                "--client",
                "127.0.0.1",
                "--time",
                "1",
                "--json",
            ]))?;
            let report: serde_json::Value = serde_json::from_str(&report)?;
            let rate = report["end"]["sum_received"]["bits_per_second"].as_f64();
            rates[usize::from(is_watched)] = rate.context("iperf3 gave no rate")? / 1e9;
            if let Some(rosmon) = rosmon {
                let copied = rosmon.stop([], 0)?.bytes_copied;
                ensure!(copied < 100_000, "{copied} bytes were copied");
            }
        }
        figures.add("with no monitor, Gbit/s", rates[0]);
        figures.add("with rosmon, Gbit/s", rates[1]);
        figures.add("with / without", rates[1] / rates[0]);
    }
    figures.print("iperf3 over loopback");
    Ok(())
}
