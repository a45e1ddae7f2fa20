//! Replay: of a bag and an MCAP beside Python scripts, and of JSON Lines at ten times the usual sizes.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rosmon_bed::{Domain, Ros2, Summary, output_of};

use crate::figures::{Figures, in_turn};
use crate::meter::cpu_of_ended;
use crate::rig::{Rig, SPEED_LIMIT};

/// What a program took from its start to its exit.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Both in seconds.
    pub wall: f64,
    pub cpu: f64,
    pub peak_megabytes: f64,
}

fn timed<T>(run: impl FnOnce() -> T) -> (T, Cost) {
    let (started, before) = (Instant::now(), cpu_of_ended());
    let outcome = run();
    let cost = Cost {
        wall: started.elapsed().as_secs_f64(),
        cpu: cpu_of_ended() - before,
        peak_megabytes: 0.0,
    };
    (outcome, cost)
}

/// It fails unless each property finds so many violations.
pub fn replay(rig: &Rig, file: &str, scenario: &str, violations: usize) -> Result<Cost> {
    let home = rig.host.home();
    fs::write(home.join("bench.rosmon"), scenario)?;
    let mut command = Command::new("time");
    command
        .args(["--quiet", "--format=%M", "--output=peak"])
        .arg(rig.builds.program());
    command
        .args(["replay", "--json", file, "bench.rosmon"])
        .current_dir(home);
    let (output, cost) = timed(|| command.output());
    let output = output?;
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
    Ok(Cost {
        peak_megabytes: kibibytes * 1024.0 / 1e6,
        ..cost
    })
}

/// `script` writes a recording of so many Twists, or checks one.
fn beside_script(
    rig: &Rig,
    script: impl Fn() -> Result<Command>,
    file: &str,
    title: &str,
) -> Result<()> {
    let run = |arguments: &[&str]| output_of(script()?.args(arguments));
    let sizes = [300_000, 3_000_000].map(|messages| (messages, format!("{messages}-{file}")));
    for (messages, file) in &sizes {
        run(&["write", file, &messages.to_string()])?;
    }
    let mut figures = Figures::of(rig.builds);
    for round in rig.builds.rounds(rig.rounds) {
        let mut compare = |(messages, file): &(usize, String)| {
            let (mut ours, mut theirs) = (Cost::default(), Cost::default());
            for is_python in in_turn([false, true], round) {
                if is_python {
                    let faults;
                    (faults, theirs) = timed(|| run(&["check", file]));
                    let faults: usize = faults?.trim().parse()?;
                    ensure!(faults == messages / 10, "the script found {faults} faults");
                } else {
                    ours = replay(rig, file, SPEED_LIMIT, messages / 10)?;
                }
            }
            let millions = *messages as f64 / 1e6;
            for (name, figure) in [
                ("rosmon, million a second", millions / ours.wall),
                ("the script", millions / theirs.wall),
                ("script / rosmon, wall time", theirs.wall / ours.wall),
                ("script / rosmon, CPU time", theirs.cpu / ours.cpu),
            ] {
                figures.add(format!("{millions} million messages: {name}"), figure);
            }
            Ok(ours)
        };
        let (usual, larger) = (compare(&sizes[0])?, compare(&sizes[1])?);
        add_growth("messages", usual, larger, &mut figures);
    }
    figures.print(title);
    Ok(())
}

fn add_growth(what: &str, usual: Cost, larger: Cost, figures: &mut Figures) {
    let factors = [
        ("time", larger.wall / usual.wall),
        ("peak memory", larger.peak_megabytes / usual.peak_megabytes),
    ];
    for (name, factor) in factors {
        figures.add(format!("ten times the {what}: {name}, as a factor"), factor);
    }
}

pub fn bag(rig: &Rig) -> Result<()> {
    let script = || (rig.graph()).program("rosmon-user/benches/wire/nodes/bag_script.py");
    let title = "A bag of Twists, one field rule, start to exit, beside rosbag";
    beside_script(rig, script, "bench.bag", title)
}

pub fn mcap(rig: &Rig) -> Result<()> {
    Ros2::Peers.install()?;
    let domain = Domain::on(&rig.host, Ros2::Peers);
    let script = || domain.program("rosmon-user/benches/wire/nodes/mcap_script.py");
    let title = "A ROS 2 MCAP of Twists, one field rule, start to exit, beside rosbags";
    beside_script(rig, script, "bench", title)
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
    fn measure(self, rig: &Rig) -> Result<Cost> {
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
            add_growth(what, usual.measure(rig)?, size.measure(rig)?, &mut figures);
        }
    }
    figures.print("Replay of 200,000 lines, 5 properties of 200 instances each, bounds of 10 s");
    Ok(())
}
