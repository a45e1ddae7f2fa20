//! Every letter that a monitor could be given, and perhaps some that no real event gives.

use std::hash::Hasher;

use rosmon_engine::{Compiled, Letter, Monitor, Truth, Verdict};
use rosmon_event::{EventKind, Glob, Time};
use rosmon_spec::{EventPattern, Occasion};

use super::budget::StateHasher;
use super::conflicts::Claim;

const MAX_LETTERS: usize = 4096;
/// Of events and comparisons together.
const MAX_ATOMS: usize = 64;

/// The truth of each event, and then of each comparison.
pub type Truths = Vec<Truth>;

pub struct Letters {
    pub all: Vec<Truths>,
    events: usize,
}

#[derive(Clone, Copy)]
pub struct Choices {
    pub with_nan: bool,
    /// Include steps in which no named event is true.
    pub with_idle: bool,
}

impl Letters {
    /// `None` if there are too many.
    pub fn of(compiled: &Compiled<'_>, choices: Choices) -> Option<Self> {
        let events = compiled.events.len();
        let atoms = events + compiled.comparisons.len();
        if atoms > MAX_ATOMS {
            return None;
        }
        let mut all = vec![Truths::new()];
        for atom in 0..atoms {
            let longer = all.iter().flat_map(|start| {
                let truths = [Truth::FALSE, Truth::TRUE, Truth::NAN].into_iter();
                let possible = truths.filter(|&truth| match atom.checked_sub(events) {
                    None => may_occur(compiled, start, truth, choices),
                    Some(_) => may_compare(compiled, &start[events..], truth, choices),
                });
                possible.map(|truth| [start, &[truth][..]].concat())
            });
            all = longer.take(MAX_LETTERS + 1).collect();
            if all.len() > MAX_LETTERS {
                return None;
            }
        }
        all.retain(|truths| choices.with_idle || truths[..events].contains(&Truth::TRUE));
        Some(Self { all, events })
    }

    /// A copy of `monitor` after one step, and the first verdict that this reached.
    pub fn step(
        &self,
        monitor: &dyn Monitor,
        time: Time,
        truths: &Truths,
    ) -> (Box<dyn Monitor>, Option<Occasion>) {
        let (mut monitor, mut verdicts) = (monitor.duplicate(), Vec::new());
        let (events, tests) = truths.split_at(self.events);
        monitor.step(
            time,
            Letter {
                events,
                tests,
                event: None,
            },
            &mut verdicts,
        );
        (monitor, first_verdict(&verdicts))
    }
}

pub fn first_verdict(verdicts: &[Verdict]) -> Option<Occasion> {
    verdicts.iter().find_map(|verdict| match verdict {
        Verdict::Reached { occasion, .. } => Some(*occasion),
        Verdict::Unknown(_) => None,
    })
}

pub fn weigh(monitor: &dyn Monitor, now: Time) -> StateHasher {
    let mut hasher = StateHasher::default();
    monitor.hash_state(now, &mut hasher);
    hasher.write_u8(monitor.status() as u8);
    hasher
}

/// Whether the next event may have this truth, after those `before` it.
fn may_occur(compiled: &Compiled<'_>, before: &[Truth], truth: Truth, choices: Choices) -> bool {
    let event = &compiled.events[before.len()];
    if is_stand_in(event) {
        return truth != Truth::NAN || choices.with_nan;
    }
    let mut earlier = compiled.events.iter().zip(before);
    truth == Truth::FALSE
        || truth == Truth::TRUE
            && !earlier.any(|(other, &it)| {
                it == Truth::TRUE && !is_stand_in(other) && event.excludes(other)
            })
}

fn may_compare(compiled: &Compiled<'_>, before: &[Truth], truth: Truth, choices: Choices) -> bool {
    let claim = Claim::of(&compiled.comparisons[before.len()], truth == Truth::TRUE);
    if truth == Truth::NAN {
        return choices.with_nan && !claim.is_some_and(|claim| claim.is_about_text());
    }
    let earlier = compiled
        .comparisons
        .iter()
        .zip(before)
        .filter(|(_, it)| **it != Truth::NAN);
    let mut earlier = earlier.filter_map(|(other, &it)| Claim::of(other, it == Truth::TRUE));
    claim.is_none_or(|claim| !earlier.any(|other| claim.contradicts(&other)))
}

/// An event that stands for a subformula, and so takes any truth beside any other.
pub fn stand_in(number: usize) -> EventPattern {
    // No real `send` is without a topic.
    EventPattern {
        kind: EventKind::Send,
        node: Some(Glob::new(&number.to_string())),
        topics: Vec::new(),
        bindings: Vec::new(),
    }
}

fn is_stand_in(event: &EventPattern) -> bool {
    event.kind == EventKind::Send && event.topics.is_empty()
}
