//! Turns lines into observations.

mod notes;

use std::borrow::Cow;

use foldhash::HashMap;
use rosmon_event::{
    Actor, Demand, Event, EventKind, Message, Name, OWN_LINE_TYPE, Observation, Observer, Origin,
    Scope, Time, TopicDemand, Visibility,
};

use super::gaps::{Cause, Gaps};
use super::line::{self, Line, LineError, TRACE_TOPIC};
use super::node_event::NodeEvent;
use super::outline::{Json, Member};
use super::time_key::TimeKey;
use super::unprinted::Unprinted;
use super::{JsonMessage, Progress};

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
    gaps: Gaps,
    /// Some gap ends with the next time that is in order.
    is_interrupted: bool,
    pub time_key: TimeKey,
    /// What the latest `rosmon events` in the input left out.
    unprinted: Option<Unprinted>,
    /// The input held lines before that run's.
    is_later_run: bool,
    /// How far the lines' times are ahead of those that are told.
    clock_offset: i64,
    /// For a `send` whose recording had no addresses and processes, if a verdict may hang on them.
    unknown_actor: Option<Actor>,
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
            gaps: Gaps::default(),
            is_interrupted: false,
            time_key: TimeKey::Unknown,
            unprinted: None,
            is_later_run: false,
            clock_offset: 0,
            unknown_actor: None,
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
        let is_own_line =
            |it: &Json<'_>| it.get("type").and_then(Json::plain_string) == Some(OWN_LINE_TYPE);
        let told = (line.node_event.filter(|it| !is_own_line(it)))
            .map(|it| NodeEvent::parse(it, line.messages))
            .transpose()?;
        let stated = match (line.time, &self.time_key) {
            (time, TimeKey::Usual) => time,
            _ => self.seek_time(&line, json, observer)?,
        };
        if let Some(notes) = line.coverage {
            self.take_notes(notes, stated, observer)?;
        }
        let stated = stated.map(|it| self.steady(it)).or(self.time);
        let stated = stated.unwrap_or_default();
        let time = self.reach(stated, observer);
        if line.is_trace {
            self.trace.tell(send(time), Some(json), observer);
        } else {
            self.tell_events(&line, told, time, observer);
        }
        Ok(if stated < time {
            Progress::ReadOutOfOrder
        } else {
            Progress::Read
        })
    }

    /// A line's time, while no line before it has had a `time`.
    #[cold]
    fn seek_time(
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
            self.doubt_times(reason.clone(), observer);
        }
        Ok(time)
    }

    #[inline]
    fn steady(&self, stated: Time) -> Time {
        Time::from_nanos(stated.as_nanos().saturating_sub(self.clock_offset))
    }

    /// Moves on to a line's time, and gives that or, if it has passed, the present.
    #[inline]
    fn reach(&mut self, stated: Time, observer: &mut dyn Observer) -> Time {
        if let Some(now) = self.time.filter(|now| stated < *now) {
            self.doubt_times("the input's time goes backwards".to_owned(), observer);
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
    fn tell_events(
        &mut self,
        line: &Line<'_>,
        told: Option<NodeEvent<'_>>,
        time: Time,
        observer: &mut dyn Observer,
    ) {
        let messages = line.messages.into_iter().flat_map(Json::members);
        let lacks_actor = |it: &NodeEvent<'_>| it.kind == EventKind::Send && it.actor.is_none();
        if self.unknown_actor.is_some()
            && (told.as_ref()).map_or(line.messages.is_some(), lacks_actor)
            && let Some(gap) = Visibility::MESSAGES.actor_gap(&self.demand)
        {
            self.gaps.open_unprinted(gap, time, observer);
        }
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
            let event = Event {
                actor: self.unknown_actor.as_ref(),
                ..send(time)
            };
            self.known[topic].tell(event, Some(json), observer);
        }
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
            actor: (told.actor.as_ref()).or(self
                .unknown_actor
                .as_ref()
                .filter(|_| told.kind == EventKind::Send)),
            ..send(time)
        };
        match topic {
            Some(topic) => self.known[topic].tell(event, told.message, observer),
            None => observer.observe(Observation::Event(event)),
        }
        if let (EventKind::Publish, Some(unprinted), Some(topic)) =
            (told.kind, &self.unprinted, topic)
            && let publisher = (&self.known[node].name, &self.known[topic].name)
            && let Some(gap) = unprinted.of_publisher(publisher, &self.demand)
        {
            self.gaps.open_unprinted(gap, time, observer);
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
    pub fn doubt_times(&mut self, reason: String, observer: &mut dyn Observer) {
        let (gap, now) = ((Scope::Time, reason), self.time.unwrap_or_default());
        self.gaps.open(Cause::Untimed, gap, false, now, observer);
    }
}
