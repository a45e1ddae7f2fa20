//! Looks for a violating trace: breadth first, and then, for what lies too deep, by long walks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::dice::Dice;
use super::repertoire::Repertoire;
use super::stimulus::Stimulus;
use super::trial::{Move, Trial, timed};
use crate::check::budget::Budget;
use crate::check::parts::{self, Terms};
use crate::engine::Compiled;
use crate::event::{EventKind, Time};

const MAX_DEPTH: usize = 200;
const MAX_WALK_LEGS: usize = 12;
/// Reading a line and stepping an engine, beyond the rule's own operators.
const LINE_COST: usize = 30;

pub struct Search<'a> {
    pub compiled: &'a Compiled<'a>,
    pub terms: &'a Terms,
    pub repertoire: &'a Repertoire,
    pub allows_nan: bool,
}

/// How much of a trace's past, beyond the monitor's state, can bear on its future.
struct Recall {
    /// Of each topic.
    messages: usize,
    ages: bool,
    windows: bool,
}

impl<'a> Search<'a> {
    fn cost(&self, moves: &[Move<'_>], rule_size: usize) -> usize {
        let contents: usize = moves.iter().map(|(_, stimulus)| stimulus.size()).sum();
        (LINE_COST + rule_size) * (moves.len() + 3) + 4 * contents
    }

    fn rule_size(&self) -> usize {
        parts::subformulas(&self.compiled.property.rule).len() + self.terms.0.len()
    }

    /// Cuts `moves` off after a violation.
    fn try_out(&self, moves: &mut Vec<Move<'a>>) -> Trial {
        let mut trial = Trial::new(self.compiled);
        let read = trial.feed(&timed(moves, self.repertoire.start));
        moves.truncate(read);
        trial
    }

    fn is_witness(&self, trial: &Trial) -> bool {
        trial.is_violated && (self.allows_nan || !trial.has_met_nan)
    }

    /// The error is the length up to which every trace was tried.
    pub fn breadth_first(&self, mut budget: Budget) -> Result<Vec<Move<'a>>, usize> {
        let Repertoire { stimuli, pace, .. } = self.repertoire;
        let silence = (!pace.horizon.is_zero()).then_some(&Stimulus::Silence);
        let (recall, rule_size) = (self.recall(), self.rule_size());
        let (mut seen, mut level) = (HashSet::new(), vec![Vec::new()]);
        for length in 1..=MAX_DEPTH {
            let delays = if length == 1 {
                &pace.delays[..1]
            } else {
                &pace.delays[..]
            };
            let moves = delays.iter().flat_map(|&delay| {
                silence
                    .into_iter()
                    .chain(stimuli)
                    .map(move |it| (delay, it))
            });
            let mut moves: Vec<Move<'a>> = moves.collect();
            // A trace reads best if it starts with an event, and ends in silence where that is the fault.
            moves.sort_by_key(|(_, stimulus)| (**stimulus == Stimulus::Silence) == (length == 1));
            for start in std::mem::take(&mut level) {
                for &next in &moves {
                    let mut trace = [&start, &[next][..]].concat();
                    if !budget.spend(self.cost(&trace, rule_size)) {
                        return Err(length - 1);
                    }
                    let trial = self.try_out(&mut trace);
                    if self.is_witness(&trial) {
                        return Ok(trace);
                    }
                    // Silence in the middle is the same as a longer delay, but at the start it sets the clock going.
                    let leads_on = !trial.is_violated
                        && (self.allows_nan || !trial.has_met_nan)
                        && (length == 1 || *next.1 != Stimulus::Silence);
                    if leads_on && seen.insert(self.state_after(&trace, &trial, &recall)) {
                        level.push(trace);
                    }
                }
            }
            if level.is_empty() {
                return Err(length);
            }
        }
        Err(MAX_DEPTH)
    }

    fn recall(&self) -> Recall {
        let has_history = self.terms.histories().next().is_some();
        let is_timed = !self.repertoire.pace.horizon.is_zero();
        let mut deeds = self.repertoire.stimuli.iter().filter_map(Stimulus::deed);
        let first = deeds.next();
        let has_one_topic = deeds
            .all(|deed| deed.kind == EventKind::Send && first.is_some_and(|first| first == deed));
        Recall {
            messages: if has_history {
                2
            } else {
                usize::from(is_timed || !has_one_topic)
            },
            ages: has_history || self.terms.reads_now() || self.terms.expiries().next().is_some(),
            windows: self
                .terms
                .histories()
                .any(|it| parts::window(&it.measure).is_some()),
        }
    }

    /// Traces with the same state have the same futures, as near as is worth telling.
    fn state_after(&self, trace: &[Move<'a>], trial: &Trial, recall: &Recall) -> u64 {
        let mut hasher = DefaultHasher::new();
        trial.engine.hash_monitors(&mut hasher);
        let horizon = self.repertoire.pace.horizon;
        let age = |time: Time| {
            if recall.ages {
                trial.now.since(time).min(horizon)
            } else {
                Duration::ZERO
            }
        };
        let mut remembered: Vec<(_, Duration, usize)> = Vec::new();
        for (time, stimulus) in timed(trace, self.repertoire.start).into_iter().rev() {
            let Some(deed) = stimulus
                .deed()
                .filter(|_| recall.ages || stimulus.size() > 0)
            else {
                continue;
            };
            let channel = (
                deed.kind,
                &deed.topic,
                deed.node.as_ref().filter(|_| stimulus.size() == 0),
            );
            let later = remembered.iter().filter(|(it, ..)| *it == channel).count();
            if later < recall.messages || (recall.windows && age(time) < horizon) {
                let index = self
                    .repertoire
                    .stimuli
                    .iter()
                    .position(|it| std::ptr::eq(it, stimulus));
                remembered.push((channel, age(time), index.unwrap_or_default()));
            }
        }
        remembered.sort_by_key(|(channel, ..)| *channel);
        (remembered, age(self.repertoire.start)).hash(&mut hasher);
        hasher.finish()
    }

    /// Finds what needs a burst of events, or many topics to agree. The result is not surely the shortest.
    pub fn walk(&self, mut budget: Budget) -> Option<Vec<Move<'a>>> {
        let (mut dice, rule_size, mut shortening) =
            (Dice::seeded(1), self.rule_size(), budget.split_off(2));
        loop {
            let mut trace = Vec::new();
            for _ in 0..=dice.below(MAX_WALK_LEGS) {
                self.add_leg(&mut trace, &mut dice);
            }
            if !budget.spend(self.cost(&trace, rule_size)) {
                return None;
            }
            if self.is_witness(&self.try_out(&mut trace)) {
                return Some(self.shortened(trace, &mut shortening));
            }
        }
    }

    fn add_leg(&self, trace: &mut Vec<Move<'a>>, dice: &mut Dice) {
        let Repertoire {
            stimuli,
            ensembles,
            pace,
            ..
        } = self.repertoire;
        let usual = pace.delays.first().copied().unwrap_or_default();
        let delay = dice.pick(&pace.delays).copied().unwrap_or_default();
        let stimulus = dice.pick(stimuli).unwrap_or(&Stimulus::Silence);
        match (dice.below(6), dice.pick(&pace.bursts)) {
            (0, _) => trace.extend(
                dice.pick(ensembles)
                    .into_iter()
                    .flatten()
                    .map(|it| (usual, it)),
            ),
            (1, _) => trace.push((delay, &Stimulus::Silence)),
            (2 | 3, Some(&(count, period))) => {
                trace.extend(std::iter::repeat_n((period, stimulus), count))
            }
            (2, None) => trace.extend(std::iter::repeat_n((usual, stimulus), 1 << dice.below(7))),
            _ => trace.push((if dice.flip() { delay } else { usual }, stimulus)),
        }
    }

    /// Leaves out ever smaller runs of lines, as long as the violation stays.
    fn shortened(&self, mut trace: Vec<Move<'a>>, budget: &mut Budget) -> Vec<Move<'a>> {
        let (mut run, rule_size) = (trace.len().div_ceil(2), self.rule_size());
        while run > 0 {
            let mut from = 0;
            while from + run <= trace.len() && budget.spend(self.cost(&trace, rule_size)) {
                let mut shorter = [&trace[..from], &trace[from + run..]].concat();
                if self.is_witness(&self.try_out(&mut shorter)) {
                    trace = shorter;
                } else {
                    from += run;
                }
            }
            run /= 2;
        }
        trace
    }
}
