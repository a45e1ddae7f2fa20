//! What a long run does beside checking: it shows that its loop turns, and takes up new scenarios.

use std::sync::mpsc::{self, Receiver};

use rosmon_report::Supervisor;
use rosmon_spec::Protection;

use super::engine_set::{Change, Edit, ScenarioSet};
use super::{Actors, EngineSet};

const MONITORING: &str = "monitoring";

/// An error says why the earlier scenarios stay.
type Outcome = Result<(), String>;

pub struct Service {
    supervisor: Option<Supervisor>,
    /// The scenarios, each time that they have been read again.
    readings: Receiver<Result<ScenarioSet, String>>,
    stage: Stage,
    pub when_ready: Option<Box<dyn FnOnce()>>,
}

enum Stage {
    Attaching,
    /// The attach is over, and the handlers' links are awaited.
    Linking,
    Running,
    Reloading(Receiver<Outcome>, Vec<Protection>),
}

impl Service {
    pub fn new(
        supervisor: Option<Supervisor>,
        readings: Receiver<Result<ScenarioSet, String>>,
    ) -> Self {
        Self {
            supervisor,
            readings,
            stage: Stage::Attaching,
            when_ready: None,
        }
    }

    pub fn end_attach(&mut self) {
        self.stage = Stage::Linking;
    }

    /// Says whether it has become ready now.
    pub fn try_ready(&mut self, actors: &Actors) -> bool {
        let is_due = matches!(self.stage, Stage::Linking) && actors.has_links();
        if is_due {
            self.stage = Stage::Running;
            self.supervisor.iter().for_each(|it| it.ready(MONITORING));
            self.when_ready.take().into_iter().for_each(|act| act());
        }
        is_due
    }

    pub fn is_attaching(&self) -> bool {
        matches!(self.stage, Stage::Attaching)
    }

    /// To be called on each tick. Gives the outcome of a reload, when one ends.
    pub fn poll(&mut self, engines: &mut EngineSet, actors: &mut Actors) -> Option<Outcome> {
        if let Some(supervisor) = &mut self.supervisor {
            supervisor.feed_watchdog();
        }
        let outcome = match &mut self.stage {
            Stage::Attaching | Stage::Linking => return None,
            Stage::Reloading(outcome, protections) => {
                let outcome = outcome.try_recv().ok()?;
                actors.follow(
                    engines,
                    outcome.is_ok().then(|| std::mem::take(protections)),
                );
                outcome
            }
            Stage::Running => {
                let reading = self.readings.try_recv().ok()?;
                self.supervisor.iter().for_each(Supervisor::reloading);
                match reading {
                    Ok(set) => {
                        actors.prepare(&set);
                        actors.start_node();
                        let protections = set.protections();
                        self.stage = Stage::Reloading(propose(set, engines), protections);
                        return None;
                    }
                    Err(why) => Err(why),
                }
            }
        };
        self.stage = Stage::Running;
        let status = match &outcome {
            Ok(()) => MONITORING.to_owned(),
            Err(why) => format!("{MONITORING} with the earlier scenarios: {why}"),
        };
        self.supervisor.iter().for_each(|it| it.ready(&status));
        Some(outcome)
    }

    pub fn stop(self) {
        self.supervisor.into_iter().for_each(Supervisor::stopping);
    }
}

fn propose(set: ScenarioSet, engines: &mut EngineSet) -> Receiver<Outcome> {
    let (sender, outcome) = mpsc::channel();
    engines.propose(Change {
        edit: Edit::All(set),
        done: Box::new(move |outcome| drop(sender.send(outcome))),
    });
    outcome
}
