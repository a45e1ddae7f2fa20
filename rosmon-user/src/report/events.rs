//! The JSON Lines of `rosmon events`.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{Output, diagnose};
use crate::event::{
    Demand, Event, EventKind, Glob, Name, Observation, Observer, Origin, Time, TopicSet,
};

/// Beyond this many, causes may quote the wire and never repeat.
const MAX_COMPLAINTS: usize = 1000;

/// Prints every call's event, and the traffic of the named topics.
pub struct EventPrinter {
    output: Output,
    demand: Demand,
    message: Vec<u8>,
    complaints: HashSet<String>,
}

impl EventPrinter {
    pub fn new(topics: Vec<Glob>, out: impl Write + 'static) -> Self {
        let traffic = topics.iter().map(|glob| TopicSet {
            matching: glob.clone(),
            except: Vec::new(),
        });
        Self {
            output: Output::new(out),
            demand: Demand {
                traffic: traffic.collect(),
                whole: topics,
                fields: Vec::new(),
            },
            message: Vec::new(),
            complaints: HashSet::new(),
        }
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    pub fn output_closed(&self) -> bool {
        self.output.is_closed()
    }

    pub fn finish(self) -> io::Result<()> {
        self.output.finish()
    }

    fn print(&mut self, event: &Event<'_>) {
        let is_named = |topic| self.demand.whole.iter().any(|glob| glob.matches(topic));
        let is_wanted = !event.kind.is_traffic() || event.topic.is_some_and(is_named);
        if !is_wanted || event.origin == Origin::Recap {
            return;
        }
        self.message.clear();
        if let (EventKind::Send, Some(topic), Some(message)) =
            (event.kind, event.topic, event.message)
            && let Err(why) = message.write_json(&mut self.message)
        {
            self.complain(format!("a message on {topic} can't be shown: {why}"));
        }
        let time = self.output.wall_time(event.time);
        self.output
            .write(|out| write_event(time, event, &self.message, out));
    }

    fn complain(&mut self, complaint: String) {
        if self.complaints.len() < MAX_COMPLAINTS && !self.complaints.contains(&complaint) {
            diagnose(&complaint);
            self.complaints.insert(complaint);
        }
    }
}

impl Observer for EventPrinter {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) => self.print(&event),
            Observation::Tick(_) => self.output.flush(),
            Observation::Ready(_) => {
                // Whoever waits for this line expects the snapshot to be out.
                self.output.flush();
                diagnose("ready");
            }
            Observation::GapOpened(_, gap) if !gap.is_quiet => {
                diagnose(format_args!("blind: {}", gap.reason))
            }
            Observation::ClockOffset(nanos) => self.output.set_clock_offset(nanos),
            _ => {}
        }
    }
}

/// `message` is a JSON object, or empty.
fn write_event(
    time: Time,
    event: &Event<'_>,
    message: &[u8],
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{{\"time\":{time}")?;
    if let Some(node) = event.node {
        write_name(",\"node_event\":{\"node\":", node, out)?;
        write!(out, ",\"type\":\"{}\"", event.kind.as_str())?;
        if let Some(topic) = event.topic {
            write_name(",\"topic\":", topic, out)?;
        }
        if let Some(reason) = event.reason {
            write!(out, ",\"reason\":\"{}\"", reason.as_str())?;
        }
        if event.origin == Origin::Initial {
            out.write_all(b",\"initial\":true")?;
        }
        if event.superseded {
            out.write_all(b",\"superseded\":true")?;
        }
        out.write_all(b"}")?;
    }
    if let Some(topic) = event.topic.filter(|_| !message.is_empty()) {
        write_name(",\"message\":{", topic, out)?;
        out.write_all(b":")?;
        out.write_all(message)?;
        out.write_all(b"}")?;
    }
    out.write_all(b"}\n")
}

fn write_name(before: &str, name: &Name, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(before.as_bytes())?;
    Ok(serde_json::to_writer(out, name.as_str())?)
}
