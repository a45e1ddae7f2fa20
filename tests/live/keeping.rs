//! What is on the disk after restarts, a second monitor, a full disk or a console.

use std::fs;

use rosmon_bed::{Process, Signal, Stream};
use serde_json::{Value, json};

use crate::recording::say_noise;
use crate::rig::{POLITE, Puppet, ROSMON, Robot, Run, replay};

const WEB: [&str; 2] = ["--web", "127.0.0.1:9311"];

fn words(robot: &Robot, script: &str) -> Vec<String> {
    let output = robot.host.shell(script).unwrap();
    output.split_whitespace().map(str::to_owned).collect()
}

fn replay_all(robot: &Robot, glob: &str) -> crate::rig::Report {
    let files = words(robot, &format!("ls {glob}"));
    replay(
        robot,
        &Vec::from_iter(files.iter().map(String::as_str)),
        POLITE,
    )
}

/// The status line and the body.
fn fetch(robot: &Robot, path: &str) -> String {
    let ask = format!("GET {path} HTTP/1.0\\r\\nHost: {}\\r\\n\\r\\n", WEB[1]);
    let script = format!("exec 3<>/dev/tcp/127.0.0.1/9311; printf '{ask}' >&3; cat <&3");
    rosmon_bed::output_of(robot.host.command("bash").args(["-c", &script])).unwrap()
}

#[test]
fn the_recording_of_a_crash_outlives_the_restart() {
    let robot = Robot::start();
    let flags = ["--record", "drive.mcap"];
    let mut crashed = Run::with_flags(&robot, POLITE, &flags);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello", "rude"], &listener);
    let alert = crashed.await_violation("polite");
    let on_disk = format!(
        "for _ in $(seq 600); do {ROSMON} events --input drive.mcap --topic '*' 2>&1 | grep -q rude && exit; sleep 0.1; done; false"
    );
    robot.host.shell(&on_disk).unwrap();
    crashed.signal(Signal::KILL);
    crashed.0.await_exit().unwrap();

    let restarted = Run::with_flags(&robot, POLITE, &flags);
    talker.say(&["sorry"], &listener);
    restarted.stop();

    assert_eq!(
        words(&robot, "ls drive*"),
        ["drive.mcap", "drive.run1.mcap"]
    );
    let report = replay_all(&robot, "drive*.mcap");
    assert_eq!(report.records("violation"), [&alert]);
    assert_eq!((report.exit_status, report.tally("polite").steps), (1, 3));
}

#[test]
fn the_size_covers_all_runs_and_the_oldest_goes_first() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let flags = ["--record", "drive.mcap", "--record-size", "2"];
    let mut alerts = Vec::new();
    for noise in [200, 100, 40, 10] {
        let rosmon = Run::with_flags(&robot, POLITE, &flags);
        say_noise(&talker, &listener, noise);
        talker.say(&["rude"], &listener);
        alerts.push(rosmon.await_violation("polite"));
        rosmon.stop();
        let size: u64 = words(&robot, "cat drive*.mcap | wc -c")[0].parse().unwrap();
        assert!((1 << 20..=2 << 20).contains(&size), "{size}");
    }

    let report = replay_all(&robot, "drive*.mcap");
    let found = Vec::from_iter(report.records("violation").into_iter().cloned());
    assert!(found.len() >= 3 && alerts.ends_with(&found), "{found:?}");
    assert!(!robot.host.home().join("drive.run1.mcap").exists());
}

#[test]
fn a_second_monitor_cant_record_under_the_same_name() {
    let robot = Robot::start();
    let first = Run::with_flags(&robot, POLITE, &["--record", "drive.mcap"]);
    let (talker, listener) = Puppet::chatting(&robot.graph());

    let mut second = robot.rosmon();
    let refused = second
        .args(["run", "--record", "./drive.mcap"])
        .output()
        .unwrap();
    talker.say(&["rude"], &listener);
    first.stop();

    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("another rosmon is recording"));
    replay_all(&robot, "drive*.mcap").assert_checked("polite", 1, 1);
}

#[test]
fn a_console_adds_no_payload_to_a_recording_or_to_evidence() {
    let robot = Robot::start();
    let kept = ["--record", "run.mcap", "--evidence", "evidence"];
    let flags = [&WEB[..], &kept, &["--record-full", "/news"]].concat();
    let rosmon = Run::with_flags(&robot, POLITE, &flags);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    for (topic, word) in [("/login", "hunter2"), ("/news", "sunny")] {
        talker.link("String", topic, &[&listener]);
        talker.order(&format!("say {topic} {word}"));
        listener.hears_all(topic, &talker);
    }
    talker.say(&["rude"], &listener);
    rosmon.await_violation("polite");
    rosmon.stop();

    for file in ["run.mcap", "evidence/*"] {
        let script = format!("{ROSMON} events --input {file} --topic '*' 2>&1");
        let stored = robot.host.shell(&script).unwrap();
        assert!(
            stored.contains("rude") && stored.contains("sunny"),
            "{stored}"
        );
        assert!(!stored.contains("hunter2"), "{stored}");
        let sent_on_login = |line: &str| line.contains("/login") && line.contains(r#""send""#);
        assert!(!stored.lines().any(sent_on_login), "{stored}");
    }
}

#[test]
fn a_full_disk_is_told_everywhere_and_recording_resumes_when_there_is_room() {
    let robot = Robot::start();
    let small = robot.host.home().join("small");
    let small = small.to_str().unwrap();
    let shell = |script: &str| robot.host.shell(&script.replace("SMALL", small)).unwrap();
    shell("mkdir small; mount -t tmpfs -o size=8m tmpfs SMALL");
    let (file, folder) = (format!("{small}/run.mcap"), format!("{small}/evidence"));
    let flags = [&WEB[..], &["--record", &file, "--evidence", &folder]].concat();
    let rosmon = Run::with_flags(&robot, POLITE, &flags);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let states = |count| {
        rosmon.await_records(count, "storage");
        let lines = rosmon.0.lines(Stream::Stdout);
        let records = lines
            .iter()
            .map(|it| serde_json::from_str::<Value>(it).unwrap());
        let mut latest = json!({});
        for record in records.filter(|it| it["type"] == "storage") {
            latest[record["output"].as_str().unwrap()] = record["ok"].clone();
        }
        latest
    };

    shell("cat /dev/zero > SMALL/ballast 2>&1 || true");
    say_noise(&talker, &listener, 20);
    talker.say(&["rude"], &listener);
    assert_eq!(states(2), json!({"recording": false, "evidence": false}));
    assert!(
        rosmon
            .await_notice("RECORDING STOPPED")
            .contains("No space left")
    );
    assert!(fetch(&robot, "/healthz").starts_with("HTTP/1.0 503"));
    assert!(fetch(&robot, "/metrics").contains(r#"rosmon_storage_failing{output="recording"} 1"#));
    assert_eq!(shell("ls -A SMALL/evidence"), "");

    shell("rm SMALL/ballast");
    assert_eq!(states(4), json!({"recording": true, "evidence": true}));
    assert!(fetch(&robot, "/healthz").starts_with("HTTP/1.0 200"));
    talker.say(&["sorry"], &listener);
    rosmon.await_record("recovered");
    talker.say(&["rude"], &listener);
    rosmon.await_nth(2, "violation", "polite");
    let live = rosmon.stop();

    live.assert_checked("polite", 23, 2);
    assert_eq!(live.exit_status, 2);
    shell("cp -r SMALL copy");
    let last = live.records("violation")[1];
    for glob in ["copy/run*.mcap", "copy/evidence/*"] {
        let report = replay_all(&robot, glob);
        assert_eq!(report.records("violation").last(), Some(&last), "{glob}");
    }
}

#[test]
fn a_hangup_leaves_learns_draft() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let mut rosmon = robot.rosmon();
    rosmon.args(["learn", "--output", "draft.rosmon"]);
    let mut learner = Process::start("learn", &mut rosmon).unwrap();
    learner.await_text(Stream::Stderr, "rosmon: ready").unwrap();
    talker.say(&["hello"], &listener);

    learner.signal(Signal::HUP).unwrap();

    assert_eq!(learner.await_exit().unwrap().code(), Some(0));
    let draft = fs::read_to_string(robot.host.home().join("draft.rosmon")).unwrap();
    assert!(draft.contains("/talker"), "{draft}");
}
