//! What a survey of older links is to find out, and what it found.

use std::sync::Arc;

use rosmon_event::{Caller, Pid};
use rosmon_event::{Demand, EventKind, Name, NameMap, NameSet, TopicDemand, Transport};
use rosmon_msg::Definition;
use rosmon_net::Flow;

use crate::api::{Endpoint, Role};
use crate::transports;

/// Which nodes to ask about their links.
pub struct SurveyPlan {
    pub topics: Vec<SurveyedTopic>,
    /// Links that need nothing more.
    pub known: NameSet<Flow>,
    /// The topic and subscriber of each link that is followed, watched or not.
    pub followed: NameMap<Flow, (Name, Name)>,
    /// All that live.
    pub nodes: Vec<SurveyedNode>,
    /// It is of every wanted topic, and so also of the publishers that the master does not list.
    pub is_full: bool,
    pub master: Option<Endpoint>,
    pub demand: Arc<Demand>,
}

impl SurveyPlan {
    pub fn wants(&self, topic: &Name) -> bool {
        let mut kinds = [EventKind::Send, EventKind::Connect, EventKind::Disconnect].into_iter();
        kinds.any(|kind| self.demand.of(kind, topic).is_some())
    }
}

pub struct SurveyedNode {
    pub contact: Contact,
    pub registrations: Vec<(Role, Name)>,
}

impl SurveyedNode {
    pub fn keys(&self, role: Role) -> impl Iterator<Item = &Name> {
        let own = self.registrations.iter().filter(move |it| it.0 == role);
        own.map(|(_, key)| key)
    }
}

pub struct SurveyedTopic {
    pub topic: Name,
    pub type_name: Option<String>,
    /// `None` where only its links are wanted.
    pub definition: Option<DefinitionNeed>,
    pub needs_fields: bool,
    pub needs_latched_value: bool,
    /// A link that seemed busy has shown no message since, so its publisher must be asked after all.
    pub has_gone_quiet: bool,
    /// By publisher.
    pub confirmed: NameMap<Name, Confirmed>,
    pub publishers: Vec<Contact>,
    /// Those of them that the master does not list.
    pub unlisted: NameSet<Name>,
    pub subscribers: Vec<Contact>,
}

impl SurveyedTopic {
    /// With nothing known of it.
    pub fn new(topic: &Name, demand: &Demand) -> Self {
        let demand = demand.for_topic(topic);
        Self {
            topic: topic.clone(),
            type_name: None,
            definition: demand.as_ref().map(|_| DefinitionNeed::Unknown),
            needs_fields: demand.as_ref().is_some_and(TopicDemand::needs_definition),
            needs_latched_value: demand.is_some_and(|demand| demand.latched_value),
            has_gone_quiet: false,
            confirmed: NameMap::default(),
            publishers: Vec::new(),
            unlisted: NameSet::default(),
            subscribers: Vec::new(),
        }
    }
}

/// What one publisher is known to send on one topic.
#[derive(Clone)]
pub struct Confirmed {
    pub definition: Arc<Definition>,
    pub may_latch: bool,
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
    pub unplaced: Vec<Unplaced>,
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
    pub assurance: Assurance,
    /// The master does not list it, as after a restart.
    pub is_unlisted: bool,
}

/// How far a publication's definition and latched value can be relied on.
#[derive(Default)]
pub struct Assurance {
    pub is_md5_confirmed: bool,
    /// Its header says so.
    pub is_unlatched: bool,
    /// It was not asked for its latched value, because its link was carrying messages.
    pub is_value_awaited: bool,
    /// Why its fields may have been misread or missed.
    pub doubt: Option<String>,
}

/// Connections that may be links, but can't be read as such.
pub struct Unplaced {
    pub kind: UnplacedKind,
    /// From the publisher to the subscriber.
    pub flows: Vec<Flow>,
    pub reason: String,
}

/// What they may hide.
pub enum UnplacedKind {
    /// A link of a listed publisher, whose messages are seen on other links or missed with a word.
    AnySubscriber,
    Topic(Name),
    AnyTopic,
}

pub struct SurveyedLink {
    pub subscriber: Name,
    /// From the publisher to the subscriber.
    pub flow: Result<Flow, Hidden>,
    /// Who holds its other end, if the subscriber that it names does not vouch for it.
    pub holder: Option<Caller>,
    /// The subscriber has hung up, which a publisher may not notice until it next sends.
    pub is_half_closed: bool,
    /// The publisher listed its links without this one, as it does until it has answered the header.
    pub is_unaccepted: bool,
}

impl SurveyedLink {
    pub fn transport(&self) -> Transport {
        match self.flow {
            Ok(flow) => transports::of_flow(flow),
            Err(Hidden::InsideProcess) => transports::INTRAPROCESS,
            Err(Hidden::Udp | Hidden::UdpBetweenOtherHosts) => transports::UDPROS,
            Err(Hidden::BetweenOtherHosts | Hidden::NoPorts) => transports::TCPROS,
        }
    }
}

/// Why a link that exists can't be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    InsideProcess,
    BetweenOtherHosts,
    UdpBetweenOtherHosts,
    /// A UDPROS link whose publisher does not say where it sends.
    Udp,
    NoPorts,
}
