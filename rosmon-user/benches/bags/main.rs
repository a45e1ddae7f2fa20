//! The peak memory of `rosmon replay` on a 2 GB bag, beside that on a 200 MB one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::{in_checkout, output_of};
use serde_json::{Value, json};

const MEGABYTES: [u64; 2] = [200, 2000];
const RUNS: usize = 5;
const MAX_RATIO: f64 = 1.1;
const SCENARIO: &str = "Source: topic: cmd_vel, image
    Property:
        ltl: [] cmd_vel.linear.x <= 16
        ltl: [] image.width == 320
        ltl: [] age(image) < 200ms";

fn main() -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    fs::write(folder.path().join("s.rosmon"), SCENARIO)?;
    println!("compression       bag   median peak    least to most   ratio");
    let mut worst = 0_f64;
    for compression in ["none", "lz4"] {
        let mut smallest = None;
        for megabytes in MEGABYTES {
            let counts = write_drive(folder.path(), megabytes, compression)?;
            let mut peaks: Vec<_> = (0..RUNS)
                .map(|_| peak(folder.path(), counts))
                .collect::<Result<_>>()?;
            peaks.sort_by(f64::total_cmp);
            let (least, median, most) = (peaks[0], peaks[RUNS / 2], peaks[RUNS - 1]);
            let ratio = median / *smallest.get_or_insert(median);
            worst = worst.max(ratio);
            println!(
                "{compression:<11} {megabytes:>6} MB {median:>9.1} MiB {least:>8.1} to {most:<4.1} {ratio:>7.2}"
            );
        }
    }
    ensure!(worst <= MAX_RATIO, "memory grows with the bag's length");
    Ok(())
}

/// Gives how many commands, speeding commands and frames it has.
fn write_drive(folder: &Path, megabytes: u64, compression: &str) -> Result<[u64; 3]> {
    let mut writer = Command::new("/usr/bin/python3");
    writer
        .arg(in_checkout("rosmon-user/benches/bags/write_drive.py"))
        .current_dir(folder);
    let counts = output_of(writer.args(["drive.bag", &megabytes.to_string(), compression]))?;
    let counts: Vec<u64> = counts
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    Ok(counts[..].try_into()?)
}

/// Resident MiB, of a run whose verdicts are right.
fn peak(folder: &Path, [commands, too_fast, frames]: [u64; 3]) -> Result<f64> {
    let mut timed = Command::new("time");
    timed.args(["--quiet", "--format=%M", env!("CARGO_BIN_EXE_rosmon")]);
    timed
        .args(["replay", "drive.bag", "s.rosmon", "--json"])
        .current_dir(folder);
    let output = timed.output().context("can't run GNU time")?;
    let (stdout, stderr) = (
        String::from_utf8(output.stdout)?,
        String::from_utf8(output.stderr)?,
    );
    let summary: Value = serde_json::from_str(stdout.lines().last().context(stderr.clone())?)?;
    let [speed, width, age] = [0, 1, 2].map(|index| &summary["properties"][index]);
    let found = json!([
        speed["steps"],
        speed["violations"],
        width["steps"],
        age["status"]
    ]);
    ensure!(
        found == json!([commands, too_fast, frames, "ok"]),
        "wrong verdicts: {summary}"
    );
    Ok(stderr.trim().parse::<f64>().context(stderr)? / 1024.0)
}
