//! Tries traces on the real engine, and counts what that costs.

use std::hash::Hasher;
use std::time::Duration;

use rosmon_engine::{Compiled, News, Truth};
use rosmon_event::Time;
use rosmon_files::jsonl::JsonLines;
use rosmon_spec::{Condition, Step, Term};

use super::content::Content;
use super::stimulus::Stimulus;
use crate::budget::{Budget, StateHasher};
use crate::parts::{self, Terms};

/// Reading a line and stepping an engine, beyond the rule's own operators.
const LINE_COST: usize = 30;
/// Making an engine costs about as much as so many lines.
const LINES_PER_START: usize = 3;
const MEASURING_PERIOD: usize = 8;
const MAX_MESSAGE_COST: usize = 100_000;

/// A stimulus, so long after the one before.
pub type Move<'a> = (Duration, &'a Stimulus);

/// Where the traces for one property are tried.
pub struct TraceRunner<'a> {
    compiled: &'a Compiled<'a>,
    start: Time,
    line_cost: usize,
    /// How deep the rule's loops over arrays may lie within each other.
    nesting: u32,
}

/// How a trace ended.
pub struct Trial {
    /// Of its lines, those up to the first violation.
    pub lines_read: usize,
    pub is_violated: bool,
    pub has_met_nan: bool,
    pub monitor_state: u64,
    pub comparison_results: Vec<Truth>,
}

fn is_loop(term: &Term) -> bool {
    match term {
        Term::Field(field) => field
            .steps
            .iter()
            .any(|step| matches!(step, Step::Filter { .. })),
        Term::Condition(condition) => matches!(
            **condition,
            Condition::Quantify { .. } | Condition::InArray(..)
        ),
        _ => matches!(
            term,
            Term::Extreme(..) | Term::IndexOf(..) | Term::Aggregate(_)
        ),
    }
}

impl<'a> TraceRunner<'a> {
    pub fn new(compiled: &'a Compiled<'a>, terms: &Terms, start: Time) -> Self {
        let topics: usize = compiled.events.iter().map(|event| event.topics.len()).sum();
        let operators = parts::subformulas(&compiled.property.rule).len() + terms.0.len();
        let loops_within = |term: &Term| term.parts().iter().filter(|it| is_loop(it)).count();
        let quantifiers = terms.0.iter().filter(|term| {
            matches!(term, Term::Condition(_) | Term::Aggregate(_)) && is_loop(term)
        });
        let nesting = quantifiers.map(loops_within).max().unwrap_or(1) as u32;
        Self {
            compiled,
            start,
            line_cost: LINE_COST + operators + topics,
            nesting,
        }
    }

    fn message_cost(&self, content: &Content) -> usize {
        content
            .size()
            .saturating_add(content.longest_array().saturating_pow(self.nesting))
            .saturating_mul(2)
    }

    pub fn can_afford(&self, stimulus: &Stimulus) -> bool {
        stimulus
            .content()
            .is_none_or(|content| self.message_cost(content) <= MAX_MESSAGE_COST)
    }

    /// The first line is at the start, whatever its delay.
    pub fn timed<'s>(&self, moves: &[Move<'s>]) -> Vec<(Time, &'s Stimulus)> {
        let mut now = None;
        let stamp = |&(delay, stimulus): &Move<'s>| {
            (
                *now.insert(now.map_or(self.start, |now| now + delay)),
                stimulus,
            )
        };
        moves.iter().map(stamp).collect()
    }

    pub fn lines(&self, moves: &[Move<'_>]) -> Vec<String> {
        self.timed(moves)
            .into_iter()
            .map(|(time, stimulus)| stimulus.line(time))
            .collect()
    }

    /// `None` if the budget does not reach.
    pub fn run(&self, moves: &[Move<'_>], budget: &mut Budget) -> Option<Trial> {
        let contents = moves.iter().filter_map(|(_, stimulus)| stimulus.content());
        let messages: usize = contents.map(|content| self.message_cost(content)).sum();
        if !budget.spend(self.line_cost * (LINES_PER_START + moves.len()) + messages) {
            return None;
        }
        let (mut engine, text) = (self.compiled.engine(), self.lines(moves).join("\n") + "\n");
        let mut reader = JsonLines::new(text.as_bytes(), engine.demand().clone());
        let (mut lines_read, mut is_violated, mut has_met_nan) = (0, false, false);
        let mut hasher = StateHasher::default();
        while lines_read < moves.len() && !is_violated {
            reader.read_line(&mut engine).ok()?;
            lines_read += 1;
            has_met_nan |= engine.comparison_results().any(|it| it == Truth::NAN);
            is_violated = engine
                .take_notices()
                .iter()
                .any(|it| matches!(it.news, News::Violation(_)));
            // Measuring the state is work too, so it is done now and then, and stands for the lines between.
            if lines_read == moves.len() || lines_read % MEASURING_PERIOD == 0 {
                hasher = StateHasher::default();
                engine.hash_monitors(&mut hasher);
                if !budget.spend(hasher.work_per_step() * lines_read.min(MEASURING_PERIOD))
                    && !is_violated
                {
                    return None;
                }
            }
        }
        let comparison_results = engine.comparison_results().collect();
        Some(Trial {
            lines_read,
            is_violated,
            has_met_nan,
            monitor_state: hasher.finish(),
            comparison_results,
        })
    }
}
