//! The paper's crossroads experiment: live, recorded, and by an installed rosmon.

use std::path::Path;
use std::process::Command;

use rosmon_bed::crossroads::{Drive, RECORDING, SCENARIO};
use rosmon_bed::{Process, Stream, Summary, in_checkout, in_target, output_of};

use crate::rig::{ROSMON, Robot, Run};

fn assert_drive_is_judged(rosmon: &Path, robot: &Robot, drive: Drive) {
    let scenario = std::fs::read_to_string(in_checkout(SCENARIO)).unwrap();
    let rosmon = Run::of(robot.host.command(rosmon), robot, &scenario, &[]);

    let _nodes = drive.stage(&robot.graph(), |_| ()).unwrap();

    let report = rosmon.stop();
    drive.check(&report.summary).unwrap();
    report.assert_nothing_missed();
    assert_eq!(report.exit_status, 1);
    let alerts = report.records("violation");
    let speeding = alerts.iter().find(|alert| alert["property"] == "V3");
    let speeding = speeding.expect("an alert for V3");
    assert_eq!(speeding["node"], "/car_control");
    assert_eq!(speeding["values"]["speed"], 17.5);
    assert_eq!(speeding["message"], "too fast: 17.5");
}

#[test]
fn a_drive_drawn_from_a_seed_gives_the_counts_that_were_staged() {
    let seed = std::env::var("ROSMON_SEED").map_or(2022, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let drive = Drive {
        zombie_sends: random.usize(1..20),
        speeding: random.usize(1..20),
        sharp_turns: random.usize(1..20),
    };
    println!("ROSMON_SEED={seed} gives {drive:?}");

    assert_drive_is_judged(Path::new(ROSMON), &Robot::start(), drive);
}

#[test]
fn the_recorded_drive_replays_to_the_papers_table() {
    let mut replay = Command::new(ROSMON);
    replay.args(["replay", "--json"]);
    replay.args([in_checkout(RECORDING), in_checkout(SCENARIO)]);
    let mut rosmon = Process::start("rosmon", &mut replay).unwrap();

    assert_eq!(rosmon.await_exit().unwrap().code(), Some(1));
    let summary = Summary::ending(&rosmon.lines(Stream::Stdout)).unwrap();
    Drive::PAPER.check(&summary).unwrap();
}

#[test]
#[ignore = "`cargo xtask test --full` runs it"]
fn cargo_install_gives_a_rosmon_that_works_outside_the_checkout() {
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(in_checkout(".")).arg("rev-parse");
        output_of(git.args(arguments)).unwrap().trim().to_owned()
    };
    let repository = in_checkout(&git(&["--git-common-dir"]));
    let robot = Robot::start();
    let root = robot.host.home().join("installed");

    output_of(
        Command::new(env!("CARGO"))
            .current_dir(robot.host.home())
            .args(["install", "--debug", "--locked", "--rev", &git(&["HEAD"])])
            .arg(format!("--git=file://{}", repository.display()))
            .arg(format!("--root={}", root.display()))
            .arg(format!("--target-dir={}", in_target("install").display()))
            // Optimising would take minutes, and shows nothing about installing.
            .envs([
                ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
                ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ])
            // As on a machine with stable Rust and no eBPF linker.
            .env_remove("RUSTC_BOOTSTRAP")
            .env("CARGO_TARGET_BPFEL_UNKNOWN_NONE_LINKER", "false"),
    )
    .unwrap();

    assert_drive_is_judged(&root.join("bin/rosmon"), &robot, Drive::PAPER);
}
