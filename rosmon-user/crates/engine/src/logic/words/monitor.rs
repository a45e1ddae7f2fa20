//! Turns a recogniser's arrivals into rulings.
//!
//! Where a symbol may or may not have come, both histories are followed. A
//! verdict is given only if they all reach it, and they merge when they meet.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rosmon_event::Time;
use rosmon_spec::{Handler, Occasion};

use super::budget::{Budget, Exhausted, STEP_WORK};
use super::condition::{Condition, Presence};
use super::recogniser::Recogniser;
use super::rule::{Outcome, Place, Rule};
use super::saved::{Saved, SavedMonitor};
use super::trail::Trail;
use crate::belief::{Belief, Cause};
use crate::explanation::{Explanation, Story};
use crate::extent::Extent;
use crate::logic::{Backdated, Letter, Monitor, Ruling, SavedMonitors, Standing};

/// How many possible states a description names.
const DESCRIBED: usize = 3;

pub struct WordMonitor<R: Recogniser> {
    rule: Rc<Rule<R>>,
    /// Sorted, without repeats, and never empty.
    places: Vec<Place<R::State>>,
    /// Why the place is not known. Several places and no doubt are the work of a NaN.
    doubt: Option<Cause>,
    trail: Trail,
    /// Where it surely stood at the present step's first fail.
    failed_at: Option<R::State>,
    /// A buffer, kept so that a step allocates nothing.
    outcomes: Vec<Outcome<R::State>>,
}

/// The verdict that every history has reached. A fail that ends the property
/// comes only once, so it is certain when the last history has failed.
fn agreed<State>(outcomes: &[Outcome<State>]) -> Option<Occasion> {
    let verdict = outcomes.iter().find_map(|(_, verdict)| *verdict)?;
    let agrees = |(place, own): &Outcome<State>| {
        *own == Some(verdict) || (verdict == Occasion::Fail && matches!(place, Place::Ended))
    };
    outcomes.iter().all(agrees).then_some(verdict)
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
            trail: Trail::default(),
            failed_at: None,
            outcomes: Vec::new(),
        }
    }

    fn read(
        &mut self,
        time: Time,
        symbol: usize,
        presence: Presence,
    ) -> Result<Option<Ruling>, Exhausted> {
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
        let reached = |occasion, by_nan| Ruling::Reached {
            occasion,
            time,
            count: 1,
            by_nan,
        };
        let possible = self.outcomes.iter().find_map(|(_, verdict)| *verdict);
        let ruling = possible.map(|occasion| match (agreed(&self.outcomes), self.doubt) {
            (Some(_), _) => reached(occasion, by_nan),
            (None, Some(cause)) => Ruling::Unknown(cause),
            (None, None) => {
                // Going on from the history that was reported keeps one NaN from alerting for ever.
                self.outcomes.retain(|(_, verdict)| *verdict == possible);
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
        self.rule.tidy(&mut self.places)?;
        if self.is_certain() {
            self.doubt = None;
        }
        Ok(ruling)
    }

    fn sibling(
        &self,
        places: Vec<Place<R::State>>,
        doubt: Option<Cause>,
        trail: Trail,
    ) -> Box<dyn Monitor> {
        Box::new(Self {
            rule: Rc::clone(&self.rule),
            places,
            doubt,
            trail,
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
    fn step(&mut self, time: Time, letter: Letter<'_>, rulings: &mut Vec<Ruling>) {
        let mut hangs_on = None;
        self.trail.begin_step();
        self.failed_at = None;
        for symbol in 0..self.rule.conditions.len() {
            let presence = self.rule.conditions[symbol].presence(letter);
            if presence == Presence::Absent {
                continue;
            }
            if let Presence::Unknown(cause) = presence {
                hangs_on = hangs_on.max(Some(cause));
            }
            let ruling = self.read(time, symbol, presence);
            let verdict = match ruling {
                Ok(Some(Ruling::Reached { occasion, .. })) => {
                    Some((occasion, self.rule.resets(occasion)))
                }
                _ => None,
            };
            if presence == Presence::Present || verdict.is_some() {
                self.trail.add(symbol, time, letter.event, verdict);
            }
            match ruling {
                Ok(None) => {}
                Ok(Some(Ruling::Unknown(cause))) => hangs_on = hangs_on.max(Some(cause)),
                Ok(Some(reached)) => rulings.push(reached),
                Err(Exhausted) => {
                    self.outcomes.clear();
                    self.places = self.rule.anywhere();
                    self.doubt = Some(Cause::TooMuchState);
                    hangs_on = hangs_on.max(self.doubt);
                }
            }
        }
        rulings.extend(hangs_on.map(Ruling::Unknown));
    }

    fn step_initial(
        &mut self,
        time: Time,
        letter: Letter<'_>,
        backdated: Backdated<'_>,
        rulings: &mut Vec<Ruling>,
    ) -> bool {
        self.step(time, letter, rulings);
        let Backdated { tests, later_steps } = backdated;
        self.allow_for(time, later_steps, tests, Cause::BeforeAttach);
        true
    }

    /// A symbol that only leads back to the same state is then missing from the trail.
    fn is_unmoved_by(&self, letter: Letter<'_>) -> bool {
        let (budget, mut outcomes) = (&mut Budget::new(STEP_WORK), Vec::new());
        let mut conditions = self.rule.conditions.iter().enumerate();
        self.standing() == Standing::Finished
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

    /// Its symbols were read when first told, or allowed for in the gap.
    fn recall(&mut self, _: Time, _: Letter<'_>) {}

    fn allow_for(&mut self, _: Time, hidden: &[Vec<Belief>], tests: &[Belief], cause: Cause) {
        let presences = |events: &Vec<Belief>| {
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

    fn standing(&self) -> Standing {
        let rule = &*self.rule;
        match &self.places[..] {
            [Place::Ended] => Standing::Finished,
            [place] if *place == rule.start => Standing::Fresh,
            // With `@match` the words are what must not happen, so nothing is owed.
            _ if rule.reset_by(Occasion::Match).is_some() => Standing::Running,
            _ if self.states().all(|it| rule.recogniser.is_incomplete(it)) => Standing::Pending,
            _ => Standing::Running,
        }
    }

    fn explain(&self, occasion: Occasion, story: &mut Story) {
        self.trail.explain(occasion, &self.rule.names, story);
        if let (Occasion::Fail, Some(state)) = (occasion, &self.failed_at) {
            story.remark(Explanation::of(match &self.rule.expected(state)[..] {
                [] => "where nothing more may come".to_owned(),
                expected => format!("where only {} may come", expected.join(" or ")),
            }));
        }
    }

    fn duplicate(&self) -> Box<dyn Monitor> {
        self.sibling(self.places.clone(), self.doubt, self.trail.clone())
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
            trail: self.trail.clone(),
        });
    }

    fn restored(&self, saved: SavedMonitors<'_>, extent: Extent) -> Option<Vec<Box<dyn Monitor>>> {
        let state = self.rule.recogniser.restorer(saved.words.stacks)?;
        let restore = |SavedMonitor {
                           places,
                           doubt,
                           trail,
                       }| {
            let places = places
                .into_iter()
                .map(|it| it.map_or(Some(Place::Ended), |it| state(it).map(Place::At)));
            let mut places = places.collect::<Option<Vec<_>>>()?;
            self.rule.tidy(&mut places).ok()?;
            let is_sound =
                !places.is_empty() && extent.has(doubt) && trail.is_sound(self.rule.names.len());
            is_sound.then(|| self.sibling(places, doubt, trail))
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
