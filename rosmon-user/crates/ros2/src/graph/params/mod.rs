//! Following the nodes' parameters. `a.b` of the node /ns/n is called /ns/n/a/b, as in ROS 1.
//!
//! A node publishes its changes on /parameter_events, but only to a subscriber. So rosmon is one
//! if a rule names a parameter, and then asks each such node for the values that it already has.

mod query;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{Actor, Demand, Event, EventKind, Key, Name, Origin, Scope, Value};

pub use self::query::Query;
use self::value::{ParamEvent, ParamMessage, ParamValue, Setting};
use super::assemblies::Sample;
use super::doubts::{Doubt, Doubts, Loss, Subject};
use super::emitter::Emitter;
use super::endpoints::{Endpoint, Endpoints};
use super::feeds::Feeds;
use super::nodes::Nodes;
use super::own::{OwnParticipant, Wanted, port_at};
use crate::rtps::{EntityId, Guid, Number};

const EVENTS_TOPIC: &str = "rt/parameter_events";
const EVENTS_TYPE: &str = "rcl_interfaces::msg::dds_::ParameterEvent_";
const WRITES: [EventKind; 2] = [EventKind::SetParam, EventKind::DeleteParam];
/// A node answers only once it spins.
const GRACE: Duration = Duration::from_secs(2);
const MAX_KEPT: usize = 100_000;

/// Whose parameter it is, and its process.
type Owner<'a> = (&'a Name, &'a Actor);

#[derive(Default)]
pub struct Params {
    /// Those that are wanted without a wildcard.
    named: BTreeSet<Name>,
    /// The named ones whose present node has told their value, or that it has none.
    settled: BTreeSet<Name>,
    /// Each with its node.
    values: BTreeMap<Name, (Name, ParamValue)>,
    /// The sample that last told of each parameter, since a repair may come after a later one.
    latest: BTreeMap<Name, (Guid, Number)>,
    reader: Option<EntityId>,
    /// By the server's writer of replies.
    queries: BTreeMap<Guid, Query>,
    is_waiting: bool,
}

/// Following every parameter's changes, as a recording would like to, is no reason to subscribe.
fn wants_to_listen(demand: &Demand) -> bool {
    WRITES.into_iter().any(|kind| {
        demand.globs_with_message(kind).next().is_some()
            || demand.globs(kind).any(|it| it.literal().is_some())
    })
}

/// The live node with the longest name that the parameter's starts with.
fn node_of(name: &Name, nodes: &Nodes) -> Option<Name> {
    let ends = name.as_str().rmatch_indices('/').map(|(at, _)| at);
    (ends
        .filter(|at| *at > 0)
        .map(|at| Name::new(&name.as_str()[..at])))
    .find(|it| nodes.is_live(it))
}

impl Params {
    pub fn follow_demand(&mut self, demand: &Demand) {
        let globs = WRITES.into_iter().flat_map(|kind| demand.globs(kind));
        self.named = globs.filter_map(|it| it.literal().cloned()).collect();
        self.settled.retain(|it| self.named.contains(it));
        self.values
            .retain(|name, _| demand.of(EventKind::SetParam, name).is_some());
    }

    pub fn is_events_writer(endpoint: &Endpoint) -> bool {
        endpoint.is_writer && endpoint.data.topic == EVENTS_TOPIC
    }

    pub fn is_asking(&self, writer: Guid) -> bool {
        self.queries.contains_key(&writer)
    }

    /// Some node has yet to tell a value.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Subscribes and asks as far as that is needed. Gives the writers that it has begun or ceased to read.
    pub fn review(
        &mut self,
        (endpoints, nodes): (&Endpoints, &Nodes),
        own: &mut OwnParticipant,
        feeds: &mut Feeds,
        emitter: &mut Emitter<'_>,
    ) -> Vec<Guid> {
        let mut changed = Vec::new();
        if self.reader.is_none() && wants_to_listen(&emitter.demand) {
            let notice = "subscribing to /parameter_events, and asking nodes for the parameters that rules name (--passive forbids this)";
            emitter.notify(notice.to_owned());
            self.reader = Some(own.add_reader(Wanted {
                topic: EVENTS_TOPIC,
                dds_type: EVENTS_TYPE,
                is_reliable: true,
                is_durable: false,
                type_hash: None,
            }));
        }
        let Some(reader) = self.reader else {
            return changed;
        };
        for writer in endpoints.on_topic(EVENTS_TOPIC).filter(|it| it.is_writer) {
            if !feeds.contains(writer.data.guid) {
                feeds.add(
                    writer.data.guid,
                    reader,
                    port_at(&writer.data.locators, std::net::Ipv4Addr::LOCALHOST),
                );
                changed.push(writer.data.guid);
            }
        }
        let is_over =
            |replies: &Guid, it: &mut Query| it.is_answered() || endpoints.get(*replies).is_none();
        for (replies, query) in self.queries.extract_if(.., is_over) {
            query.end(replies, own, feeds);
            changed.push(replies);
        }
        for (node, names) in self.unsettled(nodes) {
            if !self.queries.values().any(|it| it.node == node)
                && let Some((replies, query)) = Query::start((&node, names), endpoints, own, feeds)
            {
                self.queries.insert(replies, query);
                changed.push(replies);
            }
        }
        for (replies, query) in &mut self.queries {
            query.send_if_matched(*replies, own, feeds);
        }
        changed
    }

    /// By their nodes.
    fn unsettled(&self, nodes: &Nodes) -> BTreeMap<Name, Vec<Name>> {
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for name in self.named.difference(&self.settled) {
            if let Some(node) = node_of(name, nodes) {
                by_node.entry(node).or_default().push(name.clone());
            }
        }
        by_node
    }

    /// Opens and closes the gaps of what can't be known. `may_ask` is false without an own participant.
    pub fn review_doubts(
        &mut self,
        nodes: &Nodes,
        may_ask: bool,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) {
        let demand = emitter.demand.clone();
        let reason = "a ROS 2 node reads its parameters without any traffic";
        let reads = (demand.wants(EventKind::GetParam))
            .then(|| Doubt::certain(Scope::Kind(EventKind::GetParam), reason.to_owned()));
        doubts.set(Subject::Params(EventKind::GetParam), reads, emitter);
        let awaited = self.unsettled(nodes).into_keys().next().filter(|_| may_ask);
        self.is_waiting = awaited.is_some();
        let mut has_closed = false;
        for kind in WRITES.into_iter().filter(|it| demand.wants(*it)) {
            let certain = |reason: &str| Some(Doubt::certain(Scope::Kind(kind), reason.to_owned()));
            let doubt = match &awaited {
                _ if !may_ask => certain(
                    "ROS 2 nodes tell their parameters only when asked, which a capture or --passive can't do",
                ),
                _ if demand.globs(kind).any(|it| it.literal().is_none()) => certain(
                    "on ROS 2, only the parameters that a rule names in full are known from the start",
                ),
                Some(node) => Some(Doubt {
                    quiet_after: Some(Duration::ZERO),
                    ..Doubt::after(
                        GRACE,
                        Scope::Kind(kind),
                        format!("{node} has not told its parameters"),
                        Loss::IfUnresolved,
                    )
                }),
                None => None,
            };
            has_closed |= doubts.set(Subject::Params(kind), doubt, emitter);
        }
        if has_closed {
            self.recap(emitter);
        }
    }

    /// Its successor must be asked anew.
    pub fn forget_node(&mut self, node: &Name) {
        let is_its = |name: &Name| {
            (name.as_str().strip_prefix(node.as_str())).is_some_and(|it| it.starts_with('/'))
        };
        self.settled.retain(|it| !is_its(it));
        self.latest.retain(|it, _| !is_its(it));
    }

    pub fn take_reply(
        &mut self,
        (replies, actor): (Guid, &Actor),
        sample: Sample<'_>,
        own: &OwnParticipant,
        emitter: &mut Emitter<'_>,
    ) {
        if let Some(query) = self.queries.get_mut(&replies)
            && let Some((name, setting)) = query.take_reply(replies, sample, own)
            // A change that has come meanwhile is the later news.
            && self.settled.insert(name.clone())
            && (setting.is_some() || self.values.contains_key(&name))
        {
            let node = query.node.clone();
            self.write((&node, actor), name, setting, Origin::Initial, emitter);
        }
    }

    pub fn take_event(
        &mut self,
        (writer, actor): (Guid, &Actor),
        sample: &Sample<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(event) = ParamEvent::parse(&sample.known) else {
            return self.lose_events("a parameter event could not be read", emitter);
        };
        let node = Name::new(&event.node);
        let deleted = event.deleted.into_iter().map(|(name, _)| (name, None));
        let changes = event
            .changed
            .into_iter()
            .chain(deleted)
            .map(|it| (it, Origin::Seen));
        // A declaration is how a node starts, and no write by anyone.
        let declared = event
            .declared
            .into_iter()
            .filter(|(_, it)| it.is_some())
            .map(|it| (it, Origin::Initial));
        for ((own_name, setting), origin) in declared.chain(changes) {
            let name = Name::new(&format!("{node}/{}", own_name.replace('.', "/")));
            let is_wanted = WRITES
                .into_iter()
                .any(|kind| emitter.demand.of(kind, &name).is_some());
            let is_outdated = self
                .latest
                .get(&name)
                .is_some_and(|&(own, it)| own == writer && it > sample.number);
            if is_wanted && !is_outdated {
                if self.latest.len() < MAX_KEPT {
                    self.latest.insert(name.clone(), (writer, sample.number));
                }
                self.settled.extend(self.named.get(&name).cloned());
                self.write((&node, actor), name, setting, origin, emitter);
            }
        }
    }

    /// The named values are then asked for again.
    pub fn lose_events(&mut self, reason: &str, emitter: &mut Emitter<'_>) {
        self.settled.clear();
        for kind in WRITES {
            emitter.report_missed(Scope::Kind(kind), reason.to_owned());
        }
    }

    fn write(
        &mut self,
        owner: Owner<'_>,
        name: Name,
        setting: Setting,
        origin: Origin,
        emitter: &mut Emitter<'_>,
    ) {
        tell(owner, &name, setting.as_ref(), origin, emitter);
        match setting {
            Some(value) if self.values.len() < MAX_KEPT || self.values.contains_key(&name) => {
                self.values.insert(name, (owner.0.clone(), value));
            }
            _ => _ = self.values.remove(&name),
        }
    }

    /// Tells the values again, so that properties know them after a gap.
    pub fn recap(&self, emitter: &mut Emitter<'_>) {
        let actor = Actor::default();
        for (name, (node, value)) in &self.values {
            tell((node, &actor), name, Some(value), Origin::Recap, emitter);
        }
        for name in self
            .named
            .iter()
            .filter(|it| !self.values.contains_key(*it))
        {
            tell((name, &actor), name, None, Origin::Recap, emitter);
        }
    }
}

fn tell(
    owner: Owner<'_>,
    name: &Name,
    value: Option<&ParamValue>,
    origin: Origin,
    emitter: &mut Emitter<'_>,
) {
    let kind = value.map_or(EventKind::DeleteParam, |_| EventKind::SetParam);
    let demand = emitter.demand.of(kind, name).unwrap_or_default();
    let wanted = &demand.fields;
    let message =
        (value.filter(|_| demand.needs_definition())).map(|value| ParamMessage { value, wanted });
    emitter.emit(Event {
        details: &[(Key::Success, Value::Bool(true))],
        message: message.as_ref().map(|it| it as _),
        ..emitter.event(kind, owner, Some(name), origin)
    });
}
