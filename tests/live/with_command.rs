//! `rosmon run -- COMMAND`.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rosmon_bed::{Process, Signal, Stream, WAIT_TIMEOUT, in_checkout};

use crate::rig::{POLITE, ROSMON, Robot, Run};

const LAUNCH: &str = r#"<launch>
  <node name="listener" pkg="rostopic" type="rostopic" args="echo -n 3 /chatter" required="true"/>
  <node name="talker" pkg="rostopic" type="rostopic" args="pub -r 20 /chatter std_msgs/String $(arg word)"/>
</launch>"#;

fn run(robot: &Robot, script: &str) -> Run {
    let mut rosmon = robot.rosmon();
    Run::ready(rosmon.args(["run", "--json", "--", "sh", "-c", script]))
}

#[test]
fn a_launch_file_with_its_own_master_passes_or_fails_by_the_rules() {
    let robot = Robot::without_master();
    fs::write(robot.host.home().join("chat.launch"), LAUNCH).unwrap();
    fs::write(robot.host.home().join("polite.rosmon"), POLITE).unwrap();

    for (word, status, alarms) in [("word:=hello", 0, &[][..]), ("word:=rude", 1, &["polite"])] {
        let mut rosmon = robot.graph().command(ROSMON);
        rosmon.args([
            "run",
            "--json",
            "polite.rosmon",
            "--",
            "roslaunch",
            "chat.launch",
            word,
        ]);
        let report = Run::ready(rosmon.args(["__name:=monitor", "__log:=/dev/null"])).await_end();

        assert_eq!((report.exit_status, &report.alarms()[..]), (status, alarms));
        assert!(report.tally("polite").steps >= 3);
    }
}

#[test]
fn a_rostest_that_passes_still_fails_the_run_if_a_rule_does() {
    let robot = Robot::without_master();
    fs::write(robot.host.home().join("polite.rosmon"), POLITE).unwrap();
    let package = in_checkout("tests/nodes/workaday");
    let graph = (robot.graph()).searching("ROS_PACKAGE_PATH", &package, "/usr/share");

    for (word, status, alarms) in [("word:=hello", 0, &[][..]), ("word:=rude", 1, &["polite"])] {
        let mut rosmon = graph.command(ROSMON);
        rosmon.args(["run", "--json", "polite.rosmon", "--"]);
        let report =
            Run::ready(rosmon.args(["rostest", "workaday", "chat.test", word])).await_end();

        report
            .process
            .await_text(Stream::Stderr, "SUCCESS")
            .unwrap();
        assert_eq!((report.exit_status, &report.alarms()[..]), (status, alarms));
    }
}

#[test]
fn a_command_that_fails_or_cant_start_fails_the_run() {
    let robot = Robot::start();
    for (script, status, why) in [
        ("echo passed", 0, "passed"),
        ("exit 7", 1, "the command failed, with exit status: 7"),
        ("kill -9 $$", 1, "SIGKILL"),
    ] {
        let report = run(&robot, script).await_end();
        assert_eq!(report.exit_status, status);
        report.process.await_text(Stream::Stderr, why).unwrap();
    }
    let report = Run::ready(robot.rosmon().args(["run", "--json", "--", "absent"])).await_end();
    assert_eq!(report.exit_status, 2);
    (report
        .process
        .await_text(Stream::Stderr, "can't run absent"))
    .unwrap();
}

#[test]
fn the_command_never_outlives_rosmon() {
    let robot = Robot::start();
    for signal in [Signal::INT, Signal::KILL] {
        let mut rosmon = run(&robot, "echo id $$; exec sleep 600");
        let id = rosmon.await_notice("id ").replace("id ", "/proc/");

        rosmon.signal(signal);

        let status = rosmon.0.await_exit().unwrap();
        assert_eq!(status.code(), (signal == Signal::INT).then_some(0));
        let started = Instant::now();
        while Path::new(&id).exists() {
            assert!(started.elapsed() < WAIT_TIMEOUT);
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
fn under_sudo_it_runs_as_the_caller_with_the_callers_environment() {
    let robot = Robot::start();
    // Like sudo, it stays as the parent, and passes on almost nothing.
    let sudo =
        "#!/bin/sh\nenv -i SUDO_UID=$(id -u daemon) SUDO_GID=$(id -g daemon) \"$@\"\nexit $?";
    fs::write(robot.host.home().join("sudo"), sudo).unwrap();
    robot.host.shell("chmod 755 . sudo").unwrap();
    let script = "echo seen $(id -un) $ROS_PACKAGE_PATH $(grep CapPrm /proc/self/status)";

    let mut rosmon = robot.host.command("./sudo");
    rosmon
        .env("ROS_PACKAGE_PATH", "/home/ws")
        .args([ROSMON, "run", "--", "sh", "-c", script]);
    let mut rosmon = Process::start("rosmon", &mut rosmon).unwrap();

    let seen = rosmon.await_text(Stream::Stdout, "seen").unwrap();
    assert_eq!(seen, "seen daemon /home/ws CapPrm: 0000000000000000");
    assert!(rosmon.await_exit().unwrap().success());
}
