//! How the live commands start and stop.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use rosmon_bed::{Process, Signal, Stream};

use crate::rig::{POLITE, Puppet, ROSMON, Robot, Run};

#[test]
fn sigint_and_sigterm_both_end_the_run_with_a_summary() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());

    for (signal, word, violations) in [(Signal::INT, "hello", 0), (Signal::TERM, "rude", 1)] {
        let rosmon = Run::start(&robot, POLITE);
        talker.say(&[word], &listener);

        let report = rosmon.stop_by(signal);
        report.assert_checked("polite", 1, violations);
        assert_eq!(report.exit_status, i32::from(violations > 0));
    }
}

#[test]
fn duration_ends_the_run_by_itself() {
    let robot = Robot::start();
    let started = Instant::now();

    let report = Run::with_flags(&robot, POLITE, &["--duration", "1"]).await_end();

    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!(report.tally("polite").status, "unchecked");
    assert_eq!(report.exit_status, 3);
}

#[test]
fn the_terminal_output_names_the_property_the_node_and_the_values() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    fs::write(robot.host.home().join("polite.rosmon"), POLITE).unwrap();
    let mut rosmon = robot.rosmon();
    let mut rosmon = Process::start("rosmon", rosmon.args(["run", "polite.rosmon"])).unwrap();
    rosmon.await_text(Stream::Stdout, "ready").unwrap();

    talker.say(&["rude"], &listener);

    let alert = rosmon.await_text(Stream::Stdout, "/talker").unwrap();
    assert!(
        alert.contains("polite") && alert.contains("rude"),
        "{alert}"
    );
    rosmon.signal(Signal::INT).unwrap();
    assert_eq!(rosmon.await_exit().unwrap().code(), Some(1));
    let stdout = rosmon.lines(Stream::Stdout);
    let is_row = |line: &String| line.contains("polite") && line.contains("violated");
    assert!(stdout.iter().any(is_row), "the summary has a row for it");
}

#[test]
fn without_privileges_the_message_says_to_use_sudo() {
    let robot = Robot::start();
    // The checkout may be in a folder that other users can't enter.
    let home = robot.host.home();
    fs::set_permissions(home, Permissions::from_mode(0o755)).unwrap();
    robot
        .host
        .shell(&format!("install '{ROSMON}' rosmon"))
        .unwrap();
    fs::write(home.join("polite.rosmon"), POLITE).unwrap();

    for arguments in [&["run", "polite.rosmon"][..], &["events"]] {
        let mut nobody = robot.host.command("setpriv");
        nobody.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
        nobody
            .args(["--pdeathsig=keep", "./rosmon"])
            .args(arguments);
        let mut rosmon = Process::start("rosmon", &mut nobody).unwrap();

        assert_eq!(rosmon.await_exit().unwrap().code(), Some(2));
        rosmon.await_text(Stream::Stderr, "sudo").unwrap();
        assert_eq!(rosmon.lines(Stream::Stdout), [""; 0]);
    }
}

#[test]
fn only_debug_bpf_logs_the_filters_decisions_and_the_verdicts_are_the_same() {
    for flags in [&[][..], &["--debug-bpf"]] {
        let robot = Robot::start();
        let rosmon = Run::with_flags(&robot, POLITE, flags);
        let (talker, listener) = Puppet::chatting(&robot.graph());

        talker.say(&["hello", "rude"], &listener);

        let report = rosmon.stop();
        report.assert_checked("polite", 2, 1);
        let stderr = report.process.lines(Stream::Stderr);
        let logged = stderr.iter().any(|line| line.contains("bpf:"));
        assert_eq!(logged, !flags.is_empty());
    }
}
