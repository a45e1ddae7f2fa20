//! `rosmon replay --json` of files in a robot's home, outside its namespaces.

use std::fs;
use std::process::Command;

use rosmon_bed::Process;

use super::{ROSMON, Report, Robot, Run};

pub fn replay(robot: &Robot, files: &[&str], scenario: &str) -> Report {
    fs::write(robot.host.home().join("replayed.rosmon"), scenario).unwrap();
    let mut rosmon = Command::new(ROSMON);
    rosmon
        .current_dir(robot.host.home())
        .args(["replay", "--json"]);
    let process = Process::start("replay", rosmon.args(files).arg("replayed.rosmon"));
    Run(process.unwrap()).await_end()
}

/// Cut or garbled at seeded offsets, the file gives a clean result, with no more steps than when whole.
pub fn assert_survives_damage(robot: &Robot, file: &str, scenario: &str) {
    let home = robot.host.home();
    let whole = fs::read(home.join(file)).unwrap();
    let most = replay(robot, &[file], scenario).summary.properties;
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..60 {
        let (mut bytes, offset, is_cut) =
            (whole.clone(), random.usize(1..whole.len()), round % 2 == 0);
        match is_cut {
            true => bytes.truncate(offset),
            false => bytes[offset..]
                .iter_mut()
                .take(4)
                .for_each(|byte| *byte = random.u8(..)),
        }
        fs::write(home.join("damaged"), bytes).unwrap();
        let mut rosmon = Command::new("timeout");
        rosmon.args([
            "60",
            ROSMON,
            "replay",
            "--json",
            "damaged",
            "replayed.rosmon",
        ]);
        let output = rosmon.current_dir(home).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(0..=3)),
            "round {round}, at {offset}: {stderr}"
        );
        let stdout: Vec<_> = String::from_utf8_lossy(&output.stdout)
            .lines()
            .map(str::to_owned)
            .collect();
        match rosmon_bed::Summary::ending(&stdout) {
            Ok(summary) if is_cut => {
                let mut pairs = summary.properties.iter().zip(&most);
                assert!(
                    pairs.all(|(cut, whole)| cut.steps <= whole.steps),
                    "cut at {offset}"
                );
            }
            Ok(_) => {}
            Err(_) => assert!(stderr.starts_with("rosmon: "), "at {offset}: {stderr}"),
        }
    }
}
