//! The last minute of a live run, in memory, on which to try a rule.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rosmon_event::{Demand, EventKind, Gap, GapIds, Issuer, Observation, Scope, Time};
use rosmon_monitor::Consumer;

use super::emitter::Emitter;
use super::entry::{Copier, Entry, Marker};
use super::run_state::RunState;
use super::scope::{Keep, TopicScope};
use super::unrecorded::{Unrecorded, watched};

const LENGTH: Duration = Duration::from_secs(60);
const MAX_BYTES: usize = 32 << 20;
const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// Entries are shared and dropped in chunks of at most this.
const CHUNK: (Duration, usize) = (Duration::from_secs(1), 256 << 10);

#[derive(Clone, Default)]
struct Chunk {
    start: Time,
    bytes: usize,
    entries: Vec<Entry>,
}

pub struct Recent {
    /// Up to the first chunk.
    before: RunState,
    chunks: VecDeque<Arc<Chunk>>,
    bytes: usize,
    copier: Copier,
    now: Time,
    wanted_until: Time,
}

/// It can be played on any thread.
pub struct Excerpt {
    chunks: Vec<Arc<Chunk>>,
    watched: Demand,
}

impl Default for Recent {
    fn default() -> Self {
        Self {
            before: RunState::default(),
            chunks: VecDeque::new(),
            bytes: 0,
            copier: Copier::of_at_most(MAX_MESSAGE_BYTES),
            now: Time::default(),
            wanted_until: Time::default(),
        }
    }
}

impl Recent {
    /// Copying costs time, so messages are kept only for a while after this.
    pub fn want(&mut self) {
        if self.now >= self.wanted_until && self.chunks.is_empty() {
            self.before.take(&Entry::Marker(Marker::Tick(self.now)));
        }
        self.wanted_until = self.now + 2 * LENGTH;
    }

    pub fn take(&mut self, observation: Observation<'_>) {
        let is_wanted = self.now < self.wanted_until || !self.chunks.is_empty();
        if let Observation::Event(event) = observation {
            self.now = event.time;
        }
        match observation {
            Observation::Event(event) if event.kind.is_traffic() && !is_wanted => {}
            Observation::Tick(time) => {
                self.now = time;
                self.drop_old();
            }
            _ => match self.copier.copy(observation) {
                Some(entry) if is_wanted => self.push(entry),
                Some(entry) => self.before.take(&entry),
                None => {}
            },
        }
    }

    fn push(&mut self, entry: Entry) {
        let has_room = |it: &Arc<Chunk>| {
            Arc::strong_count(it) == 1 && self.now.since(it.start) < CHUNK.0 && it.bytes < CHUNK.1
        };
        if !self.chunks.back().is_some_and(has_room) {
            self.drop_old();
            let start = self.now;
            self.chunks.push_back(Arc::new(Chunk {
                start,
                ..Chunk::default()
            }));
        }
        if let Some(chunk) = self.chunks.back_mut().map(Arc::make_mut) {
            self.bytes += entry.memory_size();
            chunk.bytes += entry.memory_size();
            chunk.entries.push(entry);
        }
    }

    fn drop_old(&mut self) {
        let is_wanted = self.now < self.wanted_until;
        while let Some(chunk) = (self.chunks).pop_front_if(|it| {
            !is_wanted || self.bytes > MAX_BYTES || self.now.since(it.start) > LENGTH
        }) {
            self.bytes -= chunk.bytes;
            chunk.entries.iter().for_each(|it| self.before.take(it));
        }
        self.before.forget_crashed();
        if is_wanted {
            let oldest = self.chunks.front().map_or(self.now, |it| it.start);
            self.before
                .take(&Entry::Marker(Marker::Tick(oldest.min(self.now - LENGTH))));
        }
    }

    /// `watched` is what the run asks of its source.
    pub fn excerpt(&self, watched: Demand) -> Excerpt {
        let of = |entries| {
            Arc::new(Chunk {
                entries,
                ..Chunk::default()
            })
        };
        let mut chunks = vec![of(self.before.checkpoint().attach)];
        chunks.extend(self.chunks.iter().cloned());
        chunks.push(of(vec![Entry::Marker(Marker::Tick(self.now))]));
        Excerpt { chunks, watched }
    }
}

impl Excerpt {
    pub fn play(&self, consumer: &mut impl Consumer) -> Result<()> {
        let wanted = consumer.demand().clone();
        let receives = |it: &Demand| {
            it.events
                .iter()
                .any(|(kind, _)| *kind == EventKind::Receive)
        };
        let mut unwatched = (receives(&wanted) && !receives(&self.watched)).then(|| Gap {
            id: GapIds::new(Issuer::Playback).issue(),
            scope: Scope::Kind(EventKind::Receive),
            reason: "no running rule watches who receives".to_owned(),
            is_quiet: false,
        });
        let mut unrecorded = Unrecorded::new(wanted.clone(), &watched(&self.watched))?;
        let (mut scope, mut emitter) =
            (TopicScope::new(wanted.clone(), true), Emitter::new(wanted));
        for entry in self.chunks.iter().flat_map(|it| &it.entries) {
            if consumer.output_closed() {
                break;
            }
            if let Entry::Event(event) = entry
                && let Some(topic) = event.topic.as_ref().filter(|_| event.kind.is_traffic())
                && scope.of(topic) == Keep::Nothing
            {
                continue;
            }
            emitter.emit(entry, consumer);
            unrecorded.check(entry, consumer);
            if let Some(time) = entry.time()
                && let Some(gap) = unwatched.take()
            {
                consumer.observe(Observation::GapOpened(time, &gap));
            }
        }
        Ok(())
    }
}
