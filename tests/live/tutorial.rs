//! A reader follows docs/tutorial.md, and sees what the page shows.

use std::fs;
use std::os::unix::fs::symlink;

use rosmon_bed::{Process, Signal, Stream, in_checkout};

use crate::rig::{ROSMON, Robot};

/// An `sh` block of the page, and the `text` block that follows it, if one does.
struct Step<'a> {
    commands: &'a str,
    shown: &'a str,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let sections = page.split("```sh\n").skip(1);
    let steps = sections.map(|section| {
        let (commands, rest) = section.split_once("```").unwrap();
        let shown = rest.split_once("```text\n").map_or("", |(_, text)| text);
        let shown = shown.split("```").next().unwrap();
        Step { commands, shown }
    });
    steps.collect()
}

/// A terminal in the reader's folder. The test is root already, so its `sudo` only runs the command.
fn terminal(robot: &Robot, commands: &str) -> Process {
    let script = format!("PATH=$PWD/bin:/usr/bin:$PATH\n{commands}");
    let mut shell = robot.graph().command("sh");
    Process::start(commands, shell.args(["-ec", &script])).unwrap()
}

impl Step<'_> {
    /// Leaves the command running in the shell's place, where a signal reaches it.
    fn start(&self, robot: &Robot) -> Process {
        terminal(robot, &format!("exec {}", self.commands))
    }

    fn run(&self, robot: &Robot, status: i32) {
        assert_ends(&mut terminal(robot, self.commands), status, self.shown);
    }
}

fn assert_ends(process: &mut Process, status: i32, shown: &str) {
    assert_eq!(process.await_exit().unwrap().code(), Some(status));
    let printed = process.lines(Stream::Stdout).join("\n") + "\n";
    // The page leaves out the end of a row where that has the time of day.
    assert!(
        printed.contains(shown.trim_end()),
        "the page shows:\n{shown}"
    );
}

#[test]
fn each_command_prints_what_the_page_shows() {
    let page = fs::read_to_string(in_checkout("docs/tutorial.md")).unwrap();
    let [
        bag,
        replay,
        check,
        report,
        roscore,
        echo,
        run,
        play,
        again,
        in_ci,
    ] = &steps(&page)[..]
    else {
        panic!("the tutorial has other steps than this test");
    };
    let robot = Robot::without_master();
    let home = robot.host.home();
    fs::create_dir(home.join("bin")).unwrap();
    symlink(ROSMON, home.join("bin/rosmon")).unwrap();
    symlink("/usr/bin/env", home.join("bin/sudo")).unwrap();

    bag.run(&robot, 0);
    replay.run(&robot, 1);
    check.run(&robot, 0);
    report.run(&robot, 1);
    assert!(home.join("drive.html").exists());

    let roscore = Roscore(roscore.start(&robot));
    let started = "started core service";
    roscore.0.await_text(Stream::Stdout, started).unwrap();
    let base = echo.start(&robot);
    let mut rosmon = run.start(&robot);
    let (_time, ready) = run.shown.trim().split_once(' ').unwrap();
    rosmon.await_text(Stream::Stdout, ready).unwrap();

    // The page shows rosmon's summary after this command, and not the player's own output.
    assert_ends(&mut play.start(&robot), 0, "");
    let ends_message = |line: &str| line == "---";
    base.await_lines(Stream::Stdout, 30, ends_message).unwrap();
    let alert = rosmon.await_text(Stream::Stdout, "too fast").unwrap();
    assert!(alert.contains("/play_") && alert.contains("pid"), "{alert}");
    rosmon.signal(Signal::INT).unwrap();
    assert_ends(&mut rosmon, 1, play.shown);

    again.run(&robot, 1);

    drop((base, roscore));
    in_ci.run(&robot, 1);
    let junit = fs::read_to_string(home.join("rosmon.xml")).unwrap();
    assert!(junit.contains(r#"failures="1" errors="0""#), "{junit}");
}

/// Ends with Ctrl-C, because a killed roscore leaves its master running.
struct Roscore(Process);

impl Drop for Roscore {
    fn drop(&mut self) {
        // These fail only if it has ended already, or hangs and is then killed.
        let _ = self.0.signal(Signal::INT);
        let _ = self.0.await_exit();
    }
}
