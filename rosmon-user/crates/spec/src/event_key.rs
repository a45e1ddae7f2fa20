//! The `KEY` of `event.KEY`: what a rule can read of the event that steps it.

use std::fmt;

use rosmon_event::{
    Departure, Event, EventKind, Key, Name, Origin, Subject, Transport, UNKNOWN, Value,
};
use serde::Serialize;

use super::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum EventKey {
    Node,
    Subject(Subject),
    Type,
    Reason,
    Initial,
    Peer,
    Pid,
    Exe,
    Script,
    User,
    Detail(Key),
}

fn text(text: &str) -> Value<'_> {
    Value::Text(text.as_bytes())
}

fn told(known: &Option<String>) -> Value<'_> {
    known.as_deref().map_or(Value::Unknown(UNKNOWN), text)
}

impl EventKey {
    pub fn all() -> impl Iterator<Item = Self> {
        let subjects = [Subject::Topic, Subject::Service, Subject::Param].map(Self::Subject);
        let common = [Self::Node, Self::Type, Self::Reason, Self::Initial];
        let actor = [Self::Peer, Self::Pid, Self::Exe, Self::Script, Self::User];
        (common.into_iter().chain(subjects).chain(actor)).chain(Key::all().map(Self::Detail))
    }

    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|key| key.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Subject(subject) => subject.as_str(),
            Self::Type => "type",
            Self::Reason => "reason",
            Self::Initial => "initial",
            Self::Peer => "peer",
            Self::Pid => "pid",
            Self::Exe => "exe",
            Self::Script => "script",
            Self::User => "user",
            Self::Detail(key) => key.as_str(),
        }
    }

    /// What it reads as in an event that lacks it, which also shows its type.
    pub fn blank(self) -> Scalar {
        use Key::{
            Bytes, Defined, Duration, Enforced, Forged, Monitor, Persistent, Subscribed, Success,
            TakesName,
        };
        match self {
            Self::Initial
            | Self::Detail(
                Defined | Enforced | Forged | Monitor | Persistent | Subscribed | Success
                | TakesName,
            ) => Scalar::Bool(false),
            Self::Pid | Self::Detail(Bytes) => Scalar::Int(0),
            Self::Detail(Duration) => Scalar::Nanos(0),
            _ => Scalar::Text(Vec::new()),
        }
    }

    /// Whether it says which event this is: who did what, and to what.
    pub fn is_identity(self) -> bool {
        matches!(self, Self::Node | Self::Subject(_) | Self::Type)
    }

    /// Whether its value is a whole name, with its slash.
    pub fn is_name(self) -> bool {
        use Key::{Client, Publisher, Server, TakesFrom};
        matches!(
            self,
            Self::Node | Self::Subject(_) | Self::Detail(Client | Publisher | Server | TakesFrom)
        )
    }

    /// Whether its value is whatever a stranger wrote, so that "unknown" is just a word.
    pub fn is_quotation(self) -> bool {
        matches!(self, Self::Detail(Key::Method | Key::Uri | Key::Error))
    }

    /// All that it can be, if that is one of a few words.
    pub fn choices(self) -> Option<Vec<&'static str>> {
        Some(match self {
            Self::Type => EventKind::ALL.map(EventKind::as_str).to_vec(),
            Self::Reason => Departure::ALL.map(Departure::as_str).to_vec(),
            Self::Detail(Key::Sender) => vec!["master", "local", "remote", "unsure"],
            Self::Detail(Key::Transport) => Transport::all()?.iter().map(|it| it.name()).collect(),
            _ => return None,
        })
    }

    /// Whether an event of this kind may have it.
    pub fn is_of(self, kind: EventKind) -> bool {
        use EventKind::{
            Call, Connect, Disconnect, MasterCall, NodeCall, Publish, Refuse, Reply, Send,
        };
        let kinds: &[_] = match self {
            Self::Subject(subject) => return kind.subject() == Some(subject),
            Self::Reason => &[EventKind::Unregister],
            Self::Detail(Key::Success) if kind.subject() == Some(Subject::Param) => return true,
            Self::Detail(Key::Success) => &[Reply, MasterCall],
            Self::Detail(Key::Datatype) => &[Publish],
            Self::Detail(Key::Bytes) => &[Send],
            Self::Detail(Key::Publisher) => &[Connect, Disconnect, EventKind::Subscribe],
            Self::Detail(Key::Transport) => &[Connect, Disconnect],
            Self::Detail(Key::Qos) => &[Connect],
            Self::Detail(Key::Mismatch) => &[EventKind::Subscribe],
            Self::Detail(Key::Rival) => &[EventKind::Register, EventKind::Advertise],
            Self::Detail(Key::Subscribed | Key::Monitor | Key::Hidden | Key::Defined) => &[Connect],
            Self::Detail(Key::Server) => &[Call],
            Self::Detail(Key::Persistent) => &[Call, Reply],
            Self::Detail(Key::Client | Key::Duration) => &[Reply],
            Self::Detail(Key::Error) => &[Reply, Refuse],
            Self::Detail(Key::Enforced) => &[Refuse],
            Self::Detail(Key::Method | Key::Target) => &[MasterCall, NodeCall, Refuse],
            Self::Detail(Key::Uri | Key::Forged | Key::TakesName | Key::TakesFrom) => &[MasterCall],
            Self::Detail(Key::Caller | Key::Sender) => &[NodeCall],
            _ => return true,
        };
        kinds.contains(&kind)
    }

    /// `None` if the event lacks it.
    pub fn read<'a>(self, event: &Event<'a>) -> Option<Value<'a>> {
        let process = || event.actor?.process.as_ref();
        Some(match self {
            Self::Node => text(event.node?.as_str()),
            Self::Subject(_) => text(
                event
                    .topic
                    .map(Name::as_str)
                    .filter(|_| self.is_of(event.kind))?,
            ),
            Self::Type => text(event.kind.as_str()),
            Self::Reason => text(event.reason?.as_str()),
            Self::Initial => Value::Bool(event.origin != Origin::Seen),
            Self::Peer => told(&event.actor?.peer),
            Self::Pid => process()?
                .pid
                .map_or(Value::Unknown(UNKNOWN), |pid| Value::Int(pid.into())),
            Self::Exe => told(&process()?.exe),
            Self::Script => text(process()?.script.as_deref()?),
            Self::User => told(&process()?.user),
            Self::Detail(key) => event.detail(key)?,
        })
    }
}

impl fmt::Display for EventKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event.{}", self.as_str())
    }
}
