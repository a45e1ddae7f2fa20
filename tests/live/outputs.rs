//! Every flag that writes a file, against every kind of file that may be there already.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Output;

use rosmon_bed::Host;

use crate::rig::ROSMON;

const RULES: &str = "Source: topic: t  Property: ltl slow: [] t.x <= 16";
const CALLER: u32 = 4242;

/// The kind of output, and a command that writes it to `out`.
const WRITERS: [(&str, &str); 10] = [
    ("report", "replay drive.jsonl rules.rosmon --report out"),
    ("report", "run rules.rosmon --duration 0.1 --report out"),
    ("junit", "replay drive.jsonl rules.rosmon --junit out"),
    ("junit", "run rules.rosmon --duration 0.1 --junit out"),
    ("draft", "learn --input drive.jsonl --topic /t --output out"),
    ("dot", "check rules.rosmon --dot=out"),
    ("svg", "check rules.rosmon --svg=out"),
    ("recording", "run rules.rosmon --duration 0.1 --record out"),
    ("recording", "events --duration 0.1 --record out"),
    ("evidence", "replay drive.jsonl rules.rosmon --evidence out"),
];
const DOCUMENTS: [&str; 5] = ["report", "junit", "draft", "dot", "svg"];

struct Desk(Host);

impl Desk {
    fn new() -> Self {
        let host = Host::boot("desk").unwrap();
        let line = |tick: u32| {
            let event = r#""node_event":{"node":"/n","type":"send","topic":"/t"}"#;
            let (time, x) = (f64::from(tick) / 10.0, tick % 20);
            format!("{{\"time\":{time},{event},\"message\":{{\"/t\":{{\"x\":{x}}}}}}}\n")
        };
        let drive: String = (0..100).map(line).collect();
        fs::write(host.home().join("drive.jsonl"), drive).unwrap();
        fs::write(host.home().join("rules.rosmon"), RULES).unwrap();
        Self(host)
    }

    fn sudo(&self, arguments: &str) -> Output {
        let mut command = self.0.command(ROSMON);
        command.args(arguments.split(' '));
        command.envs(["SUDO_UID", "SUDO_GID"].map(|it| (it, CALLER.to_string())));
        command.output().unwrap()
    }

    /// Each file's name, kind and checksum.
    fn contents(&self) -> String {
        let script = "find . -printf '%p %y %l\\n' | sort; find . -type f | sort | xargs cksum";
        self.0.shell(script).unwrap()
    }

    fn owner(&self, path: &str) -> (u32, u32) {
        let about = fs::symlink_metadata(self.0.home().join(path)).expect(path);
        (about.uid(), about.gid())
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &str, cause: &str, case: &str) {
        let (before, output) = (self.contents(), self.sudo(arguments));
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}, {case}: {said}");
        assert!(said.contains(cause), "{arguments}, {case}: {said}");
        assert_eq!(self.contents(), before, "{arguments}, {case}");
    }
}

#[test]
fn only_rosmons_own_unedited_output_of_the_same_kind_is_replaced() {
    let desk = Desk::new();
    for (kind, arguments) in WRITERS {
        desk.sudo(arguments);
        let keep = format!("rm -rf own.{kind}; mv out own.{kind}");
        desk.0.shell(&keep).expect(arguments);
    }
    let files = [&DOCUMENTS[..], &["recording"]].concat();
    let foreign = [
        "echo '<launch/>' > out",
        "printf '#ROSBAG V2.0\\n' > out",
        "printf '\\211MCAP0\\r\\n\\1\\14\\0\\0\\0\\0\\0\\0\\0\\4\\0\\0\\0ros2\\0\\0\\0\\0' > out",
        "cp rules.rosmon out",
        "ln rules.rosmon out",
        "ln drive.jsonl out",
        "ln -s rules.rosmon out",
        "ln -s own.report out",
        "ln -s own.evidence out",
        "ln -s nowhere out",
        "mkfifo out",
        "mknod out b 1 255",
        "cp \"$(ls own.evidence/* | head -1)\" out",
    ];
    // A script that puts something at `out`, and the kinds of output that may go there.
    let mut cases = Vec::from(foreign.map(|script| (script.to_owned(), vec![])));
    cases.push(("true".into(), [&files[..], &["evidence"]].concat()));
    cases.push(("touch out".into(), files.clone()));
    cases.push(("mkdir out; echo mine > out/notes".into(), vec!["evidence"]));
    for kind in files {
        cases.push((format!("cp own.{kind} out"), vec![kind]));
    }
    for kind in DOCUMENTS {
        cases.push((format!("sed '1s/^/ /' own.{kind} > out"), vec![]));
        cases.push((format!("(cat own.{kind}; echo mine) > out"), vec![]));
    }

    for (script, welcome) in cases {
        for (kind, arguments) in WRITERS {
            desk.0.shell(&format!("rm -rf out*; {script}")).unwrap();
            if !welcome.contains(&kind) {
                desk.assert_refused(arguments, "out", &script);
                continue;
            }
            let output = desk.sudo(arguments);
            assert_ne!(output.status.code(), Some(2), "{script}: {output:?}");
            let written = desk.0.shell("find out -type f -size +0 -user 4242");
            assert_ne!(written.unwrap(), "", "{arguments}, {script}");
        }
    }
}

#[test]
fn an_input_is_never_an_output_and_no_two_outputs_share_a_file() {
    let desk = Desk::new();
    desk.sudo("learn --input drive.jsonl --topic /t --output draft.rosmon");
    desk.sudo("run --duration 0.1 --record run.mcap");

    for arguments in [
        "run --duration 0.1 rules.rosmon --record rules.rosmon",
        "run --duration 0.1 . --junit ./rules.rosmon",
        "learn --input drive.jsonl --output drive.jsonl",
        "learn --input run.mcap --output run.mcap",
        "check draft.rosmon --svg=draft.rosmon",
        "replay run.mcap rules.rosmon --report run.mcap",
    ] {
        desk.assert_refused(arguments, "is an input", "");
    }
    for arguments in [
        "run --duration 0.1 --record q --report q",
        "run --duration 0.1 --junit q --report ./q",
        "check rules.rosmon --svg=q --dot=q",
        "learn --duration 0.1 --record q --output q",
    ] {
        desk.assert_refused(arguments, "name the same file", "");
    }
    let forgotten = "run --duration 0.1 --record rules.rosmon";
    desk.assert_refused(forgotten, "no recording of rosmon's", "");
}

#[test]
fn a_command_that_fails_leaves_yesterdays_output() {
    let desk = Desk::new();
    desk.sudo("replay drive.jsonl rules.rosmon --report report.html --junit junit.xml");
    desk.sudo("learn --input drive.jsonl --topic /t --output draft.rosmon");

    for arguments in [
        "replay driv.jsonl rules.rosmon --report report.html --junit junit.xml",
        "learn --input driv.jsonl --output draft.rosmon",
    ] {
        desk.assert_refused(arguments, "driv.jsonl", "");
    }
}

#[test]
fn under_sudo_all_that_is_made_is_the_callers_and_no_link_of_theirs_is_followed() {
    let desk = Desk::new();
    let theirs = "mkdir roots; ln -s roots link; chown -h 4242 . link";
    desk.0.shell(theirs).unwrap();

    desk.sudo("run rules.rosmon --duration 0.1 --evidence a/b --record r.mcap --report r.html");
    desk.sudo("learn --input drive.jsonl --topic /t --output draft.rosmon");

    for path in ["a", "a/b", "r.mcap", "r.html", "draft.rosmon"] {
        assert_eq!(desk.owner(path), (CALLER, CALLER), "{path}");
    }
    for (_, arguments) in WRITERS {
        let arguments = arguments.strip_suffix("out").unwrap().to_owned() + "link/out";
        desk.assert_refused(&arguments, "link is a symbolic link", "");
    }
}

#[test]
fn a_pipe_is_written_if_it_has_a_reader() {
    let desk = Desk::new();
    desk.0.shell("mkfifo pipe").unwrap();
    desk.assert_refused("run --record pipe", "a pipe with no reader", "");

    let piped =
        format!("{ROSMON} replay drive.jsonl rules.rosmon --junit /dev/fd/3 3>&1 >log | cat");
    assert!(desk.0.shell(&piped).unwrap().contains("<failure"));
}
