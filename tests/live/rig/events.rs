//! `rosmon events`, and what it printed.

use rosmon_bed::{Process, Signal, Stream};
use serde::Deserialize;
use serde_json::Value;

use super::{Puppet, Robot};

#[derive(Deserialize)]
struct Line {
    node_event: NodeEvent,
    #[serde(default)]
    message: Value,
}

#[derive(Deserialize)]
struct NodeEvent {
    node: String,
    #[serde(rename = "type")]
    kind: String,
    topic: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    initial: bool,
}

impl Line {
    fn parse(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_else(|error| panic!("not an event: {error}: {line}"))
    }

    fn is(&self, kind: &str, topic: &str) -> bool {
        self.node_event.kind == kind && self.node_event.topic.as_deref() == Some(topic)
    }

    /// Such as `publish /chatter`, `unregister crashed` or `register initial`.
    fn words(&self) -> String {
        let event = &self.node_event;
        let words = [
            Some(event.kind.as_str()),
            event.topic.as_deref(),
            event.reason.as_deref(),
            event.initial.then_some("initial"),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

pub struct Events(pub Process);

impl Events {
    /// Prints node events, and these topics' traffic. Returns once rosmon is ready.
    pub fn start(robot: &Robot, topics: &[&str]) -> Self {
        Self::with_flags(robot, topics, &["--type=receive"])
    }

    /// No `receive` is printed unless the flags ask for it.
    pub fn with_flags(robot: &Robot, topics: &[&str], flags: &[&str]) -> Self {
        let mut rosmon = robot.rosmon();
        let types = "--type=register,unregister,publish,unpublish,subscribe,unsubscribe,send";
        rosmon.args(["events", types]).args(flags);
        for topic in topics {
            rosmon.args(["--topic", topic]);
        }
        let process = Process::start("rosmon", &mut rosmon).unwrap();
        process.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(process)
    }

    /// Waits for an event, worded as in [`EventLog::story`].
    #[track_caller]
    pub fn await_event(&self, node: &str, words: &str) {
        let wanted = |line: &str| {
            let line = Line::parse(line);
            line.node_event.node == node && line.words() == words
        };
        if let Err(error) = self.0.await_lines(Stream::Stdout, 1, wanted) {
            panic!("no `{words}` by {node}: {error:#}");
        }
    }

    /// Stops rosmon, which must have missed nothing.
    pub fn stop(self) -> EventLog {
        self.stop_excusing(None)
    }

    /// It may have been blind to this process's topics.
    pub fn stop_excusing(mut self, process: Option<&Process>) -> EventLog {
        self.0.signal(Signal::INT).unwrap();
        assert_eq!(self.0.await_exit().unwrap().code(), Some(0));
        let mut faults = self.0.lines(Stream::Stderr);
        faults.retain(|line| line.contains("rosmon: blind") && !line.contains("no subscriber"));
        if let Some(process) = process {
            faults.retain(|line| !line.contains(&format!("topics of process {} ", process.id())));
        }
        assert_eq!(faults, [""; 0]);
        let stdout = self.0.lines(Stream::Stdout);
        EventLog {
            lines: (stdout.iter().map(|line| Line::parse(line)))
                .filter(|line| line.node_event.kind != "coverage")
                .collect(),
            _process: self.0,
        }
    }
}

pub struct EventLog {
    lines: Vec<Line>,
    /// Kept for its transcript.
    _process: Process,
}

impl EventLog {
    /// A node's events in order, in words. Those on /rosout are left out, as each
    /// library has its own time for them.
    pub fn story(&self, node: &str) -> Vec<String> {
        let told = |line: &&Line| {
            line.node_event.node == node && line.node_event.topic.as_deref() != Some("/rosout")
        };
        self.lines.iter().filter(told).map(Line::words).collect()
    }

    /// Every event in order, as its node and its words.
    pub fn everything(&self) -> Vec<String> {
        let describe = |line: &Line| format!("{} {}", line.node_event.node, line.words());
        self.lines.iter().map(describe).collect()
    }

    /// The content of each `send` on a topic.
    pub fn messages(&self, topic: &str) -> Vec<&Value> {
        let sends = self.lines.iter().filter(|line| line.is("send", topic));
        sends.map(|line| &line.message[topic]).collect()
    }

    /// The node of each event of this type on a topic.
    pub fn nodes(&self, kind: &str, topic: &str) -> Vec<&str> {
        let events = self.lines.iter().filter(|line| line.is(kind, topic));
        events.map(|line| line.node_event.node.as_str()).collect()
    }

    /// rosmon saw just what the nodes say that they sent and got. `topic` is as
    /// they were told it, so it may be relative to the talker's namespace.
    #[track_caller]
    pub fn assert_exact(&self, topic: &str, talker: &Puppet, listeners: &[&Puppet]) {
        let resolved = match talker.name.rsplit_once('/') {
            Some((namespace, _)) if !topic.starts_with('/') => format!("{namespace}/{topic}"),
            _ => topic.to_owned(),
        };
        let sent = talker.sent(topic);
        assert!(!sent.is_empty(), "nothing was sent on {topic}");
        let seen = self.messages(&resolved);
        assert_eq!(seen.len(), sent.len(), "sends on {topic}");
        for (index, (seen, sent)) in seen.into_iter().zip(&sent).enumerate() {
            assert_eq!(&digest(seen), sent, "message {index} on {topic}");
        }
        for sender in self.nodes("send", &resolved) {
            assert_eq!(sender, talker.name, "the sender on {topic}");
        }

        let receivers = self.nodes("receive", &resolved);
        for listener in listeners {
            let receives = receivers.iter().filter(|&&node| node == listener.name);
            let got = listener.got(topic).len();
            assert_eq!(
                receives.count(),
                got,
                "{}'s receives on {topic}",
                listener.name
            );
        }
        let got: usize = listeners.iter().map(|node| node.got(topic).len()).sum();
        assert_eq!(receivers.len(), got, "all receives on {topic}");
    }
}

/// What a puppet prints for this String, Image or Empty.
fn digest(message: &Value) -> String {
    let fields = message.as_object().expect("a send comes with its message");
    if let Some(text) = message["data"].as_str() {
        text_digest(text)
    } else if fields.is_empty() {
        "-".to_owned()
    } else {
        message["width"].to_string()
    }
}

pub fn text_digest(text: &str) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_bytes());
    format!("{}:{}", text.len(), crc.sum())
}
