//! `cargo xtask demo`: the paper's crossroads experiment, watched by rosmon.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::crossroads::{CONTROLLER, Drive, RECORDING, SCENARIO};
use rosmon_bed::{Domain, Graph, Host, Process, Ros, Ros2, Signal, Stream, Summary};
use rosmon_bed::{in_checkout, in_target, is_root};

use crate::packages;
use crate::shell::{self, as_root, cargo};

const DRIVE: Drive = Drive::PAPER;

#[derive(clap::Args)]
pub struct Arguments {
    /// Drive on ROS 2 with its default settings (needs root)
    #[arg(long)]
    ros2: bool,
    /// Also write this run to demo/crossroads.jsonl
    #[arg(long, conflicts_with = "ros2")]
    record: bool,
}

pub fn run(&Arguments { ros2, record }: &Arguments) -> Result<()> {
    ensure!(
        !ros2 || is_root(),
        "a network namespace and eBPF need root ({})",
        as_root("demo --ros2")
    );
    shell::run(cargo().args(["build", "--release", "--locked", "--package", "rosmon"]))?;
    let rosmon = in_target("release/rosmon");

    let (drive, summary) = match ros2 {
        true => (Drive::ON_ROS2, on_ros2(&rosmon)?),
        false => (DRIVE, on_ros1(&rosmon, record)?),
    };
    drive.check(&summary)?;
    narrate(&format!(
        "rosmon found just what was staged: V1 0, V2 {}, V3 {}, V4 {}.",
        drive.zombie_sends, drive.speeding, drive.sharp_turns
    ));
    Ok(())
}

fn on_ros1(rosmon: &Path, record: bool) -> Result<Summary> {
    match prepare() {
        Ok((ros, host)) => watch(rosmon, &ros, &host, record),
        Err(why) if record => Err(why.context("only a live drive can be recorded")),
        Err(why) => {
            narrate(&format!("The drive can't run live: {why:#}"));
            narrate(&format!(
                "Replaying {RECORDING}, a recording of the same drive."
            ));
            replay(rosmon)
        }
    }
}

fn on_ros2(rosmon: &Path) -> Result<Summary> {
    narrate("Installing ROS 2 Jazzy under target/, unless it is there.");
    packages::install(&["iproute2", "mount", "python3-venv", "util-linux"])?;
    Ros2::Jazzy.install()?;
    let host = Host::boot("crossroads")?;
    let mut monitors = start_monitors(rosmon, &host)?;

    // This ROS is not under /opt/ros, so its library is probed only once the first node has it.
    let is_ours = |line: &str| line.contains("probing") && !line.contains("/opt/ros/");
    let await_probe = || {
        (monitors.iter()).try_for_each(|it| it.await_lines(Stream::Stderr, 1, is_ours).map(drop))
    };
    let _nodes = Drive::ON_ROS2.stage_in(&Domain::on(&host, Ros2::Jazzy), narrate, await_probe)?;

    monitors.iter_mut().try_for_each(stop)?;
    Summary::ending(&monitors[1].lines(Stream::Stdout))
}

/// The terminal output is for people. A second rosmon gives us the counts to check.
fn start_monitors(rosmon: &Path, host: &Host) -> Result<[Process; 2]> {
    narrate(&format!("$ rosmon run {SCENARIO}"));
    let run = || {
        let mut run = host.command(rosmon);
        run.arg("run").arg(in_checkout(SCENARIO));
        run
    };
    let shown = Process::start_shown("rosmon", &mut run())?;
    shown.await_text(Stream::Stdout, "ready")?;
    let counter = Process::start("rosmon --json", run().arg("--json"))?;
    counter.await_text(Stream::Stdout, r#""ready""#)?;
    Ok([shown, counter])
}

fn stop(monitor: &mut Process) -> Result<()> {
    monitor.signal(Signal::INT)?;
    monitor.await_exit().map(drop)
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

    let mut monitors = start_monitors(rosmon, host)?;
    let recorder = record.then(|| start_recorder(host.command(rosmon)));
    let mut recorder = recorder.transpose()?;

    let _nodes = DRIVE.stage(&graph, narrate)?;

    monitors
        .iter_mut()
        .chain(&mut recorder)
        .try_for_each(stop)?;
    let summary = Summary::ending(&monitors[1].lines(Stream::Stdout))?;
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
