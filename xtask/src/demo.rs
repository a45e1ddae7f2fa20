//! `cargo xtask demo`: the paper's crossroads experiment, watched by rosmon.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::crossroads::{CONTROLLER, Drive, RECORDING, SCENARIO};
use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, Summary};
use rosmon_bed::{in_checkout, in_target, is_root};

use crate::packages;
use crate::shell::{self, as_root, cargo};

const DRIVE: Drive = Drive::PAPER;

pub fn run(record: bool) -> Result<()> {
    shell::run(cargo().args(["build", "--release", "--locked", "--package", "rosmon"]))?;
    let rosmon = in_target("release/rosmon");

    let summary = match prepare() {
        Ok((ros, host)) => watch(&rosmon, &ros, &host, record)?,
        Err(why) if record => return Err(why.context("only a live drive can be recorded")),
        Err(why) => {
            narrate(&format!("The drive can't run live: {why:#}"));
            narrate(&format!(
                "Replaying {RECORDING}, a recording of the same drive."
            ));
            replay(&rosmon)?
        }
    };
    DRIVE.check(&summary)?;
    narrate(&format!(
        "rosmon found just what was staged: V1 0, V2 {}, V3 {}, V4 {}.",
        DRIVE.zombie_sends, DRIVE.speeding, DRIVE.sharp_turns
    ));
    Ok(())
}

fn narrate(line: &str) {
    println!("[demo] {line}");
}

/// All that a live drive needs, or why it can't be had.
fn prepare() -> Result<(Ros, Host)> {
    ensure!(
        is_root(),
        "a network namespace and eBPF need root ({})",
        as_root("demo")
    );
    let attempt = || -> Result<_> {
        let ros = Ros::find()?;
        narrate("Building the roscpp node.");
        ros.build(&in_checkout(CONTROLLER))?;
        Ok((ros, Host::boot("crossroads")?))
    };
    attempt().or_else(|_| {
        narrate("ROS 1 or a tool is missing, so the distribution's packages will be installed.");
        packages::install(&packages::for_ros())?;
        attempt()
    })
}

fn watch(rosmon: &Path, ros: &Ros, host: &Host, record: bool) -> Result<Summary> {
    narrate("Starting a ROS master in a network namespace of its own.");
    let graph = Graph::on(host, ros);
    let _master = graph.start_master()?;

    narrate(&format!("$ rosmon run {SCENARIO}"));
    let run = || {
        let mut run = host.command(rosmon);
        run.arg("run").arg(in_checkout(SCENARIO));
        run
    };
    let mut shown = Process::start_shown("rosmon", &mut run())?;
    shown.await_text(Stream::Stdout, "ready")?;
    // The terminal output is for people. A second rosmon gives us the counts to check.
    let mut counter = Process::start("rosmon --json", run().arg("--json"))?;
    counter.await_text(Stream::Stdout, r#""ready""#)?;
    let recorder = record.then(|| start_recorder(host.command(rosmon)));
    let mut recorder = recorder.transpose()?;

    let _nodes = DRIVE.stage(&graph, narrate)?;

    for monitor in [&mut shown, &mut counter].into_iter().chain(&mut recorder) {
        monitor.signal(Signal::INT)?;
        monitor.await_exit()?;
    }
    let summary = Summary::ending(&counter.lines(Stream::Stdout))?;
    if let Some(recorder) = recorder {
        DRIVE.check(&summary).context("the drive is not recorded")?;
        let events = recorder.lines(Stream::Stdout).join("\n") + "\n";
        fs::write(in_checkout(RECORDING), events)?;
        narrate(&format!("Wrote {RECORDING}."));
    }
    Ok(summary)
}

fn start_recorder(mut rosmon: Command) -> Result<Process> {
    let rosmon = rosmon.args(["events", "--topic", "/cmd_vel"]);
    let recorder = Process::start("rosmon events", rosmon)?;
    recorder.await_text(Stream::Stderr, "rosmon: ready")?;
    Ok(recorder)
}

fn replay(rosmon: &Path) -> Result<Summary> {
    narrate(&format!("$ rosmon replay {RECORDING} {SCENARIO}"));
    let replay = || {
        let mut replay = shell::command(rosmon);
        replay.args(["replay", RECORDING, SCENARIO]);
        replay
    };
    let status = replay().status()?;
    ensure!(
        status.code() == Some(1),
        "rosmon found no violation ({status})"
    );
    let mut counter = Process::start("rosmon --json", replay().arg("--json"))?;
    counter.await_exit()?;
    Summary::ending(&counter.lines(Stream::Stdout))
}
