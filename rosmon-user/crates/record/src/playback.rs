//! Feeds a recording's parts to a consumer, as it was fed live.

use std::io::Read;

use rosmon_event::{
    Gap, GapId, GapIds, Issuer, NameKind, NameSet, Observation, Origin, Scope, Time,
};
use rosmon_files::Damage;
use rosmon_monitor::Consumer;
use rosmon_report::{CaptureStats, diagnose};

use super::emitter::Emitter;
use super::entry::{Entry, Marker, OwnedEvent};
use super::reader::{Item, PartReader};
use super::unrecorded::Unrecorded;

pub struct Playback {
    emitter: Emitter,
    /// `None` before the first part.
    unrecorded: Option<Unrecorded>,
    pub now: Option<Time>,
    pub stats: CaptureStats,
    /// The last part that was played says that the run ended with it.
    pub has_run_ended: bool,
    clock_offset: i64,
    open_gaps: NameSet<GapId>,
    /// Parts are missing before the next one.
    is_skipping: bool,
    /// Of the gap for such parts, of which one is open at a time.
    missing_parts: GapId,
}

impl Playback {
    pub fn new(consumer: &impl Consumer) -> Self {
        Self {
            emitter: Emitter::new(consumer.demand().clone()),
            unrecorded: None,
            now: None,
            stats: CaptureStats::default(),
            has_run_ended: false,
            clock_offset: 0,
            open_gaps: NameSet::default(),
            is_skipping: false,
            missing_parts: GapIds::new(Issuer::Playback).issue(),
        }
    }

    /// To be called before each run's parts. A consumer that can't start afresh gets a gap between two runs.
    pub fn begin_run(&mut self, consumer: &mut impl Consumer) {
        if self.unrecorded.take().is_none() {
            return;
        }
        self.has_run_ended = false;
        if consumer.start_over() {
            *self = Self {
                stats: self.stats,
                ..Self::new(consumer)
            };
        } else {
            self.skip("nothing was recorded between two runs".to_owned(), consumer);
        }
    }

    /// Opens a gap that lasts until the next part, if there is one.
    pub fn skip(&mut self, reason: String, consumer: &mut impl Consumer) {
        let time = self.now.unwrap_or_default();
        let gap = Gap {
            id: self.missing_parts,
            scope: Scope::Everything,
            reason,
            is_quiet: false,
        };
        consumer.observe(Observation::GapOpened(time, &gap));
        self.is_skipping = true;
    }

    /// The next part's checkpoint opens again those gaps that still last.
    fn end_skip(&mut self, time: Time, consumer: &mut impl Consumer) {
        let mut ids: Vec<_> = self.open_gaps.drain().chain([self.missing_parts]).collect();
        ids.sort();
        for id in ids {
            let missed = true;
            consumer.observe(Observation::GapClosed { time, id, missed });
        }
        self.is_skipping = false;
    }

    /// Each part goes on from the one before, unless `skip` was called between them.
    pub fn play(
        &mut self,
        mut part: PartReader<impl Read>,
        consumer: &mut impl Consumer,
    ) -> Result<(), Damage> {
        // A consumer that has played the earlier part does not need the checkpoint.
        let mut has_history = self.unrecorded.is_some();
        let mut checkpoint_lines = part.begin.checkpoint;
        let follows_a_skip = self.is_skipping;
        if self.unrecorded.is_none() {
            let unrecorded = Unrecorded::new(consumer.demand().clone(), &part.begin.watched);
            self.unrecorded = Some(unrecorded.map_err(|error| part.damage(error))?);
        }
        while !consumer.output_closed()
            && let Some(item) = part.next_item()?
        {
            match item {
                Item::Begin(_) => return Err(part.damage("its journal begins twice")),
                Item::End(end) => {
                    self.has_run_ended = end.ends_the_run();
                    self.stats.packets_lost =
                        self.stats.packets_lost.saturating_add(end.packets_lost);
                    self.stats.bytes_copied =
                        self.stats.bytes_copied.saturating_add(end.bytes_copied);
                }
                Item::State(_) if has_history || self.now.is_some() => {}
                Item::State(state) => {
                    match consumer.checker().and_then(|it| it.engines.restore(&state)) {
                        Some(Ok(())) => has_history = true,
                        Some(Err(why)) => diagnose(format_args!(
                            "the recording's start counts as an attach: {why}"
                        )),
                        None => {}
                    }
                }
                Item::Entry(mut entry) => {
                    // Consumers count on times that never decrease, whoever wrote the file.
                    entry.delay_until(self.now.unwrap_or(Time::MIN));
                    let is_repeat = checkpoint_lines > 0 && has_history;
                    checkpoint_lines = checkpoint_lines.saturating_sub(1);
                    self.now = self.now.max(entry.time());
                    if let Some(time) = entry.time().filter(|_| self.is_skipping) {
                        self.end_skip(time, consumer);
                    }
                    let is_new = match &mut entry {
                        // If repeated, it would count as a step of the clock, and restart all timing.
                        Entry::Marker(Marker::ClockOffset(nanos)) => {
                            std::mem::replace(&mut self.clock_offset, *nanos) != *nanos
                        }
                        _ if !is_repeat => true,
                        // The graph may have changed in the missing parts, as after lost packets.
                        Entry::Event(event) => {
                            event.origin = Origin::Recap;
                            list_names(event, consumer);
                            follows_a_skip
                        }
                        Entry::GapOpened(_, gap) => {
                            self.open_gaps.insert(gap.id);
                            follows_a_skip
                        }
                        Entry::Marker(Marker::SimulatedTime(_)) => follows_a_skip,
                        // The engine's saved state has neither.
                        Entry::Listed(..) | Entry::Marker(Marker::Graphs(_)) => true,
                        Entry::Marker(_) => false,
                    };
                    if is_new {
                        self.emit(&entry, consumer);
                    }
                }
            }
        }
        Ok(())
    }

    fn emit(&mut self, entry: &Entry, consumer: &mut impl Consumer) {
        match entry {
            Entry::GapOpened(_, gap) => _ = self.open_gaps.insert(gap.id),
            Entry::Marker(Marker::GapClosed { id, .. }) => _ = self.open_gaps.remove(id),
            _ => {}
        }
        self.emitter.emit(entry, consumer);
        if let Some(unrecorded) = &mut self.unrecorded {
            unrecorded.check(entry, consumer);
        }
    }
}

/// A state of version 3 does not say which names had appeared.
fn list_names(event: &OwnedEvent, consumer: &mut impl Consumer) {
    let node = Some(NameKind::Node).zip(event.node.as_ref());
    let subject = event.kind.subject().map(NameKind::from);
    for (kind, name) in node.into_iter().chain(subject.zip(event.topic.as_ref())) {
        consumer.observe(Observation::Listed(kind, name));
    }
}
