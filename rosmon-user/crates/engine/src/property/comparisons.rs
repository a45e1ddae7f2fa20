//! A property's comparisons, and their results in the present step.

use rosmon_event::{EventKind, Time};
use rosmon_spec::{EventKey, Measure, Property, Scalar, Term};

use super::shape::{false_premise, lone_conjuncts};
use crate::expression::Test;
use crate::slot::{ParameterSlot, Slot};
use crate::truth::{Cause, Truth};
use crate::variables::{Memory, Moment, Variables};

pub struct Comparisons {
    pub tests: Vec<Test>,
    /// Of `tests`, when they were last run.
    pub results: Vec<Truth>,
    /// The variables that the tests read.
    pub read: Vec<Slot>,
    /// The `event.KEY`s that the tests read.
    pub keys: Vec<(EventKey, ParameterSlot)>,
    parameters: Vec<ParameterSlot>,
    /// The tests that no step has decided yet, each with the reason that it was last unknown.
    pub undecided: Vec<(usize, Option<Cause>)>,
    /// Each test that a topic's silence can fail, with the variable that measures the silence.
    silences: Vec<(usize, Slot)>,
    tests_of_time: Vec<usize>,
    /// The tests that stand alone in `[] a and b and ...`.
    conjuncts: Vec<usize>,
    /// The results that make the premise of `[] premise => ...` false.
    false_premise: Vec<(usize, bool)>,
}

impl Comparisons {
    pub fn new(tests: Vec<Test>, property: &Property, variables: &mut Variables) -> Self {
        let sides = (tests.iter()).flat_map(|test| [&test.source.left, &test.source.right]);
        let keys = variables.parameters.keys_read_by(sides);
        let is_cap = |index: usize| property.needs.caps.contains(&tests[index].source);
        let is_silence = |slot: Slot| {
            let variable = variables.get(slot);
            matches!(variable.memory, Memory::Age(_) | Memory::Count(_))
                && !variable.patterns.is_empty()
                && variable
                    .patterns
                    .iter()
                    .all(|it| it.kind == EventKind::Send)
        };
        let uncapped = (0..tests.len()).filter(|&index| !is_cap(index));
        let inputs = |index: usize| tests[index].slots().iter().map(move |&slot| (index, slot));
        let silences = uncapped.clone().flat_map(inputs);
        Self {
            results: vec![Truth::FALSE; tests.len()],
            read: slots_read_by(&tests),
            keys,
            silences: silences.filter(|(_, slot)| is_silence(*slot)).collect(),
            undecided: uncapped.map(|index| (index, None)).collect(),
            tests_of_time: (0..tests.len())
                .filter(|&it| reads_time(&tests[it]))
                .collect(),
            false_premise: false_premise(property, &tests),
            conjuncts: lone_conjuncts(property, &tests),
            parameters: (property.parameters.iter())
                .map(|name| variables.parameters.slot(name))
                .collect(),
            tests,
        }
    }

    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty()
    }

    pub fn reads_time(&self) -> bool {
        !self.tests_of_time.is_empty()
    }

    /// The variables that measure the silence of a topic.
    pub fn silences(&self) -> impl Iterator<Item = Slot> {
        self.silences.iter().map(|(_, slot)| *slot)
    }

    /// Sets the parameters to an instance's `values`, and the keys to those of the event.
    #[inline(never)]
    pub fn bind(&self, values: &[Option<Scalar>], moment: Moment<'_>, variables: &mut Variables) {
        variables.parameters.set_keys(&self.keys, moment);
        for (slot, value) in self.parameters.iter().zip(values) {
            variables.parameters.set(*slot, value.as_ref());
        }
    }

    #[inline]
    pub fn needs_binding(&self) -> bool {
        !self.keys.is_empty() || self.has_parameters()
    }

    #[inline(always)]
    pub fn run(&mut self, variables: &Variables) {
        for (index, (test, result)) in (0..).zip(self.tests.iter().zip(&mut self.results)) {
            *result = test.evaluate(variables, Cause::IllTyped(index));
        }
    }

    pub fn set_unknown(&mut self, cause: Cause) {
        self.results.fill(Truth::unknown(cause));
    }

    /// The tests have just been run for an instance that gives verdicts.
    #[inline(never)]
    pub fn note_decided(&mut self) {
        self.undecided.retain_mut(|(test, cause)| {
            *cause = self.results[*test].cause();
            cause.is_some()
        });
    }

    /// While time stands still, a rate only grows and a stamp is never old.
    #[inline(never)]
    pub fn withhold_tests_of_time(&mut self, is_stalled: bool) {
        for &test in &self.tests_of_time {
            let slot = self.tests[test].slots().first().filter(|_| !is_stalled);
            self.results[test] =
                Truth::unknown(slot.map_or(Cause::Gap, |&it| Cause::WarmingUp(it)));
        }
    }

    /// For a latched message, `now - stamp` would measure how long it was latched, and not its delay.
    pub fn withhold_tests_of_arrival(&mut self, variables: &Variables) {
        for &index in &self.tests_of_time {
            let test = &self.tests[index];
            if let Some(&slot) = test.slots().iter().find(|&&it| variables.was_updated(it))
                && !test.is_clock_driven()
            {
                self.results[index] = Truth::unknown(Cause::WarmingUp(slot));
            }
        }
    }

    /// While a robot boots, the silence of a stream that has not begun is no fault. A step that
    /// brings another value is not excused: to drive before the lidar is up is still a violation.
    #[inline]
    pub fn excuse_awaited_streams(&mut self, is_message: bool, variables: &Variables) {
        if self.silences.is_empty() {
            return;
        }
        let is_value = |slot: &Slot| !self.silences().any(|own| own == *slot);
        let mut values = self.read.iter().copied().filter(is_value);
        if is_message && values.any(|slot| variables.was_updated(slot)) {
            return;
        }
        for &(test, slot) in &self.silences {
            if variables.is_awaited(slot) {
                self.results[test] = Truth::unknown(Cause::WarmingUp(slot));
            }
        }
    }

    /// The results as of when the present event really happened, if that time is unknown.
    pub fn backdated_results(&self, variables: &Variables) -> Vec<Truth> {
        let backdate = |(test, &result): (&Test, &Truth)| {
            let is_of_event = test.slots().iter().all(|&it| variables.was_updated(it));
            match is_of_event && !test.is_clock_driven() {
                true => result,
                false => Truth::unknown(Cause::BeforeAttach),
            }
        };
        self.tests.iter().zip(&self.results).map(backdate).collect()
    }

    /// The results of the clock-driven tests that differ from instance to instance.
    pub fn own_clocked_results(&self) -> impl Iterator<Item = Truth> {
        let results = self.tests.iter().zip(&self.results);
        let own = results.filter(|(test, _)| test.is_clock_driven() && test.reads_parameter());
        own.map(|(_, result)| *result)
    }

    /// The earliest time at which a result may differ with no event.
    pub fn next_change(&self, variables: &Variables) -> Option<Time> {
        let changes = self.tests.iter().filter_map(|it| it.next_change(variables));
        changes.min()
    }

    pub fn awaits_first_value(&self, variables: &Variables) -> bool {
        let mut results = self.tests.iter().zip(&self.results);
        results.any(|(test, &result)| test.awaited_slot(result, variables).is_some())
    }

    /// Whether all that is unknown is a conjunct whose topics have not begun. `[] a and b` means
    /// the same as `[] a` beside `[] b`, and `[] b` would not have taken this step.
    pub fn awaits_only_conjuncts(&self, variables: &Variables) -> bool {
        let mut unknown = (0..self.tests.len()).filter(|&it| self.results[it].cause().is_some());
        unknown.clone().next().is_some()
            && unknown.all(|it| self.conjuncts.contains(&it) && self.has_not_begun(it, variables))
    }

    /// If no topic of the premise has begun, the results that make it false. Nothing has triggered
    /// the rule then: an e-stop whose first message says `true` was not pressed all along.
    pub fn untriggered_results(&self, variables: &Variables) -> &[(usize, bool)] {
        match (self.false_premise.iter()).all(|(test, _)| self.has_not_begun(*test, variables)) {
            true => &self.false_premise,
            false => &[],
        }
    }

    /// Whether none of the variables that this test reads has had a value.
    fn has_not_begun(&self, index: usize, variables: &Variables) -> bool {
        let test = &self.tests[index];
        test.awaited_slot(self.results[index], variables).is_some()
            && test.slots().iter().all(|&it| !variables.get(it).was_read)
    }
}

pub fn slots_read_by(tests: &[Test]) -> Vec<Slot> {
    let mut read = Vec::new();
    for slot in tests.iter().flat_map(Test::slots) {
        if !read.contains(slot) {
            read.push(*slot);
        }
    }
    read
}

fn reads_time(test: &Test) -> bool {
    test.is_clock_driven()
        || test.has_part(&|part| match part {
            Term::History(history) => matches!(history.measure, Measure::Interval(_)),
            _ => *part == Term::Now,
        })
}
