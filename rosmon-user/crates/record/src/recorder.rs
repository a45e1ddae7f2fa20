//! Wraps a consumer, and sends a copy of all that it observes to the writer thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_event::{
    Demand, DemandChange, Event, EventKind, Gap, GapId, GapIds, Glob, Issuer, Observation,
    Observer, Scope, Time,
};
use rosmon_monitor::{CalmReview, Checker, Consumer};
use rosmon_report::{CaptureStats, Storage, Store, diagnose};

use super::entry::{Copier, Entry, Marker};
use super::journal::{Begin, Choices, End, VERSION};
use super::scope::{Keep, TopicScope};
use super::writer::{Command, Writer};
use super::{evidence, rotation, unrecorded};

/// Past this backlog, messages are left out of the recording. At twice this, it stops.
const MAX_BACKLOG: usize = 64 << 20;
/// A message that is left out still moves the time on, once in this long.
const TICK_PERIOD: Duration = Duration::from_millis(100);
const BATCH: usize = 256;

#[derive(Default)]
pub struct Settings {
    pub rotation: Option<rotation::Settings>,
    pub evidence: Option<evidence::Settings>,
    /// Topics to copy whole, watched or not.
    pub whole: Vec<Glob>,
    pub choices: Choices,
    /// True for a replay, which may wait for the disk. A live run must not.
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
    /// What the recording's header says that it holds. It stays watched when the rules change.
    declared: Demand,
    scope: TopicScope,
    /// `None` where no rules are checked.
    demand_changes: Option<Receiver<DemandChange>>,
    next_tick: Time,
    changes: Receiver<Storage>,
    stores: Vec<Store>,
    has_failed: bool,
    copier: Copier,
    batch: Vec<Command>,
    /// `None` once the recording has stopped.
    commands: Option<Sender<Vec<Command>>>,
    writer: Option<JoinHandle<()>>,
    backlog: Arc<AtomicUsize>,
    may_wait: bool,
    /// Open in the recording alone, while messages are left out.
    gap: Option<GapId>,
    gap_ids: GapIds,
}

impl<'c, C: Consumer> Recorder<'c, C> {
    pub fn start(settings: Settings, consumer: &'c mut C) -> Result<Self> {
        let whole = settings
            .whole
            .into_iter()
            .map(|glob| (EventKind::Send, glob));
        let whole: Vec<_> = whole.collect();
        let mut demand = consumer.demand().clone();
        let mut declared = consumer
            .checker()
            .map_or(&demand, |it| it.engines.demand())
            .clone();
        demand.whole.extend_from_slice(&whole);
        declared.whole.extend(whole);
        let demand_changes = consumer.checker().map(|checker| {
            checker.keep_wanted(&declared);
            checker.demand_changes()
        });
        let evidence = settings.evidence.map(|it| it.open()).transpose()?;
        let rotation = settings.rotation.map(|it| it.open()).transpose()?;
        let stores = (rotation.iter().map(|_| Store::Recording))
            .chain(evidence.iter().map(|_| Store::Evidence))
            .collect();
        let (sender, changes) = mpsc::channel();
        let now = jiff::Timestamp::now();
        let backlog = Arc::<AtomicUsize>::default();
        let writer = Writer {
            rotation,
            evidence,
            begin: Begin {
                version: VERSION,
                run: now.to_string(),
                part: 0,
                watched: unrecorded::watched(&declared),
                choices: settings.choices,
                checkpoint: 0,
                evidence: false,
                rank: None,
            },
            new_engine: consumer.checker().map(|it| it.new_engine.clone()),
            start: Time::from_nanos(now.as_nanosecond().try_into().unwrap_or_default()),
            backlog: backlog.clone(),
            changes: sender,
        };
        let (commands, receiver) = mpsc::channel();
        let writer = thread::Builder::new()
            .name("recorder".to_owned())
            .spawn(move || writer.run(&receiver));
        Ok(Self {
            scope: TopicScope::new(declared.clone(), demand_changes.is_some()),
            demand_changes,
            consumer,
            demand,
            declared,
            next_tick: Time::MIN,
            changes,
            stores,
            has_failed: false,
            copier: Copier::default(),
            batch: Vec::new(),
            commands: Some(commands),
            writer: Some(writer.context("can't start the recorder's thread")?),
            backlog,
            may_wait: settings.may_wait,
            gap: None,
            gap_ids: GapIds::new(Issuer::Recorder),
        })
    }

    /// Waits until all is on disk, unless the disk has hung. Says whether all could be written.
    #[must_use]
    pub fn finish(mut self, stats: CaptureStats) -> bool {
        let CaptureStats {
            packets_lost,
            bytes_copied,
        } = stats;
        self.batch.push(Command::End(End {
            packets_lost,
            bytes_copied,
            last: true,
        }));
        self.send();
        let writer = self.commands.take().and(self.writer.take());
        if writer.is_some_and(|it| it.join().is_err()) {
            self.stop_recording("its thread failed");
        }
        self.pass_on_changes();
        !self.has_failed
    }

    fn pass_on_changes(&mut self) {
        for change in self.changes.try_iter() {
            self.has_failed |= change.fault.is_some();
            self.consumer
                .checker()
                .into_iter()
                .for_each(|it| it.note_storage(&change));
        }
    }

    fn stop_recording(&mut self, why: &str) {
        diagnose(format_args!("RECORDING STOPPED: {why}. Monitoring goes on"));
        (self.commands, self.has_failed) = (None, true);
        for &store in &self.stores {
            let fault = Some(why.to_owned());
            let change = Storage { store, fault };
            self.consumer
                .checker()
                .into_iter()
                .for_each(|it| it.note_storage(&change));
        }
    }

    /// What may be stored of it. `is_due` says that an episode has just begun.
    fn within_scope<'a>(
        &mut self,
        observation: Observation<'a>,
        is_due: bool,
    ) -> Option<Observation<'a>> {
        let Observation::Event(event) = observation else {
            return Some(observation);
        };
        let topic = event.topic.filter(|_| event.kind.is_traffic());
        match topic.map_or(Keep::Message, |topic| self.scope.of(topic)) {
            Keep::Message => Some(observation),
            Keep::Event => Some(Observation::Event(Event {
                message: None,
                ..event
            })),
            Keep::Nothing if is_due || event.time >= self.next_tick => {
                self.next_tick = event.time + TICK_PERIOD;
                Some(Observation::Tick(event.time))
            }
            Keep::Nothing => None,
        }
    }

    fn record(&mut self, observation: Observation<'_>) {
        while self.may_wait
            && self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG / 8
            && self.writer.as_ref().is_some_and(|it| !it.is_finished())
        {
            self.send();
            thread::sleep(Duration::from_millis(1));
        }
        let backlog = self.backlog.load(Ordering::Relaxed);
        if backlog > 2 * MAX_BACKLOG {
            return self.stop_recording("the disk takes nothing more");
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
                self.push(Entry::Marker(Marker::GapClosed {
                    time: event.time,
                    id,
                    missed: true,
                }));
            }
        }
        if let Some(entry) = self.copier.copy(observation) {
            self.push(entry);
        }
    }

    fn follow_demand(&mut self) {
        if let Some(changes) = &self.demand_changes
            && changes.try_iter().last().is_some()
            && let Some(checker) = self.consumer.checker()
        {
            let mut kept = self.declared.clone();
            kept.append(checker.engines.demand());
            self.scope.set_demand(kept);
        }
    }

    fn leave_out(&mut self, time: Time) {
        if self.gap.is_none() {
            let reason = "the recorder fell behind, and left messages out";
            diagnose(format_args!("{reason}; they are still checked"));
            let id = *self.gap.insert(self.gap_ids.issue());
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
        self.backlog
            .fetch_add(entry.memory_size(), Ordering::Relaxed);
        self.batch.push(Command::Entry(entry));
    }

    fn send(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        if self
            .commands
            .as_ref()
            .is_some_and(|it| it.send(batch).is_err())
        {
            self.stop_recording("its thread failed");
        }
    }
}

impl<C: Consumer> Observer for Recorder<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.consumer.observe(observation);
        if matches!(observation, Observation::Tick(_)) {
            self.follow_demand();
        }
        if self.commands.is_some() {
            let episode = self.consumer.checker().and_then(Checker::take_episode);
            if let Some(observation) = self.within_scope(observation, episode.is_some()) {
                self.record(observation);
            }
            self.batch
                .extend(episode.map(|(property, severity)| Command::Episode(property, severity)));
            if self.batch.len() >= BATCH || matches!(observation, Observation::Tick(_)) {
                self.send();
                self.pass_on_changes();
            }
        }
    }

    fn await_input(&mut self) {
        self.consumer.await_input();
    }
}

/// It hides its consumer's checker, since the writer's engine would not follow a checkpoint restored there.
impl<C: Consumer> Consumer for Recorder<'_, C> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        self.consumer.output_closed()
    }

    fn patience(&self) -> Duration {
        self.consumer.patience()
    }

    fn review_calm(&mut self) -> CalmReview {
        self.consumer.review_calm()
    }

    fn start_over(&mut self) -> bool {
        let has_started_over = self.consumer.start_over();
        self.batch
            .extend(has_started_over.then_some(Command::NextRun));
        self.next_tick = Time::MIN;
        has_started_over
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.consumer.note_losses(stats);
    }
}
