//! Writers and readers, the links between them, and the nodes that own them.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{EventKind, Name, Origin};

use super::backlog::Destination;
use super::emitter::Emitter;
use super::links::{End, Link, LinkNews, Route};
use super::nodes::{Nodes, Role};
use super::numbers::NumberSet;
use super::participants::{Participant, Participants};
use super::probes::Sight;
use crate::rtps::announcements::{EndpointData, Locators};
use crate::rtps::names::{Channel, ros_type};
use crate::rtps::{EntityId, Guid, GuidPrefix, Number};

pub const MAX_ENDPOINTS: usize = 250_000;
pub const MAX_LINKS: usize = 1_000_000;

pub struct Endpoint {
    pub data: EndpointData,
    pub is_writer: bool,
    pub channel: Channel,
    pub origin: Origin,
    /// It stays after its node has left, for a last sample.
    pub node: Option<Name>,
    /// Its node's registration has been given, and not yet withdrawn.
    pub is_registered: bool,
    /// A writer's.
    pub links: Vec<Link>,
    /// The probe has shown its announcement, and so all its samples.
    pub is_born_probed: bool,
    /// Whether a watched writer's definition was found, once that is known.
    is_defined: Option<bool>,
}

impl Endpoint {
    pub fn new(mut data: EndpointData, is_writer: bool, participant: &Participant) -> Self {
        if data.locators == Locators::default() {
            data.locators = participant.data.data.clone();
        }
        Self {
            channel: Channel::of(&data.topic),
            data,
            is_writer,
            origin: participant.origin,
            node: None,
            is_registered: false,
            links: Vec::new(),
            is_born_probed: false,
            is_defined: None,
        }
    }

    pub fn live_links(&self) -> impl Iterator<Item = &Link> + Clone {
        self.links.iter().filter(|it| !it.has_lapsed)
    }

    /// Whether the probe answers for its samples. Until that is in place, the packets show all that a
    /// writer without shared memory sends to other processes.
    pub fn is_probed(&self, sight: Option<&Sight>) -> bool {
        match sight {
            Some(Sight::Live) => true,
            Some(Sight::Pending) => self.data.locators.has_shared_memory,
            Some(Sight::Failed(_)) | None => false,
        }
    }

    fn registration(&self) -> Option<(Role, Name)> {
        Some(match (&self.channel, self.is_writer) {
            (Channel::Topic(topic), true) => (Role::Publisher, topic.clone()),
            (Channel::Topic(topic), false) => (Role::Subscriber, topic.clone()),
            (Channel::Replies(service), true) => (Role::Server, service.clone()),
            _ => return None,
        })
    }

    fn is_reached_by(
        &self,
        Destination { reader, address }: Destination,
        is_on_loopback: bool,
    ) -> bool {
        let is_its_address = || {
            let mut own = self
                .data
                .locators
                .udp
                .iter()
                .filter(|it| it.port() == address.port());
            own.any(|it| it.ip() == address.ip() || is_on_loopback)
        };
        [EntityId::ANY, self.data.guid.entity].contains(&reader.entity)
            && (reader.prefix == self.data.guid.prefix
                || (reader.prefix == GuidPrefix::ANY && is_its_address()))
    }
}

#[derive(Default)]
pub struct Endpoints {
    all: BTreeMap<Guid, Endpoint>,
    /// By DDS topic.
    members: BTreeMap<String, BTreeSet<Guid>>,
    link_count: usize,
    /// The writers whose links or node have changed.
    changed: BTreeSet<Guid>,
}

impl Endpoints {
    pub fn get(&self, guid: Guid) -> Option<&Endpoint> {
        self.all.get(&guid)
    }

    pub fn writers(&self) -> Vec<Guid> {
        Vec::from_iter(
            self.all
                .values()
                .filter(|it| it.is_writer)
                .map(|it| it.data.guid),
        )
    }

    pub fn of_participant(&self, prefix: GuidPrefix) -> impl Iterator<Item = &Endpoint> {
        let range = prefix.with(EntityId::ANY)..=prefix.with(EntityId([0xff; 4]));
        self.all.range(range).map(|(_, endpoint)| endpoint)
    }

    pub fn on_topic(&self, topic: &str) -> impl Iterator<Item = &Endpoint> {
        (self.members.get(topic).into_iter().flatten()).filter_map(|it| self.all.get(it))
    }

    pub fn by_topic(&self) -> impl Iterator<Item = Vec<&Endpoint>> {
        (self.members.keys()).map(|topic| self.on_topic(topic).collect())
    }

    pub fn is_full(&self) -> bool {
        self.all.len() >= MAX_ENDPOINTS || self.link_count >= MAX_LINKS
    }

    pub fn next_changed(&mut self) -> Option<Guid> {
        self.changed.pop_first()
    }

    fn route(&self, writer: Guid, reader: Guid, participants: &Participants) -> Option<Route> {
        let (from, to) = (&self.get(writer)?.data, &self.get(reader)?.data);
        let end = |it: Guid| -> Option<End<'_>> {
            Some((
                participants.all.get(&it.prefix)?,
                &self.get(it)?.data.locators,
            ))
        };
        (from.dds_type == to.dds_type && from.qos.serves(&to.qos))
            .then(|| Some(Route::between(end(writer)?, end(reader)?, participants)))?
    }

    /// The pairs of a writer and a reader on its topic of which it is one.
    fn pairs_with(&self, guid: Guid) -> Vec<(Guid, Guid)> {
        let Some(own) = self.get(guid).filter(|it| it.channel.name().is_some()) else {
            return Vec::new();
        };
        let others = self
            .on_topic(&own.data.topic)
            .filter(|it| it.is_writer != own.is_writer);
        let pair = |other: &Endpoint| match own.is_writer {
            true => (guid, other.data.guid),
            false => (other.data.guid, guid),
        };
        others.map(pair).collect()
    }

    pub fn add(&mut self, endpoint: Endpoint, participants: &Participants) {
        let guid = endpoint.data.guid;
        self.members
            .entry(endpoint.data.topic.clone())
            .or_default()
            .insert(guid);
        self.changed.extend(endpoint.is_writer.then_some(guid));
        self.all.insert(guid, endpoint);
        for (writer, reader) in self.pairs_with(guid) {
            if let Some(route) = self.route(writer, reader, participants)
                && let Some(endpoint) = self.all.get_mut(&writer)
            {
                endpoint.links.push(Link {
                    reader,
                    route,
                    has_lapsed: participants
                        .all
                        .get(&reader.prefix)
                        .is_some_and(|it| it.has_lapsed),
                    is_announced: false,
                    received: NumberSet::default(),
                });
                self.link_count += 1;
                self.changed.insert(writer);
            }
        }
    }

    /// Of the links to this participant's readers.
    pub fn set_lapsed(&mut self, participant: GuidPrefix, has_lapsed: bool) {
        let readers = self.of_participant(participant).filter(|it| !it.is_writer);
        for (writer, reader) in Vec::from_iter(readers.flat_map(|it| self.pairs_with(it.data.guid)))
        {
            let links = self
                .all
                .get_mut(&writer)
                .into_iter()
                .flat_map(|it| &mut it.links);
            links
                .filter(|it| it.reader == reader)
                .for_each(|it| it.has_lapsed = has_lapsed);
            self.changed.insert(writer);
        }
    }

    /// The packets between two participants have turned out to pass here.
    pub fn reveal(&mut self, one: GuidPrefix, other: GuidPrefix) {
        for (from, to) in [(one, other), (other, one)] {
            let range = from.with(EntityId::ANY)..=from.with(EntityId([0xff; 4]));
            for (writer, endpoint) in self.all.range_mut(range) {
                for link in &mut endpoint.links {
                    if link.reader.prefix == to && link.route == Route::BetweenOtherHosts {
                        link.route = Route::Udp;
                        self.changed.insert(*writer);
                    }
                }
            }
        }
    }

    /// Gives its node's registration, and `connect` for each link whose other end has a node too.
    pub fn register(
        &mut self,
        (guid, node): (Guid, Name),
        participants: &Participants,
        nodes: &mut Nodes,
        emitter: &mut Emitter<'_>,
    ) {
        let (Some(endpoint), Some(participant)) =
            (self.all.get_mut(&guid), participants.all.get(&guid.prefix))
        else {
            return;
        };
        let (origin, datatype) = (endpoint.origin, ros_type(&endpoint.data.dds_type));
        if let Some(registration) = endpoint.registration() {
            nodes.add(
                (&node, &participant.actor),
                registration,
                datatype,
                origin,
                emitter,
            );
        }
        (endpoint.node, endpoint.is_registered) = (Some(node), true);
        for (writer, reader) in self.pairs_with(guid) {
            self.announce((writer, reader), true, origin, participants, emitter);
            self.changed.insert(writer);
        }
        self.changed
            .extend(self.get(guid).filter(|it| it.is_writer).map(|_| guid));
    }

    pub fn unregister(
        &mut self,
        guid: Guid,
        participants: &Participants,
        nodes: &mut Nodes,
        emitter: &mut Emitter<'_>,
    ) {
        for pair in self.pairs_with(guid) {
            self.announce(pair, false, Origin::Seen, participants, emitter);
        }
        if let Some(endpoint) = self.all.get_mut(&guid)
            && std::mem::take(&mut endpoint.is_registered)
            && let Some((node, registration)) = endpoint.node.as_ref().zip(endpoint.registration())
        {
            nodes.remove(node, &registration, emitter);
        }
    }

    /// It has been unregistered.
    pub fn remove(&mut self, guid: Guid) -> Option<Endpoint> {
        for (writer, reader) in self.pairs_with(guid) {
            let links = &mut self.all.get_mut(&writer)?.links;
            if let Some(at) = links.iter().position(|it| it.reader == reader) {
                links.remove(at);
                self.link_count -= 1;
                self.changed.insert(writer);
            }
        }
        let endpoint = self.all.remove(&guid)?;
        let members = self.members.get_mut(&endpoint.data.topic)?;
        members.remove(&guid);
        if members.is_empty() {
            self.members.remove(&endpoint.data.topic);
        }
        Some(endpoint)
    }

    /// `None` unless it is a topic's link, and both ends are registered.
    fn news<'a>(
        &'a self,
        writer: &'a Endpoint,
        link: &Link,
        participants: &'a Participants,
    ) -> Option<LinkNews<'a>> {
        let node = |it: &'a Endpoint| it.node.as_ref().filter(|_| it.is_registered);
        let Channel::Topic(topic) = &writer.channel else {
            return None;
        };
        let actor = &participants.all.get(&link.reader.prefix)?.actor;
        Some(LinkNews {
            publisher: node(writer)?,
            topic,
            subscriber: (node(self.get(link.reader)?)?, actor),
            route: link.route,
            qos: &self.get(link.reader)?.data.qos,
            is_probed: participants.all.get(&writer.data.guid.prefix)?.is_probed,
            is_defined: writer.is_defined,
        })
    }

    fn announce(
        &mut self,
        (writer, reader): (Guid, Guid),
        is_open: bool,
        origin: Origin,
        participants: &Participants,
        emitter: &mut Emitter<'_>,
    ) -> Option<()> {
        let endpoint = self.get(writer)?;
        let at = (endpoint.links.iter())
            .position(|it| it.reader == reader && it.is_announced != is_open)?;
        let kind = if is_open {
            EventKind::Connect
        } else {
            EventKind::Disconnect
        };
        self.news(endpoint, &endpoint.links[at], participants)?
            .emit(kind, origin, emitter);
        self.all.get_mut(&writer)?.links[at].is_announced = is_open;
        Some(())
    }

    /// Gives `connect` again for each open link.
    pub fn recap(&self, participants: &Participants, emitter: &mut Emitter<'_>) {
        for writer in self.all.values() {
            self.recap_links(writer, participants, emitter);
        }
    }

    fn recap_links(
        &self,
        writer: &Endpoint,
        participants: &Participants,
        emitter: &mut Emitter<'_>,
    ) {
        let links = writer.links.iter();
        for news in links.filter_map(|it| self.news(writer, it, participants)) {
            news.emit(EventKind::Connect, Origin::Recap, emitter);
        }
    }

    /// Its links may have opened before the search ended.
    pub fn set_defined(
        &mut self,
        writer: Guid,
        is_defined: Option<bool>,
        participants: &Participants,
        emitter: &mut Emitter<'_>,
    ) {
        if let Some(endpoint) = self.all.get_mut(&writer)
            && std::mem::replace(&mut endpoint.is_defined, is_defined) != is_defined
        {
            self.recap_links(&self.all[&writer], participants, emitter);
        }
    }

    pub fn note_probed_birth(&mut self, guid: Guid) {
        if let Some(writer) = self.all.get_mut(&guid).filter(|it| it.is_writer) {
            writer.is_born_probed = true;
            self.changed.insert(guid);
        }
    }

    /// After any change in what the probe shows of the participant.
    pub fn set_probed(
        &mut self,
        prefix: GuidPrefix,
        is_probed: bool,
        participants: &mut Participants,
        emitter: &mut Emitter<'_>,
    ) {
        let participant = participants.all.get_mut(&prefix);
        let is_news = participant
            .is_some_and(|it| std::mem::replace(&mut it.is_probed, is_probed) != is_probed);
        let writers = Vec::from_iter(self.of_participant(prefix).filter(|it| it.is_writer));
        for writer in writers.iter().filter(|_| is_news) {
            self.recap_links(writer, participants, emitter);
        }
        let writers = Vec::from_iter(writers.iter().map(|it| it.data.guid));
        self.changed.extend(writers);
    }

    /// The readers for which this is the first copy of the sample.
    pub fn receive(
        &mut self,
        (writer, number): (Guid, Number),
        to: Destination,
        participants: &Participants,
        readers: &mut Vec<Guid>,
    ) {
        let is_reached = |link: &&Link| {
            // In a capture no participant is known to be local.
            let is_on_loopback = |it: &Participant| {
                to.address.ip().is_loopback() && (it.is_local || !participants.has_local())
            };
            link.route == Route::Udp
                && !link.received.contains(number)
                && (self
                    .get(link.reader)
                    .zip(participants.all.get(&link.reader.prefix)))
                .is_some_and(|(reader, its)| reader.is_reached_by(to, is_on_loopback(its)))
        };
        let links = self.get(writer).into_iter().flat_map(|it| &it.links);
        readers.extend(links.filter(is_reached).map(|it| it.reader));
        for link in self
            .all
            .get_mut(&writer)
            .into_iter()
            .flat_map(|it| &mut it.links)
        {
            if readers.contains(&link.reader) {
                link.received.insert(number..=number);
            }
        }
    }
}
