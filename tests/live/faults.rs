//! Whatever befalls rosmon, its reader or a node, the robot loses no message, no false alarm
//! is raised, what was missed is said, and counts are exact again afterwards.

use std::process::Command;

use rosmon_bed::{Host, Process, Signal, Stream};
use serde_json::Value;

use crate::rig::{EVERY_WORD, Library, POLITE, Puppet, ROSMON, Robot, Run};

/// A rosmon whose stdout is a named pipe, and the `cat` that reads it.
fn behind_a_reader(robot: &Robot, scenario: &str, redirection: &str) -> (Process, Process) {
    std::fs::write(robot.host.home().join("test.rosmon"), scenario).unwrap();
    robot.host.shell("rm -f out; mkfifo out").unwrap();
    let reader = Process::start("cat", robot.host.command("cat").arg("out")).unwrap();
    let line = format!("exec \"$0\" run --json test.rosmon {redirection}");
    let mut shell: Command = robot.host.command("sh");
    let rosmon = Process::start("rosmon", shell.args(["-c", &line, ROSMON])).unwrap();
    reader.await_text(Stream::Stdout, r#""ready""#).unwrap();
    (rosmon, reader)
}

fn roscpp_pair(robot: &Robot) -> (Puppet, Puppet) {
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    (talker, listener)
}

#[track_caller]
fn assert_a_new_rosmon_counts_exactly(robot: &Robot, talker: &Puppet, listener: &Puppet) {
    let rosmon = Run::with_flags(robot, POLITE, &["--guards"]);
    talker.say(&["hello", "rude", "sorry"], listener);
    let report = rosmon.stop();
    report.assert_checked("polite", 3, 1);
    assert_eq!(report.alarms(), ["polite"]);
}

#[test]
fn a_rosmon_that_is_killed_in_mid_stream_leaves_nothing_behind_and_claims_nothing() {
    let robot = Robot::start();
    let mut rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);
    let (talker, listener) = roscpp_pair(&robot);
    let packet_sockets = || robot.host.shell("ss -0H").unwrap().lines().count();
    assert_eq!(packet_sockets(), 2, "one for each ring");

    let stream = "publish /chatter 3000 2000 numbered";
    talker.process.tell(stream).unwrap();
    listener.process.await_text(Stream::Stdout, "got").unwrap();
    rosmon.signal(Signal::KILL);

    // Its stderr ends only with the process for handlers.
    assert_eq!(rosmon.0.await_exit().unwrap().code(), None);
    assert_eq!([rosmon.count("violation"), rosmon.count("summary")], [0, 0]);
    assert_eq!(packet_sockets(), 0);
    let is_sent = |line: &str| line.starts_with("sent");
    (talker.process.await_lines(Stream::Stdout, 3000, is_sent)).unwrap();
    listener.hears_all("/chatter", &talker);
    assert_a_new_rosmon_counts_exactly(&robot, &talker, &listener);
}

#[test]
fn a_closed_stdout_ends_the_run_and_is_named() {
    let robot = Robot::start();
    let (talker, listener) = roscpp_pair(&robot);
    let (mut rosmon, reader) = behind_a_reader(&robot, POLITE, "> out");

    drop(reader);
    talker.say(&["rude"], &listener);

    assert_eq!(rosmon.await_exit().unwrap().code(), Some(1));
    let notice = rosmon.await_text(Stream::Stderr, "the output was closed");
    assert!(notice.unwrap().contains("lost"));
    assert_a_new_rosmon_counts_exactly(&robot, &talker, &listener);
}

#[test]
fn behind_a_blocked_stdout_checking_goes_on_and_each_dropped_record_is_counted() {
    const WORDS: usize = 1500;
    let robot = Robot::start();
    let (talker, listener) = roscpp_pair(&robot);
    let scenario = format!(
        r#"{EVERY_WORD}
    @violation: print "{{chatter.data}} {{chatter.data}}"
    ltl finished: [] chatter.data != "end"
    @violation: exec ["echo", "handled"]"#
    );
    let (mut rosmon, mut reader) = behind_a_reader(&robot, &scenario, "> out");

    reader.signal(Signal::STOP).unwrap();
    talker.order(&format!("publish /chatter {WORDS} 3000 numbered"));
    talker.say(&["end"], &listener);
    rosmon.await_text(Stream::Stderr, "handled").unwrap();
    reader.signal(Signal::CONT).unwrap();
    reader.await_text(Stream::Stdout, r#""dropped""#).unwrap();
    talker.say(&["afterwards"], &listener);
    reader.await_text(Stream::Stdout, "afterwards").unwrap();

    rosmon.signal(Signal::TERM).unwrap();
    assert_eq!(rosmon.await_exit().unwrap().code(), Some(1));
    reader.await_exit().unwrap();
    let lines = reader.lines(Stream::Stdout);
    let parse = |line: &String| serde_json::from_str(line).unwrap();
    let records: Vec<Value> = lines.iter().map(parse).collect();
    let summary = rosmon_bed::Summary::ending(&lines).unwrap();
    assert_eq!(summary.packets_lost, 0);
    assert_eq!(summary.of("heard").unwrap().violations, WORDS + 2);
    let all: usize = summary.properties.iter().map(|it| it.episodes).sum();
    assert_eq!(all, WORDS + 3, "no other alarm was raised");
    let count = |kind| records.iter().filter(|it| it["type"] == kind).count();
    let dropped: u64 = records.iter().filter_map(|it| it["records"].as_u64()).sum();
    // The ends of episodes are records too, and how many have come depends on the time.
    let missing = (all - count("violation")) as u64;
    let unended = (all - count("recovered")) as u64;
    assert!(missing > 0 && (missing..=missing + unended).contains(&dropped));
}

#[test]
fn a_reader_that_never_comes_back_does_not_keep_rosmon_from_ending() {
    let robot = Robot::start();
    let (talker, listener) = roscpp_pair(&robot);
    let (mut rosmon, mut reader) = behind_a_reader(&robot, EVERY_WORD, "> out");

    reader.signal(Signal::STOP).unwrap();
    talker.order("publish /chatter 100 3000 numbered");
    listener.hears_all("/chatter", &talker);
    rosmon.signal(Signal::TERM).unwrap();

    assert_eq!(rosmon.await_exit().unwrap().code(), Some(2));
    let complaint = "can't write the results: nothing was read";
    rosmon.await_text(Stream::Stderr, complaint).unwrap();
}

#[test]
fn a_blocked_stderr_holds_up_no_alert() {
    let robot = Robot::start();
    let (talker, listener) = roscpp_pair(&robot);
    robot.host.shell("mkfifo errors").unwrap();
    let mut reader = Process::start("cat", robot.host.command("cat").arg("errors")).unwrap();
    let mut shell = robot.host.command("sh");
    shell.args(["-c", r#"exec "$0" "$@" 2> errors"#, ROSMON]);
    // That flag has it log each packet, which soon fills the pipe.
    let rosmon = Run::of(shell, &robot, POLITE, &["--debug-bpf"]);

    reader.signal(Signal::STOP).unwrap();
    // On a busy host, the messages of one order share a few packets.
    for _ in 0..400 {
        talker.say(&["well"; 5], &listener);
    }
    talker.say(&["rude"], &listener);

    rosmon.await_violation("polite");
    reader.signal(Signal::CONT).unwrap();
    rosmon.stop().assert_checked("polite", 2001, 1);
    reader.await_exit().unwrap();
    let logged: usize = reader.lines(Stream::Stdout).iter().map(String::len).sum();
    assert!(logged > 1 << 16, "the pipe took all {logged} bytes");
}

#[test]
fn an_interface_that_goes_and_comes_costs_no_message() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    let plug_in = || robot.host.cable("10.0.1.1", &laptop, "10.0.1.2").unwrap();
    plug_in();
    let here = Robot::graph_at(&robot.host, "10.0.1.1", "10.0.1.1");
    let there = Robot::graph_at(&laptop, "10.0.1.2", "10.0.1.1");
    // The master stays within reach of the robot's own programs.
    robot
        .host
        .shell("ip address add 10.0.1.1/32 dev lo")
        .unwrap();
    let _master = here.start_master().unwrap();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);
    let [near, far] = [(&here, "/near"), (&there, "/far")].map(|(graph, name)| {
        let talker = Puppet::start(graph, Library::Roscpp, &format!("{name}_talker"));
        let listener = Puppet::start(graph, Library::Roscpp, &format!("{name}_listener"));
        (talker, listener)
    });
    for (talker, _) in [&near, &far] {
        talker.order("advertise String /chatter plain");
    }
    for (_, listener) in [&near, &far] {
        listener.order("subscribe String /chatter");
    }
    for (talker, _) in [&near, &far] {
        talker.order("await-subscribers /chatter 2");
    }
    let mut sent = 0;
    let mut talk = |word: &str| {
        for (talker, _) in [&near, &far] {
            talker.order("publish /chatter 20 100 numbered");
            talker.order(&format!("say /chatter {word}"));
        }
        sent += 42;
        sent
    };
    let all_hear = |count| {
        for (_, listener) in [&near, &far] {
            let is_heard = |line: &str| line.starts_with("got");
            (listener
                .process
                .await_lines(Stream::Stdout, count, is_heard))
            .unwrap();
        }
    };

    all_hear(talk("before"));
    robot.host.shell("ip link set to-laptop down").unwrap();
    let while_down = talk("down");
    robot.host.shell("ip link set to-laptop up").unwrap();
    all_hear(while_down);
    robot.host.shell("ip link delete to-laptop").unwrap();
    let while_gone = talk("gone");
    plug_in();
    all_hear(while_gone);
    all_hear(talk("rude"));

    let report = rosmon.stop();
    report.assert_checked("polite", sent, 2);
    assert_eq!(report.alarms(), ["polite"]);
    // All that it can't see is the laptop's link to itself.
    let faults = report.faults();
    assert!(
        faults.iter().all(|it| it.contains("/far_listener")),
        "{faults:?}"
    );
}

#[test]
fn a_link_whose_nodes_never_answer_is_blind_until_they_do() {
    let robot = Robot::start();
    let (talker, listener) = roscpp_pair(&robot);
    // These take no connection, and this one takes it and says nothing.
    talker.deafen(&robot);
    listener.deafen(&robot);
    let mut frozen = Puppet::start(&robot.graph(), Library::Rospy, "/frozen");
    frozen.process.signal(Signal::STOP).unwrap();
    let counted = format!("{POLITE}    ltl counted: [] text != \"counted\"");

    let rosmon = Run::with_flags(&robot, &counted, &["--guards"]);

    rosmon.await_blind("did not list its links: no answer within 2 s");
    talker.say(&["unseen"], &listener);
    robot.host.shell("nft flush ruleset").unwrap();
    rosmon.await_record("sighted");
    rosmon.provoke("polite", || talker.say(&["rude"], &listener));
    talker.say(&["counted"; 25], &listener);

    let report = rosmon.stop();
    assert_eq!(report.tally("counted").violations, 25);
    assert_eq!(report.alarms(), ["polite", "counted"]);
}
