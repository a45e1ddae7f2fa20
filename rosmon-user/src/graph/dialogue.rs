//! What the graph asks of the outside world, and the facts that it gets back.

use std::net::IpAddr;
use std::sync::Arc;

use rosmon_common::flow::Mode;

use super::{ServiceFact, ServiceRequest};
use crate::event::{Actor, Name, NameSet, Process, Time};
use crate::net::Flow;
use crate::ros::api::{Endpoint, Role};
use crate::ros::msg::Definition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pid(pub u32);

pub enum Request {
    SetMode(Flow, Mode),
    /// Drops the modes of both directions.
    Forget(Flow),
    /// The mode in which new links on a topic start; with no topic, on any other.
    SetTopicMode(Option<Name>, Mode),
    /// To be answered before the next packet.
    Ownership {
        flow: Flow,
        api: String,
        time: Time,
    },
    /// To be answered before the next packet.
    LocalAddresses,
    /// Who opened a connection. To be answered before the next packet.
    Identify {
        flow: Flow,
        time: Time,
    },
    /// To be answered before the next packet.
    Describe(Pid),
    Service(ServiceRequest),
    WatchProcess(Pid),
    Snapshot(Endpoint),
    /// Looks for a type's .msg files.
    Definition {
        topic: Name,
        type_name: String,
        publisher: Option<Pid>,
    },
    Survey(SurveyPlan),
    /// A line for stderr. It may quote the wire.
    Notice(String),
}

pub enum Fact {
    Master(MasterReport),
    LocalAddresses(Vec<IpAddr>),
    Ownership {
        flow: Flow,
        api: String,
        owner: Owner,
    },
    Caller {
        flow: Flow,
        caller: Caller,
    },
    Process(Pid, Process),
    Service(ServiceFact),
    Exited(Pid),
    Definition {
        topic: Name,
        definition: Arc<Definition>,
    },
    Survey(Survey),
}

/// Who holds the client's end of a connection.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub actor: Arc<Actor>,
    /// A local process that runs rosmon's own executable.
    pub is_rosmon: bool,
}

/// Whether a caller owns the API URI that it registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Also when it can't be told. The process is named where it is known.
    Genuine(Option<Pid>),
    Forged,
}

pub struct MasterReport {
    pub endpoint: Endpoint,
    /// Empty for a master on this host, which answers at every local address.
    pub remote_addresses: Vec<IpAddr>,
    pub state: MasterState,
}

pub enum MasterState {
    /// Nothing listens there. Unless the user named it, a master may turn up on any port.
    Absent {
        was_named: bool,
    },
    /// It can't be asked, and why.
    Unreachable(String),
    Running(Snapshot),
}

#[derive(Default)]
pub struct Snapshot {
    pub nodes: Vec<ListedNode>,
    pub topic_types: Vec<(Name, String)>,
    pub simulates_time: bool,
}

pub struct ListedNode {
    pub name: Name,
    pub api: String,
    pub pid: Option<Pid>,
    /// The master goes on listing a node that has died.
    pub is_dead: bool,
    pub registrations: Vec<(Role, Name)>,
}

/// Which nodes to ask about their links.
pub struct SurveyPlan {
    pub topics: Vec<SurveyedTopic>,
    /// Links that need nothing more.
    pub known: NameSet<Flow>,
}

pub struct SurveyedTopic {
    pub topic: Name,
    pub type_name: Option<String>,
    pub definition: DefinitionNeed,
    pub needs_fields: bool,
    pub needs_latched_value: bool,
    pub publishers: Vec<Contact>,
    pub subscribers: Vec<Contact>,
}

pub enum DefinitionNeed {
    Known(Arc<Definition>),
    Unknown,
    /// The one that was used does not fit the messages, so only the publisher can tell.
    Refuted,
}

#[derive(Clone)]
pub struct Contact {
    pub node: Name,
    pub api: String,
    pub pid: Option<Pid>,
}

pub struct Survey {
    pub publications: Vec<SurveyedPublication>,
    /// Each TCP socket of this host as a flow out of it, if they could be listed.
    pub sockets: Option<NameSet<Flow>>,
}

pub struct SurveyedPublication {
    pub node: Name,
    pub topic: Name,
    pub links: Vec<SurveyedLink>,
    /// Why the publisher gave no list of its links.
    pub failure: Option<String>,
    /// Nothing listens at its URI any more.
    pub is_gone: bool,
    /// On an error, why there is none.
    pub definition: Result<Arc<Definition>, String>,
    pub latched: Option<Vec<u8>>,
}

pub struct SurveyedLink {
    pub subscriber: Name,
    /// From the publisher to the subscriber.
    pub flow: Result<Flow, Hidden>,
}

/// Why a link that exists can't be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    InsideProcess,
    BetweenOtherHosts,
    Udp,
    NoPorts,
}
