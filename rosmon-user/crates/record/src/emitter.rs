//! Turns entries back into observations, with messages that answer a consumer's demand.

use std::sync::Arc;

use rosmon_event::{Demand, Event, EventKind, Message, Name, NameMap, Observation, Observer};
use rosmon_files::jsonl::JsonMessage;
use rosmon_msg::{Decoding, Definition, Encoding, Reader};

use super::entry::{Content, Entry, OwnedEvent, Schema};

/// The table only saves work, and is emptied when it grows past this.
const MAX_READERS: usize = 8192;

pub struct Emitter {
    demand: Demand,
    /// Each holds its schema, so that the address stays that one's.
    readers: NameMap<(EventKind, Name, usize), (Arc<Schema>, Decoding)>,
}

impl Emitter {
    pub fn new(demand: Demand) -> Self {
        Self {
            demand,
            readers: NameMap::default(),
        }
    }

    pub fn emit(&mut self, entry: &Entry, observer: &mut dyn Observer) {
        match entry {
            Entry::Event(event) => self.emit_event(event, observer),
            Entry::GapOpened(time, gap) => observer.observe(Observation::GapOpened(*time, gap)),
            Entry::Listed(kind, name) => observer.observe(Observation::Listed(*kind, name)),
            Entry::Marker(marker) => observer.observe(marker.observation()),
        }
    }

    fn emit_event(&mut self, owned: &OwnedEvent, observer: &mut dyn Observer) {
        let details = owned.detail_values();
        let mut emit = |message: Option<&dyn Message>| {
            let event = owned.without_message(&details);
            observer.observe(Observation::Event(Event { message, ..event }));
        };
        let Some((content, topic)) = owned.content.as_ref().zip(owned.topic.as_ref()) else {
            return emit(None);
        };
        let wanted = || self.demand.of(owned.kind, topic).unwrap_or_default();
        match content {
            Content::Json(json) => emit(Some(&JsonMessage::new(json, &wanted().fields))),
            Content::Unreadable(why) => {
                Decoding::Undefined(why.clone()).with_message(0, &[], |it| emit(Some(it)))
            }
            Content::Encoded {
                schema,
                length,
                known,
            } => {
                if self.readers.len() >= MAX_READERS {
                    self.readers.clear();
                }
                let key = (owned.kind, topic.clone(), Arc::as_ptr(schema).addr());
                let (_, decoding) = self.readers.entry(key).or_insert_with(|| {
                    let decoding = match definition_of(schema) {
                        Ok(definition) => {
                            Decoding::Reader(Reader::compile(Arc::new(definition), &wanted()))
                        }
                        Err(error) => Decoding::Undefined(format!(
                            "the recording of {topic} can't be decoded: {error}"
                        )),
                    };
                    (schema.clone(), decoding)
                });
                decoding.with_message(*length, known, |message| emit(Some(message)));
            }
        }
    }
}

fn definition_of(schema: &Schema) -> anyhow::Result<Definition> {
    let Schema {
        name, format, text, ..
    } = schema;
    let encoding = Encoding::named(&schema.encoding)?;
    Ok(Definition::parse_recorded(
        encoding, format, name, text, None,
    )?)
}
