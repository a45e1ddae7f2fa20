//! `--junit`, as junitparser reads it, and the files that neither flag may write.

use std::fs;

use rosmon_bed::{in_checkout, output_of};
use serde_json::{Value, json};

use crate::replay::{HOSTILE_AS_SHOWN, Replay, lines, send};

/// The exit status, and what the file holds.
fn parsed(replay: &Replay, flags: &str) -> (Option<i32>, Value) {
    let status = replay.run(&format!("--junit out.xml {flags}")).status;
    let mut parser = replay.host.command("/usr/bin/python3");
    parser.arg(in_checkout("tests/pages/junit_cases.py"));
    let read: Value = serde_json::from_str(&output_of(parser.arg("out.xml")).unwrap()).unwrap();
    assert_eq!(read["stated"], read["counted"]);
    (status.code(), read)
}

#[test]
fn each_violated_property_is_a_failed_test_case() {
    let (status, read) = parsed(&Replay::crossroads(), "");

    assert_eq!((status, &read["counted"]), (Some(1), &json!([4, 3, 0, 0])));
    assert_eq!(read["cases"]["V1"]["result"], json!([]));
    assert_eq!(read["cases"]["V3"]["result"], json!(["Failure"]));
    assert_eq!(read["cases"]["V3"]["message"], json!(["too fast: 17.5"]));
    let text = read["cases"]["V3"]["text"].as_str().unwrap();
    assert!(text.contains("13 violations in 1 episode"), "{text}");
}

#[test]
fn a_blind_or_unchecked_property_is_an_error_and_a_mere_info_never() {
    let scenario = "
        Source: topic: t
        Property:
            ltl unseen: [] t.absent < 1
            ltl garbled: [] t.x == 'two'
            ltl remark: [] t.x < 1
            severity: info
    ";
    let replay = Replay::of(scenario, &lines([send(0.0, "/a", "/t", json!({"x": 2}))]));

    for (flags, exit) in [("", 3), ("--strict", 1)] {
        let (status, read) = parsed(&replay, flags);
        assert_eq!(status, Some(exit));
        assert_eq!(read["cases"]["unseen"]["result"], json!(["Error"]));
        assert_eq!(read["cases"]["garbled"]["result"], json!(["Error"]));
        assert_eq!(read["cases"]["remark"]["result"], json!([]));
    }
}

#[test]
fn text_from_the_wire_stays_text() {
    let (_, read) = parsed(&Replay::hostile(), "");

    let expected = format!("said {HOSTILE_AS_SHOWN}\\n\\u{{1b}}[31m\\u{{202e}}\u{fffd}");
    assert_eq!(read["cases"]["polite"]["message"], json!([expected]));
}

#[test]
fn a_file_that_cannot_or_must_not_be_written_stops_the_run() {
    let replay = Replay::crossroads();
    let recording = || fs::read(replay.host.home().join("drive.jsonl")).unwrap();
    let before = recording();

    for (flags, complaint) in [
        ("--report drive.jsonl", "is not overwritten"),
        ("--junit nowhere/out.xml", "can't create nowhere/out.xml"),
        ("--junit out --report out", "the same file"),
        ("--report /dev/full", "/dev/full: No space left"),
    ] {
        let output = replay.run(flags);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{flags}");
        assert!(stderr.contains(complaint), "{flags}: {stderr}");
    }
    assert!(recording() == before);
}
