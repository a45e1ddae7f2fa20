//! The reliable writers that rosmon must read without a hole, such as those of discovery data.
//!
//! A sample counts as received whoever it was sent to. rosmon's own participant asks for the rest.

use std::collections::{BTreeMap, VecDeque};

use rosmon_event::Time;

use super::assemblies::{Assemblies, Need, Sample};
use super::numbers::NumberSet;
use super::own::{OwnParticipant, Retry};
use super::requests::Request;
use crate::rtps::{Bitmap, Data, EntityId, Guid, GuidPrefix, Number, Vendor};

struct Feed {
    /// rosmon's own, which asks.
    reader: EntityId,
    /// Where the writer takes questions, if that is not its participant's usual port.
    port: Option<u16>,
    received: NumberSet,
    /// `None` until a heartbeat has told it.
    last: Option<Number>,
    owes_reply: bool,
    retry: Retry,
}

impl Feed {
    fn is_complete(&self) -> bool {
        self.last
            .is_some_and(|last| self.received.next_missing(1) > last)
    }
}

#[derive(Default)]
pub struct Feeds {
    all: BTreeMap<Guid, Feed>,
    assemblies: Assemblies,
}

impl Feeds {
    pub fn add(&mut self, writer: Guid, reader: EntityId, port: Option<u16>) {
        let feed = Feed {
            reader,
            port,
            received: NumberSet::default(),
            last: None,
            owes_reply: false,
            retry: Retry::default(),
        };
        self.all.insert(writer, feed);
    }

    /// rosmon has no reader for it, and so asks for nothing.
    pub fn add_overheard(&mut self, writer: Guid) {
        self.add(writer, EntityId::ANY, None);
    }

    pub fn remove(&mut self, writer: Guid) {
        self.all.remove(&writer);
    }

    pub fn remove_participant(&mut self, prefix: GuidPrefix) {
        self.all.retain(|writer, _| writer.prefix != prefix);
    }

    #[inline]
    pub fn contains(&self, writer: Guid) -> bool {
        self.all.contains_key(&writer)
    }

    /// Whether all that the writer has announced has come.
    pub fn is_complete(&self, writer: Guid) -> bool {
        self.all.get(&writer).is_some_and(Feed::is_complete)
    }

    /// Gives each sample once, in no certain order.
    pub fn take<'a>(
        &mut self,
        writer: Guid,
        data: &Data<'a>,
        need: &impl Need,
        now: Time,
    ) -> Option<Sample<'a>> {
        let feed = self
            .all
            .get_mut(&writer)
            .filter(|it| !it.received.contains(data.number))?;
        feed.last = feed.last.map(|last| last.max(data.number));
        feed.retry.reset();
        let sample = self.assemblies.take(now, writer, data, need)?;
        feed.received.insert(data.number..=data.number);
        Some(sample)
    }

    /// Says whether samples have gone for good since the first heartbeat.
    pub fn note_heartbeat(
        &mut self,
        writer: Guid,
        (first, last): (Number, Number),
        wants_reply: bool,
    ) -> bool {
        self.all.get_mut(&writer).is_some_and(|feed| {
            let is_lost = feed.received.insert(1..=first - 1) && feed.last.is_some();
            feed.last = feed.last.max(Some(last));
            feed.owes_reply |= wants_reply;
            if wants_reply {
                feed.retry.hasten();
            }
            is_lost
        })
    }

    pub fn note_gap(&mut self, writer: Guid, start: Number, further: Bitmap) {
        if let Some(Feed { received, .. }) = self.all.get_mut(&writer) {
            received.insert(start..=further.base - 1);
            further
                .numbers()
                .for_each(|it| _ = received.insert(it..=it));
        }
    }

    /// Packets were lost, and nobody will ask what they held.
    pub fn doubt_all(&mut self) {
        self.all.values_mut().for_each(|it| it.last = None);
    }

    /// Acknowledges what has come and asks for the rest. Says when to ask again.
    pub fn review(
        &mut self,
        own: &mut OwnParticipant,
        now: Time,
        requests: &mut VecDeque<Request>,
    ) -> Time {
        let mut next = Time::MAX;
        for (&writer, feed) in &mut self.all {
            let Some(vendor) = own
                .vendor_of(writer.prefix)
                .filter(|_| feed.reader != EntityId::ANY)
            else {
                continue;
            };
            if (feed.owes_reply || !feed.is_complete()) && feed.retry.take_turn(now) {
                feed.owes_reply = false;
                let first = feed.received.next_missing(1);
                let missing = (first..=feed.last.unwrap_or(0).min(first + 255))
                    .filter(|it| !feed.received.contains(*it));
                // Fast DDS sends its first heartbeat only for this base, which is invalid to others.
                let is_opening = feed.last.is_none() && vendor == Vendor::FAST_DDS && first == 1;
                let base = if is_opening { 0 } else { first };
                let count = own.next_count();
                let mut message = own
                    .message_to(writer.prefix)
                    .between(feed.reader, writer.entity);
                message = message.acknack(base, missing, !feed.is_complete(), count);
                if let Some(fragments) = self.assemblies.missing(writer, first) {
                    message = message.nack_frag(first, fragments, count);
                }
                own.send(writer, feed.port, message, requests);
            }
            if feed.owes_reply || !feed.is_complete() {
                next = next.min(feed.retry.due());
            }
        }
        next
    }

    pub fn sweep(&mut self, now: Time) {
        self.assemblies.sweep(now);
    }
}
