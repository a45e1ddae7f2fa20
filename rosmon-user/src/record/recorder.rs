//! Stands before a consumer, and hands a copy of all that it observes to the scribe.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};

use super::entry::{Copier, Entry, Mark};
use super::journal::{Begin, Choices, End, VERSION};
use super::scribe::{Note, Scribe};
use super::{evidence, rotation, unrecorded};
use crate::event::{
    Demand, DemandChange, EventKind, Gap, GapId, Glob, Observation, Observer, Scope, Time,
};
use crate::monitor::Consumer;
use crate::report::{CaptureStats, diagnose};

/// Past this backlog, messages are left out of the recording. At twice this, it stops.
const MAX_BACKLOG: usize = 64 << 20;
const BATCH: usize = 256;
/// Far above the gaps of any source.
const FIRST_GAP: u64 = 1 << 62;

#[derive(Default)]
pub struct Settings {
    pub rotation: Option<rotation::Settings>,
    pub evidence: Option<evidence::Settings>,
    /// Topics to copy whole, watched or not.
    pub whole: Vec<Glob>,
    pub choices: Choices,
    /// A file can wait for the disk, which a robot can't.
    pub may_wait: bool,
}

impl Settings {
    pub fn keeps_anything(&self) -> bool {
        self.rotation.is_some() || self.evidence.is_some()
    }
}

pub struct Recorder<'c, C> {
    consumer: &'c mut C,
    demand: Demand,
    copier: Copier,
    batch: Vec<Note>,
    /// `None` once it has been given up.
    notes: Option<Sender<Vec<Note>>>,
    scribe: JoinHandle<()>,
    backlog: Arc<AtomicUsize>,
    may_wait: bool,
    /// Open in the recording alone, while messages are left out.
    gap: Option<GapId>,
    gaps_opened: u64,
}

impl<'c, C: Consumer> Recorder<'c, C> {
    pub fn start(settings: Settings, consumer: &'c mut C) -> Result<Self> {
        let mut demand = consumer.demand().clone();
        demand.whole.extend(
            settings
                .whole
                .into_iter()
                .map(|glob| (EventKind::Send, glob)),
        );
        settings
            .evidence
            .iter()
            .try_for_each(evidence::Settings::prepare)?;
        let rotation = settings
            .rotation
            .map(|it| it.create(0).map(|file| (it, file)))
            .transpose()?;
        let now = jiff::Timestamp::now();
        let backlog = Arc::<AtomicUsize>::default();
        let scribe = Scribe {
            rotation,
            evidence: settings.evidence,
            begin: Begin {
                version: VERSION,
                run: now.to_string(),
                part: 0,
                watched: unrecorded::watched(&demand),
                choices: settings.choices,
                checkpoint: 0,
                evidence: false,
            },
            twin: consumer.twin(),
            start: Time::from_nanos(now.as_nanosecond().try_into().unwrap_or_default()),
            backlog: backlog.clone(),
        };
        let (notes, inbox) = mpsc::channel();
        let scribe = thread::Builder::new()
            .name("recorder".to_owned())
            .spawn(move || scribe.run(&inbox));
        Ok(Self {
            consumer,
            demand,
            copier: Copier::default(),
            batch: Vec::new(),
            notes: Some(notes),
            scribe: scribe.context("can't start the recorder's thread")?,
            backlog,
            may_wait: settings.may_wait,
            gap: None,
            gaps_opened: FIRST_GAP,
        })
    }

    /// Waits until all is on disk, unless the disk has hung.
    pub fn finish(mut self, stats: CaptureStats) {
        let CaptureStats {
            packets_lost,
            bytes_copied,
        } = stats;
        self.batch.push(Note::End(End {
            packets_lost,
            bytes_copied,
            last: true,
        }));
        self.send();
        if self.notes.take().is_some() && self.scribe.join().is_err() {
            diagnose("the recording is incomplete: its thread failed");
        }
    }

    fn record(&mut self, observation: Observation<'_>) {
        while self.may_wait
            && self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG / 8
            && !self.scribe.is_finished()
        {
            self.send();
            thread::sleep(Duration::from_millis(1));
        }
        let backlog = self.backlog.load(Ordering::Relaxed);
        if backlog > 2 * MAX_BACKLOG {
            self.notes = None;
            return diagnose("RECORDING STOPPED: the disk takes nothing more. Monitoring goes on");
        }
        if let Observation::Event(event) = observation
            && (event.kind.is_traffic() || matches!(event.kind, EventKind::Call | EventKind::Reply))
        {
            if backlog
                > if self.gap.is_some() {
                    MAX_BACKLOG / 2
                } else {
                    MAX_BACKLOG
                }
            {
                return self.leave_out(event.time);
            }
            if let Some(id) = self.gap.take() {
                self.push(Entry::Mark(Mark::GapClosed {
                    time: event.time,
                    id,
                    missed: true,
                }));
            }
        }
        let entry = self.copier.copy(observation);
        self.push(entry);
    }

    fn leave_out(&mut self, time: Time) {
        if self.gap.is_none() {
            let reason = "the recorder fell behind, and left messages out";
            diagnose(format_args!("{reason}; they are still checked"));
            self.gaps_opened += 1;
            let id = *self.gap.insert(GapId(self.gaps_opened));
            let gap = Gap {
                id,
                scope: Scope::Everything,
                reason: reason.to_owned(),
                is_quiet: false,
            };
            self.push(Entry::GapOpened(time, gap));
        }
    }

    fn push(&mut self, entry: Entry) {
        self.backlog.fetch_add(entry.weight(), Ordering::Relaxed);
        self.batch.push(Note::Entry(entry));
    }

    fn send(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        self.notes.take_if(|notes| notes.send(batch).is_err());
    }
}

impl<C: Consumer> Observer for Recorder<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.consumer.observe(observation);
        if self.notes.is_some() {
            self.record(observation);
            self.batch
                .extend(self.consumer.take_episode().map(Note::Episode));
            if self.batch.len() >= BATCH || matches!(observation, Observation::Tick(_)) {
                self.send();
            }
        }
    }

    /// What the recording's header promises stays watched.
    fn take_change(&mut self) -> Option<DemandChange> {
        let mut change = self.consumer.take_change()?;
        change.demand.append(&self.demand);
        Some(change)
    }

    fn greet(&mut self, observation: Observation<'_>) {
        self.consumer.greet(observation);
    }

    fn await_input(&mut self) {
        self.consumer.await_input();
    }
}

impl<C: Consumer> Consumer for Recorder<'_, C> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        self.consumer.output_closed()
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.consumer.note_losses(stats);
    }
}
