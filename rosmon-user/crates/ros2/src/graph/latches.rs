//! Fetches the transient-local values that were published before the attach, with a reader that lasts an instant.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::Time;

use super::assemblies::Sample;
use super::emitter::Emitter;
use super::endpoints::Endpoint;
use super::feeds::Feeds;
use super::own::{OwnParticipant, Wanted};
use crate::rtps::{EntityId, Guid};

const TIMEOUT: Duration = Duration::from_secs(2);

/// One reader serves all writers with the same topic, type and reliability.
type ReaderKey = (String, String, bool);

struct Fetch {
    reader: ReaderKey,
    until: Time,
    latest: Option<Sample<'static>>,
}

pub enum Latched {
    Value(Sample<'static>),
    Nothing,
    Unknown(&'static str),
}

#[derive(Default)]
pub struct Latches {
    fetches: BTreeMap<Guid, Fetch>,
    readers: BTreeMap<ReaderKey, EntityId>,
    /// The writers that have been dealt with in this attach.
    tried: BTreeSet<Guid>,
    results: BTreeMap<Guid, Latched>,
}

impl Latches {
    pub fn is_fetching(&self) -> bool {
        !self.fetches.is_empty()
    }

    pub fn contains(&self, writer: Guid) -> bool {
        self.fetches.contains_key(&writer)
    }

    /// Another attach has begun.
    pub fn forget_tries(&mut self) {
        self.tried.clear();
    }

    pub fn forget(&mut self, writer: Guid) {
        self.tried.remove(&writer);
    }

    /// Does nothing for a writer that has been tried.
    pub fn start(
        &mut self,
        (writer, port): (&Endpoint, Option<u16>),
        own: Option<&mut OwnParticipant>,
        feeds: &mut Feeds,
        emitter: &mut Emitter<'_>,
    ) {
        let data = &writer.data;
        if !self.tried.insert(data.guid) || feeds.contains(data.guid) {
            return;
        }
        let Some(own) = own else {
            let unknown = Latched::Unknown("rosmon may not ask for it");
            self.results.insert(data.guid, unknown);
            return;
        };
        let key = (
            data.topic.clone(),
            data.dds_type.clone(),
            data.qos.is_reliable,
        );
        let reader = *self.readers.entry(key.clone()).or_insert_with(|| {
            let topic = writer.channel.name().map_or(&*data.topic, |it| it.as_str());
            emitter.notify(format!("subscribing to {topic} for an instant, for its latched value (--passive forbids this)"));
            own.add_reader(Wanted {
                topic: &data.topic,
                dds_type: &data.dds_type,
                is_reliable: data.qos.is_reliable,
                is_durable: true,
type_hash: None,
            })
        });
        feeds.add(data.guid, reader, port);
        let (until, latest) = (emitter.now + TIMEOUT, None);
        self.fetches.insert(
            data.guid,
            Fetch {
                reader: key,
                until,
                latest,
            },
        );
        emitter.review_soon();
    }

    /// The sample was fetched, or has passed since on its way to another reader.
    pub fn take(&mut self, writer: Guid, sample: &Sample<'_>) {
        let is_newer = |kept: &Sample<'_>| kept.number < sample.number;
        if let Some(Fetch { latest, .. }) = self.fetches.get_mut(&writer)
            && latest.as_ref().is_none_or(is_newer)
        {
            *latest = Some(sample.clone().into_owned());
        }
        if let Some(latched) = self.results.get_mut(&writer)
            && !matches!(latched, Latched::Value(kept) if !is_newer(kept))
        {
            *latched = Latched::Value(sample.clone().into_owned());
        }
    }

    /// Ends the fetches that are complete or overdue, and says when the next is.
    pub fn review(&mut self, own: &mut OwnParticipant, feeds: &mut Feeds, now: Time) -> Time {
        // A best-effort writer sends no heartbeat that would say what it has.
        let has_all = |writer: Guid, it: &Fetch| {
            feeds.is_complete(writer) || (!it.reader.2 && it.latest.is_some())
        };
        let ended = self
            .fetches
            .extract_if(.., |writer, it| has_all(*writer, it) || it.until <= now);
        let ended =
            Vec::from_iter(ended.map(|(writer, it)| (writer, has_all(writer, &it), it.latest)));
        for (writer, has_all, latest) in ended {
            feeds.remove(writer);
            let latched = match has_all {
                true => latest.map_or(Latched::Nothing, Latched::Value),
                false => Latched::Unknown("its publisher did not send it"),
            };
            self.results.insert(writer, latched);
        }
        let is_unused =
            |key: &ReaderKey, _: &mut EntityId| !self.fetches.values().any(|it| it.reader == *key);
        for (_, reader) in self.readers.extract_if(.., is_unused) {
            own.remove_endpoint(reader);
        }
        self.fetches
            .values()
            .map(|it| it.until)
            .fold(Time::MAX, Time::min)
    }

    pub fn take_results(&mut self) -> BTreeMap<Guid, Latched> {
        std::mem::take(&mut self.results)
    }
}
