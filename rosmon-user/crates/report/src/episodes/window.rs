//! A property's most recent steps.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rosmon_engine::{Engine, Gauges};
use rosmon_event::Time;
use rosmon_spec::{Property, Scalar};
use serde::Serialize;

use super::episode::gauge_json;
use super::step::{Step, StepKind, keep};
use super::thinning::thin;

pub const STEPS_BEFORE: usize = 400;
/// Registrations and calls that a fast topic would push out.
pub const RARE_STEPS: usize = 20;
/// How often a value that changes between events is looked at.
pub const SAMPLE_PERIOD: Duration = Duration::from_millis(100);
const MAX_TRACED: usize = 800;

pub struct Window {
    pub property: String,
    pub formula: String,
    pub gauges: Gauges,
    /// Events so far.
    pub count: u64,
    /// Its property has stopped, and another may have its name.
    pub is_closed: bool,
    /// If it is asked for: all steps so far, thinned.
    trace: Option<Vec<Arc<Step>>>,
    recent: VecDeque<Arc<Step>>,
    rare: VecDeque<Arc<Step>>,
}

impl Window {
    pub fn new(property: &Property, engine: &mut Engine, keeps_trace: bool) -> Self {
        Self {
            property: property.name.clone(),
            formula: property.text.clone(),
            gauges: engine.gauges(property),
            count: 0,
            is_closed: false,
            trace: keeps_trace.then(Vec::new),
            recent: VecDeque::new(),
            rare: VecDeque::new(),
        }
    }

    pub fn is_due_for_sample(&self, now: Time) -> bool {
        let last = self.recent.back();
        self.gauges.drifts && !self.is_closed && last.is_none_or(|last| last.time != now)
    }

    pub fn values(&self, engine: &Engine) -> Vec<Option<Scalar>> {
        engine.read(&self.gauges).map(|it| keep(it?)).collect()
    }

    pub fn push(&mut self, time: Time, kind: StepKind, values: Vec<Option<Scalar>>) -> Arc<Step> {
        // Steps from before a backward jump of the clock would be out of order.
        if self.recent.back().is_some_and(|last| last.time > time) && !values.is_empty() {
            self.recent.clear();
            self.rare.clear();
            self.trace.iter_mut().for_each(Vec::clear);
        }
        if self.recent.len() == STEPS_BEFORE {
            let oldest = self.recent.pop_front();
            self.rare.extend(oldest.filter(|it| !it.is_routine()));
            if self.rare.len() > RARE_STEPS {
                self.rare.pop_front();
            }
        }
        self.count += u64::from(matches!(kind, StepKind::Event(_)));
        let step = Arc::new(Step {
            number: self.count,
            time,
            kind,
            values,
        });
        self.recent.push_back(Arc::clone(&step));
        if let Some(trace) = &mut self.trace {
            trace.push(Arc::clone(&step));
            thin(trace, 0, MAX_TRACED, &self.gauges.shown);
        }
        step
    }

    /// What a page needs to plot all of it.
    pub fn trace(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Trace<'a, G> {
            gauges: Vec<G>,
            steps: Vec<&'a Step>,
        }
        Trace {
            gauges: self.gauges.shown.iter().map(gauge_json).collect(),
            steps: self.trace.iter().flatten().map(|it| &**it).collect(),
        }
    }

    /// Oldest first.
    pub fn steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.rare.iter().chain(&self.recent)
    }

    /// False if the step is surely that of another instance than the one with `binding`.
    pub fn may_concern(&self, binding: &[(String, Scalar)], step: &Step) -> bool {
        let StepKind::Event(event) = &step.kind else {
            return true;
        };
        let (node, subject) = (event.node.as_ref(), event.subject.as_ref());
        self.gauges.may_concern(binding, event.kind, node, subject)
    }
}
