//! The stored form of entries: one JSON object each. docs/dev/formats.md describes it.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result};
use rosmon_event::{
    Actor, Departure, EventKind, Gap, GapId, Graphs, Key, Name, NameKind, Origin, Process,
    StoredScope, Time,
};
use rosmon_spec::Severity;
use serde::{Deserialize, Serialize};

use super::entry::{Content, Detail, Entry, Marker, OwnedEvent};

pub const VERSION: u32 = 1;
pub const EVIDENCE_SUFFIX: &str = ".evidence.mcap";

type Text<'a> = Cow<'a, str>;

/// Times are in nanoseconds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line<'a> {
    Begin(Begin),
    End(End),
    Event(Box<EventLine<'a>>),
    GapOpened {
        time: i64,
        id: u64,
        scope: StoredScope<'a>,
        reason: Text<'a>,
        quiet: bool,
    },
    GapClosed {
        time: i64,
        id: u64,
        missed: bool,
    },
    Listed(NameKind, Text<'a>),
    Tick(i64),
    JoinedLate(i64),
    Attaching {},
    SimulatedTime(bool),
    Graphs(Graphs),
    Ready(i64),
    ClockOffset(i64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Begin {
    pub version: u32,
    /// Shared by the parts of one recording.
    pub run: String,
    pub part: u64,
    pub watched: Vec<Watched>,
    pub choices: Choices,
    /// How many of the next lines are the checkpoint, which describes the graph as an attach would.
    pub checkpoint: usize,
    /// The file stands alone, and is no part of a longer recording.
    #[serde(default)]
    pub evidence: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<Rank>,
}

impl Begin {
    /// The first writers marked evidence only by its file's `name`.
    pub fn is_evidence(&self, name: &str) -> bool {
        self.evidence || (self.part > 0 && name.ends_with(EVIDENCE_SUFFIX))
    }
}

/// Of two evidence files, the one with the higher rank is kept longer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    pub severity: Severity,
    /// Counts the files of its folder.
    pub sequence: u64,
}

/// The run's flags that bear on its verdicts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Choices {
    /// Those that were on.
    pub guards: Vec<String>,
    /// Each a property and a glob.
    pub allowed: Vec<(String, String)>,
    pub clock: Option<String>,
    /// Each a constant and its value. The last for a name counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<(String, String)>,
}

impl Choices {
    /// As they are typed, those that would change the verdicts given under `others`.
    pub fn flags_missing_from(&self, others: &Self) -> String {
        let clock = self.clock.iter().filter(|_| others.clock.is_none());
        // An exception to a guard that is off changes nothing.
        let is_checked = |name| !self.guards.contains(name) || others.guards.contains(name);
        let allowed = (self.allowed.iter())
            .filter(|allowed| is_checked(&allowed.0) && !others.allowed.contains(allowed))
            .map(|(name, glob)| format!("--allow '{name}={glob}'"));
        let constants = (self.constants.iter())
            .filter(|it| !others.constants.contains(it))
            .map(|(name, value)| format!("--set '{name}={value}'"));
        let flags = clock.map(|clock| format!("--clock {clock}"));
        let flags = flags.chain(allowed).chain(constants);
        flags.collect::<Vec<_>>().join(" ")
    }
}

/// Events that the recording holds all of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watched {
    #[serde(rename = "type")]
    pub kind: String,
    pub matching: Option<String>,
    pub except: Vec<String>,
    pub with_message: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct End {
    /// Of the whole run, in its last part.
    pub packets_lost: u64,
    pub bytes_copied: u64,
    /// The run ended here, and not only this part.
    #[serde(default)]
    pub last: bool,
}

impl End {
    /// The first writers had no `last`, but gave the run's totals in its last part alone.
    pub fn ends_the_run(self) -> bool {
        self.last || self.bytes_copied > 0
    }
}

#[derive(Serialize, Deserialize)]
pub struct EventLine<'a> {
    time: i64,
    #[serde(rename = "type")]
    kind: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<OriginLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Text<'a>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    superseded: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<(Text<'a>, Cow<'a, Detail>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<ActorLine<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<MessageLine<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OriginLine {
    Initial,
    Recap,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MessageLine<'a> {
    /// Its bytes are the file's next message.
    Length(u32),
    Json(Text<'a>),
    Unreadable(Text<'a>),
}

#[derive(Serialize, Deserialize)]
struct ActorLine<'a> {
    peer: Option<Text<'a>>,
    process: Option<ProcessLine<'a>>,
}

/// Its pid, executable, script and user.
type ProcessLine<'a> = (
    Option<u32>,
    Option<Text<'a>>,
    Option<Text<'a>>,
    Option<Text<'a>>,
);

/// What a line that was read stands for.
pub enum Decoded {
    Begin(Begin),
    End(End),
    Entry(Entry),
    /// An event that lacks its message, which is this long.
    AwaitingMessage(Box<OwnedEvent>, u32),
}

fn name(name: &Name) -> Text<'_> {
    name.as_str().into()
}

fn borrowed(text: &Option<String>) -> Option<Text<'_>> {
    text.as_deref().map(Cow::from)
}

pub fn kind_named(text: &str) -> Result<EventKind> {
    EventKind::named(text).context("an event has an unknown type")
}

impl<'a> Line<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        match *entry {
            Entry::Event(ref event) => Self::Event(Box::new(EventLine::of(event))),
            Entry::GapOpened(time, ref gap) => Self::GapOpened {
                time: time.as_nanos(),
                id: gap.id.0,
                scope: StoredScope::of(&gap.scope),
                reason: gap.reason.as_str().into(),
                quiet: gap.is_quiet,
            },
            Entry::Marker(Marker::GapClosed { time, id, missed }) => Self::GapClosed {
                time: time.as_nanos(),
                id: id.0,
                missed,
            },
            Entry::Listed(kind, ref listed) => Self::Listed(kind, name(listed)),
            Entry::Marker(Marker::Tick(time)) => Self::Tick(time.as_nanos()),
            Entry::Marker(Marker::JoinedLate(time)) => Self::JoinedLate(time.as_nanos()),
            Entry::Marker(Marker::Attaching) => Self::Attaching {},
            Entry::Marker(Marker::SimulatedTime(is_on)) => Self::SimulatedTime(is_on),
            Entry::Marker(Marker::Graphs(graphs)) => Self::Graphs(graphs),
            Entry::Marker(Marker::Ready(time)) => Self::Ready(time.as_nanos()),
            Entry::Marker(Marker::ClockOffset(nanos)) => Self::ClockOffset(nanos),
        }
    }

    pub fn decode(self) -> Result<Decoded> {
        let at = Time::from_nanos;
        Ok(Decoded::Entry(Entry::Marker(match self {
            Self::Begin(begin) => return Ok(Decoded::Begin(begin)),
            Self::End(end) => return Ok(Decoded::End(end)),
            Self::Event(event) => return event.decode(),
            Self::GapOpened {
                time,
                id,
                scope,
                reason,
                quiet,
            } => {
                let gap = Gap {
                    id: GapId(id),
                    scope: scope.scope(),
                    reason: reason.into_owned(),
                    is_quiet: quiet,
                };
                return Ok(Decoded::Entry(Entry::GapOpened(at(time), gap)));
            }
            Self::GapClosed { time, id, missed } => Marker::GapClosed {
                time: at(time),
                id: GapId(id),
                missed,
            },
            Self::Listed(kind, name) => {
                return Ok(Decoded::Entry(Entry::Listed(kind, Name::new(&name))));
            }
            Self::Tick(time) => Marker::Tick(at(time)),
            Self::JoinedLate(time) => Marker::JoinedLate(at(time)),
            Self::Attaching {} => Marker::Attaching,
            Self::SimulatedTime(is_on) => Marker::SimulatedTime(is_on),
            Self::Graphs(graphs) => Marker::Graphs(graphs),
            Self::Ready(time) => Marker::Ready(at(time)),
            Self::ClockOffset(nanos) => Marker::ClockOffset(nanos),
        })))
    }
}

impl<'a> EventLine<'a> {
    fn of(event: &'a OwnedEvent) -> Self {
        Self {
            time: event.time.as_nanos(),
            kind: event.kind.as_str().into(),
            node: event.node.as_ref().map(name),
            subject: event.topic.as_ref().map(name),
            origin: match event.origin {
                Origin::Seen => None,
                Origin::Initial => Some(OriginLine::Initial),
                Origin::Recap => Some(OriginLine::Recap),
            },
            reason: event.reason.map(|reason| reason.as_str().into()),
            superseded: event.superseded,
            keys: event
                .details
                .iter()
                .map(|(key, detail)| (key.as_str().into(), Cow::Borrowed(detail)))
                .collect(),
            actor: event
                .actor
                .as_deref()
                .map(|Actor { peer, process }| ActorLine {
                    peer: borrowed(peer),
                    process: process.as_ref().map(|it| {
                        (
                            it.pid,
                            borrowed(&it.exe),
                            borrowed(&it.script),
                            borrowed(&it.user),
                        )
                    }),
                }),
            message: event.content.as_ref().map(|content| match content {
                Content::Encoded { length, .. } => MessageLine::Length(*length),
                Content::Json(json) => MessageLine::Json(json.into()),
                Content::Unreadable(why) => MessageLine::Unreadable(why.into()),
            }),
        }
    }

    fn decode(self) -> Result<Decoded> {
        let owned = |text: Option<Text<'_>>| text.map(Cow::into_owned);
        let reason = self.reason.as_deref();
        let keys = self.keys.into_iter();
        let mut event = Box::new(OwnedEvent {
            time: Time::from_nanos(self.time),
            kind: kind_named(&self.kind)?,
            node: self.node.as_deref().map(Name::new),
            topic: self.subject.as_deref().map(Name::new),
            origin: match self.origin {
                None => Origin::Seen,
                Some(OriginLine::Initial) => Origin::Initial,
                Some(OriginLine::Recap) => Origin::Recap,
            },
            reason: Departure::ALL
                .into_iter()
                .find(|it| Some(it.as_str()) == reason),
            superseded: self.superseded,
            content: None,
            details: keys
                .filter_map(|(key, detail)| Some((Key::named(&key)?, detail.into_owned())))
                .collect(),
            actor: self.actor.map(|ActorLine { peer, process }| {
                let process = process.map(|(pid, exe, script, user)| Process {
                    pid,
                    exe: owned(exe),
                    script: owned(script),
                    user: owned(user),
                });
                Arc::new(Actor {
                    peer: owned(peer),
                    process,
                })
            }),
        });
        event.content = match self.message {
            Some(MessageLine::Length(length)) => {
                return Ok(Decoded::AwaitingMessage(event, length));
            }
            Some(MessageLine::Json(json)) => Some(Content::Json(json.into_owned())),
            Some(MessageLine::Unreadable(why)) => Some(Content::Unreadable(why.into_owned())),
            None => None,
        };
        Ok(Decoded::Entry(Entry::Event(event)))
    }
}
