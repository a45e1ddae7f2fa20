//! One of rosmon's own writers.

use std::collections::BTreeMap;

use rosmon_event::Time;

use super::retry::Retry;
use crate::rtps::builder::{Builder, Change};
use crate::rtps::{Guid, GuidPrefix, Number};

/// For each reader, at each turn.
const MAX_AT_ONCE: usize = 16;

/// How a reader is served.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Its own, if it has one.
    pub port: Option<u16>,
    pub is_reliable: bool,
    /// How many of the samples from before it came it is owed.
    pub backlog: Number,
}

impl Terms {
    pub fn everything(port: Option<u16>) -> Self {
        Self {
            port,
            is_reliable: true,
            backlog: Number::MAX,
        }
    }
}

struct Progress {
    terms: Terms,
    /// It is owed nothing before this.
    first: Number,
    /// All up to this have been sent once.
    sent: Number,
    /// `None` until the reader has answered.
    acknowledged: Option<Number>,
    /// Cyclone may ask before it has had a heartbeat, and takes no sample until then.
    owes_heartbeat: bool,
    retry: Retry,
}

impl Progress {
    fn has(&self, number: Number) -> bool {
        match self.terms.is_reliable {
            true => self.acknowledged >= Some(number),
            false => self.sent >= number,
        }
    }
}

#[derive(Default)]
pub struct History {
    changes: BTreeMap<Number, Change>,
    /// Those up to this have made room for later ones.
    forgotten: Number,
    pub last: Number,
    readers: BTreeMap<Guid, Progress>,
}

impl History {
    pub fn add_reader(&mut self, reader: Guid, terms: Terms) {
        let sent = (self.last - terms.backlog).max(0);
        self.readers.entry(reader).or_insert(Progress {
            terms,
            first: sent + 1,
            sent,
            acknowledged: None,
            owes_heartbeat: false,
            retry: Retry::default(),
        });
    }

    pub fn remove_readers(&mut self, is_gone: impl Fn(Guid) -> bool) {
        self.readers.retain(|reader, _| !is_gone(*reader));
    }

    pub fn readers(&self) -> impl Iterator<Item = Guid> {
        self.readers.keys().copied()
    }

    pub fn write(&mut self, change: Change) -> Number {
        self.last += 1;
        self.changes.insert(self.last, change);
        (self.readers.values_mut()).for_each(|it| it.retry = Retry::default());
        self.last
    }

    pub fn keep_last(&mut self, count: usize) {
        while self.changes.len() > count {
            self.forgotten = self.changes.pop_first().map_or(0, |(number, _)| number);
        }
    }

    pub fn withdraw(&mut self, number: Number) {
        self.changes.remove(&number);
    }

    /// A reader that has forgotten rosmon, and found it again, starts over.
    pub fn note_acknack(&mut self, reader: Guid, base: Number) {
        if let Some(progress) = self.readers.get_mut(&reader) {
            progress.owes_heartbeat = progress.acknowledged.is_none() && reader.entity.is_users();
            progress.acknowledged = (base > 0).then(|| (base - 1).min(self.last));
            progress.retry.hasten();
        }
    }

    /// It is then sent the last sample, until it has acknowledged that again.
    pub fn ask_again(&mut self, reader: Guid) {
        if let Some(progress) = self.readers.get_mut(&reader).filter(|it| it.has(self.last)) {
            (progress.acknowledged, progress.retry) = (Some(self.last - 1), Retry::default());
        }
    }

    /// Whether one of this participant's readers knows the writer, and has all up to this number.
    pub fn has_reached(&self, participant: GuidPrefix, number: Number) -> bool {
        let readers = self.readers.range(participant.with(Default::default())..);
        (readers.take_while(|(reader, _)| reader.prefix == participant))
            .any(|(_, it)| it.has(number))
    }

    /// Whether the reader has shown that it knows the writer, as far as its kind does.
    pub fn is_known_to(&self, reader: Guid) -> bool {
        (self.readers.get(&reader)).is_some_and(|it| it.has(0) && !it.owes_heartbeat)
    }

    pub fn is_delivered(&self) -> bool {
        self.readers.values().all(|it| it.has(self.last))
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
            if progress.has(self.last) && !progress.owes_heartbeat {
                continue;
            }
            if progress.retry.take_turn(now) {
                let first = progress.first.max(self.forgotten + 1);
                let lacking = first.max(progress.acknowledged.unwrap_or(0) + 1);
                // A new message waits for no repair of an earlier one.
                let (start, most) = match reader.entity.is_users() && progress.sent < self.last {
                    true => (first.max(progress.sent + 1), usize::MAX),
                    false => (lacking, MAX_AT_ONCE),
                };
                for number in (start..=self.last).take(most) {
                    let message = match self.changes.get(&number) {
                        Some(change) => begin(reader).data(number, change),
                        None => begin(reader).gap(number),
                    };
                    send(reader, progress.terms.port, message);
                }
                (progress.sent, progress.owes_heartbeat) = (self.last, false);
                if !progress.terms.is_reliable {
                    continue;
                }
                let heartbeat = begin(reader).heartbeat(first..=self.last, count);
                send(reader, progress.terms.port, heartbeat);
            }
            next = next.min(progress.retry.due());
        }
        next
    }
}
