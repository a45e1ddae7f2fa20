//! What a message must be like, to draw no alert from a property as it stands.

use std::time::Duration;

use rosmon_event::{Band, Calm, FieldId, Time, TopicSet};
use rosmon_spec::{Occasion, Property, Rule};

use super::stepper::Stepper;
use crate::expression::Steadiness;
use crate::instances::InstanceId;
use crate::logic::{ANY_TRUTH, Letter, MonitorStatus};
use crate::slot::Slot;
use crate::triggers::Triggers;
use crate::truth::Truth;
use crate::variables::Variables;

/// The kernel must have heard by then that an episode may end.
const LEAD: Duration = Duration::from_millis(50);

#[derive(Clone, Default, PartialEq)]
struct Terms {
    /// Any of its messages may bring an alert.
    is_restless: bool,
    /// So may those that feed these variables.
    unsure: Vec<Slot>,
    bands: Vec<(FieldId, Band)>,
}

pub struct Lull {
    terms: Terms,
    /// They are to be worked out again by then.
    pub expires: Time,
    /// Nothing in an open episode can raise another alert.
    pub alerts_once: bool,
    /// Buffers, kept so that a review allocates nothing.
    next: Terms,
    truths: Vec<Truth>,
}

impl Lull {
    pub fn new(property: &Property) -> Self {
        Self {
            terms: Terms::default(),
            expires: Time::MAX,
            alerts_once: matches!(property.rule, Rule::Always(_))
                && property.severity_cases.is_empty()
                && property.handler(Occasion::Validation).is_none(),
            next: Terms::default(),
            truths: Vec::new(),
        }
    }

    /// Says whether its terms have changed. `has_exceptions` if its variables may change without a step.
    pub fn review(
        &mut self,
        stepper: &Stepper,
        has_exceptions: bool,
        variables: &Variables,
    ) -> bool {
        self.next.unsure.clear();
        self.next.bands.clear();
        self.expires = Time::MAX;
        self.next.is_restless = stepper.comparisons.has_parameters()
            || !self.is_spent(stepper, variables.now())
                && !self.is_at_rest(stepper, has_exceptions, variables);
        if self.next.is_restless {
            self.next.unsure.clear();
            self.next.bands.clear();
        }
        std::mem::swap(&mut self.terms, &mut self.next);
        self.terms != self.next
    }

    /// Whether it has no alert left to raise, for good or until its episode can end.
    fn is_spent(&mut self, stepper: &Stepper, now: Time) -> bool {
        let instance = &stepper.instances[InstanceId::FIRST];
        let is_silenced = self.alerts_once && !stepper.reporter.handlers.cuts(Occasion::Violation);
        match instance.episodes.earliest_end() {
            Some(end) if is_silenced && now < end - LEAD => self.expires = end - LEAD,
            _ => return instance.monitor.status() == MonitorStatus::Finished,
        }
        true
    }

    /// Whether no step brings a verdict while each comparison keeps its truth.
    fn is_at_rest(
        &mut self,
        stepper: &Stepper,
        has_exceptions: bool,
        variables: &Variables,
    ) -> bool {
        let (comparisons, instance) = (&stepper.comparisons, &stepper.instances[InstanceId::FIRST]);
        if stepper.hidden.is_in_gap() || instance.replay.is_some() {
            return false;
        }
        self.truths.clear();
        for (test, result) in comparisons.tests.iter().zip(&comparisons.results) {
            self.truths.push(match test.steadiness(variables) {
                Steadiness::Steady(truth) => truth,
                Steadiness::Within(truth, field, band) => {
                    self.next.bands.push((field, band));
                    truth
                }
                Steadiness::Unsure if stepper.reporter.counts.has_stepped && !has_exceptions => {
                    self.next.unsure.extend(test.slots());
                    *result
                }
                Steadiness::Unsure | Steadiness::Fickle => ANY_TRUTH,
            });
        }
        stepper.hidden.any.iter().all(|events| {
            instance.monitor.is_silent_under(Letter {
                events,
                tests: &self.truths,
                event: None,
            })
        })
    }

    /// Its engine's fields begin at `first_field`.
    pub fn add_to(
        &self,
        calm: &mut Calm,
        first_field: usize,
        triggers: &Triggers,
        variables: &Variables,
    ) {
        let unsure = self
            .terms
            .unsure
            .iter()
            .map(|it| &variables.get(*it).triggers);
        for triggers in unsure.chain(self.terms.is_restless.then_some(triggers)) {
            (triggers.traffic()).for_each(|topics: &TopicSet| calm.make_urgent(topics));
        }
        for (field, band) in &self.terms.bands {
            calm.confine(FieldId(first_field + field.0), *band);
        }
    }
}
