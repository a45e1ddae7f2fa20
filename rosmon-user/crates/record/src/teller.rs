//! Turns entries back into observations, with messages that answer a consumer's demand.

use std::sync::Arc;

use rosmon_event::{Demand, Event, EventKind, Message, Name, NameMap, Observation, Observer};
use rosmon_files::jsonl::JsonMessage;
use rosmon_msg::{Decoding, Definition, Encoding, Reader};

use super::entry::{Content, Entry, KeptEvent, Schema};

/// The table only saves work, and is emptied when it grows past this.
const MAX_READERS: usize = 8192;

pub struct Teller {
    demand: Demand,
    /// Each holds its schema, so that the address stays that one's.
    readers: NameMap<(EventKind, Name, usize), (Arc<Schema>, Decoding)>,
}

impl Teller {
    pub fn new(demand: Demand) -> Self {
        Self {
            demand,
            readers: NameMap::default(),
        }
    }

    pub fn tell(&mut self, entry: &Entry, observer: &mut dyn Observer) {
        match entry {
            Entry::Event(event) => self.tell_event(event, observer),
            Entry::GapOpened(time, gap) => observer.observe(Observation::GapOpened(*time, gap)),
            Entry::Listed(kind, name) => observer.observe(Observation::Listed(*kind, name)),
            Entry::Mark(mark) => observer.observe(mark.observation()),
        }
    }

    fn tell_event(&mut self, kept: &KeptEvent, observer: &mut dyn Observer) {
        let details: Vec<_> = kept
            .details
            .iter()
            .map(|(key, detail)| (*key, detail.value()))
            .collect();
        let mut tell = |message: Option<&dyn Message>| {
            observer.observe(Observation::Event(Event {
                time: kept.time,
                kind: kept.kind,
                node: kept.node.as_ref(),
                topic: kept.topic.as_ref(),
                origin: kept.origin,
                reason: kept.reason,
                superseded: kept.superseded,
                message,
                details: &details,
                actor: kept.actor.as_deref(),
            }));
        };
        let Some((content, topic)) = kept.content.as_ref().zip(kept.topic.as_ref()) else {
            return tell(None);
        };
        let wanted = || self.demand.of(kept.kind, topic).unwrap_or_default();
        match content {
            Content::Json(json) => tell(Some(&JsonMessage::new(json, &wanted().fields))),
            Content::Unreadable(why) => {
                Decoding::Undefined(why.clone()).with_message(0, &[], |it| tell(Some(it)))
            }
            Content::Encoded {
                schema,
                length,
                known,
            } => {
                if self.readers.len() >= MAX_READERS {
                    self.readers.clear();
                }
                let key = (kept.kind, topic.clone(), Arc::as_ptr(schema).addr());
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
                decoding.with_message(*length, known, |message| tell(Some(message)));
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
