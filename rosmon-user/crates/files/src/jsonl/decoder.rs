//! Turns lines into observations.

mod notes;
mod runs;

use std::borrow::Cow;

use foldhash::HashMap;
use rosmon_event::{
    Actor, Demand, Event, EventKind, Message, Name, OWN_LINE_TYPE, Observation, Observer, Origin,
    Scope, Time, TopicDemand, Visibility,
};

use self::runs::Runs;
use super::gaps::{Cause, Gaps};
use super::line::{self, Line, LineError, TRACE_TOPIC};
use super::message::JsonMessage;
use super::node_event::NodeEvent;
use super::outline::{Json, Member};
use super::time_key::TimeKey;
use super::unprinted::Unprinted;

/// The cache of names starts over at this size.
const MAX_NAMES: usize = 16_384;
const NO_NOTES: &str = "rosmon printed these lines, but the `coverage` notes on what it missed are \
                        not among them; record with --record, or keep the whole output of `rosmon events`";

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

pub struct LineDecoder {
    pub time: Option<Time>,
    demand: Demand,
    /// Positions in `cache`.
    names: HashMap<Box<str>, usize>,
    cache: Vec<CachedName>,
    trace: CachedName,
    members: Vec<Member>,
    gaps: Gaps,
    /// Some gap ends with the next time that is in order.
    is_interrupted: bool,
    pub time_key: TimeKey,
    /// What the latest `rosmon events` in the input left out.
    unprinted: Option<Unprinted>,
    /// The input held lines before that run's.
    is_later_run: bool,
    /// Lines that rosmon printed came before any note on what it printed.
    lacks_notes: bool,
    /// How far the lines' times are ahead of those in observations.
    clock_offset: i64,
    /// For a `send` whose recording had no addresses and processes, if a verdict may depend on them.
    unknown_actor: Option<Actor>,
    pub runs: Runs,
}

/// A name, and what is wanted of the events on it that have come.
struct CachedName {
    name: Name,
    wanted: Vec<(EventKind, TopicDemand)>,
}

impl CachedName {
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
    fn emit(&self, event: Event<'_>, json: Option<Json<'_>>, observer: &mut dyn Observer) {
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

impl LineDecoder {
    pub fn new(demand: Demand) -> Self {
        let mut trace = CachedName::new(TRACE_TOPIC);
        trace.prepare_for(EventKind::Send, &demand);
        Self {
            time: None,
            demand,
            names: HashMap::default(),
            cache: Vec::new(),
            trace,
            members: Vec::new(),
            gaps: Gaps::default(),
            is_interrupted: false,
            time_key: TimeKey::Unknown,
            unprinted: None,
            is_later_run: false,
            lacks_notes: false,
            clock_offset: 0,
            unknown_actor: None,
            runs: Runs::default(),
        }
    }

    pub fn read(&mut self, text: &str, observer: &mut dyn Observer) -> Result<Progress, LineError> {
        let mut members = std::mem::take(&mut self.members);
        let progress = match Json::outline(text, &mut members) {
            Some(json) => self.emit(json, observer),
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
            Some(json) => self.emit(json, observer),
            None => Err(LineError::of_syntax(&text)),
        }
    }

    fn emit(&mut self, json: Json<'_>, observer: &mut dyn Observer) -> Result<Progress, LineError> {
        let line = Line::read(json)?;
        let is_own_line =
            |it: &Json<'_>| it.get("type").and_then(Json::plain_string) == Some(OWN_LINE_TYPE);
        let node_event = (line.node_event.filter(|it| !is_own_line(it)))
            .map(|it| NodeEvent::parse(it, line.messages))
            .transpose()?;
        let stated = match (line.time, &self.time_key) {
            (time, TimeKey::Usual) => time,
            _ => self.find_time(&line, json, observer)?,
        };
        if let Some(notes) = line.coverage {
            self.take_notes(notes, stated, observer)?;
        }
        let stated = stated.map(|it| self.steady(it)).or(self.time);
        let stated = stated.unwrap_or_default();
        let time = self.move_to(stated, observer);
        if let Some(event) = &node_event
            && self.unprinted.is_none()
            && !self.lacks_notes
        {
            // The console's stream numbers its lines.
            self.lacks_notes = json.get("cursor").is_some()
                || time >= Time::EARLIEST_UNIX && event.has_measured_keys();
        }
        if line.is_trace {
            self.trace.emit(send(time), Some(json), observer);
        } else {
            self.emit_events(&line, node_event, time, observer);
        }
        Ok(if stated < time {
            Progress::ReadOutOfOrder
        } else {
            Progress::Read
        })
    }

    /// A line's time, while no line before it has had a `time`.
    #[cold]
    fn find_time(
        &mut self,
        line: &Line<'_>,
        json: Json<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Option<Time>, LineError> {
        if line.time.is_some() {
            let now = self.time.unwrap_or_default();
            self.gaps.close(Cause::Untimed, false, now, observer);
            self.time_key = TimeKey::Usual;
            return Ok(line.time);
        }
        let was_unknown = matches!(self.time_key, TimeKey::Unknown);
        let time = self.time_key.read(json)?;
        if was_unknown && let TimeKey::Unusable(reason) = &self.time_key {
            self.open_time_gap(reason.clone(), observer);
        }
        Ok(time)
    }

    #[inline]
    fn steady(&self, stated: Time) -> Time {
        Time::from_nanos(stated.as_nanos().saturating_sub(self.clock_offset))
    }

    /// Moves on to a line's time, and gives that or, if it has passed, the present.
    #[inline]
    fn move_to(&mut self, stated: Time, observer: &mut dyn Observer) -> Time {
        if let Some(now) = self.time.filter(|now| stated < *now) {
            self.open_time_gap("the input's time goes backwards".to_owned(), observer);
            self.gaps.close(Cause::Interruption, true, now, observer);
            self.is_interrupted = true;
            return now;
        }
        self.time = Some(stated);
        if self.is_interrupted {
            self.resume(observer);
        }
        stated
    }

    #[inline(never)]
    fn emit_events(
        &mut self,
        line: &Line<'_>,
        node_event: Option<NodeEvent<'_>>,
        time: Time,
        observer: &mut dyn Observer,
    ) {
        let messages = line.messages.into_iter().flat_map(Json::members);
        let lacks_actor = |it: &NodeEvent<'_>| it.kind == EventKind::Send && it.actor.is_none();
        if self.unknown_actor.is_some()
            && (node_event.as_ref()).map_or(line.messages.is_some(), lacks_actor)
            && let Some(gap) = Visibility::MESSAGES.actor_gap(&self.demand)
        {
            self.gaps.open_unprinted(gap, time, observer);
        }
        match &node_event {
            Some(node_event) => self.emit_node_event(node_event, time, observer),
            None if messages.clone().next().is_none() => observer.observe(Observation::Tick(time)),
            None => {}
        }
        let quoted = node_event.and_then(|it| it.quoted);
        for (_, (topic, json)) in messages.enumerate().filter(|(at, _)| Some(*at) != quoted) {
            self.trim_cache();
            let topic = self.position(&topic.text());
            self.cache[topic].prepare_for(EventKind::Send, &self.demand);
            let event = Event {
                actor: self.unknown_actor.as_ref(),
                ..send(time)
            };
            self.cache[topic].emit(event, Some(json), observer);
        }
    }

    fn emit_node_event(
        &mut self,
        node_event: &NodeEvent<'_>,
        time: Time,
        observer: &mut dyn Observer,
    ) {
        self.trim_cache();
        let node = self.position(&node_event.node);
        let topic = node_event.topic.as_ref().map(|topic| self.position(topic));
        if let Some(topic) = topic.filter(|_| node_event.message.is_some()) {
            self.cache[topic].prepare_for(node_event.kind, &self.demand);
        }
        let details = node_event.details();
        let event = Event {
            kind: node_event.kind,
            node: Some(&self.cache[node].name),
            origin: node_event.origin,
            reason: node_event.reason,
            superseded: node_event.superseded,
            details: &details,
            actor: (node_event.actor.as_ref()).or(self
                .unknown_actor
                .as_ref()
                .filter(|_| node_event.kind == EventKind::Send)),
            ..send(time)
        };
        match topic {
            Some(topic) => self.cache[topic].emit(event, node_event.message, observer),
            None => observer.observe(Observation::Event(event)),
        }
        if let (EventKind::Publish, Some(unprinted), Some(topic)) =
            (node_event.kind, &self.unprinted, topic)
            && let publisher = (&self.cache[node].name, &self.cache[topic].name)
            && let Some(gap) = unprinted.of_publisher(publisher, &self.demand)
        {
            self.gaps.open_unprinted(gap, time, observer);
        }
    }

    fn trim_cache(&mut self) {
        if self.cache.len() >= MAX_NAMES {
            self.names.clear();
            self.cache.clear();
        }
    }

    fn position(&mut self, text: &str) -> usize {
        self.names.get(text).copied().unwrap_or_else(|| {
            self.names.insert(text.into(), self.cache.len());
            self.cache.push(CachedName::new(text));
            self.cache.len() - 1
        })
    }

    /// The gap comes last, so that the violations in such lines are still reported.
    pub fn report_missing_notes(&mut self, observer: &mut dyn Observer) {
        if let Some(now) = self.time.filter(|_| self.lacks_notes) {
            let gap = (Scope::Everything, NO_NOTES.to_owned());
            self.gaps.open(Cause::NoNotes, gap, false, now, observer);
        }
    }

    /// Anything may be missing from here to the next line that has a time.
    pub fn interrupt(&mut self, reason: String, observer: &mut dyn Observer) {
        let (gap, now) = ((Scope::Everything, reason), self.time.unwrap_or_default());
        self.gaps
            .open(Cause::Interruption, gap, false, now, observer);
        self.is_interrupted = true;
    }

    #[cold]
    pub fn resume(&mut self, observer: &mut dyn Observer) {
        let now = self.time.unwrap_or_default();
        self.gaps.close(Cause::Interruption, true, now, observer);
        if !matches!(self.time_key, TimeKey::Unusable(_)) {
            self.gaps.close(Cause::Untimed, true, now, observer);
        }
        self.is_interrupted = false;
    }

    #[cold]
    pub fn open_time_gap(&mut self, reason: String, observer: &mut dyn Observer) {
        let (gap, now) = ((Scope::Time, reason), self.time.unwrap_or_default());
        self.gaps.open(Cause::Untimed, gap, false, now, observer);
    }
}
