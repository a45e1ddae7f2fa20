//! JSON Lines, as `rosmon events` prints them or as a person writes them.

mod line;
mod message;
mod node_event;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use line::Line;
pub use line::LineError;
pub use message::JsonMessage;

use crate::event::{
    Demand, Event, EventKind, Gap, GapId, Message, Name, NameMap, Observation, Observer, Origin,
    Scope, Time, TopicDemand,
};

/// A 3 MB image takes 15 MB as numbers; this leaves room for a 4K frame.
const MAX_LINE_BYTES: usize = 128 << 20;
/// The caches of names start over at this size.
const MAX_NAMES: usize = 16_384;

/// What became of one line.
#[derive(Debug)]
pub enum Progress {
    Blank,
    Read,
    /// Read, but its time was before the previous line's, which it takes instead.
    ReadOutOfOrder,
    /// Left out, inside a gap.
    Bad(LineError),
}

pub struct JsonLines<R> {
    input: BufReader<R>,
    buffer: Vec<u8>,
    line_number: u64,
    teller: Teller,
}

impl<R: Read> JsonLines<R> {
    pub fn new(input: R, demand: Demand) -> Self {
        Self {
            input: BufReader::with_capacity(1 << 16, input),
            buffer: Vec::new(),
            line_number: 0,
            teller: Teller {
                demand,
                ..Teller::default()
            },
        }
    }

    /// Goes on from the time at which an earlier file ended.
    pub fn after(mut self, time: Option<Time>) -> Self {
        self.teller.time = time;
        self
    }

    /// Of the line read last.
    pub fn time(&self) -> Option<Time> {
        self.teller.time
    }

    /// Of the line read last, from 1.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// Tells `observer` what the next line holds. `None` at the end of input.
    pub fn read_line(&mut self, observer: &mut dyn Observer) -> io::Result<Option<Progress>> {
        // The read may block on a pipe, so let what is buffered be printed first.
        if memchr::memchr(b'\n', self.input.buffer()).is_none() {
            if let Some(time) = self.teller.time {
                observer.observe(Observation::Tick(time));
            }
            observer.await_input();
        }
        self.buffer.clear();
        let mut limited = self.input.by_ref().take(MAX_LINE_BYTES as u64);
        let length = limited.read_until(b'\n', &mut self.buffer)?;
        if length == 0 {
            self.teller.close_gap(observer);
            return Ok(None);
        }
        self.line_number += 1;
        let progress = if length == MAX_LINE_BYTES && !self.buffer.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
            Err(LineError::TooLong(MAX_LINE_BYTES >> 20))
        } else {
            self.teller.read(&self.buffer, observer)
        };
        Ok(Some(progress.unwrap_or_else(|error| {
            self.teller.open_gap(self.line_number, observer);
            Progress::Bad(error)
        })))
    }
}

/// Turns lines into observations.
#[derive(Default)]
struct Teller {
    demand: Demand,
    names: HashMap<String, Name>,
    wanted: NameMap<(EventKind, Name), TopicDemand>,
    time: Option<Time>,
    /// Open from a bad line to the next good one.
    gap: Option<GapId>,
}

impl Teller {
    fn read(&mut self, bytes: &[u8], observer: &mut dyn Observer) -> Result<Progress, LineError> {
        let text = str::from_utf8(bytes).map_err(|_| LineError::NotUtf8)?;
        let text = text.trim_start_matches('\u{feff}').trim_end();
        if text.is_empty() {
            return Ok(Progress::Blank);
        }
        match Line::parse(text) {
            Ok(line) => Ok(self.tell(line, observer)),
            Err(error) => match line::quote_non_finite(text) {
                Cow::Owned(quoted) => Ok(self.tell(Line::parse(&quoted)?, observer)),
                Cow::Borrowed(_) => Err(error),
            },
        }
    }

    fn tell(&mut self, line: Line<'_>, observer: &mut dyn Observer) -> Progress {
        let stated = line.time.or(self.time).unwrap_or_default();
        let time = self.time.map_or(stated, |previous| previous.max(stated));
        self.time = Some(time);
        self.close_gap(observer);
        if line.node_event.is_none() && line.lone_messages.is_empty() {
            observer.observe(Observation::Tick(time));
        }
        let blank = Event {
            time,
            kind: EventKind::Send,
            node: None,
            topic: None,
            origin: Origin::Seen,
            reason: None,
            superseded: false,
            message: None,
            details: &[],
            actor: None,
        };
        if let Some(told) = line.node_event {
            let node = self.name(&told.node);
            let topic = told.topic.as_ref().map(|topic| self.name(topic));
            let details = told.details();
            let event = Event {
                kind: told.kind,
                node: Some(&node),
                topic: topic.as_ref(),
                origin: told.origin,
                reason: told.reason,
                superseded: told.superseded,
                details: &details,
                actor: told.actor.as_ref(),
                ..blank
            };
            self.tell_event(event, told.message, observer);
        }
        for (topic, message) in line.lone_messages {
            let topic = Some(&self.name(&topic));
            self.tell_event(Event { topic, ..blank }, Some(message), observer);
        }
        if stated < time {
            Progress::ReadOutOfOrder
        } else {
            Progress::Read
        }
    }

    fn tell_event(&mut self, event: Event<'_>, json: Option<&str>, observer: &mut dyn Observer) {
        let message = json.zip(event.topic).map(|(json, topic)| {
            let wanted = self.wanted.entry((event.kind, topic.clone()));
            let wanted =
                wanted.or_insert_with(|| self.demand.of(event.kind, topic).unwrap_or_default());
            JsonMessage::new(json, &wanted.fields)
        });
        let message = message.as_ref().map(|message| message as &dyn Message);
        observer.observe(Observation::Event(Event { message, ..event }));
    }

    fn name(&mut self, text: &str) -> Name {
        if let Some(name) = self.names.get(text) {
            return name.clone();
        }
        if self.names.len() == MAX_NAMES {
            self.names.clear();
            self.wanted.clear();
        }
        let name = Name::new(text);
        self.names.insert(text.to_owned(), name.clone());
        name
    }

    fn open_gap(&mut self, line_number: u64, observer: &mut dyn Observer) {
        if self.gap.is_none() {
            let gap = Gap {
                id: *self.gap.insert(GapId(line_number)),
                scope: Scope::Everything,
                reason: format!("line {line_number} of the input can't be read"),
                is_quiet: false,
            };
            observer.observe(Observation::GapOpened(self.time.unwrap_or_default(), &gap));
        }
    }

    fn close_gap(&mut self, observer: &mut dyn Observer) {
        if let Some(id) = self.gap.take() {
            observer.observe(Observation::GapClosed {
                time: self.time.unwrap_or_default(),
                id,
                missed: true,
            });
        }
    }
}
