//! Arguments, exit statuses and the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::rosmon::{Folder, SPEED_LIMIT, values_of_x};

#[test]
fn the_exit_status_tells_the_outcome() {
    let info = format!("{SPEED_LIMIT} severity: info");
    for (scenario, x, arguments, status) in [
        (SPEED_LIMIT, "1", "replay - s.rosmon --strict", 0),
        (SPEED_LIMIT, "17", "replay - s.rosmon", 1),
        (SPEED_LIMIT, "null", "replay - s.rosmon", 3),
        (SPEED_LIMIT, "null", "replay - s.rosmon --strict", 1),
        (&info, "17", "replay - s.rosmon --strict", 0),
        (SPEED_LIMIT, "garbage", "replay - s.rosmon", 2),
        (SPEED_LIMIT, "1", "replay absent.jsonl s.rosmon", 2),
        (SPEED_LIMIT, "1", "replay - absent.rosmon", 2),
        (SPEED_LIMIT, "1", "replay s.rosmon", 2),
        (SPEED_LIMIT, "1", "replay . s.rosmon", 2),
        ("", "1", "replay - s.rosmon", 2),
        ("", "1", "--help", 0),
        ("", "1", "--version", 0),
    ] {
        let run = Folder::new(scenario, values_of_x(&[x])).run(arguments);
        assert_eq!(run.status, status, "{arguments} on {x}: {run:?}");
        assert_eq!(run.stderr.is_empty(), status != 2, "{run:?}");
    }
}

#[test]
fn the_mistakes_of_all_files_come_in_one_run_with_line_and_column() {
    let run = Folder::new("\u{feff}Property: ltl: [] a\r\n  ltl: [] \u{1b}", "")
        .with("other.rosmon", SPEED_LIMIT.replace("t.x", "tt.x"))
        .run("replay - . --json");
    assert_eq!((run.status, &*run.stdout), (2, ""));
    for expected in [
        "s.rosmon:1:19",
        "s.rosmon:2:11",
        "other.rosmon:1:27",
        "did you mean `t`?",
    ] {
        assert!(run.stderr.contains(expected), "{expected}: {}", run.stderr);
    }
    assert!(!run.stderr.contains('\u{1b}'));
}

#[test]
fn properties_of_one_name_in_several_files_stay_apart() {
    let run = Folder::new(SPEED_LIMIT, "")
        .with(
            "rules/a.rosmon",
            format!("{SPEED_LIMIT} ltl lone: [] x > 0"),
        )
        .with("rules/s.rosmon", SPEED_LIMIT)
        .with("rules/notes.txt", "not a scenario")
        .run("replay - s.rosmon rules rules/a.rosmon --json");
    assert_eq!(
        run.column("name"),
        json!(["s.rosmon:V1", "a:V1", "lone", "rules/s.rosmon:V1"])
    );
}

#[test]
fn the_terminal_shows_local_time_and_keeps_wire_text_harmless() {
    let scenario = r#"Source: topic: t  node: n
        Property:
            ltl 模式: [] t.mode == "safe"
            @violation: print "left safe mode"
            ltl: [] !n.unregister
            ltl: [] t.speed < 1"#;
    let recording = r#"{"time":1700000000.25,"node_event":{"node":"n\u001b[2J","type":"send"},"message":{"t":{"mode":"a\nb"}}}
        {"message":{"t":{"mode":"safe","speed":2}}}"#;
    let run = Folder::new(scenario, recording).run("replay - s.rosmon");
    let expected = r#"06:13:20.250  VIOLATION  模式 (warning)  /n\u{1b}[2J  t.mode="a\nb"  left safe mode
06:13:20.250  BLIND      V3  t.speed can't be read from /t: there is no field `speed` among {mode}
06:13:20.250  sighted    V3
06:13:20.250  VIOLATION  V3 (warning)  t.speed=2  violated: [] t.speed < 1

property  status          steps  violations  episodes
模式      violated            2           1         1
V2        unchecked           0           0         0  the node /n never appeared
V3        violated            2           1         1  margin -1.0 at 06:13:20.250; 1 blind spell: t.speed can't be read from /t: there is no field `speed` among {mode}
"#;
    assert_eq!(run.stdout, expected);
}

#[test]
fn results_come_as_the_input_does_and_end_when_their_reader_leaves() {
    for (arguments, status) in [
        ("replay - s.rosmon --json", 1),
        ("events --input - --topic t", 0),
    ] {
        let folder = Folder::new(SPEED_LIMIT, "");
        let (results, stdout) = io::pipe().unwrap();
        let mut command = folder.command(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(stdout)
            .stderr(Stdio::piped());
        let mut rosmon = command.spawn().unwrap();
        drop(command);
        let mut input = rosmon.stdin.take().unwrap();
        input.write_all(values_of_x(&["17"]).as_bytes()).unwrap();
        let first = BufReader::new(results).lines().next().unwrap().unwrap();
        assert!(first.contains(r#"{"x":17}"#), "{first}");
        let episode = |time| {
            format!(
                r#"{{"time":{time},"message":{{"t":{{"x":{}}}}}}}"#,
                time % 2 * 17
            )
        };
        let is_reading = |time: u64| writeln!(input, "{}", episode(time)).is_ok();
        assert!(!(0..1_000_000).map(|step| step * 3).all(is_reading));
        let output = rosmon.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(status), vec![])
        );
    }
}

#[test]
fn a_full_disk_is_a_failure() {
    let folder = Folder::new(SPEED_LIMIT, values_of_x(&["1"]));
    for arguments in ["replay - s.rosmon", "events --input - --topic t"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = folder.command(arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("can't write"));
    }
}
