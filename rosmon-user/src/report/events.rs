//! The JSON Lines of `rosmon events`.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::keys::{Circumstances, Shown};
use super::{Output, diagnose};
use crate::event::{
    Demand, Departure, Details, Event, GapId, Observation, Observer, Origin, Scope, Time, TopicSet,
};

/// Beyond this many, causes may quote the wire and never repeat.
const MAX_COMPLAINTS: usize = 1000;

/// Prints the events that its demand names, and the messages that it wants whole.
pub struct EventPrinter {
    output: Output,
    demand: Demand,
    message: Vec<u8>,
    complaints: HashSet<String>,
    /// The reason of each open gap that is worth telling.
    gaps: HashMap<GapId, String>,
}

impl EventPrinter {
    pub fn new(demand: Demand, out: impl Write + 'static) -> Self {
        Self {
            output: Output::new(out),
            demand,
            message: Vec::new(),
            complaints: HashSet::new(),
            gaps: HashMap::new(),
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
        let covers =
            |subjects: &TopicSet| event.topic.is_some_and(|topic| subjects.contains(topic));
        let mut wanted = self.demand.events.iter();
        let is_wanted = wanted
            .any(|(kind, subjects)| *kind == event.kind && subjects.as_ref().is_none_or(covers));
        if !is_wanted || event.origin == Origin::Recap {
            return;
        }
        self.message.clear();
        if let Some((topic, message)) = event.topic.zip(event.message)
            && self.demand.wants_whole(event.kind, topic)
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
            // A message without its node shows that by itself.
            Observation::GapOpened(_, gap)
                if !gap.is_quiet && !matches!(gap.scope, Scope::Sender(_)) =>
            {
                if !self.gaps.values().any(|reason| *reason == gap.reason) {
                    diagnose(format_args!("blind: {}", gap.reason));
                }
                self.gaps.insert(gap.id, gap.reason.clone());
            }
            Observation::GapClosed { id, .. } => drop(self.gaps.remove(&id)),
            Observation::ClockOffset(nanos) => self.output.set_clock_offset(nanos),
            _ => {}
        }
    }
}

#[derive(Serialize)]
struct NodeEvent<'a> {
    node: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(flatten)]
    circumstances: Circumstances<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    initial: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    superseded: bool,
    #[serde(flatten, serialize_with = "as_map")]
    details: Details<'a>,
}

fn as_map<S: Serializer>(details: Details<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        details
            .iter()
            .map(|(key, value)| (key.as_str(), Shown(*value))),
    )
}

/// `message` is a JSON object, or empty.
pub fn write_event(
    time: Time,
    event: &Event<'_>,
    message: &[u8],
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{{\"time\":{time}")?;
    if let Some(node) = event.node {
        let node_event = NodeEvent {
            node: node.as_str(),
            kind: event.kind.as_str(),
            circumstances: Circumstances {
                subject: event.kind.subject().zip(event.topic),
                actor: event.actor,
            },
            reason: event.reason.map(Departure::as_str),
            initial: event.origin == Origin::Initial,
            superseded: event.superseded,
            details: event.details,
        };
        out.write_all(b",\"node_event\":")?;
        serde_json::to_writer(&mut *out, &node_event)?;
    }
    if let Some(topic) = event.topic.filter(|_| !message.is_empty()) {
        out.write_all(b",\"message\":{")?;
        serde_json::to_writer(&mut *out, topic.as_str())?;
        out.write_all(b":")?;
        out.write_all(message)?;
        out.write_all(b"}")?;
    }
    out.write_all(b"}\n")
}
