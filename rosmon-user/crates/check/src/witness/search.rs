//! Looks for a violating trace: breadth first, and then, for what lies too deep, by long walks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use rosmon_event::{EventKind, Time};

use super::random::Random;
use super::search_space::SearchSpace;
use super::stimulus::Stimulus;
use super::trial::{Move, Trial};
use crate::budget::Budget;
use crate::parts::Terms;

const MAX_DEPTH: usize = 200;
const MAX_WALK_SEGMENTS: usize = 12;

pub struct Search<'a> {
    pub terms: &'a Terms,
    pub search_space: &'a SearchSpace<'a>,
    pub allows_nan: bool,
}

/// How much of a trace's past, beyond the monitor's state, can bear on its future.
struct RelevantPast {
    /// Of each topic.
    messages: usize,
    ages: bool,
    windows: bool,
}

impl<'a> Search<'a> {
    /// Cuts `moves` off after a violation.
    fn try_out(&self, moves: &mut Vec<Move<'a>>, budget: &mut Budget) -> Option<Trial> {
        let trial = self.search_space.runner.run(moves, budget)?;
        moves.truncate(trial.lines_read);
        Some(trial)
    }

    fn is_witness(&self, trial: &Trial) -> bool {
        trial.is_violated && (self.allows_nan || !trial.has_met_nan)
    }

    /// The error is the length up to which every trace was tried.
    pub fn breadth_first(&self, mut budget: Budget) -> Result<Vec<Move<'a>>, usize> {
        let SearchSpace {
            stimuli, delays, ..
        } = self.search_space;
        let silence = (!delays.horizon.is_zero()).then_some(&Stimulus::Silence);
        let relevant_past = self.relevant_past();
        let (mut seen, mut level) = (HashSet::new(), vec![Vec::new()]);
        for length in 1..=MAX_DEPTH {
            let delays = if length == 1 {
                &delays.delays[..1]
            } else {
                &delays.delays[..]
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
                    if leads_on && seen.insert(self.state_after(&trace, &trial, &relevant_past)) {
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

    fn relevant_past(&self) -> RelevantPast {
        let has_history =
            self.terms.histories().next().is_some() || self.terms.reads_age_of_transform();
        let is_timed = !self.search_space.delays.horizon.is_zero();
        let mut actions = self
            .search_space
            .stimuli
            .iter()
            .filter_map(Stimulus::action);
        let first = actions.next();
        let has_one_topic = actions.all(|action| {
            action.kind == EventKind::Send && first.is_some_and(|first| first == action)
        });
        RelevantPast {
            messages: if has_history {
                2
            } else {
                usize::from(is_timed || !has_one_topic)
            },
            ages: has_history || self.terms.reads_now() || self.terms.expiries().next().is_some(),
            windows: self
                .terms
                .histories()
                .any(|it| it.measure.window().is_some()),
        }
    }

    /// Traces with the same state have the same futures, as near as is worth telling.
    fn state_after(&self, trace: &[Move<'a>], trial: &Trial, relevant_past: &RelevantPast) -> u64 {
        let mut hasher = DefaultHasher::new();
        let lines = self.search_space.runner.timed(trace);
        let (start, now) = lines
            .first()
            .zip(lines.last())
            .map(|(first, last)| (first.0, last.0))
            .unwrap_or_default();
        let horizon = self.search_space.delays.horizon;
        let age = |time: Time| {
            if relevant_past.ages {
                now.since(time).min(horizon)
            } else {
                Duration::ZERO
            }
        };
        let mut remembered: Vec<(_, Duration, usize)> = Vec::new();
        for (time, stimulus) in lines.into_iter().rev() {
            let Some(action) = stimulus
                .action()
                .filter(|_| relevant_past.ages || stimulus.content().is_some())
            else {
                continue;
            };
            let channel = (
                action.kind,
                &action.topic,
                action
                    .node
                    .as_ref()
                    .filter(|_| stimulus.content().is_none()),
            );
            let later = remembered.iter().filter(|(it, ..)| *it == channel).count();
            if later < relevant_past.messages || (relevant_past.windows && age(time) < horizon) {
                let index = self
                    .search_space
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
        let (mut random, mut shortening) = (Random::seeded(1), budget.split_off(2));
        for attempt in 0.. {
            let mut trace = Vec::new();
            // Few segments at first: they are cheap, and often enough.
            for _ in 0..=random.below(MAX_WALK_SEGMENTS.min(attempt / 8)) {
                self.add_segment(&mut trace, &mut random);
            }
            if self.is_witness(&self.try_out(&mut trace, &mut budget)?) {
                return Some(self.shortened(trace, &mut shortening));
            }
        }
        None
    }

    fn add_segment(&self, trace: &mut Vec<Move<'a>>, random: &mut Random) {
        let SearchSpace {
            stimuli,
            ensembles,
            delays,
            ..
        } = self.search_space;
        let usual = delays.delays.first().copied().unwrap_or_default();
        let delay = random.pick(&delays.delays).copied().unwrap_or_default();
        let stimulus = random.pick(stimuli).unwrap_or(&Stimulus::Silence);
        match (random.below(6), random.pick(&delays.bursts)) {
            (0, _) => trace.extend(
                random
                    .pick(ensembles)
                    .into_iter()
                    .flatten()
                    .map(|it| (usual, it)),
            ),
            (1, _) => trace.push((delay, &Stimulus::Silence)),
            (2 | 3, Some(&(count, period))) => {
                trace.extend(std::iter::repeat_n((period, stimulus), count))
            }
            (2, None) => trace.extend(std::iter::repeat_n((usual, stimulus), 1 << random.below(7))),
            _ => trace.push((if random.flip() { delay } else { usual }, stimulus)),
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
