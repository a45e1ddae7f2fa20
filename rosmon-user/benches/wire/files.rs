//! Replay: of a bag beside a Python script, and of JSON Lines at ten times the usual sizes.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rosmon_bed::{Summary, output_of};

use crate::figures::{Figures, in_turn};
use crate::rig::{Rig, SPEED_LIMIT};

/// Says how many seconds and megabytes it took, if each property found so many violations.
pub fn replay(rig: &Rig, file: &str, scenario: &str, violations: usize) -> Result<[f64; 2]> {
    let home = rig.host.home();
    fs::write(home.join("bench.rosmon"), scenario)?;
    let mut timed = std::process::Command::new("time");
    timed
        .args(["--quiet", "--format=%M", "--output=peak"])
        .arg(rig.builds.program());
    timed
        .args(["replay", "--json", file, "bench.rosmon"])
        .current_dir(home);
    let started = Instant::now();
    let output = timed.output()?;
    let seconds = started.elapsed().as_secs_f64();
    let lines: Vec<_> = String::from_utf8(output.stdout)?
        .lines()
        .map(str::to_owned)
        .collect();
    let summary = Summary::ending(&lines)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    for tally in summary.properties {
        ensure!(
            tally.violations == violations,
            "{violations} violations were staged, but rosmon reports {tally:?}"
        );
    }
    let kibibytes: f64 = fs::read_to_string(home.join("peak"))?.trim().parse()?;
    Ok([seconds, kibibytes * 1024.0 / 1e6])
}

pub fn bag(rig: &Rig) -> Result<()> {
    const MESSAGES: usize = 300_000;
    let script = |arguments: &[&str]| {
        output_of(
            rig.graph()
                .program("rosmon-user/benches/wire/nodes/bag_script.py")?
                .args(arguments),
        )
    };
    script(&["write", "bench.bag", &MESSAGES.to_string()])?;
    let mut figures = Figures::of(rig.builds);
    for round in rig.builds.rounds(rig.rounds) {
        let mut seconds = [0.0; 2];
        for is_python in in_turn([false, true], round) {
            let started = Instant::now();
            seconds[usize::from(is_python)] = if is_python {
                let faults: usize = script(&["check", "bench.bag"])?.trim().parse()?;
                ensure!(faults == MESSAGES / 10, "the script found {faults} faults");
                started.elapsed().as_secs_f64()
            } else {
                replay(rig, "bench.bag", SPEED_LIMIT, MESSAGES / 10)?[0]
            };
        }
        figures.add("rosmon, messages a second", MESSAGES as f64 / seconds[0]);
        figures.add(
            "a rosbag script, messages a second",
            MESSAGES as f64 / seconds[1],
        );
        figures.add("rosmon / script", seconds[1] / seconds[0]);
    }
    figures.print("A bag of 300,000 Twists, one field rule, start to exit");
    Ok(())
}

#[derive(Clone, Copy)]
struct Size {
    lines: usize,
    properties: usize,
    instances: usize,
    bound_seconds: usize,
}

impl Size {
    const USUAL: Self = Self {
        lines: 200_000,
        properties: 5,
        instances: 200,
        bound_seconds: 10,
    };

    /// At 1 kHz, where every tenth line is a fault.
    fn measure(self, rig: &Rig) -> Result<[f64; 2]> {
        let Self {
            lines,
            properties,
            instances,
            bound_seconds,
        } = self;
        let file = format!("{lines}-{instances}.jsonl");
        let path = rig.host.home().join(&file);
        if !path.exists() {
            let mut out = BufWriter::new(File::create(path)?);
            for serial in 0..lines {
                let (id, speed) = (
                    serial / 10 % instances,
                    if serial % 10 == 9 { 17 } else { 1 },
                );
                writeln!(
                    out,
                    r#"{{"time":{}e-3,"message":{{"/t":{{"id":{id},"speed":{speed}}}}}}}"#,
                    serial
                )?;
            }
            out.flush()?;
        }
        let rule = |index| {
            format!(
                " ltl p{index}: [] t.id == $id and t.speed > 2.{index} => <*>[0,{bound_seconds}s] (t.id == $id and t.speed < 0)\n"
            )
        };
        let rules: String = (0..properties).map(rule).collect();
        replay(
            rig,
            &file,
            &format!("Source:\n topic: t\nProperty:\n{rules}"),
            lines / 10,
        )
    }
}

pub fn scale(rig: &Rig) -> Result<()> {
    let usual = Size::USUAL;
    let larger = [
        (
            "lines",
            Size {
                lines: 10 * usual.lines,
                ..usual
            },
        ),
        (
            "properties",
            Size {
                properties: 10 * usual.properties,
                ..usual
            },
        ),
        (
            "instances",
            Size {
                instances: 10 * usual.instances,
                ..usual
            },
        ),
        (
            "time bound",
            Size {
                bound_seconds: 10 * usual.bound_seconds,
                ..usual
            },
        ),
    ];
    let mut figures = Figures::of(rig.builds);
    for _ in rig.builds.rounds(rig.rounds) {
        for (what, size) in larger {
            let (usual, larger) = (usual.measure(rig)?, size.measure(rig)?);
            figures.add(
                format!("ten times the {what}: time, as a factor"),
                larger[0] / usual[0],
            );
            figures.add(
                format!("ten times the {what}: peak memory, as a factor"),
                larger[1] / usual[1],
            );
        }
    }
    figures.print("Replay of 200,000 lines, 5 properties of 200 instances each, bounds of 10 s");
    Ok(())
}
