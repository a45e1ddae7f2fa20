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
