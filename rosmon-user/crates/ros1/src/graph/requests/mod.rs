//! What the graph asks of the outside world, and the answers that it gets back.

mod gate;
mod services;
mod surveys;

use std::net::{IpAddr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_common::sieve::Sieve;
use rosmon_event::{Actor, Caller, Name, NameSet, Pid, Time};
use rosmon_msg::Definition;
use rosmon_msg::PartialDefinition;
use rosmon_net::Flow;

pub use self::gate::*;
pub use self::services::*;
pub use self::surveys::*;
use super::link_id::LinkId;
use crate::api::{Endpoint, Role};
use crate::xmlrpc::Value;

pub enum Request {
    SetMode(Flow, Mode),
    /// Messages of many megabytes may have to be copied whole.
    ExpectBulk,
    /// Until the flow is forgotten, the messages that pass need not wake the loop.
    SetSieve(Flow, Option<Box<Sieve>>),
    /// Drops the modes of both directions.
    Forget(Flow),
    /// The mode in which new links on a topic start; with no topic, on any other.
    SetTopicMode(Option<Name>, Mode),
    /// Has the datagrams to a UDPROS subscriber copied. With an unspecified address, that
    /// starts at the first one to its port that begins a message.
    NameInbox(SocketAddrV4),
    ForgetInbox(SocketAddrV4),
    /// To be answered before the next packet, and again later if that was with `Owner::Pending`.
    Ownership {
        flow: Flow,
        api: String,
        time: Time,
    },
    /// The same, of a caller that may speak for nodes on other hosts.
    ProxyOwnership {
        flow: Flow,
        api: String,
        time: Time,
    },
    /// The processes at a connection's ends. To be answered before the next packet, or never.
    Ends {
        flow: Flow,
        time: Time,
        client: Option<Pid>,
    },
    /// To be answered before the next packet.
    LocalAddresses,
    /// Who opened a connection. To be answered before the next packet.
    Identify {
        flow: Flow,
        time: Time,
    },
    /// Whether anything listens at a node's API URI. There may be no answer.
    Liveness(String),
    /// Says so if the node at this API URI stops listening within the next second.
    WatchApi(String),
    /// The parameters whose values each snapshot is to read.
    ReadParams(Vec<Name>),
    Service(ServiceRequest),
    WatchProcess(Pid),
    Snapshot(SnapshotPlan),
    /// Looks for a type's .msg files.
    Definition {
        topic: Name,
        type_name: String,
        publisher: Option<Pid>,
    },
    /// Looks for what a link's definition lacks. To be answered before the next packet.
    Complete {
        flow: Flow,
        sketch: PartialDefinition,
        publisher: Option<Pid>,
    },
    Survey(SurveyPlan),
    PollLink(LinkPoll),
    /// For the gate, if refusals are wanted. One that is empty says just that.
    Judge(Vec<OpenLink>),
    /// The time at which all earlier requests have taken effect. A file gives no answer.
    Now,
    /// A line for stderr. It may quote the wire.
    Notice(String),
}

pub enum Answer {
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
    /// The client's and the server's.
    Ends(Flow, [LocalEnd; 2]),
    Liveness {
        api: String,
        is_alive: bool,
    },
    Service(ServiceAnswer),
    Exited(Pid),
    /// The filter did not see this port offered, so it has copied nothing until it was named.
    UnforeseenInbox(u16),
    Definition {
        topic: Name,
        definition: Arc<Definition>,
    },
    Completed {
        flow: Flow,
        found: Option<Arc<Definition>>,
    },
    Survey(Survey),
    LinkStatus(LinkId, LinkStatus),
    Gate(GateNews),
    Now(Time),
}

impl Answer {
    /// Whether it is about the last packet, and belongs to that packet's moment.
    pub(super) fn is_immediate(&self) -> bool {
        matches!(
            self,
            Self::LocalAddresses(_)
                | Self::Ownership { .. }
                | Self::Caller { .. }
                | Self::Ends(..)
                | Self::Completed { .. }
                | Self::UnforeseenInbox(_)
                | Self::Now(_)
        )
    }
}

/// Asks a publisher about one of its UDPROS links.
pub struct LinkPoll {
    pub link: LinkId,
    pub api: String,
    pub topic: Name,
    /// The subscriber's.
    pub port: u16,
    pub wants_count: bool,
}

#[derive(Clone, Copy)]
pub enum LinkStatus {
    /// With the number of messages that it has queued on the link, which wraps.
    Open {
        sent: Option<u32>,
    },
    Dropped,
    PublisherGone,
    Unknown,
}

/// Whether a caller owns the API URI that it registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The process is named where it is known.
    Genuine(Option<Pid>),
    Forged,
    /// Neither the kernel's records nor /proc tell.
    Unknown,
    /// The URI is on another host, for which the caller may well speak.
    Proxy,
    /// The caller is on another host, and the URI may or may not lead to that host.
    Unverified,
    /// The caller is on another host, and the URI's host name is being looked up.
    /// The verdict comes later, for this connection.
    Pending(Flow),
}

/// One end of a connection, if it is on this host.
#[derive(Default)]
pub struct LocalEnd {
    pub pids: Vec<Pid>,
    /// The one that its command line or environment names.
    pub master: Option<NamedMaster>,
}

#[derive(Clone, Copy)]
pub struct NamedMaster {
    pub port: u16,
    pub is_here: bool,
}

pub struct SnapshotPlan {
    pub endpoint: Endpoint,
    /// Of the nodes whose processes need not be looked for again.
    pub known_apis: NameSet<String>,
    pub was_forwarded: bool,
}

pub struct MasterReport {
    pub endpoint: Endpoint,
    /// Empty for a master on this host, which answers at every local address.
    pub remote_addresses: Vec<IpAddr>,
    /// By the user. Else a master may turn up on any port.
    pub was_named: bool,
    pub state: MasterState,
}

pub enum MasterState {
    /// Nothing listens there.
    Absent,
    /// It can't be asked, and why.
    Unreachable(String),
    Running(Snapshot),
}

#[derive(Default)]
pub struct Snapshot {
    pub nodes: Vec<ListedNode>,
    pub topic_types: Vec<(Name, String)>,
    pub simulates_time: bool,
    pub identity: MasterIdentity,
    /// Of a master on this host.
    pub pid: Option<Pid>,
    /// Of a master on another host to which a local port leads: its own addresses, if known.
    pub forwarded_to: Option<Vec<SocketAddr>>,
    /// `None` for one that is not set.
    pub params: Vec<(Name, Option<Value>)>,
    pub param_names: Vec<Name>,
}

/// What tells one run of a master from the next.
#[derive(Default)]
pub struct MasterIdentity {
    /// As the master sees it, so in a container it may be the same each time.
    pub pid: Option<i64>,
    /// roslaunch sets it a moment after the master's start.
    pub run_id: Option<String>,
}

impl MasterIdentity {
    pub fn may_be(&self, other: &Self) -> bool {
        let run_ids = self.run_id.as_ref().zip(other.run_id.as_ref());
        self.pid == other.pid && run_ids.is_none_or(|(own, other)| own == other)
    }
}

pub struct ListedNode {
    pub name: Name,
    pub api: String,
    pub pid: Option<Pid>,
    pub actor: Arc<Actor>,
    pub life: Life,
    pub registrations: Vec<(Role, Name)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    /// The master goes on listing a node that has died.
    Dead,
    /// Its API was not tried, or its host gave no answer or does not resolve.
    Unknown,
    /// Its URI does not lead to it from this host.
    Unreachable,
}
