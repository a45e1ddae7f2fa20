//! A gap's scope as JSON has it, in recordings and in the output of `rosmon events`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{EventKind, Glob, Name, Scope};

type Text<'a> = Cow<'a, str>;

fn name(name: &Name) -> Text<'_> {
    name.as_str().into()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredScope<'a> {
    Everything,
    Calls,
    Type(EventKind),
    Service(Text<'a>),
    Publisher { node: Text<'a>, topic: Text<'a> },
    Subscriber { node: Text<'a>, topic: Text<'a> },
    Topic(Text<'a>),
    Prelude(Text<'a>),
    Unrecorded(Text<'a>),
    Sender(Text<'a>),
    Time,
    Actors,
    Callee(Text<'a>),
    Fields(Text<'a>),
}

impl<'a> StoredScope<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        match scope {
            Scope::Everything => Self::Everything,
            Scope::Calls => Self::Calls,
            Scope::Time => Self::Time,
            Scope::Callee(node) => Self::Callee(name(node)),
            Scope::Actors => Self::Actors,
            Scope::Topic(topic) => Self::Topic(name(topic)),
            Scope::Fields(topic) => Self::Fields(name(topic)),
            Scope::Prelude(topic) => Self::Prelude(name(topic)),
            Scope::Unrecorded(glob) => Self::Unrecorded(glob.pattern().into()),
            Scope::Sender(topic) => Self::Sender(name(topic)),
            Scope::Kind(kind) => Self::Type(*kind),
            Scope::Service(service) => Self::Service(name(service)),
            Scope::Publisher { node, topic } => Self::Publisher {
                node: name(node),
                topic: name(topic),
            },
            Scope::Subscriber { node, topic } => Self::Subscriber {
                node: name(node),
                topic: name(topic),
            },
        }
    }

    pub fn scope(self) -> Scope {
        match self {
            Self::Everything => Scope::Everything,
            Self::Calls => Scope::Calls,
            Self::Time => Scope::Time,
            Self::Callee(node) => Scope::Callee(Name::new(&node)),
            Self::Actors => Scope::Actors,
            Self::Topic(topic) => Scope::Topic(Name::new(&topic)),
            Self::Fields(topic) => Scope::Fields(Name::new(&topic)),
            Self::Prelude(topic) => Scope::Prelude(Name::new(&topic)),
            Self::Unrecorded(glob) => Scope::Unrecorded(Glob::new(&glob)),
            Self::Sender(topic) => Scope::Sender(Name::new(&topic)),
            Self::Type(kind) => Scope::Kind(kind),
            Self::Service(service) => Scope::Service(Name::new(&service)),
            Self::Publisher { node, topic } => Scope::Publisher {
                node: Name::new(&node),
                topic: Name::new(&topic),
            },
            Self::Subscriber { node, topic } => Scope::Subscriber {
                node: Name::new(&node),
                topic: Name::new(&topic),
            },
        }
    }
}
