//! The types of event.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EventKind {
    Register,
    Unregister,
    Publish,
    Unpublish,
    Subscribe,
    Unsubscribe,
    Send,
    Receive,
    /// A subscriber's link opens.
    Connect,
    Disconnect,
    /// A node offers a service.
    Advertise,
    Unadvertise,
    /// A client's request, which is the event's message.
    Call,
    /// The server's answer. The response is the event's message.
    Reply,
    GetParam,
    /// Where the value is wanted, the event's message is `{"value": ...}`.
    SetParam,
    DeleteParam,
    /// Any call to the master but a parameter's read or write, whether or not it changes something.
    MasterCall,
    /// A call to the API of the event's node.
    NodeCall,
    MasterRestart,
    /// The gate keeps the node from a name, or would with `--enforce`.
    Refuse,
}

/// What a node may do with a protected name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Usage {
    Publish,
    Subscribe,
    Call,
}

impl Usage {
    pub const ALL: [Self; 3] = [Self::Publish, Self::Subscribe, Self::Call];

    pub fn as_str(self) -> &'static str {
        ["publish", "subscribe", "call"][self as usize]
    }

    pub fn subject(self) -> Subject {
        match self {
            Self::Publish | Self::Subscribe => Subject::Topic,
            Self::Call => Subject::Service,
        }
    }
}

/// What the name in an event's `topic` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Subject {
    Topic,
    Service,
    Param,
}

/// What a name in the graph stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameKind {
    Node,
    Topic,
    Service,
    Param,
}

impl NameKind {
    pub const ALL: [Self; 4] = [Self::Node, Self::Topic, Self::Service, Self::Param];

    pub fn as_str(self) -> &'static str {
        ["node", "topic", "service", "parameter"][self as usize]
    }
}

impl From<Subject> for NameKind {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Topic => Self::Topic,
            Subject::Service => Self::Service,
            Subject::Param => Self::Param,
        }
    }
}

impl Subject {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Topic => "topic",
            Self::Service => "service",
            Self::Param => "param",
        }
    }
}

impl EventKind {
    pub const ALL: [Self; 21] = [
        Self::Register,
        Self::Unregister,
        Self::Publish,
        Self::Unpublish,
        Self::Subscribe,
        Self::Unsubscribe,
        Self::Send,
        Self::Receive,
        Self::Connect,
        Self::Disconnect,
        Self::Advertise,
        Self::Unadvertise,
        Self::Call,
        Self::Reply,
        Self::GetParam,
        Self::SetParam,
        Self::DeleteParam,
        Self::MasterCall,
        Self::NodeCall,
        Self::MasterRestart,
        Self::Refuse,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Unregister => "unregister",
            Self::Publish => "publish",
            Self::Unpublish => "unpublish",
            Self::Subscribe => "subscribe",
            Self::Unsubscribe => "unsubscribe",
            Self::Send => "send",
            Self::Receive => "receive",
            Self::Connect => "connect",
            Self::Disconnect => "disconnect",
            Self::Advertise => "advertise",
            Self::Unadvertise => "unadvertise",
            Self::Call => "call",
            Self::Reply => "reply",
            Self::GetParam => "get_param",
            Self::SetParam => "set_param",
            Self::DeleteParam => "delete_param",
            Self::MasterCall => "master_call",
            Self::NodeCall => "node_call",
            Self::MasterRestart => "master_restart",
            Self::Refuse => "refuse",
        }
    }

    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.as_str().eq_ignore_ascii_case(name))
    }

    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Publish
            | Self::Unpublish
            | Self::Subscribe
            | Self::Unsubscribe
            | Self::Send
            | Self::Receive
            | Self::Connect
            | Self::Disconnect => Some(Subject::Topic),
            Self::Advertise | Self::Unadvertise | Self::Call | Self::Reply => {
                Some(Subject::Service)
            }
            Self::GetParam | Self::SetParam | Self::DeleteParam => Some(Subject::Param),
            Self::Register
            | Self::Unregister
            | Self::MasterCall
            | Self::NodeCall
            | Self::MasterRestart
            | Self::Refuse => None,
        }
    }

    /// Whether it is about a topic, a service or a parameter.
    pub fn has_topic(self) -> bool {
        self.subject().is_some()
    }

    /// Whether it is a topic's message on a link.
    pub fn is_traffic(self) -> bool {
        matches!(self, Self::Send | Self::Receive)
    }

    /// Whether a recording may hold it without saying for sure whose it is.
    pub fn may_lack_sender(self) -> bool {
        matches!(self, Self::Send | Self::Call | Self::Reply)
    }

    pub fn has_message(self) -> bool {
        matches!(self, Self::Send | Self::Call | Self::Reply | Self::SetParam)
    }

    /// Whether it is learned from calls to the master.
    pub fn is_from_master(self) -> bool {
        !self.is_traffic()
            && !matches!(
                self,
                Self::Connect
                    | Self::Disconnect
                    | Self::Call
                    | Self::Reply
                    | Self::NodeCall
                    | Self::Refuse
            )
    }
}

/// By name, so that a new kind changes the meaning of nothing that is stored.
impl Serialize for EventKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for EventKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("not a type of event"))
    }
}
