//! What a released rosmon stored opens whole in this one.

use std::process::Command;

use rosmon_bed::crossroads::{Drive, SCENARIO};
use rosmon_bed::{Summary, in_checkout};

/// Each is one drive of the demo, recorded by the rosmon that brought the version.
const RECORDINGS: [&str; 1] = ["tests/replay/traces/crossroads.v1.mcap"];

#[test]
fn each_version_of_the_recording_format_replays_to_the_papers_table() {
    for recording in RECORDINGS {
        let mut rosmon = Command::new(env!("CARGO_BIN_EXE_rosmon"));
        let output = rosmon
            .args(["replay", "--json"])
            .args([recording, SCENARIO].map(in_checkout))
            .output()
            .unwrap();

        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let lines = String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect::<Vec<_>>();
        Drive::PAPER
            .check(&Summary::ending(&lines).unwrap())
            .unwrap();
    }
}

/// The goal was sent a minute before the file begins, so only its checkpoint knows of it.
#[test]
fn evidence_with_a_state_of_version_3_resumes_from_it() {
    let files = ["late_answer.v3.evidence.mcap", "late_answer.rosmon"];
    let output = Command::new(env!("CARGO_BIN_EXE_rosmon"))
        .args(["replay", "--json"])
        .args(files.map(|name| in_checkout("tests/replay/traces").join(name)))
        .output()
        .unwrap();

    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let stdout = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = stdout.lines().map(str::to_owned).collect();
    assert!(lines[0].contains(r#""time":62.0"#) && lines[0].contains(r#""binding":{"id":2}"#));
    let properties = Summary::ending(&lines).unwrap().properties;
    let statuses: Vec<_> = properties.iter().map(|it| it.status.as_str()).collect();
    assert_eq!(statuses, ["violated", "ok", "ok", "ok"]);
}
