//! The JSON Lines of `rosmon events`.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use rosmon_event::{
    Demand, Departure, Details, Event, EventKind, GapId, Note, NoteTime, OWN_LINE_TYPE,
    Observation, Observer, Origin, Printed, Scope, StoredScope, Time, TopicSet,
};
use serde::{Serialize, Serializer};

use super::keys::{Shown, SubjectAndActor};
use super::{Output, diagnose};

/// Beyond this many, causes may quote the wire and never repeat.
const MAX_WARNINGS: usize = 1000;
/// Notes that have found no event by this size get a line of their own.
const MAX_NOTE_BYTES: usize = 1 << 20;

/// Prints the events that its demand names, and the messages that it wants whole.
///
/// What a replay must know besides goes into the next event's line, as notes, so that
/// a script that expects an event on each line finds one.
pub struct EventPrinter {
    output: Output,
    demand: Demand,
    message: Vec<u8>,
    warnings: HashSet<String>,
    /// The reason of each open gap that is reported on stderr.
    gaps: HashMap<GapId, String>,
    /// The JSON of the notes that wait for a line, with commas between them.
    notes: Vec<u8>,
    /// The source's latest time, and that of the latest line.
    now: Time,
    last_line: Time,
    has_printed_traffic: bool,
    /// One of the notes that wait is of a gap.
    has_gap_note: bool,
}

impl EventPrinter {
    pub fn new(demand: Demand, out: impl Write + 'static) -> Self {
        let printed = Note::Printed(Printed::of(&demand));
        let mut printer = Self {
            output: Output::new(out),
            demand,
            message: Vec::new(),
            warnings: HashSet::new(),
            gaps: HashMap::new(),
            notes: Vec::new(),
            now: Time::MIN,
            last_line: Time::MIN,
            has_printed_traffic: false,
            has_gap_note: false,
        };
        printer.note(&printed);
        printer
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    pub fn output_closed(&self) -> bool {
        self.output.is_closed()
    }

    /// A last line records the gaps and the silence after the last event.
    pub fn finish(mut self) -> io::Result<()> {
        if self.has_gap_note || (self.has_printed_traffic && self.last_line < self.now) {
            self.print_notes();
        }
        self.output.finish()
    }

    fn note(&mut self, note: &Note<'_>) {
        if !self.notes.is_empty() {
            self.notes.push(b',');
        }
        self.has_gap_note |= matches!(note, Note::GapOpened { .. } | Note::GapClosed { .. });
        serde_json::to_writer(&mut self.notes, note).expect("a vector has room");
        if self.notes.len() > MAX_NOTE_BYTES {
            self.print_notes();
        }
    }

    fn print_notes(&mut self) {
        let (time, notes) = (self.output.wall_time(self.now), &self.notes);
        self.output.write(|out| {
            let node_event = format_args!(r#"{{"node":"/rosmon","type":"{OWN_LINE_TYPE}"}}"#);
            write!(out, r#"{{"time":{time},"node_event":{node_event}"#)?;
            end_line(notes, out)
        });
        self.begin_next_line();
    }

    fn begin_next_line(&mut self) {
        self.notes.clear();
        (self.last_line, self.has_gap_note) = (self.now, false);
    }

    /// Moves on to this time, and gives it as it is printed.
    fn advance(&mut self, time: Time) -> NoteTime {
        self.now = time;
        NoteTime(self.output.wall_time(time))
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
            self.warn_once(format!("a message on {topic} can't be shown: {why}"));
        }
        // With no node either, nothing else in the line would name the topic.
        if event.node.is_none() && self.message.is_empty() {
            self.message.extend_from_slice(b"{}");
        }
        let time = self.output.wall_time(event.time);
        self.output.write(|out| {
            begin_line(time, event, &self.message, out)?;
            end_line(&self.notes, out)
        });
        self.begin_next_line();
        self.has_printed_traffic |= event.kind.is_traffic();
    }

    fn warn_once(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            diagnose(&warning);
            self.warnings.insert(warning);
        }
    }
}

impl Observer for EventPrinter {
    fn observe(&mut self, observation: Observation<'_>) {
        let note = match observation {
            Observation::Event(event) => {
                self.now = event.time;
                return self.print(&event);
            }
            Observation::Tick(time) => {
                self.now = time;
                return self.output.flush();
            }
            Observation::Ready(time) => {
                // Whoever waits for this line expects the snapshot to be out.
                self.output.flush();
                diagnose("ready");
                Note::Ready(self.advance(time))
            }
            Observation::GapOpened(time, gap) => {
                // A message with no sure sender shows that by itself.
                let is_shown = match gap.scope {
                    Scope::Sender(_) => false,
                    Scope::Subscriber { .. } => {
                        (self.demand.events.iter()).any(|(kind, _)| *kind == EventKind::Receive)
                    }
                    _ => true,
                };
                if !gap.is_quiet && is_shown {
                    if !self.gaps.values().any(|reason| *reason == gap.reason) {
                        diagnose(format_args!("blind: {}", gap.reason));
                    }
                    self.gaps.insert(gap.id, gap.reason.clone());
                }
                Note::GapOpened {
                    time: self.advance(time),
                    id: gap.id.0,
                    scope: StoredScope::of(&gap.scope),
                    reason: gap.reason.as_str().into(),
                    quiet: gap.is_quiet,
                }
            }
            Observation::GapClosed { time, id, missed } => {
                self.gaps.remove(&id);
                Note::GapClosed {
                    time: self.advance(time),
                    id: id.0,
                    missed,
                }
            }
            Observation::ClockOffset(nanos) => {
                self.output.set_clock_offset(nanos);
                Note::ClockOffset(nanos)
            }
            Observation::JoinedLate(time) => Note::JoinedLate(self.advance(time)),
            Observation::Listed(..) | Observation::ForNewcomers(_) => return,
            Observation::Attaching => Note::Attaching {},
            Observation::MasterEnded(_) => return,
            Observation::Graphs(graphs) => Note::Graphs(graphs),
            Observation::SimulatedTime(is_on) => Note::SimulatedTime(is_on),
        };
        self.note(&note);
    }
}

#[derive(Serialize)]
struct NodeEvent<'a> {
    node: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(flatten)]
    subject_and_actor: SubjectAndActor<'a>,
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
    begin_line(time, event, message, out)?;
    end_line(&[], out)
}

fn end_line(notes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    if !notes.is_empty() {
        out.write_all(b",\"coverage\":[")?;
        out.write_all(notes)?;
        out.write_all(b"]")?;
    }
    out.write_all(b"}\n")
}

fn begin_line(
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
            subject_and_actor: SubjectAndActor {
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
    Ok(())
}
