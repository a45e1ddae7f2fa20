//! Looks for a violating trace: breadth first, and then, for what lies too deep, by long walks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use rosmon_event::{EventKind, Time};

use super::dice::Dice;
use super::repertoire::Repertoire;
use super::stimulus::Stimulus;
use super::trial::{Move, Trial};
use crate::budget::Budget;
use crate::parts::{self, Terms};

const MAX_DEPTH: usize = 200;
const MAX_WALK_LEGS: usize = 12;

pub struct Search<'a> {
    pub terms: &'a Terms,
    pub repertoire: &'a Repertoire<'a>,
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
    /// Cuts `moves` off after a violation.
    fn try_out(&self, moves: &mut Vec<Move<'a>>, budget: &mut Budget) -> Option<Trial> {
        let trial = self.repertoire.bench.run(moves, budget)?;
        moves.truncate(trial.lines_read);
        Some(trial)
    }

    fn is_witness(&self, trial: &Trial) -> bool {
        trial.is_violated && (self.allows_nan || !trial.has_met_nan)
    }

    /// The error is the length up to which every trace was tried.
    pub fn breadth_first(&self, mut budget: Budget) -> Result<Vec<Move<'a>>, usize> {
        let Repertoire { stimuli, pace, .. } = self.repertoire;
        let silence = (!pace.horizon.is_zero()).then_some(&Stimulus::Silence);
        let recall = self.recall();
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
                    let trial = self.try_out(&mut trace, &mut budget).ok_or(length - 1)?;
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
        let lines = self.repertoire.bench.timed(trace);
        let (start, now) = lines
            .first()
            .zip(lines.last())
            .map(|(first, last)| (first.0, last.0))
            .unwrap_or_default();
        let horizon = self.repertoire.pace.horizon;
        let age = |time: Time| {
            if recall.ages {
                now.since(time).min(horizon)
            } else {
                Duration::ZERO
            }
        };
        let mut remembered: Vec<(_, Duration, usize)> = Vec::new();
        for (time, stimulus) in lines.into_iter().rev() {
            let Some(deed) = stimulus
                .deed()
                .filter(|_| recall.ages || stimulus.content().is_some())
            else {
                continue;
            };
            let channel = (
                deed.kind,
                &deed.topic,
                deed.node.as_ref().filter(|_| stimulus.content().is_none()),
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
        (trial.monitor_state, remembered, age(start)).hash(&mut hasher);
        hasher.finish()
    }

    /// Finds what needs a burst of events, or many topics to agree. The result is not surely the shortest.
    pub fn walk(&self, mut budget: Budget) -> Option<Vec<Move<'a>>> {
        let (mut dice, mut shortening) = (Dice::seeded(1), budget.split_off(2));
        for attempt in 0.. {
            let mut trace = Vec::new();
            // Few legs at first: they are cheap, and often enough.
            for _ in 0..=dice.below(MAX_WALK_LEGS.min(attempt / 8)) {
                self.add_leg(&mut trace, &mut dice);
            }
            if self.is_witness(&self.try_out(&mut trace, &mut budget)?) {
                return Some(self.shortened(trace, &mut shortening));
            }
        }
        None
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
        let mut run = trace.len().div_ceil(2);
        while run > 0 {
            let mut from = 0;
            while from + run <= trace.len() {
                let mut shorter = [&trace[..from], &trace[from + run..]].concat();
                match self.try_out(&mut shorter, budget) {
                    Some(trial) if self.is_witness(&trial) => trace = shorter,
                    Some(_) => from += run,
                    None => return trace,
                }
            }
            run /= 2;
        }
        trace
    }
}
