//! Turns lines into observations.

use std::borrow::Cow;

use foldhash::HashMap;

use super::line::{self, Line, LineError, TRACE_TOPIC};
use super::node_event::NodeEvent;
use super::outline::{Json, Member};
use super::{JsonMessage, Progress};
use crate::event::{
    Demand, Event, EventKind, Gap, GapId, Message, Name, Observation, Observer, Origin, Scope,
    Time, TopicDemand,
};

/// The cache of names starts over at this size.
const MAX_NAMES: usize = 16_384;

pub struct Teller {
    pub time: Option<Time>,
    demand: Demand,
    /// Positions in `known`.
    names: HashMap<Box<str>, usize>,
    known: Vec<Known>,
    trace: Known,
    members: Vec<Member>,
    /// Open from a bad line to the next good one.
    gap: Option<GapId>,
}

/// A name, and what is wanted of the events on it that have come.
struct Known {
    name: Name,
    wanted: Vec<(EventKind, TopicDemand)>,
}

impl Known {
    fn new(text: &str) -> Self {
        Self {
            name: Name::new(text),
            wanted: Vec::new(),
        }
    }

    #[inline]
    fn prepare_for(&mut self, kind: EventKind, demand: &Demand) {
        if self.wanted.iter().all(|(own, _)| *own != kind) {
            self.wanted
                .push((kind, demand.of(kind, &self.name).unwrap_or_default()));
        }
    }

    /// As its subject. `prepare_for` has been called.
    #[inline(always)]
    fn tell(&self, event: Event<'_>, json: Option<Json<'_>>, observer: &mut dyn Observer) {
        let wanted = self.wanted.iter().find(|(own, _)| *own == event.kind);
        let message = json
            .zip(wanted)
            .map(|(json, (_, it))| JsonMessage::outlined(json, &it.fields));
        observer.observe(Observation::Event(Event {
            topic: Some(&self.name),
            message: message.as_ref().map(|it| it as &dyn Message),
            ..event
        }));
    }
}

fn send(time: Time) -> Event<'static> {
    Event {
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
    }
}

impl Teller {
    pub fn new(demand: Demand) -> Self {
        let mut trace = Known::new(TRACE_TOPIC);
        trace.prepare_for(EventKind::Send, &demand);
        Self {
            time: None,
            demand,
            names: HashMap::default(),
            known: Vec::new(),
            trace,
            members: Vec::new(),
            gap: None,
        }
    }

    pub fn read(
        &mut self,
        bytes: &[u8],
        observer: &mut dyn Observer,
    ) -> Result<Progress, LineError> {
        let text = if bytes.is_ascii() {
            #[allow(
                unsafe_code,
                reason = "`from_utf8` is five times slower on a short line"
            )]
            // SAFETY: ASCII is UTF-8.
            unsafe {
                str::from_utf8_unchecked(bytes)
            }
        } else {
            str::from_utf8(bytes).map_err(|_| LineError::NotUtf8)?
        };
        let mut members = std::mem::take(&mut self.members);
        let progress = match Json::outline(text, &mut members) {
            Some(json) => self.tell(json, observer),
            None => self.read_leniently(text, observer),
        };
        self.members = members;
        progress
    }

    #[cold]
    fn read_leniently(
        &mut self,
        text: &str,
        observer: &mut dyn Observer,
    ) -> Result<Progress, LineError> {
        let text = text.trim_start_matches('\u{feff}').trim_end();
        if text.is_empty() {
            return Ok(Progress::Blank);
        }
        let text: Cow<'_, str> = line::quote_non_finite(text);
        match Json::outline(&text, &mut Vec::new()) {
            Some(json) => self.tell(json, observer),
            None => Err(LineError::of_syntax(&text)),
        }
    }

    fn tell(&mut self, json: Json<'_>, observer: &mut dyn Observer) -> Result<Progress, LineError> {
        let line = Line::read(json)?;
        let stated = line.time.or(self.time).unwrap_or_default();
        let time = self.time.map_or(stated, |previous| previous.max(stated));
        if line.is_trace {
            self.reach(time, observer);
            self.trace.tell(send(time), Some(json), observer);
        } else {
            self.tell_events(&line, time, observer)?;
        }
        Ok(if stated < time {
            Progress::ReadOutOfOrder
        } else {
            Progress::Read
        })
    }

    #[inline]
    fn reach(&mut self, time: Time, observer: &mut dyn Observer) {
        self.time = Some(time);
        self.close_gap(observer);
    }

    #[inline(never)]
    fn tell_events(
        &mut self,
        line: &Line<'_>,
        time: Time,
        observer: &mut dyn Observer,
    ) -> Result<(), LineError> {
        let told = line
            .node_event
            .map(|it| NodeEvent::parse(it, line.messages))
            .transpose()?;
        self.reach(time, observer);
        let messages = line.messages.into_iter().flat_map(Json::members);
        match &told {
            Some(told) => self.tell_node_event(told, time, observer),
            None if messages.clone().next().is_none() => observer.observe(Observation::Tick(time)),
            None => {}
        }
        let quoted = told.and_then(|it| it.quoted);
        for (_, (topic, json)) in messages.enumerate().filter(|(at, _)| Some(*at) != quoted) {
            self.make_room();
            let topic = self.position(&topic.text());
            self.known[topic].prepare_for(EventKind::Send, &self.demand);
            self.known[topic].tell(send(time), Some(json), observer);
        }
        Ok(())
    }

    fn tell_node_event(&mut self, told: &NodeEvent<'_>, time: Time, observer: &mut dyn Observer) {
        self.make_room();
        let node = self.position(&told.node);
        let topic = told.topic.as_ref().map(|topic| self.position(topic));
        if let Some(topic) = topic.filter(|_| told.message.is_some()) {
            self.known[topic].prepare_for(told.kind, &self.demand);
        }
        let details = told.details();
        let event = Event {
            kind: told.kind,
            node: Some(&self.known[node].name),
            origin: told.origin,
            reason: told.reason,
            superseded: told.superseded,
            details: &details,
            actor: told.actor.as_ref(),
            ..send(time)
        };
        match topic {
            Some(topic) => self.known[topic].tell(event, told.message, observer),
            None => observer.observe(Observation::Event(event)),
        }
    }

    fn make_room(&mut self) {
        if self.known.len() >= MAX_NAMES {
            self.names.clear();
            self.known.clear();
        }
    }

    fn position(&mut self, text: &str) -> usize {
        self.names.get(text).copied().unwrap_or_else(|| {
            self.names.insert(text.into(), self.known.len());
            self.known.push(Known::new(text));
            self.known.len() - 1
        })
    }

    pub fn open_gap(&mut self, line_number: u64, observer: &mut dyn Observer) {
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

    pub fn close_gap(&mut self, observer: &mut dyn Observer) {
        if let Some(id) = self.gap.take() {
            observer.observe(Observation::GapClosed {
                time: self.time.unwrap_or_default(),
                id,
                missed: true,
            });
        }
    }
}
