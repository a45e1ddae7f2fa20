//! `--record` and `--evidence` against the live run that wrote them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rosmon_bed::{Process, Signal, Stream, in_target, output_of};
use serde_json::Value;

use crate::rig::{POLITE, Puppet, ROSMON, Report, Robot, Run, replay};

/// `remembers` hangs on a message from long before, and `prompt` on the clock.
const MANNERS: &str = r#"
Source:
    topic: chatter
    param: longest
Var:
    limit: longest default 1000000
Event:
    promise: chatter.data == "promise"
    insult: chatter.data == "rude"
    question: chatter.data == "why"
Property:
    ltl remembers: [] insult => not <*> promise
    ltl prompt: [] question => <>[0,100ms] chatter.data == "because"
    ltl terse: [] chatter.send => len(chatter.data) <= limit
"#;

fn verdicts(report: &Report) -> Vec<&Value> {
    let kinds = ["violation", "recovered", "blind", "sighted", "summary"];
    kinds
        .into_iter()
        .flat_map(|kind| report.records(kind))
        .collect()
}

fn files_in(robot: &Robot, folder: &str) -> Vec<String> {
    let listed = robot.host.shell(&format!("ls -d {folder}/*")).unwrap();
    listed.lines().map(str::to_owned).collect()
}

/// Messages that no compression shrinks.
pub fn say_noise(talker: &Puppet, listener: &Puppet, count: usize) {
    let mut random = fastrand::Rng::with_seed(count as u64);
    for _ in 0..count {
        let word: String = std::iter::repeat_with(|| random.alphanumeric())
            .take(15_000)
            .collect();
        talker.order(&format!("say /chatter {word}"));
    }
    listener.hears_all("/chatter", talker);
}

#[test]
fn a_recording_replays_to_the_very_records_of_the_live_run() {
    let robot = Robot::start();
    let flags = ["--record", "run.mcap", "--guards", "--ring-size", "16"];
    let mut rosmon = Run::with_flags(&robot, MANNERS, &flags);
    let (mut talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["promise", "rude", "why"], &listener);
    rosmon.await_violation("prompt");
    output_of(
        robot
            .graph()
            .command("rosparam")
            .args(["set", "/longest", "4"]),
    )
    .unwrap();
    talker.say(&["lengthy"], &listener);
    rosmon.signal(Signal::STOP);
    talker.order("publish /chatter 2000 15000 numbered");
    listener.hears_all("/chatter", &talker);
    rosmon.signal(Signal::CONT);
    rosmon.await_blind("packets were lost");
    talker.process.signal(Signal::KILL).unwrap();
    rosmon.await_violation("node_crashed");
    let live = rosmon.stop();

    let again = replay(&robot, &["run.mcap"], MANNERS);
    assert_eq!(verdicts(&again), verdicts(&live));
    assert_eq!(again.records("ready").len(), 0);
    for property in ["remembers", "prompt", "terse"] {
        assert_eq!(live.tally(property).status, "violated");
    }
    let mode = fs::metadata(robot.host.home().join("run.mcap"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn what_was_trimmed_or_never_watched_is_blind_and_whole_messages_open_elsewhere() {
    let watched = "Source:\n topic: image\nProperty:\n ltl narrow: [] image.width <= 640\n";
    let later = r#"
Source:
    topic: image, chatter, gossip
    param: longest
Property:
    ltl tall: [] image.height >= 720
    ltl dark: [] image.data[2000000] == 0
    ltl polite: [] chatter.data != "rude"
    ltl discreet: [] gossip.data != "rude"
    ltl short: [] longest < 5
"#;
    let robot = Robot::start();
    let rosmon = Run::with_flags(
        &robot,
        watched,
        &["--record", "run.mcap", "--record-full", "/chat*"],
    );
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.link("Image", "/image", &[&listener]);
    talker.link("String", "/gossip", &[&listener]);
    talker.order("say /gossip rude");
    talker.order("publish /image 3 1280 numbered");
    talker.order("publish /chatter 1 100000 numbered");
    listener.hears_all("/image", &talker);
    talker.say(&["rude"], &listener);
    rosmon.stop().assert_checked("narrow", 3, 3);

    let report = replay(&robot, &["run.mcap"], later);
    report.assert_checked("tall", 3, 0);
    report.assert_checked("polite", 2, 1);
    for unseen in ["dark", "discreet", "short"] {
        assert_eq!(report.tally(unseen).status, "blind", "{unseen}");
    }
    let mut python = Command::new(in_target("oracles/mcap/bin/python"));
    let packages = output_of(python.args([
        "-c",
        "import site; print(site.getsitepackages()[0], end='')",
    ]));
    let graph = robot
        .graph()
        .searching("PYTHONPATH", packages.unwrap().as_ref(), "");
    let mut viewer = graph.program("tests/nodes/mcap_viewer.py").unwrap();
    viewer.arg("run.mcap");
    let seen: Vec<_> = talker
        .sent("/chatter")
        .iter()
        .map(|digest| format!("/chatter {digest}\n"))
        .collect();
    assert_eq!(output_of(&mut viewer).unwrap(), seen.concat());
}

#[test]
fn rotated_parts_keep_to_their_size_and_each_remembers_what_came_before() {
    let robot = Robot::start();
    fs::create_dir(robot.host.home().join("parts")).unwrap();
    let rosmon = Run::with_flags(
        &robot,
        MANNERS,
        &["--record", "parts/run.mcap", "--record-size", "2"],
    );
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["promise"], &listener);
    say_noise(&talker, &listener, 250);
    talker.say(&["rude"], &listener);
    let live = rosmon.stop();

    let parts = files_in(&robot, "parts");
    let sizes = parts
        .iter()
        .map(|part| fs::metadata(robot.host.home().join(part)).unwrap().len());
    assert!(
        sizes.sum::<u64>() <= 2 << 20 && parts.len() > 2,
        "{parts:?}"
    );
    assert!(!parts.contains(&"parts/run.mcap".to_owned()));
    let alert = live.records("violation");
    assert_eq!(alert.len(), 1);
    let all: Vec<_> = parts.iter().rev().map(String::as_str).collect();
    assert_eq!(replay(&robot, &all, MANNERS).records("violation"), alert);
    let alone: Vec<_> = all
        .iter()
        .map(|part| replay(&robot, &[part], MANNERS))
        .collect();
    assert_eq!(
        Vec::from_iter(alone.iter().flat_map(|it| it.records("violation"))),
        alert
    );

    // Under another scenario the promise is unknown, as at an attach, but the graph is not.
    let changed =
        format!("{MANNERS}    ltl announced: [] $n.send(chatter) => <*> $n.publish(chatter)\n");
    let report = replay(&robot, &all, &changed);
    assert_eq!(report.tally("remembers").status, "blind");
    assert_eq!(report.tally("announced").violations, 0);
    let blind = report.records("blind").into_iter();
    let about_announced = blind.filter(|it| it["properties"].to_string().contains("announced"));
    let reasons: Vec<_> = about_announced.map(|it| it["reason"].to_string()).collect();
    assert!(
        matches!(&reasons[..], [only] if only.contains("the run began before")),
        "{reasons:?}"
    );
}

#[test]
fn a_part_that_is_not_given_is_a_gap_and_a_deadline_runs_on_from_part_to_part() {
    let scenario = r#"
Source:
    topic: chatter
Property:
    ltl civil: [] chatter.data != "curse"
    ltl polite: [] chatter.data != "rude"
    ltl prompt: [] chatter.data == "why" => <>[0,3s] chatter.data == "because"
"#;
    let robot = Robot::start();
    let flags = ["--record", "run.mcap", "--record-size", "2"];
    let rosmon = Run::with_flags(&robot, scenario, &flags);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["why"], &listener);
    say_noise(&talker, &listener, 60);
    talker.say(&["rude"], &listener);
    rosmon.await_violation("prompt");
    let live = rosmon.stop();
    let parts = robot.host.shell("ls run.mcap; ls run.?.mcap").unwrap();
    let parts: Vec<_> = parts.lines().collect();
    assert!(parts.len() >= 3, "{parts:?}");

    assert_eq!(verdicts(&replay(&robot, &parts, scenario)), verdicts(&live));
    live.assert_checked("civil", 62, 0);
    for (given, rude, reason) in [
        (&parts[..1], 0, "the run went on after run.mcap"),
        (&parts[1..], 1, "the run began before run.1.mcap"),
        (
            &[&parts[..1], &parts[2..]].concat(),
            1,
            "a part between run.mcap and run.2.mcap",
        ),
    ] {
        let report = replay(&robot, given, scenario);
        assert_eq!(report.tally("civil").status, "blind", "{given:?}");
        assert_eq!(report.tally("polite").violations, rude, "{given:?}");
        assert!(report.faults()[0].contains(reason), "{:?}", report.faults());
    }
}

#[test]
fn the_output_of_events_carries_its_losses_and_what_it_left_out() {
    let robot = Robot::start();
    let mut events = robot.rosmon();
    events.args(["events", "--topic", "/chatter", "--ring-size", "4"]);
    let mut rosmon = Process::start("rosmon", &mut events).unwrap();
    rosmon.await_text(Stream::Stderr, "rosmon: ready").unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.link("String", "/gossip", &[&listener]);
    talker.order("say /gossip rude");
    talker.say(&["hello"], &listener);
    rosmon.await_text(Stream::Stdout, "hello").unwrap();
    let save = |name: &str, rosmon: &Process| {
        let lines = rosmon.lines(Stream::Stdout);
        // A script may count on each line's `node_event`.
        for line in &lines {
            let line: Value = serde_json::from_str(line).unwrap();
            assert!(line["node_event"]["type"].is_string(), "{line}");
        }
        fs::write(robot.host.home().join(name), lines.join("\n")).unwrap();
    };
    save("before.jsonl", &rosmon);
    rosmon.signal(Signal::STOP).unwrap();
    talker.order("publish /chatter 500 15000 numbered");
    talker.say(&["rude"], &listener);
    rosmon.signal(Signal::CONT).unwrap();
    rosmon.await_text(Stream::Stderr, "were lost").unwrap();
    rosmon.signal(Signal::INT).unwrap();
    rosmon.await_exit().unwrap();
    save("after.jsonl", &rosmon);

    replay(&robot, &["before.jsonl"], POLITE).assert_checked("polite", 1, 0);
    let after = replay(&robot, &["after.jsonl"], POLITE);
    assert_eq!(after.tally("polite").status, "blind");
    assert!(after.faults().iter().any(|it| it.contains("were lost")));
    let of_gossip = replay(
        &robot,
        &["before.jsonl"],
        &POLITE.replace("chatter", "gossip"),
    );
    assert!(of_gossip.faults()[0].contains("left out the messages of /gossip"));
}

#[test]
fn each_evidence_file_replays_alone_to_its_violation_within_the_quota() {
    let robot = Robot::start();
    let home = robot.host.home();
    fs::create_dir(home.join("evidence")).unwrap();
    fs::write(
        home.join("evidence/0-stale.evidence.mcap"),
        vec![0; 1 << 20],
    )
    .unwrap();
    fs::write(home.join("evidence/notes.txt"), "mine").unwrap();
    let rosmon = Run::with_flags(
        &robot,
        MANNERS,
        &["--evidence", "evidence", "--evidence-quota", "1"],
    );
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["promise"], &listener);
    // More than is held, so that the promise is only in the checkpoint.
    say_noise(&talker, &listener, 30);
    talker.say(&["rude"], &listener);
    rosmon.await_notice("evidence saved");
    talker.say(&["why"], &listener);
    rosmon.await_violation("prompt");
    let live = rosmon.stop();

    let files = files_in(&robot, "evidence");
    assert_eq!(
        (files.len(), &*files[2]),
        (3, "evidence/notes.txt"),
        "{files:?}"
    );
    for (file, alert) in files.iter().zip(live.records("violation")) {
        assert!(file.contains(alert["property"].as_str().unwrap()));
        let report = replay(&robot, &[file], MANNERS);
        assert_eq!(report.records("violation").last(), Some(&alert));
        assert!(report.tally("terse").steps < 30);
    }
}

#[test]
fn a_killed_rosmon_leaves_a_recording_that_replays() {
    let robot = Robot::start();
    let mut rosmon = Run::with_flags(&robot, POLITE, &["--record", "run.mcap"]);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello", "rude"], &listener);
    let (mut events, started) = (robot.host.command(ROSMON), Instant::now());
    events.args(["events", "--input", "run.mcap", "--topic", "*"]);
    while !String::from_utf8_lossy(&events.output().unwrap().stdout).contains("rude") {
        assert!(started.elapsed().as_secs() < 60, "nothing reaches the disk");
        std::thread::sleep(Duration::from_millis(50));
    }
    rosmon.signal(Signal::KILL);

    let report = replay(&robot, &["run.mcap"], POLITE);
    report.assert_checked("polite", 2, 1);
    report
        .process
        .await_text(Stream::Stderr, "run.mcap is cut off at byte")
        .unwrap();
}

#[test]
fn through_a_pipe_the_flags_of_the_run_are_asked_for() {
    let robot = Robot::start();
    let flags = ["--record", "run.mcap", "--allow", "polite=/talker"];
    let rosmon = Run::with_flags(&robot, POLITE, &flags);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["rude"], &listener);
    rosmon.stop();
    let piped = |flags| {
        let line = format!("cat run.mcap | {ROSMON} replay - test.rosmon {flags} 2>&1 || echo $?");
        robot.host.shell(&line).unwrap()
    };

    let refused = piped("");
    assert!(
        refused.contains("was recorded with --allow 'polite=/talker'"),
        "{refused}"
    );
    assert!(refused.ends_with("2\n"), "{refused}");
    let allowed = piped("--allow polite=/talker --json");
    assert!(allowed.contains(r#""violations":0"#), "{allowed}");
}
