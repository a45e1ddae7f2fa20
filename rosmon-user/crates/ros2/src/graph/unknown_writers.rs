//! Writers whose samples pass, though discovery has not said what they are.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{Scope, Time};

use super::doubts::{Doubt, Doubts, Loss, Subject};
use super::emitter::Emitter;
use super::requests::{Request, WriterMode};
use crate::rtps::{Guid, GuidPrefix, Number};

/// Past this, further ones are copied whole and dropped, under the same gap.
const MAX_UNKNOWN: usize = 4096;
/// The kernel then shows again whether a skipped writer still sends.
const SKIP_TIME: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_millis(100);

pub struct Unknown {
    since: Time,
    /// The highest of its samples that has been seen.
    pub last: Number,
    /// It is not of the watched domain.
    is_foreign: bool,
    /// Its samples have been dropped since the attach ended.
    pub is_missed: bool,
}

#[derive(Default)]
pub struct UnknownWriters {
    all: BTreeMap<Guid, Unknown>,
    has_overflowed: bool,
}

impl UnknownWriters {
    pub fn contains(&self, writer: Guid) -> bool {
        self.all.contains_key(&writer)
    }

    pub fn has_doubts(&self) -> bool {
        self.has_overflowed || self.all.values().any(|it| !it.is_foreign)
    }

    /// Its samples are dropped from now on.
    pub fn add(
        &mut self,
        writer: Guid,
        is_foreign: bool,
        is_ready: bool,
        emitter: &mut Emitter<'_>,
    ) {
        if self.all.len() == MAX_UNKNOWN {
            self.has_overflowed |= !is_foreign;
        } else {
            let (since, is_missed) = (emitter.now, is_ready && !is_foreign);
            self.all.insert(
                writer,
                Unknown {
                    since,
                    last: 0,
                    is_foreign,
                    is_missed,
                },
            );
            // During the attach, its numbers are still wanted.
            let mode = match is_ready {
                true => WriterMode::Skip,
                false => WriterMode::Prefix(0),
            };
            emitter.request(Request::SetMode(writer, mode));
        }
        emitter.review_at(emitter.now + GRACE / 10);
    }

    pub fn note_sample(&mut self, writer: Guid, number: Number) {
        if let Some(unknown) = self.all.get_mut(&writer) {
            unknown.last = unknown.last.max(number);
        }
    }

    /// Discovery has named it.
    pub fn resolve(&mut self, writer: Guid) -> Option<Unknown> {
        self.all.remove(&writer)
    }

    pub fn note_foreign(&mut self, participant: GuidPrefix) {
        let own = self.all.range_mut(participant.with(Default::default())..);
        for (_, unknown) in own.take_while(|(it, _)| it.prefix == participant) {
            (unknown.is_foreign, unknown.is_missed) = (true, false);
        }
    }

    /// The attach has ended without them.
    pub fn miss_all(&mut self, emitter: &mut Emitter<'_>) {
        for (&writer, unknown) in &mut self.all {
            unknown.is_missed = !unknown.is_foreign;
            emitter.request(Request::SetMode(writer, WriterMode::Skip));
        }
    }

    /// `advice` says how they could be known. Says when to look again.
    pub fn review(&mut self, advice: &str, doubts: &mut Doubts, emitter: &mut Emitter<'_>) -> Time {
        let reason = || format!("a DDS writer sends on a topic whose name is not known; {advice}");
        let now = emitter.now;
        let expired = self.all.extract_if(.., |_, it| it.since + SKIP_TIME <= now);
        let mut is_lost = std::mem::take(&mut self.has_overflowed);
        for (writer, unknown) in expired {
            emitter.request(Request::Forget(writer));
            is_lost |= unknown.is_missed;
        }
        if is_lost {
            emitter.report_missed(Scope::Everything, reason());
        }
        let doubt = (self.all.values().any(|it| it.is_missed))
            .then(|| Doubt::after(GRACE, Scope::Everything, reason(), Loss::IfUnresolved));
        doubts.set(Subject::UnknownWriters, doubt, emitter);
        (self.all.values().map(|it| it.since + SKIP_TIME)).fold(Time::MAX, Time::min)
    }
}
