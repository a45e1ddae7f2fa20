//! What carries out the handlers' actions: the process for `exec`, rosmon's node and the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rosmon_engine::{Actions, Cut};
use rosmon_event::Name;
use rosmon_gate::{Ban, Gate};
use rosmon_node::{Node, Report};
use rosmon_report::{Act, Executor, Format, Json, LostHandlers, Record, diagnose};
use rosmon_spec::{Protection, Target};

use super::EngineSet;
use super::engine_set::ScenarioSet;

/// Between two actions of a property that rosmon's own messages have set off.
const ECHO_PAUSE: Duration = Duration::from_secs(1);
const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// An `exec`'s program gets the record as its input.
type Job = (Actions, String);

struct Echo {
    next: Instant,
    /// The latest that came too soon.
    waiting: Option<Job>,
    is_reported: bool,
}

#[derive(Default)]
pub struct Actors {
    pub runs_handlers: bool,
    /// `None` where there is no `exec` to run.
    pub executor: Option<Executor>,
    pub node: Node,
    /// Of a live run.
    pub gate: Option<Gate>,
    /// For each that the node sends to, whether a message would reach nobody.
    pub unheard: BTreeMap<Arc<Target>, bool>,
    has_settled: bool,
    echoes: BTreeMap<String, Echo>,
    acts: Vec<Act>,
    lost: LostHandlers,
    /// The actions whose failure has been explained since the last report.
    explained: BTreeSet<String>,
    last_report: Option<Instant>,
}

impl Actors {
    /// Before any of its properties runs.
    pub fn prepare(&mut self, set: &ScenarioSet) {
        self.node.add(&set.outlets);
        for outlet in set.outlets.iter().filter(|it| !it.is_optional) {
            self.unheard.entry(Arc::clone(&outlet.target)).or_default();
        }
    }

    /// Once a reload is over. It has `protections` unless it was refused.
    pub fn follow(&mut self, engines: &EngineSet, protections: Option<Vec<Protection>>) {
        let handlers = engines.members().flat_map(|it| &it.property.handlers);
        let used = BTreeSet::from_iter(handlers.flat_map(|it| &it.messages).map(|it| &it.target));
        self.node
            .retain(|it| it.is_optional || used.contains(&it.target));
        self.unheard.retain(|it, _| used.contains(it));
        self.gate
            .iter()
            .zip(protections)
            .for_each(|(gate, it)| gate.protect(it));
    }

    /// In the watched graph's network namespace.
    pub fn start_node(&mut self) {
        if let Err(error) = self.node.start() {
            diagnose(format_args!("can't start rosmon's own node: {error}"));
        }
    }

    /// For a replay, whose first verdict may come at once.
    pub fn await_links(&mut self) {
        while !self.has_links()
            && let Some(report) = self.node.await_report()
        {
            self.take_report(report);
        }
    }

    pub fn has_links(&self) -> bool {
        self.has_settled || !self.node.is_running()
    }

    /// `sender` is the node whose event has set the property off.
    pub fn perform(
        &mut self,
        property: &str,
        sender: Option<&Name>,
        actions: &Actions,
        record: Record<'_>,
    ) {
        if !self.runs_handlers || *actions == Actions::default() {
            return;
        }
        let mut input = Vec::new();
        if !actions.commands.is_empty() {
            Json.write(record, &mut input)
                .expect("memory takes any write");
        }
        let job = (
            actions.clone(),
            String::from_utf8_lossy(&input).into_owned(),
        );
        if sender != Some(&self.node.name) {
            // A stop that has had to wait must not come after a later word.
            self.echoes.get_mut(property).map(|it| it.waiting.take());
            return self.run(job);
        }
        let now = Instant::now();
        let echo = self.echoes.entry(property.to_owned()).or_insert(Echo {
            next: now,
            waiting: None,
            is_reported: false,
        });
        if echo.next <= now {
            (echo.next, echo.waiting) = (now + ECHO_PAUSE, None);
            return self.run(job);
        }
        echo.waiting = Some(job);
        if !std::mem::replace(&mut echo.is_reported, true) {
            self.acts.push(Act::Loop {
                property: property.to_owned(),
            });
        }
    }

    fn run(&mut self, (actions, input): Job) {
        for (target, content) in actions.messages {
            match content.map(|it| self.node.send(Arc::clone(&target), it)) {
                Ok(has_room) => self.lost.dropped += u64::from(!has_room),
                Err(why) => self.fail(target.to_string(), &why),
            }
        }
        if let Some(executor) = &mut self.executor {
            (actions.commands.into_iter()).for_each(|it| executor.run(it, input.clone()));
        }
    }

    pub fn cut(&mut self, Cut { property, offender }: Cut) {
        let Some(gate) = self.gate.as_ref().filter(|_| self.runs_handlers) else {
            return;
        };
        let action = format!("cut in {property}");
        let ban = offender.map(|it| Ban {
            usage: it.usage,
            name: it.name,
            node: it.node,
            pid: it.pid.map(|it| it.0),
            property,
        });
        let ban =
            ban.ok_or_else(|| "no node's message or call has brought the violation".to_owned());
        if let Err(why) = ban.and_then(|it| gate.cut(it)) {
            self.fail(action, &why);
        }
    }

    fn fail(&mut self, action: String, why: &str) {
        self.lost.failed += 1;
        if !self.explained.contains(&action) {
            diagnose(format_args!("{action}: {why}"));
            self.explained.insert(action);
        }
    }

    fn take_report(&mut self, report: Report) {
        match report {
            Report::Settled => self.has_settled = true,
            Report::Failed(target, why) => self.fail(target.to_string(), &why),
            Report::Standing(target, reason) => {
                self.unheard
                    .entry(Arc::clone(&target))
                    .and_modify(|it| *it = reason.is_some());
                let (action, name, ok) =
                    (target.action(), target.name.to_string(), reason.is_none());
                self.acts.push(Act::Target {
                    action,
                    name,
                    ok,
                    reason,
                });
            }
        }
    }

    /// To be called on each tick. Gives what there is to report; the losses at most once a second.
    pub fn poll(&mut self) -> (Vec<Act>, Option<LostHandlers>) {
        while let Some(report) = self.node.next_report() {
            self.take_report(report);
        }
        let due = self
            .echoes
            .values_mut()
            .filter(|it| it.waiting.is_some() && it.next <= Instant::now());
        let due = due.filter_map(|it| {
            it.next = Instant::now() + ECHO_PAUSE;
            it.waiting.take()
        });
        Vec::from_iter(due).into_iter().for_each(|it| self.run(it));
        self.lost += self
            .executor
            .as_mut()
            .and_then(Executor::take_losses)
            .unwrap_or_default();
        let is_due = self.lost != LostHandlers::default()
            && self
                .last_report
                .is_none_or(|it| it.elapsed() >= REPORT_PERIOD);
        if is_due {
            self.last_report = Some(Instant::now());
            self.explained.clear();
        }
        (
            std::mem::take(&mut self.acts),
            is_due.then(|| std::mem::take(&mut self.lost)),
        )
    }

    /// Waits for the handlers that still run. Nothing is carried out after this.
    pub fn finish(&mut self) -> Option<LostHandlers> {
        self.runs_handlers = false;
        let reports = std::mem::take(&mut self.node).finish().into_iter();
        reports
            .filter(|it| matches!(it, Report::Failed(..)))
            .for_each(|it| self.take_report(it));
        self.lost += self
            .executor
            .take()
            .and_then(Executor::finish)
            .unwrap_or_default();
        Some(std::mem::take(&mut self.lost)).filter(|it| *it != LostHandlers::default())
    }
}
