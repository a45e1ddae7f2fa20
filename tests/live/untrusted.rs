//! Paths and addresses that other processes name, and files that others must not read.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rosmon_bed::{Process, Signal, Stream};

use crate::rig::{Library, POLITE, Puppet, Robot, Run};

#[test]
fn a_node_cant_point_rosmon_at_another_program_or_drown_it_in_an_answer() {
    let robot = Robot::start();
    let lure = robot.launch("lure.py", &[]);
    lure.await_text(Stream::Stdout, "up").unwrap();
    let mut rosmon = robot.rosmon();
    rosmon.args(["events", "--topic=/bait/*"]);

    let mut rosmon = Process::start("rosmon", &mut rosmon).unwrap();

    for (node, refusal) in [
        ("/web", "rosmon calls no node at a port below 1024"),
        ("/liar", "is not its own port"),
        ("/mover", "HTTP status 307"),
        ("/endless", "longer than the limit of 4194304 bytes"),
        ("/bomber", "longer than the limit of 4194304 bytes"),
    ] {
        let is_it = |line: &str| line.contains(node) && line.contains(refusal);
        let said = rosmon.await_lines(Stream::Stderr, 1, is_it);
        said.unwrap_or_else(|error| panic!("{node}: {error:#}"));
    }
    rosmon.signal(Signal::INT).unwrap();
    assert_eq!(rosmon.await_exit().unwrap().code(), Some(0));
    assert_eq!(lure.lines(Stream::Stdout), ["up"]);
}

#[test]
fn a_publishers_package_path_leads_to_no_pipe_device_secret_or_endless_search() {
    // Through its links the maze has a million entries. The secret is the right definition.
    const TRAPS: &str = r#"
        for trap in pipe device secret honest; do mkdir -p $trap/std_msgs/msg; done
        mkfifo pipe/std_msgs/msg/String.msg
        ln -s /dev/zero device/std_msgs/msg/String.msg
        echo string data | tee shadow > Real.msg
        ln -s "$PWD/shadow" secret/std_msgs/msg/String.msg
        ln -s "$PWD/Real.msg" honest/std_msgs/msg/String.msg
        mkdir -p maze/6
        for level in 0 1 2 3 4 5; do
            mkdir maze/$level
            for way in 0 1 2 3 4 5 6 7 8 9; do ln -s ../$((level + 1)) maze/$level/$way; done
        done
    "#;
    let robot = Robot::start();
    robot.hide_definition("std_msgs/msg/String.msg");
    robot.host.shell(TRAPS).unwrap();
    let traps = ["pipe", "device", "secret"];

    for (rest, is_found) in [(&["honest"][..], true), (&["maze/0"; 500], false)] {
        let folders = traps.iter().chain(rest);
        let path = std::env::join_paths(folders.map(|it| robot.host.home().join(it))).unwrap();
        let graph = (robot.graph()).with("ROS_PACKAGE_PATH", path.to_str().unwrap());
        let mut talker = Puppet::start(&graph, Library::Roscpp, "/talker");
        let mut listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
        talker.link("String", "/chatter", &[&listener]);

        let rosmon = Run::with_flags(&robot, POLITE, &["--passive"]);
        talker.say(&["rude"], &listener);

        if is_found {
            rosmon.stop().assert_checked("polite", 1, 1);
        } else {
            // By the limit on entries or, on a slow machine, the one on time.
            rosmon.await_blind("no definition for /chatter");
        }
        talker.exit_cleanly();
        listener.exit_cleanly();
    }
}

#[test]
fn all_that_a_run_writes_is_private_to_its_owner() {
    const USER: u32 = 1234;
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let flags = ["--record", "--report", "--junit", "--evidence"];
    let flags = flags.map(|flag| format!("{flag}=home/{}", &flag[2..]));
    let flags = flags.each_ref().map(String::as_str);
    // A stranger has been there first.
    let home = format!(
        "rm -rf home; mkdir home; touch home/record home/report; chmod 666 home/*
         chown nobody home/*; chown {USER} home"
    );

    for owner in [0, USER] {
        robot.host.shell(&home).unwrap();
        let mut rosmon = robot.rosmon();
        rosmon.envs((owner != 0).then(|| ("SUDO_UID", owner.to_string())));
        let rosmon = Run::of(rosmon, &robot, POLITE, &flags);
        talker.say(&["rude"], &listener);
        rosmon.stop().assert_checked("polite", 1, 1);

        let written = robot.host.shell("find home -mindepth 1").unwrap();
        assert_eq!(written.lines().count(), 5, "{written}");
        for path in written.lines() {
            let about = fs::metadata(robot.host.home().join(path)).unwrap();
            assert_eq!((about.uid(), about.mode() & 0o077), (owner, 0), "{path}");
            assert!(about.len() > 0, "{path}");
        }
    }

    robot.host.shell("ln -s test.rosmon link").unwrap();
    for flag in ["--record=link", "--junit=link"] {
        fs::write(robot.host.home().join("test.rosmon"), "<kept>").unwrap();
        let mut rosmon = Process::start("rosmon", robot.rosmon().args(["run", flag])).unwrap();
        assert_eq!(rosmon.await_exit().unwrap().code(), Some(2));
        assert_eq!(robot.host.shell("cat test.rosmon").unwrap(), "<kept>");
    }
}
