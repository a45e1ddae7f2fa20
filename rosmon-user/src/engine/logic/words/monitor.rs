//! Turns a recogniser's arrivals into rulings.
//!
//! Where a symbol may or may not have come, both histories are followed. A
//! verdict is given only if they all reach it, and they merge when they meet.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::budget::{Budget, Exhausted, STEP_WORK};
use super::condition::{Condition, Presence};
use super::recogniser::{Arrival, Recogniser};
use super::saved::{Saved, SavedMonitor};
use crate::engine::belief::{Belief, Cause};
use crate::engine::checkpoint::Extent;
use crate::engine::logic::{Letter, Monitor, Ruling, SavedMonitors, Standing};
use crate::event::Time;
use crate::spec::{Handler, Occasion};

/// How many possible states a description names.
const DESCRIBED: usize = 3;

/// Where one possible history stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place<State> {
    At(State),
    /// It failed, with no `RESET`.
    Ended,
}

/// A place after a symbol, and the verdict on the way there.
type Outcome<State> = (Place<State>, Option<Occasion>);

struct Rule<R: Recogniser> {
    recogniser: R,
    start: Place<R::State>,
    conditions: Vec<Condition>,
    /// The occasions that have a handler, and whether it resets.
    handled: Vec<(Occasion, bool)>,
    fail_resets: bool,
}

pub struct WordMonitor<R: Recogniser> {
    rule: Rc<Rule<R>>,
    /// Sorted, without repeats, and never empty.
    places: Vec<Place<R::State>>,
    /// Why the place is not known. Several places and no doubt are the work of a NaN.
    doubt: Option<Cause>,
    /// A buffer, kept so that a step allocates nothing.
    outcomes: Vec<Outcome<R::State>>,
}

impl<R: Recogniser> Rule<R> {
    fn reset_by(&self, occasion: Occasion) -> Option<bool> {
        let handler = self
            .handled
            .iter()
            .find(|(handled, _)| *handled == occasion);
        handler.map(|(_, resets)| *resets)
    }

    fn outcome(&self, arrival: Arrival<R::State>) -> Outcome<R::State> {
        match arrival {
            Arrival::Fail if self.fail_resets => (self.start.clone(), Some(Occasion::Fail)),
            Arrival::Fail => (Place::Ended, Some(Occasion::Fail)),
            Arrival::At(state, occasion) => match occasion.and_then(|it| self.reset_by(it)) {
                Some(true) => (self.start.clone(), occasion),
                Some(false) => (Place::At(state), occasion),
                None => (Place::At(state), None),
            },
        }
    }

    fn read(
        &self,
        places: &[Place<R::State>],
        symbol: usize,
        budget: &mut Budget,
        outcomes: &mut Vec<Outcome<R::State>>,
    ) -> Result<(), Exhausted> {
        for place in places {
            match place {
                Place::Ended => outcomes.push((Place::Ended, None)),
                Place::At(state) => self.recogniser.read(state, symbol, budget, |arrival| {
                    outcomes.push(self.outcome(arrival))
                })?,
            }
        }
        Ok(())
    }

    /// Puts places in their canonical order. An error if they are too many.
    fn tidy(&self, places: &mut Vec<Place<R::State>>) -> Result<(), Exhausted> {
        places.sort_unstable();
        places.dedup();
        self.has_room_for(places.len())
    }

    fn has_room_for(&self, places: usize) -> Result<(), Exhausted> {
        // One more is for `Ended`.
        (places <= self.recogniser.most_states() + 1)
            .then_some(())
            .ok_or(Exhausted)
    }

    fn anywhere(&self) -> Vec<Place<R::State>> {
        let states = self.recogniser.anywhere().into_iter().map(Place::At);
        states
            .chain((!self.fail_resets).then_some(Place::Ended))
            .collect()
    }

    /// All that any run of the `steps` leads to, each given as the presence of every symbol.
    fn reach(
        &self,
        from: &[Place<R::State>],
        steps: &[Vec<Presence>],
    ) -> Result<Vec<Place<R::State>>, Exhausted> {
        let mut reached: BTreeSet<_> = from.iter().cloned().collect();
        let (mut frontier, mut outcomes) = (from.to_vec(), Vec::new());
        let budget = &mut Budget::new(STEP_WORK);
        while !frontier.is_empty() {
            let mut fresh = Vec::new();
            for step in steps {
                let mut places = frontier.clone();
                for (symbol, &presence) in step
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| **it != Presence::Absent)
                {
                    self.read(&places, symbol, budget, &mut outcomes)?;
                    if presence == Presence::Present {
                        places.clear();
                    }
                    places.extend(outcomes.drain(..).map(|(place, _)| place));
                    self.tidy(&mut places)?;
                }
                fresh.extend(
                    places
                        .into_iter()
                        .filter(|place| reached.insert(place.clone())),
                );
                self.has_room_for(reached.len())?;
            }
            frontier = fresh;
        }
        Ok(reached.into_iter().collect())
    }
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
    pub fn new(recogniser: R, conditions: Vec<Condition>, handlers: &[Handler]) -> Self {
        let handler = |occasion| handlers.iter().find(|it| it.occasion == occasion);
        let on_fail = handler(Occasion::Fail).or(handler(Occasion::Violation));
        let rule = Rule {
            start: Place::At(recogniser.start()),
            recogniser,
            conditions,
            handled: handlers.iter().map(|it| (it.occasion, it.reset)).collect(),
            fail_resets: on_fail.is_some_and(|it| it.reset),
        };
        Self {
            places: vec![rule.start.clone()],
            rule: Rc::new(rule),
            doubt: None,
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
        self.places.clear();
        self.places
            .extend(self.outcomes.drain(..).map(|(place, _)| place));
        self.rule.tidy(&mut self.places)?;
        if self.is_certain() {
            self.doubt = None;
        }
        Ok(ruling)
    }

    fn sibling(&self, places: Vec<Place<R::State>>, doubt: Option<Cause>) -> Box<dyn Monitor> {
        Box::new(Self {
            rule: Rc::clone(&self.rule),
            places,
            doubt,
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
        for symbol in 0..self.rule.conditions.len() {
            let presence = self.rule.conditions[symbol].presence(letter);
            if presence == Presence::Absent {
                continue;
            }
            match self.read(time, symbol, presence) {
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

    /// Its symbols were read when first told, or allowed for in the gap.
    fn recall(&mut self, _: Time, _: Letter<'_>) {}

    fn deadline(&self) -> Option<Time> {
        None
    }

    fn expire(&mut self, _: Time, _: &mut Vec<Ruling>) {}

    fn next_clock_step(&self) -> Option<Time> {
        None
    }

    fn is_timed(&self) -> bool {
        false
    }

    fn allow_for(&mut self, _: Time, hidden: &[Vec<Belief>], tests: &[Belief], cause: Cause) {
        let presences = |events: &Vec<Belief>| {
            let conditions = self.rule.conditions.iter();
            conditions
                .map(|it| it.presence(Letter { events, tests }))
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

    fn rewind(&mut self) {}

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

    fn duplicate(&self) -> Box<dyn Monitor> {
        self.sibling(self.places.clone(), self.doubt)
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
        });
    }

    fn restored(&self, saved: SavedMonitors<'_>, extent: Extent) -> Option<Vec<Box<dyn Monitor>>> {
        let state = self.rule.recogniser.restorer(saved.words.stacks)?;
        let restore = |SavedMonitor { places, doubt }| {
            let places = places
                .into_iter()
                .map(|it| it.map_or(Some(Place::Ended), |it| state(it).map(Place::At)));
            let mut places = places.collect::<Option<Vec<_>>>()?;
            self.rule.tidy(&mut places).ok()?;
            (!places.is_empty() && extent.has(doubt)).then(|| self.sibling(places, doubt))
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
