//! The engine joined to a report: what `run` and `replay` feed.

mod acting;
mod orders;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_engine::{PropertySummary, Status};
use rosmon_event::{Demand, DemandChange, Event, Observation, Observer, Rows, Time};
use rosmon_report::{ApiChange, CaptureStats, LostHandlers, Printer, Record, Storage, Store};
use rosmon_spec::Severity;

use super::control::Control;
use super::mutes::Mutes;
use super::reactions::Reactions;
use super::{
    Actors, CalmReview, Consumer, Diagnostics, EngineFactory, EngineSet, Reporting, Service,
};

/// How a run ended, leaving out properties of severity `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// No violation, but a property is blind or unchecked, or there was no graph.
    Inconclusive,
    Violated,
}

pub type Listener = Box<dyn Fn(Record<'_>)>;

/// What has gone wrong with the run itself.
#[derive(Clone, Default)]
pub struct Health {
    /// Those that can't be written at present, and why.
    pub failing: BTreeMap<Store, String>,
    pub lost_handlers: LostHandlers,
}

pub struct Checker {
    pub health: Health,
    /// Of a live run, for which alone `ready` is news.
    pub service: Option<Service>,
    pub losses: CaptureStats,
    pub engines: EngineSet,
    /// It is given each record too.
    pub listener: Option<Listener>,
    pub new_engine: EngineFactory,
    pub actors: Actors,
    pub mutes: Mutes,
    /// These two are of a live run.
    pub diagnostics: Option<Diagnostics>,
    pub control: Option<Control>,
    reactions: Reactions,
    also_wanted: Demand,
    demand_readers: Vec<Sender<DemandChange>>,
    episode: Option<(String, Severity)>,
    /// Of the latest tick or event, as the source stamped it.
    reached: Time,
    printer: Printer,
    clock_offset: i64,
    reporting: Option<Reporting>,
}

impl Checker {
    pub fn new(
        engines: EngineSet,
        new_engine: EngineFactory,
        printer: Printer,
        actors: Actors,
        reporting: Option<Reporting>,
    ) -> Self {
        Self {
            service: None,
            losses: CaptureStats::default(),
            new_engine,
            also_wanted: Demand::default(),
            demand_readers: Vec::new(),
            episode: None,
            reached: Time::default(),
            health: Health::default(),
            engines,
            listener: None,
            reporting,
            actors,
            mutes: Mutes::default(),
            diagnostics: None,
            control: None,
            reactions: Reactions::default(),
            printer,
            clock_offset: 0,
        }
    }

    /// Ends the properties that run, and gives the summary.
    pub fn end_input(&mut self, stats: CaptureStats) -> Vec<PropertySummary> {
        self.engines.end();
        self.report_notices();
        if let Some(lost) = self.actors.finish() {
            self.report_lost_handlers(lost);
        }
        let properties: Vec<_> = self
            .engines
            .endings()
            .into_iter()
            .map(|(_, it)| it)
            .collect();
        self.report(Record::Summary(&properties, stats));
        properties
    }

    /// Writes the summary, after which only the listener hears. A reader that has gone away is no error.
    pub fn finish(&mut self, stats: CaptureStats, is_strict: bool) -> Result<Outcome> {
        self.service.take().into_iter().for_each(Service::stop);
        let properties = self.end_input(stats);
        let written = self
            .reporting
            .take()
            .map(|it| it.write(&self.engines, stats));
        self.printer.finish().context("can't write the results")?;
        written.transpose()?;
        let is_violated =
            |it: &PropertySummary| it.status == Status::Violated && it.severity != Severity::Info;
        let is_inconclusive = |it: &PropertySummary| it.is_inconclusive(is_strict);
        Ok(if properties.iter().any(is_violated) {
            Outcome::Violated
        } else if properties.iter().any(is_inconclusive) || !self.engines.has_found_graph() {
            Outcome::Inconclusive
        } else {
            Outcome::Ok
        })
    }

    /// The gravest property that has begun an episode since the last call.
    pub fn take_episode(&mut self) -> Option<(String, Severity)> {
        self.episode.take()
    }

    pub fn note_storage(&mut self, change: &Storage) {
        match &change.fault {
            Some(fault) => self.health.failing.insert(change.store, fault.clone()),
            None => self.health.failing.remove(&change.store),
        };
        self.report(Record::Storage(self.wall_time(self.reached), change));
    }

    /// Adds this to each later demand of the rules.
    pub fn keep_wanted(&mut self, demand: &Demand) {
        self.also_wanted.append(demand);
    }

    /// Each change of a live run's demand. It is sent during a tick, and holds from that tick's end.
    pub fn demand_changes(&mut self) -> Receiver<DemandChange> {
        let (sender, changes) = mpsc::channel();
        self.demand_readers.push(sender);
        changes
    }

    fn send_demand_change(&mut self) {
        if let Some(mut change) = self.engines.take_change() {
            change.demand.append(&self.also_wanted);
            (self.demand_readers).retain(|reader| reader.send(change.clone()).is_ok());
        }
    }

    fn report(&mut self, record: Record<'_>) {
        self.listener.iter().for_each(|listener| listener(record));
        self.printer.print(record);
    }

    pub fn report_change(&mut self, change: &ApiChange) {
        self.report(Record::Change(self.wall_time(self.reached), change));
    }

    fn report_lost_handlers(&mut self, lost: LostHandlers) {
        self.health.lost_handlers += lost;
        self.report(Record::LostHandlers(self.wall_time(self.reached), lost));
    }

    /// The Unix time of a moment that the source stamped.
    pub fn wall_time(&self, time: Time) -> Time {
        Time::from_nanos(time.as_nanos().saturating_add(self.clock_offset))
    }

    #[inline]
    fn reach(&mut self, time: Time) {
        self.reached = time;
        if let Some(reporting) = &mut self.reporting
            && let Some(now) = self.engines.now()
        {
            reporting.note_time(now);
        }
    }

    /// What a live run does on each tick.
    fn serve(&mut self, time: Time) {
        let Some(service) = &mut self.service else {
            return;
        };
        let is_attaching = service.is_attaching();
        if service.try_ready(&self.actors) {
            self.report(Record::Ready(self.wall_time(time)));
        } else if let Some(outcome) = service.poll(&mut self.engines, &mut self.actors) {
            let outcome = outcome.as_ref().copied().map_err(String::as_str);
            self.report(Record::Reload(self.wall_time(time), outcome));
        }
        if !is_attaching {
            self.send_demand_change();
            self.take_orders();
            self.publish_diagnostics();
        }
    }
}

impl Observer for Checker {
    fn observe(&mut self, observation: Observation<'_>) {
        self.engines.observe(observation);
        if let Observation::Event(Event { time, .. }) | Observation::Tick(time) = observation {
            self.reach(time);
        }
        if !self.engines.output.notices.is_empty() || !self.engines.output.cuts.is_empty() {
            self.report_notices();
        }
        if self.reactions.next_review <= self.reached {
            self.react();
        }
        match observation {
            Observation::Ready(time) if let Some(service) = &mut self.service => {
                service.end_attach();
                self.actors.start_node();
                if service.try_ready(&self.actors) {
                    self.report(Record::Ready(self.wall_time(time)));
                }
            }
            Observation::Tick(time) => {
                self.report_acts();
                self.serve(time);
            }
            Observation::ClockOffset(nanos) => self.clock_offset = nanos,
            _ => {}
        }
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        let is_due = |last: &Time| self.reactions.next_review <= *last;
        if rows.times().last().is_none_or(is_due) {
            return 0;
        }
        let taken = self.engines.skim(rows);
        rows.times()[..taken].last().inspect(|it| self.reach(**it));
        taken
    }
}

impl Consumer for Checker {
    fn demand(&self) -> &Demand {
        self.engines.demand()
    }

    fn output_closed(&self) -> bool {
        self.printer.is_closed()
    }

    fn checker(&mut self) -> Option<&mut Checker> {
        Some(self)
    }

    fn start_over(&mut self) -> bool {
        self.engines.start_over();
        self.report_notices();
        (self.clock_offset, self.reactions) = (0, Reactions::default());
        true
    }

    fn patience(&self) -> Duration {
        self.time_to_act()
    }

    fn review_calm(&mut self) -> CalmReview {
        match self.service.as_ref().is_some_and(Service::is_attaching) {
            true => CalmReview::default(),
            false => self.engines.review_calm(),
        }
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.losses = stats;
    }
}
