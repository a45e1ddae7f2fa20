//! The writers whose samples are wanted: how they are read, and how much of them the kernel copies.

use std::collections::BTreeMap;
use std::sync::Arc;

use rosmon_common::sieve::Sieve;
use rosmon_event::{EventKind, Name, NameMap, Pid, Scope, TopicDemand};
use rosmon_msg::{Decoding, Definition, Fit, Reader};

use super::assemblies::{Need, Sample};
use super::calls::CYCLONE_HEADER_BYTES;
use super::emitter::Emitter;
use super::endpoints::Endpoint;
use super::requests::{Request, TypeId, WriterMode};
use crate::rtps::names::{Channel, ros_type};
use crate::rtps::{Guid, Vendor};

pub const ENCAPSULATION_BYTES: u32 = 4;
/// It leaves room for long strings, and still ends within a datagram's first IP fragment.
const LEAST_PREFIX: u32 = 1024;
/// The table of definitions is emptied when it grows past this.
const MAX_TYPES: usize = 16_384;

pub struct Watch {
    pub kind: EventKind,
    /// The topic or the service.
    pub subject: Name,
    /// `None` for the side of a service that is followed only to pair its calls.
    pub demand: Option<TopicDemand>,
    /// `None` until its definition has been looked for.
    pub decoding: Option<Decoding>,
    /// Whether its definition was found. `None` until that is known.
    pub is_defined: Option<bool>,
    /// Cyclone puts a call's id before its fields.
    pub has_call_header: bool,
    /// Its samples have waited long enough for their node or their definition.
    pub is_overdue: bool,
    /// What the kernel was last told.
    pub sieve: Option<Box<Sieve>>,
    type_id: TypeId,
    /// `None` while whole samples are copied.
    prefix: Option<u32>,
    least_prefix: Option<u32>,
}

impl Watch {
    /// Of a loss.
    pub fn scope(&self, node: Option<&Name>) -> Scope {
        let topic = self.subject.clone();
        match (self.kind, node.cloned()) {
            (EventKind::Send, Some(node)) => Scope::Publisher { node, topic },
            (EventKind::Send, None) => Scope::Topic(topic),
            _ => Scope::Service(topic),
        }
    }

    /// As a reason names it.
    pub fn describe(&self, node: Option<&Name>) -> String {
        match node {
            Some(node) => format!("{} from {node}", self.subject),
            None => self.subject.to_string(),
        }
    }

    /// Of a wait in which nothing is lost, so that no value need be forgotten.
    pub fn delay_scope(&self) -> Scope {
        match self.kind {
            EventKind::Send => Scope::Prelude(self.subject.clone()),
            _ => Scope::Service(self.subject.clone()),
        }
    }

    pub fn mode(&self) -> WriterMode {
        self.prefix.map_or(WriterMode::Full, WriterMode::Prefix)
    }

    /// Its samples wait for the definition. Any other topic's is only shown and recorded.
    pub fn needs_definition(&self) -> bool {
        (self.demand.as_ref()).is_some_and(TopicDemand::needs_definition)
    }

    fn wants_definition(&self) -> bool {
        self.kind == EventKind::Send || self.needs_definition()
    }

    fn define(&mut self, found: Result<Arc<Definition>, String>) {
        self.is_defined = Some(found.is_ok());
        self.decode_by(found);
    }

    fn decode_by(&mut self, found: Result<Arc<Definition>, String>) {
        let decoding = match found {
            Ok(definition) => Decoding::Reader(Reader::compile(
                definition,
                &self.demand.clone().unwrap_or_default(),
            )),
            Err(reason) => Decoding::Undefined(reason),
        };
        self.prefix = match decoding.prefix() {
            Some(0) if self.has_call_header => {
                Some(ENCAPSULATION_BYTES + CYCLONE_HEADER_BYTES as u32)
            }
            Some(0) => Some(ENCAPSULATION_BYTES),
            prefix => prefix
                .filter(|_| !self.has_call_header)
                .map(|it| it.max(LEAST_PREFIX)),
        };
        self.least_prefix = self.least_prefix.into_iter().chain(self.prefix).min();
        self.decoding = Some(decoding);
    }

    /// Without a hash, only its lengths can show that a definition is another version's.
    pub fn refutes_definition(&self, sample: &Sample<'_>) -> bool {
        let definition = self.decoding.as_ref().and_then(Decoding::definition);
        self.type_id.hash.is_none()
            && definition.is_some_and(|it| it.fit(sample.length, &sample.known) == Fit::Wrong)
    }

    /// After a sample whose wanted fields lay past the prefix.
    pub fn widen(&mut self, known: &[u8]) {
        let needs = self.decoding.as_ref().and_then(|it| it.extent(known).err());
        let wider = needs.and_then(|it| u32::try_from(it).ok()?.checked_mul(2));
        self.prefix = self.prefix.zip(wider).map(|(own, wider)| own.max(wider));
    }
}

/// A writer that is not known yet may turn out to be wanted whole.
impl Need for Option<&Watch> {
    fn bytes(&self, known: &[u8], length: usize) -> usize {
        match self.and_then(|it| Some((it.prefix?, it.decoding.as_ref()?))) {
            Some((prefix, Decoding::Undefined(_))) => prefix as usize,
            Some((_, decoding)) => decoding.extent(known).err().unwrap_or(0),
            None => length,
        }
    }

    fn least_prefix(&self) -> Option<usize> {
        Some(self.as_ref()?.least_prefix? as usize)
    }
}

/// A search, with whether it could look in the install of a process that uses the type.
struct Search {
    found: Option<Result<Arc<Definition>, String>>,
    had_process: bool,
}

#[derive(Default)]
pub struct Watches {
    all: BTreeMap<Guid, Watch>,
    searches: NameMap<TypeId, Search>,
}

impl Watches {
    pub fn get(&self, writer: Guid) -> Option<&Watch> {
        self.all.get(&writer)
    }

    pub fn get_mut(&mut self, writer: Guid) -> Option<&mut Watch> {
        self.all.get_mut(&writer)
    }

    pub fn writers(&self) -> impl Iterator<Item = (Guid, &Watch)> {
        self.all.iter().map(|(writer, watch)| (*writer, watch))
    }

    pub fn remove(&mut self, writer: Guid) {
        self.all.remove(&writer);
    }

    pub fn awaits_definitions(&self) -> bool {
        self.all.values().any(|it| it.decoding.is_none())
    }

    /// Starts, changes or ends the writer's watch, by the present demand.
    pub fn follow_demand(&mut self, writer: &Endpoint, vendor: Vendor, emitter: &Emitter<'_>) {
        let earlier = self.all.remove(&writer.data.guid);
        let (kind, other, subject) = match &writer.channel {
            Channel::Topic(topic) => (EventKind::Send, EventKind::Send, topic),
            Channel::Requests(service) => (EventKind::Call, EventKind::Reply, service),
            Channel::Replies(service) => (EventKind::Reply, EventKind::Call, service),
            Channel::Nodes | Channel::Other => return,
        };
        let demand = emitter.demand.of(kind, subject);
        if demand.is_none() && emitter.demand.of(other, subject).is_none() {
            return;
        }
        let mut watch = Watch {
            kind,
            subject: subject.clone(),
            demand,
            decoding: None,
            is_defined: None,
            has_call_header: kind != EventKind::Send && vendor == Vendor::CYCLONE,
            is_overdue: earlier.as_ref().is_some_and(|it| it.is_overdue),
            type_id: TypeId {
                name: ros_type(&writer.data.dds_type),
                hash: writer.data.type_hash.clone(),
            },
            sieve: earlier.as_ref().and_then(|it| it.sieve.clone()),
            prefix: None,
            least_prefix: earlier.and_then(|it| it.least_prefix),
        };
        let search = self.searches.get(&watch.type_id);
        match search.and_then(|it| it.found.clone()) {
            Some(found) if watch.wants_definition() => watch.define(found),
            _ if watch.needs_definition() => {}
            _ => watch.decode_by(Err("no field of it is wanted".to_owned())),
        }
        self.all.insert(writer.data.guid, watch);
    }

    /// Asks for the writer's definition if it lacks one, unless that would be the same search again.
    /// Says whether it has asked.
    pub fn seek_definition(
        &mut self,
        writer: Guid,
        process: Option<Pid>,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        let is_lacking = |it: &&mut Watch| it.wants_definition() && it.is_defined != Some(true);
        let Some(watch) = self.all.get_mut(&writer).filter(is_lacking) else {
            return false;
        };
        let had_process = process.is_some();
        let is_over = |it: &Search| it.found.is_some();
        match self.searches.get(&watch.type_id) {
            Some(earlier) if earlier.had_process || !had_process => return false,
            None if self.searches.len() >= MAX_TYPES => self.searches.retain(|_, it| !is_over(it)),
            _ => {}
        }
        if watch.needs_definition() {
            (watch.decoding, watch.prefix) = (None, None);
        }
        let (type_id, found) = (watch.type_id.clone(), None);
        self.searches
            .insert(type_id.clone(), Search { found, had_process });
        emitter.request(Request::Definition { type_id, process });
        true
    }

    /// Gives the writers that have the type.
    pub fn learn(
        &mut self,
        type_id: &TypeId,
        found: &Result<Arc<Definition>, String>,
    ) -> Vec<Guid> {
        match self.searches.get_mut(type_id) {
            Some(search) if !matches!(search.found, Some(Ok(_))) => {
                search.found = Some(found.clone())
            }
            _ => return Vec::new(),
        }
        let mut writers = Vec::new();
        for (writer, watch) in &mut self.all {
            if watch.type_id == *type_id && watch.wants_definition() {
                watch.define(found.clone());
                writers.push(*writer);
            }
        }
        writers
    }
}
