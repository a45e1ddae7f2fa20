//! What is wanted of each topic, and the definitions by which to read it.

use std::sync::Arc;

use foldhash::HashMap;
use rosmon_common::flow::Mode;
use rosmon_event::Pid;
use rosmon_event::{Demand, EventKind, Name, NameMap, NameSet, TopicDemand};
use rosmon_msg::{Decoding, Definition, Reader};

use super::trimming::first_mode;
use crate::graph::emitter::Emitter;
use crate::graph::requests::{Confirmed, DefinitionNeed, Request};
use crate::tcpros::Header;

/// Each table here only saves work, and is emptied when it grows past this.
const MAX_REMEMBERED: usize = 8192;

pub struct Types {
    demand: Arc<Demand>,
    by_md5: HashMap<String, Arc<Definition>>,
    by_name: HashMap<String, Arc<Definition>>,
    /// By a publisher's API URI and its topic. Neither its name nor the type's tells the version.
    confirmed: NameMap<(String, Name), Confirmed>,
    /// As the master has them.
    topic_types: NameMap<Name, String>,
    /// The mode in which the kernel starts a new link, where it has been told one.
    topic_modes: NameMap<Name, Mode>,
    has_wildcards: bool,
    noticed: NameSet<String>,
}

impl Types {
    pub fn new(demand: Arc<Demand>, emitter: &mut Emitter<'_>) -> Self {
        let mut types = Self {
            has_wildcards: false,
            demand: Arc::default(),
            by_md5: HashMap::default(),
            by_name: HashMap::default(),
            confirmed: NameMap::default(),
            topic_types: NameMap::default(),
            topic_modes: NameMap::default(),
            noticed: NameSet::default(),
        };
        types.set_demand(demand, emitter);
        types
    }

    /// Tells the kernel how each topic's new links start from now on.
    pub fn set_demand(&mut self, demand: Arc<Demand>, emitter: &mut Emitter<'_>) {
        let literals: Vec<_> = demand
            .globs(EventKind::Send)
            .map(|glob| glob.literal().cloned())
            .collect();
        (self.demand, self.has_wildcards) = (demand, literals.contains(&None));
        let told: Vec<_> = self.topic_modes.keys().cloned().collect();
        for topic in literals.iter().flatten().chain(&told) {
            let known = self.type_of(topic).and_then(|name| self.by_name.get(name));
            self.tell_kernel(topic, known.cloned(), emitter);
        }
        let others = if self.has_wildcards {
            Mode::FOLLOW
        } else {
            Mode::SKIP
        };
        emitter.request(Request::SetTopicMode(None, others));
    }

    pub fn demand(&self, topic: &Name) -> Option<TopicDemand> {
        self.demand.for_topic(topic)
    }

    pub fn type_of(&self, topic: &Name) -> Option<&String> {
        self.topic_types.get(topic)
    }

    pub fn need(&self, topic: &Name) -> DefinitionNeed {
        let known = self.type_of(topic).and_then(|name| self.by_name.get(name));
        known
            .cloned()
            .map_or(DefinitionNeed::Unknown, DefinitionNeed::Known)
    }

    pub fn confirm(&mut self, api: &str, topic: &Name, confirmed: Confirmed) {
        remember(
            &mut self.confirmed,
            (api.to_owned(), topic.clone()),
            confirmed,
        );
    }

    pub fn confirmed(&self, api: &str, topic: &Name) -> Option<&Confirmed> {
        self.confirmed.get(&(api.to_owned(), topic.clone()))
    }

    /// A link's first message follows its handshake too closely for userspace to
    /// act between them, so the kernel learns each topic's mode ahead of its links.
    pub fn note_topic(
        &mut self,
        topic: &Name,
        publisher: Option<(&str, Option<Pid>)>,
        emitter: &mut Emitter<'_>,
    ) {
        let mut definition = None;
        if let Some((type_name, publisher)) = publisher.filter(|_| self.demand(topic).is_some()) {
            remember(&mut self.topic_types, topic.clone(), type_name.to_owned());
            definition = self.by_name.get(type_name).cloned();
            if definition.is_none() {
                let (topic, type_name) = (topic.clone(), type_name.to_owned());
                emitter.request(Request::Definition {
                    topic,
                    type_name,
                    publisher,
                });
            }
        }
        if definition.is_some() || (self.has_wildcards && !self.topic_modes.contains_key(topic)) {
            self.tell_kernel(topic, definition, emitter);
        }
    }

    /// A definition from a handshake outranks one from a file.
    pub fn learn_from_files(
        &mut self,
        topic: &Name,
        found: Arc<Definition>,
        emitter: &mut Emitter<'_>,
    ) {
        remember(&mut self.by_md5, found.md5().to_owned(), found.clone());
        if !self.by_name.contains_key(found.type_name()) {
            remember(
                &mut self.by_name,
                found.type_name().to_owned(),
                found.clone(),
            );
        }
        self.tell_kernel(topic, self.by_name.get(found.type_name()).cloned(), emitter);
    }

    pub fn knows_md5(&self, md5: &str) -> bool {
        self.by_md5.contains_key(md5)
    }

    /// For the headers that name it by its MD5.
    pub fn learn_md5(&mut self, definition: Arc<Definition>) {
        remember(&mut self.by_md5, definition.md5().to_owned(), definition);
    }

    /// The definition that a publisher's header gives or, by its MD5, names.
    pub fn learn_from_header(&mut self, header: &Header) -> Result<Arc<Definition>, String> {
        let type_name = header.get("type");
        let known = header.get("md5sum").and_then(|md5| self.by_md5.get(&*md5));
        // Types that differ only in their name share an MD5.
        let definition = match known.filter(|known| {
            type_name
                .as_ref()
                .is_none_or(|name| name == known.type_name())
        }) {
            Some(known) => known.clone(),
            None => header
                .definition()
                .map(Arc::new)
                .or_else(|e| known.cloned().ok_or(e))?,
        };
        remember(
            &mut self.by_md5,
            definition.md5().to_owned(),
            definition.clone(),
        );
        remember(
            &mut self.by_name,
            definition.type_name().to_owned(),
            definition.clone(),
        );
        Ok(definition)
    }

    pub fn decoding(
        &mut self,
        topic: &Name,
        definition: Result<Arc<Definition>, String>,
        emitter: &mut Emitter<'_>,
    ) -> Decoding {
        let demand = self.demand(topic).unwrap_or_default();
        match definition {
            Ok(definition) => {
                // Links that share one copy keep it in the processor's cache.
                let known = self.by_md5.get(definition.md5()).filter(|it| {
                    it.type_name() == definition.type_name() && it.text() == definition.text()
                });
                let reader = Reader::compile(known.cloned().unwrap_or(definition), &demand);
                for problem in reader.problems() {
                    self.notice_once(format!("{topic}: {problem}"), emitter);
                }
                self.set_topic_mode(topic, first_mode_for(&reader, emitter), emitter);
                Decoding::Reader(reader)
            }
            Err(cause) => {
                let reason = format!("no definition for {topic}: {cause}");
                if demand.needs_definition() {
                    self.notice_once(reason.clone(), emitter);
                }
                Decoding::Undefined(reason)
            }
        }
    }

    fn notice_once(&mut self, text: String, emitter: &mut Emitter<'_>) {
        if self.noticed.len() < MAX_REMEMBERED && self.noticed.insert(text.clone()) {
            emitter.request(Request::Notice(text));
        }
    }

    fn tell_kernel(
        &mut self,
        topic: &Name,
        definition: Option<Arc<Definition>>,
        emitter: &mut Emitter<'_>,
    ) {
        let mode = match (self.demand(topic), definition) {
            (None, _) => Mode::SKIP,
            (Some(demand), _) if !demand.needs_definition() => first_mode(Some(0)),
            (Some(demand), Some(known)) => {
                first_mode_for(&Reader::compile(known, &demand), emitter)
            }
            (Some(_), None) => Mode::FOLLOW,
        };
        self.set_topic_mode(topic, mode, emitter);
    }

    fn set_topic_mode(&mut self, topic: &Name, mode: Mode, emitter: &mut Emitter<'_>) {
        if self.topic_modes.get(topic) != Some(&mode) {
            remember(&mut self.topic_modes, topic.clone(), mode);
            emitter.request(Request::SetTopicMode(Some(topic.clone()), mode));
        }
    }
}

fn first_mode_for(reader: &Reader, emitter: &mut Emitter<'_>) -> Mode {
    if reader.needs_bulk() {
        emitter.request(Request::ExpectBulk);
    }
    first_mode(reader.prefix())
}

fn remember<K: Eq + std::hash::Hash, V>(table: &mut HashMap<K, V>, key: K, value: V) {
    if table.len() == MAX_REMEMBERED {
        table.clear();
    }
    table.insert(key, value);
}
