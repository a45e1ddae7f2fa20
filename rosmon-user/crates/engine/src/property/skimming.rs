//! Steps a property over a run of like messages, a stride at a time, for as long as it has no news.

use rosmon_event::{Cell, Event, Rows, Time};
use rosmon_spec::Occasion;

use super::{Plan, RunningProperty};
use crate::episode::Outcome;
use crate::expression::Limit;
use crate::instances::InstanceId;
use crate::logic::{Letter, Stride};
use crate::shared::Shared;
use crate::truth::{Cause, Truth};
use crate::variables::Variables;

/// One property's part in a run.
pub struct Skim<'a> {
    pub index: usize,
    events: &'a [Truth],
    /// For each test, what it reads. Without that, it comes out the same throughout.
    columns: Vec<Option<&'a [Cell]>>,
    /// Of the present stride.
    tests: Vec<u64>,
    violations: u64,
}

fn letter_at<'a>(step: u32, stride: Stride<'a>, results: &'a mut [Truth]) -> Letter<'a> {
    for (result, word) in results.iter_mut().zip(stride.tests) {
        *result = Truth::from(word >> step & 1 == 1);
    }
    Letter {
        events: stride.events,
        tests: results,
        event: None,
    }
}

impl RunningProperty {
    /// `None` unless its steps are plain enough. `plan` is for the rows' event.
    pub fn begin_skim<'a>(
        &self,
        (index, plan): &'a (usize, Plan),
        rows: Rows<'a>,
        variables: &Variables,
    ) -> Option<Skim<'a>> {
        let (stepper, comparisons) = (&self.stepper, &self.stepper.comparisons);
        let is_settled = stepper.reporter.counts.has_stepped
            && stepper.instances[InstanceId::FIRST].replay.is_none()
            && !stepper.hidden.is_in_gap()
            && stepper.blindness.is_at_rest();
        let is_plain = self.exceptions.is_empty()
            && !comparisons.needs_binding()
            && !comparisons.reads_time()
            && comparisons.undecided.is_empty()
            && !stepper.meter.is_metered();
        (is_settled && is_plain).then_some(())?;
        let (mut columns, mut tests) = (Vec::new(), Vec::new());
        for test in &comparisons.tests {
            let (column, word) = match test.slots().iter().any(|it| plan.slots.contains(it)) {
                true => (
                    Some(rows.column(variables.plain_field(test.limit()?.slot())?)?),
                    0,
                ),
                false => {
                    let truth = test.evaluate(variables, Cause::IllTyped(0)).plain()?;
                    (None, u64::from(truth).wrapping_neg())
                }
            };
            columns.push(column);
            tests.push(word);
        }
        Some(Skim {
            index: *index,
            events: plan.events(),
            columns,
            tests,
            violations: 0,
        })
    }

    /// How many it could take of the steps at these `times`, which begin at the row `first`.
    pub fn foresee(
        &self,
        skim: &mut Skim<'_>,
        first: usize,
        mut times: &[Time],
        event: &Event<'_>,
    ) -> usize {
        let (stepper, instance) = (&self.stepper, &self.stepper.instances[InstanceId::FIRST]);
        let episode_end = instance.episodes.earliest_end();
        // From then on, its end is a deadline.
        if let Some(end) = episode_end {
            times = &times[..times.partition_point(|it| *it < end)];
        }
        let limits = stepper.comparisons.tests.iter().map(|it| it.limit());
        for ((limit, column), word) in limits.zip(&skim.columns).zip(&mut skim.tests) {
            if let Some((limit, column)) = limit.zip(*column) {
                let plain;
                (*word, plain) = limit.judge_all(&column[first..][..times.len()]);
                times = &times[..plain];
            }
        }
        let stride = skim.stride(times, event);
        let violations = (!times.is_empty()).then(|| instance.monitor.foresee(stride));
        let Some(violations) = violations.flatten() else {
            return 0;
        };
        skim.violations = violations;
        let severity = stepper.reporter.usual_severity;
        let is_told = instance.episodes.has_alerted(Occasion::Violation, severity);
        match is_told && self.lull.alerts_once {
            true => times.len(),
            false => times.len().min(violations.trailing_zeros() as usize),
        }
    }

    /// Takes the steps that it has foreseen, or only the first of them.
    pub fn take_stride(
        &mut self,
        skim: &Skim<'_>,
        first: usize,
        times: &[Time],
        event: &Event<'_>,
    ) {
        let (stepper, stride) = (&mut self.stepper, skim.stride(times, event));
        let instance = &mut stepper.instances[InstanceId::FIRST];
        instance.monitor.take_stride(stride);
        let tests = &stepper.comparisons.tests;
        let read = || {
            let columns = tests.iter().zip(&skim.columns);
            columns.filter_map(|(test, column)| Some((test, test.limit()?, &(*column)?[first..])))
        };
        let distance = |limit: &Limit, cell: Cell| limit.judge(cell).map_or(f64::NAN, |it| it.1);
        let measure = |step: usize| {
            read().for_each(|(test, limit, cells)| test.set_distance(distance(limit, cells[step])));
        };
        let nearer = |than: f64| {
            let mut steady = tests
                .iter()
                .zip(&skim.columns)
                .filter(|(_, it)| it.is_none());
            let mut steps = u64::from(steady.any(|(it, _)| it.distance() < than)).wrapping_neg();
            for (_, limit, cells) in read() {
                for (step, cell) in cells[..times.len()].iter().enumerate() {
                    steps |= u64::from(distance(limit, *cell) < than) << step;
                }
            }
            steps
        };
        if let Some(scores) = &mut stepper.scores {
            scores.take_stride(stride, tests, (measure, nearer));
        }

        let (violations, counts) = (skim.violations & stride.all(), &mut stepper.reporter.counts);
        counts.steps += times.len() as u64;
        let (results, mut next) = (&mut stepper.comparisons.results, 0);
        if let Some(last) = violations.checked_ilog2() {
            let count = violations.count_ones().into();
            let letter = letter_at(last, stride, results);
            (stepper.reporter).record_repeats(
                &mut instance.episodes,
                times[last as usize],
                count,
                letter,
            );
            next = last + 1;
        }
        for step in next..times.len() as u32 {
            if !instance.episodes.is_open() || instance.episodes.end().is_some() {
                break;
            }
            (instance.episodes).passed(
                times[step as usize],
                letter_at(step, stride, results),
                Outcome::Held,
            );
        }
    }

    /// The variables have had the last event that it has taken.
    pub fn end_skim(&mut self, skim: &Skim<'_>, event: &Event<'_>, shared: &mut Shared) {
        self.stepper.events.copy_from_slice(skim.events);
        self.stepper.end_strides(event, shared);
    }
}

impl Skim<'_> {
    fn stride<'a>(&'a self, times: &'a [Time], event: &'a Event<'a>) -> Stride<'a> {
        Stride {
            times,
            events: self.events,
            tests: &self.tests,
            event,
        }
    }
}
