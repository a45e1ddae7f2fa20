//! One of rosmon's own reliable writers.

use std::collections::BTreeMap;

use rosmon_event::Time;

use super::retry::Retry;
use crate::rtps::builder::{Builder, Change};
use crate::rtps::{Guid, GuidPrefix, Number};

/// For each reader, at each turn.
const MAX_AT_ONCE: usize = 16;

#[derive(Default)]
struct Progress {
    port: Option<u16>,
    /// `None` until the reader has answered.
    acknowledged: Option<Number>,
    retry: Retry,
}

#[derive(Default)]
pub struct History {
    changes: BTreeMap<Number, Change>,
    last: Number,
    readers: BTreeMap<Guid, Progress>,
}

impl History {
    pub fn add_reader(&mut self, reader: Guid, port: Option<u16>) {
        self.readers.entry(reader).or_default().port = port;
    }

    pub fn remove_readers(&mut self, participant: GuidPrefix) {
        self.readers
            .retain(|reader, _| reader.prefix != participant);
    }

    pub fn write(&mut self, change: Change) -> Number {
        self.last += 1;
        self.changes.insert(self.last, change);
        (self.readers.values_mut()).for_each(|it| it.retry = Retry::default());
        self.last
    }

    pub fn withdraw(&mut self, number: Number) {
        self.changes.remove(&number);
    }

    /// A reader that has forgotten rosmon, and found it again, starts over.
    pub fn note_acknack(&mut self, reader: Guid, base: Number) {
        if let Some(progress) = self.readers.get_mut(&reader) {
            progress.acknowledged = (base > 0).then(|| (base - 1).min(self.last));
            progress.retry.hasten();
        }
    }

    /// It is then sent the last sample, until it has acknowledged that again.
    pub fn ask_again(&mut self, reader: Guid) {
        if let Some(progress) = self
            .readers
            .get_mut(&reader)
            .filter(|it| it.acknowledged == Some(self.last))
        {
            (progress.acknowledged, progress.retry) = (Some(self.last - 1), Retry::default());
        }
    }

    /// Whether this participant's reader knows the writer, and has all of it.
    pub fn is_acknowledged(&self, participant: GuidPrefix) -> bool {
        let mut readers = self.readers.range(participant.with(Default::default())..);
        (readers.next()).is_some_and(|(reader, it)| {
            reader.prefix == participant && it.acknowledged == Some(self.last)
        })
    }

    /// Sends each reader what it lacks, each sample in a datagram of its own. Says when to do so again.
    pub fn review(
        &mut self,
        now: Time,
        count: u32,
        begin: impl Fn(Guid) -> Builder,
        mut send: impl FnMut(Guid, Option<u16>, Builder),
    ) -> Time {
        let mut next = Time::MAX;
        for (&reader, progress) in &mut self.readers {
            if progress.acknowledged == Some(self.last) {
                continue;
            }
            if progress.retry.take_turn(now) {
                for number in (progress.acknowledged.unwrap_or(0) + 1..=self.last).take(MAX_AT_ONCE)
                {
                    let message = match self.changes.get(&number) {
                        Some(change) => begin(reader).data(number, change),
                        None => begin(reader).gap(number),
                    };
                    send(reader, progress.port, message);
                }
                send(
                    reader,
                    progress.port,
                    begin(reader).heartbeat(1..=self.last, count),
                );
            }
            next = next.min(progress.retry.due());
        }
        next
    }
}
