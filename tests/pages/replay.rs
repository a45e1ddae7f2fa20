//! Recordings, and rosmon run over them on a host with no network.

use std::fs;
use std::process::{Command, Output};

use rosmon_bed::crossroads::{RECORDING, SCENARIO};
use rosmon_bed::{Host, in_checkout};
use serde_json::{Value, json};

/// Markup, quotes, a line break, a terminal's escape, and what XML forbids.
pub const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)>\"'&amp;]]>\n\u{1b}[31m\u{202e}\u{ffff}";
pub const HOSTILE_AS_SHOWN: &str = "</script><img src=x onerror=alert(1)>\"'&amp;]]>";

pub const ECHO: &str = r#"
    Source: topic: chat
    Var: said: chat.data
    Property:
        ltl polite: [] said == "hello"
        @violation: print "said {said}"
"#;

pub struct Replay {
    pub host: Host,
}

pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|it| format!("{it}\n")).collect()
}

pub fn send(time: f64, node: &str, topic: &str, message: Value) -> Value {
    let event = json!({"node": node, "type": "send", "topic": topic});
    json!({"time": time, "node_event": event, "message": {topic: message}})
}

impl Replay {
    /// The host's home holds them as `rules.rosmon` and `drive.jsonl`.
    pub fn of(scenario: &str, recording: &str) -> Self {
        let host = Host::boot("desk").unwrap();
        fs::write(host.home().join("rules.rosmon"), scenario).unwrap();
        fs::write(host.home().join("drive.jsonl"), recording).unwrap();
        Self { host }
    }

    pub fn crossroads() -> Self {
        let read = |path| fs::read_to_string(in_checkout(path)).unwrap();
        Self::of(&read(SCENARIO), &read(RECORDING))
    }

    pub fn hostile() -> Self {
        let said = send(
            1.0,
            &format!("/{HOSTILE}"),
            "/chat",
            json!({"data": HOSTILE}),
        );
        Self::of(ECHO, &lines([said]))
    }

    pub fn command(&self, flags: &str) -> Command {
        let mut command = self.host.command(env!("CARGO_BIN_EXE_rosmon"));
        command.args(["replay", "drive.jsonl", "rules.rosmon", "--no-guards"]);
        command.args(flags.split_whitespace());
        command
    }

    pub fn run(&self, flags: &str) -> Output {
        self.command(flags).output().unwrap()
    }
}
