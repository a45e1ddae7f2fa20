//! Turns a recogniser's arrivals into verdicts.
//!
//! Where a symbol may or may not have come, both histories are followed. A
//! verdict is given only if they all reach it, and they merge when they meet.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rosmon_event::Time;
use rosmon_spec::{Handler, Occasion};

use super::budget::{Budget, Exhausted, STEP_WORK};
use super::condition::{Condition, Presence};
use super::recent_symbols::RecentSymbols;
use super::recogniser::Recogniser;
use super::rule::{Outcome, Place, Rule};
use super::saved::{Saved, SavedMonitor};
use crate::explanation::{Explanation, ExplanationBuilder};
use crate::index_limits::IndexLimits;
use crate::logic::{Backdated, Letter, Monitor, MonitorStatus, SavedMonitors, Verdict};
use crate::truth::{Cause, Truth};

/// How many possible states a description names.
const DESCRIBED: usize = 3;

pub struct WordMonitor<R: Recogniser> {
    rule: Rc<Rule<R>>,
    /// Sorted, without repeats, and never empty.
    places: Vec<Place<R::State>>,
    /// Why the place is not known. Several places and no doubt are the work of a NaN.
    doubt: Option<Cause>,
    recent_symbols: RecentSymbols,
    /// Where it surely stood at the present step's first fail.
    failed_at: Option<R::State>,
    /// A buffer, kept so that a step allocates nothing.
    outcomes: Vec<Outcome<R::State>>,
}

/// The verdict that every history has reached. A fail that ends the property
/// comes only once, so it is certain when the last history has failed.
fn agreed<State>(outcomes: &[Outcome<State>]) -> Option<Occasion> {
    let reached_occasion = outcomes
        .iter()
        .find_map(|(_, reached_occasion)| *reached_occasion)?;
    let agrees = |(place, own): &Outcome<State>| {
        *own == Some(reached_occasion)
            || (reached_occasion == Occasion::Fail && matches!(place, Place::Ended))
    };
    outcomes.iter().all(agrees).then_some(reached_occasion)
}

impl<R: Recogniser> WordMonitor<R> {
    pub fn new(
        recogniser: R,
        conditions: Vec<Condition>,
        names: &[&str],
        handlers: &[Handler],
    ) -> Self {
        let rule = Rule::new(recogniser, conditions, names, handlers);
        Self {
            places: vec![rule.start.clone()],
            rule: Rc::new(rule),
            doubt: None,
            recent_symbols: RecentSymbols::default(),
            failed_at: None,
            outcomes: Vec::new(),
        }
    }

    fn read(
        &mut self,
        time: Time,
        symbol: usize,
        presence: Presence,
    ) -> Result<Option<Verdict>, Exhausted> {
        self.outcomes.clear();
        let budget = &mut Budget::new(STEP_WORK);
        self.rule
            .read(&self.places, symbol, budget, &mut self.outcomes)?;
        let by_nan = presence == Presence::NaN && agreed(&self.outcomes).is_some();
        if presence != Presence::Present && !by_nan {
            self.outcomes
                .extend(self.places.iter().map(|place| (place.clone(), None)));
        }
        if let Presence::Unknown(cause) = presence {
            self.doubt = self.doubt.max(Some(cause));
        }
        let reached = |occasion, by_nan| Verdict::Reached {
            occasion,
            time,
            count: 1,
            by_nan,
        };
        let possible = self
            .outcomes
            .iter()
            .find_map(|(_, reached_occasion)| *reached_occasion);
        let verdict = possible.map(|occasion| match (agreed(&self.outcomes), self.doubt) {
            (Some(_), _) => reached(occasion, by_nan),
            (None, Some(cause)) => Verdict::Unknown(cause),
            (None, None) => {
                // Going on from the history that was reported keeps one NaN from alerting for ever.
                self.outcomes
                    .retain(|(_, reached_occasion)| *reached_occasion == possible);
                reached(occasion, true)
            }
        });
        if let (Some(Occasion::Fail), [Place::At(state)]) = (possible, &self.places[..])
            && self.is_certain()
        {
            self.failed_at.get_or_insert_with(|| state.clone());
        }
        self.places.clear();
        self.places
            .extend(self.outcomes.drain(..).map(|(place, _)| place));
        self.rule.normalise(&mut self.places)?;
        if self.is_certain() {
            self.doubt = None;
        }
        Ok(verdict)
    }

    fn sibling(
        &self,
        places: Vec<Place<R::State>>,
        doubt: Option<Cause>,
        recent_symbols: RecentSymbols,
    ) -> Box<dyn Monitor> {
        Box::new(Self {
            rule: Rc::clone(&self.rule),
            places,
            doubt,
            recent_symbols,
            failed_at: None,
            outcomes: Vec::new(),
        })
    }

    fn is_certain(&self) -> bool {
        match &self.places[..] {
            [Place::At(state)] => self.rule.recogniser.is_exact(state),
            places => places.len() == 1,
        }
    }

    fn states(&self) -> impl Iterator<Item = &R::State> {
        self.places.iter().filter_map(|place| match place {
            Place::At(state) => Some(state),
            Place::Ended => None,
        })
    }
}

impl<R: Recogniser> Monitor for WordMonitor<R> {
    fn step(&mut self, time: Time, letter: Letter<'_>, verdicts: &mut Vec<Verdict>) {
        let mut unknown_cause = None;
        self.recent_symbols.begin_step();
        self.failed_at = None;
        for symbol in 0..self.rule.conditions.len() {
            let presence = self.rule.conditions[symbol].presence(letter);
            if presence == Presence::Absent {
                continue;
            }
            if let Presence::Unknown(cause) = presence {
                unknown_cause = unknown_cause.max(Some(cause));
            }
            let verdict = self.read(time, symbol, presence);
            let reached_occasion = match verdict {
                Ok(Some(Verdict::Reached { occasion, .. })) => {
                    Some((occasion, self.rule.resets(occasion)))
                }
                _ => None,
            };
            if presence == Presence::Present || reached_occasion.is_some() {
                self.recent_symbols
                    .add(symbol, time, letter.event, reached_occasion);
            }
            match verdict {
                Ok(None) => {}
                Ok(Some(Verdict::Unknown(cause))) => unknown_cause = unknown_cause.max(Some(cause)),
                Ok(Some(reached)) => verdicts.push(reached),
                Err(Exhausted) => {
                    self.outcomes.clear();
                    self.places = self.rule.anywhere();
                    self.doubt = Some(Cause::TooMuchState);
                    unknown_cause = unknown_cause.max(self.doubt);
                }
            }
        }
        verdicts.extend(unknown_cause.map(Verdict::Unknown));
    }

    fn step_initial(
        &mut self,
        time: Time,
        letter: Letter<'_>,
        backdated: Backdated<'_>,
        verdicts: &mut Vec<Verdict>,
    ) -> bool {
        self.step(time, letter, verdicts);
        if let Some(later_steps) = backdated.later_steps {
            self.allow_for(time, later_steps, backdated.tests, Cause::BeforeAttach);
        }
        true
    }

    /// A symbol that only leads back to the same state is then missing from the recent symbols.
    fn is_unmoved_by(&self, letter: Letter<'_>) -> bool {
        let (budget, mut outcomes) = (&mut Budget::new(STEP_WORK), Vec::new());
        let mut conditions = self.rule.conditions.iter().enumerate();
        self.status() == MonitorStatus::Finished
            || conditions.all(|(symbol, condition)| match condition.presence(letter) {
                Presence::Absent => true,
                Presence::Present if self.is_certain() => {
                    outcomes.clear();
                    let read = self.rule.read(&self.places, symbol, budget, &mut outcomes);
                    read.is_ok()
                        && matches!(&outcomes[..], [(place, None)] if *place == self.places[0])
                }
                _ => false,
            })
    }

    fn has_varying_cost(&self) -> bool {
        true
    }

    fn take_work(&self) -> usize {
        self.rule.work.take()
    }

    /// Its symbols were read when it first came, or allowed for in the gap.
    fn recall(&mut self, _: Time, _: Letter<'_>) {}

    fn allow_for(&mut self, _: Time, hidden: &[Vec<Truth>], tests: &[Truth], cause: Cause) {
        let presences = |events: &Vec<Truth>| {
            let conditions = self.rule.conditions.iter();
            conditions
                .map(|it| {
                    it.presence(Letter {
                        events,
                        tests,
                        event: None,
                    })
                })
                .collect()
        };
        let steps: Vec<Vec<_>> = hidden.iter().map(presences).collect();
        if steps.iter().flatten().all(|it| *it == Presence::Absent) {
            return;
        }
        let mut places = self
            .rule
            .reach(&self.places, &steps)
            .unwrap_or_else(|Exhausted| self.rule.anywhere());
        // What went wrong before the attach is not judged, and so ends nothing.
        if cause == Cause::BeforeAttach && !self.places.contains(&Place::Ended) {
            places.retain(|place| *place != Place::Ended);
        }
        self.places = places;
        if !self.is_certain() {
            self.doubt = self.doubt.max(Some(cause));
        }
    }

    fn status(&self) -> MonitorStatus {
        let rule = &*self.rule;
        match &self.places[..] {
            [Place::Ended] => MonitorStatus::Finished,
            [place] if *place == rule.start => MonitorStatus::Fresh,
            // With `@match` the words are what must not happen, so nothing is owed.
            _ if rule.reset_by(Occasion::Match).is_some() => MonitorStatus::Running,
            _ if self.states().all(|it| rule.recogniser.is_incomplete(it)) => {
                MonitorStatus::Pending
            }
            _ => MonitorStatus::Running,
        }
    }

    fn explain(&self, occasion: Occasion, builder: &mut ExplanationBuilder) {
        self.recent_symbols
            .explain(occasion, &self.rule.names, builder);
        if let (Occasion::Fail, Some(state)) = (occasion, &self.failed_at) {
            builder.remark(Explanation::of(match &self.rule.expected(state)[..] {
                [] => "where nothing more may come".to_owned(),
                expected => format!("where only {} may come", expected.join(" or ")),
            }));
        }
    }

    fn duplicate(&self) -> Box<dyn Monitor> {
        self.sibling(self.places.clone(), self.doubt, self.recent_symbols.clone())
    }

    fn save(&self, saved: &mut SavedMonitors<'_>) {
        let Saved { monitors, stacks } = &mut saved.words;
        let save = |place: &Place<R::State>| match place {
            Place::At(state) => Some(self.rule.recogniser.save(state, stacks)),
            Place::Ended => None,
        };
        monitors.push(SavedMonitor {
            places: self.places.iter().map(save).collect(),
            doubt: self.doubt,
            recent_symbols: self.recent_symbols.clone(),
        });
    }

    fn restored(
        &self,
        saved: SavedMonitors<'_>,
        index_limits: IndexLimits,
    ) -> Option<Vec<Box<dyn Monitor>>> {
        let state = self.rule.recogniser.restorer(saved.words.stacks)?;
        let restore = |SavedMonitor {
                           places,
                           doubt,
                           recent_symbols,
                       }| {
            let places = places
                .into_iter()
                .map(|it| it.map_or(Some(Place::Ended), |it| state(it).map(Place::At)));
            let mut places = places.collect::<Option<Vec<_>>>()?;
            self.rule.normalise(&mut places).ok()?;
            let is_sound = !places.is_empty()
                && index_limits.has(doubt)
                && recent_symbols.is_sound(self.rule.names.len());
            is_sound.then(|| self.sibling(places, doubt, recent_symbols))
        };
        saved.words.monitors.into_iter().map(restore).collect()
    }

    fn hash_state(&self, _: Time, mut hasher: &mut dyn Hasher) {
        (&self.places, self.doubt.is_some()).hash(&mut hasher);
    }

    fn describe_state(&self) -> String {
        let describe = |place: &Place<R::State>| match place {
            Place::At(state) => self.rule.recogniser.describe(state),
            Place::Ended => "failed".to_owned(),
        };
        let mut parts: Vec<_> = self.places.iter().take(DESCRIBED).map(describe).collect();
        if self.places.len() > DESCRIBED {
            parts.push(format!("{} more", self.places.len() - DESCRIBED));
        }
        parts.join(", or ")
    }

    fn memory_bound(&self) -> String {
        self.rule.recogniser.memory_bound()
    }
}
