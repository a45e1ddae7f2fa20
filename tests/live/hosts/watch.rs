//! `rosmon events` from any vantage point, where some blindness is expected.

use std::process::Command;

use rosmon_bed::{Process, Signal, Stream};
use serde_json::Value;

pub struct Watch(pub Process);

fn event(line: &str) -> Value {
    let mut line: Value = serde_json::from_str(line).unwrap();
    line["node_event"].take()
}

impl Watch {
    /// Returns once rosmon is ready.
    pub fn start(mut rosmon: Command, flags: &[&str]) -> Self {
        let process = Process::start("rosmon", rosmon.arg("events").args(flags)).unwrap();
        process.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(process)
    }

    /// The first event of this type by this node, when it comes.
    #[track_caller]
    pub fn await_event(&self, node: &str, kind: &str) -> Value {
        let wanted = |line: &str| {
            let event = event(line);
            event["node"] == node && event["type"] == kind
        };
        match self.0.await_lines(Stream::Stdout, 1, wanted) {
            Ok(lines) => event(&lines[0]),
            Err(error) => panic!("no {kind} by {node}: {error:#}"),
        }
    }

    /// The node of each event of this type so far.
    pub fn nodes(&self, kind: &str) -> Vec<String> {
        let lines = self.0.lines(Stream::Stdout);
        let events = lines.iter().map(|line| event(line));
        events
            .filter(|event| event["type"] == kind)
            .map(|event| event["node"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn stop(&mut self) {
        self.0.signal(Signal::INT).unwrap();
        assert_eq!(self.0.await_exit().unwrap().code(), Some(0));
    }
}
