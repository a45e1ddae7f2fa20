//! The topics that the node publishes, and the services that it calls.

use std::sync::Arc;

use rosmon_event::Name;
use rosmon_msg::Definition;

use super::Node;
use crate::graph::own::Wanted;
use crate::rtps::announcements::{EndpointData, Qos};
use crate::rtps::builder::Change;
use crate::rtps::names::dds_type;
use crate::rtps::{EntityId, Guid, Number};

/// For a reader that has fallen behind.
const MAX_KEPT: usize = 256;

pub struct Outlet {
    pub name: Name,
    pub message: Arc<Definition>,
    /// Of a service.
    pub response: Option<Arc<Definition>>,
    pub is_latched: bool,
}

/// Who gets what is sent now.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audience {
    pub linked: usize,
    /// They fit, and have yet to learn of rosmon's endpoints.
    pub linking: usize,
    /// Why one that uses the name does not fit.
    pub misfit: Option<String>,
}

pub struct Reply {
    pub outlet: EntityId,
    pub call: Number,
    pub sample: Vec<u8>,
}

struct DdsTopic {
    name: String,
    dds_type: String,
    type_hash: String,
}

impl DdsTopic {
    fn new(name: String, definition: &Definition) -> Self {
        Self {
            name,
            dds_type: dds_type(definition.type_name()),
            type_hash: definition.type_hash().to_owned(),
        }
    }

    fn wanted(&self, is_durable: bool) -> Wanted<'_> {
        Wanted {
            topic: &self.name,
            dds_type: &self.dds_type,
            is_reliable: true,
            is_durable,
            type_hash: Some(&self.type_hash),
        }
    }
}

pub(super) struct Endpoints {
    pub outlet: Outlet,
    written: DdsTopic,
    /// Of a service's replies.
    read: Option<DdsTopic>,
    pub reader: Option<EntityId>,
}

impl Endpoints {
    /// A topic is offered as durable whether or not it keeps a message, so that either kind of reader fits.
    fn misfit(&self, reader: &EndpointData) -> Option<String> {
        let offered = Qos {
            is_reliable: true,
            durability: self.read.is_none().into(),
            lease: i64::MAX,
            deadline: i64::MAX,
            ..Qos::default()
        };
        if reader.dds_type != self.written.dds_type {
            return Some("uses another type".to_owned());
        }
        if !offered.shares_partition(&reader.qos) {
            return Some("is in another partition".to_owned());
        }
        Some(format!(
            "asks for a stricter {}",
            offered.shortfall(&reader.qos)?
        ))
    }

    pub fn is_read_by(&self, reader: &EndpointData) -> bool {
        reader.topic == self.written.name && self.misfit(reader).is_none()
    }

    pub fn reader_of(&self, writer: &EndpointData) -> Option<EntityId> {
        self.reader
            .filter(|_| self.read.as_ref().is_some_and(|it| it.name == writer.topic))
    }
}

impl Node {
    pub fn open(&mut self, outlet: Outlet) -> EntityId {
        let name = &outlet.name;
        let read = (outlet.response.as_ref()).map(|it| DdsTopic::new(format!("rr{name}Reply"), it));
        let written = match read {
            Some(_) => DdsTopic::new(format!("rq{name}Request"), &outlet.message),
            None => DdsTopic::new(format!("rt{name}"), &outlet.message),
        };
        let reader = read
            .as_ref()
            .map(|it| self.own.add_reader(it.wanted(false)));
        let writer = self.own.add_writer(written.wanted(read.is_none()));
        let endpoints = Endpoints {
            outlet,
            written,
            read,
            reader,
        };
        self.outlets.insert(writer, endpoints);
        for peer in Vec::from_iter(self.endpoints.keys().copied()) {
            self.link(peer);
        }
        self.list_itself();
        writer
    }

    pub fn close(&mut self, outlet: EntityId) {
        for replies in Vec::from_iter(self.reply_writers(outlet)) {
            self.feeds.remove(replies);
        }
        let reader = self.outlets.remove(&outlet).and_then(|it| it.reader);
        (reader.into_iter().chain([outlet])).for_each(|it| self.own.remove_endpoint(it));
        self.list_itself();
    }

    fn reply_writers(&self, outlet: EntityId) -> impl Iterator<Item = Guid> {
        let own = self.outlets.get(&outlet).filter(|it| it.reader.is_some());
        own.into_iter().flat_map(|own| {
            let writers = self.endpoints.values().filter(|(_, is_writer)| *is_writer);
            writers.filter_map(|(it, _)| own.reader_of(it).and(Some(it.guid)))
        })
    }

    /// `sample` has its encapsulation. Gives the number that a reply will have.
    pub fn send(&mut self, outlet: EntityId, sample: Vec<u8>) -> Number {
        let server = self.own.history(outlet).readers().next();
        let number = match self
            .outlets
            .get(&outlet)
            .and_then(|it| it.reader)
            .zip(server)
        {
            Some((reader, server)) => self.own.call((outlet, reader), server.prefix, sample),
            None => self.own.write(outlet, Change::Value(sample)),
        };
        self.own.history(outlet).keep_last(MAX_KEPT);
        number
    }

    pub fn is_delivered(&mut self, outlet: EntityId) -> bool {
        self.own.history(outlet).is_delivered()
    }

    pub fn audience(&mut self, outlet: EntityId) -> Audience {
        let mut audience = Audience::default();
        let Some(own) = self.outlets.get(&outlet) else {
            return audience;
        };
        for reader in Vec::from_iter(self.own.history(outlet).readers()) {
            let can_reply = |it: Guid| it.prefix == reader.prefix && self.feeds.is_complete(it);
            let is_linked = (own.reader.is_none() || self.reply_writers(outlet).any(can_reply))
                && self.own.is_announced_to(outlet, reader.prefix)
                && self.own.history(outlet).is_known_to(reader);
            audience.linked += usize::from(is_linked);
            audience.linking += usize::from(!is_linked);
        }
        if audience == Audience::default() {
            let mut readers = self
                .endpoints
                .values()
                .filter(|(it, is_writer)| !is_writer && it.topic == own.written.name);
            audience.misfit = readers.find_map(|(it, _)| own.misfit(it));
        }
        audience
    }
}
