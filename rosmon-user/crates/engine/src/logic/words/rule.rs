//! A recogniser with its handlers: what all of a rule's monitors share.

use std::cell::Cell;
use std::collections::BTreeSet;

use rosmon_spec::{Handler, Occasion};

use super::budget::{Budget, Exhausted, STEP_WORK};
use super::condition::{Condition, Presence};
use super::recogniser::{Arrival, Recogniser};

/// Where one possible history stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place<State> {
    At(State),
    /// It failed, with no `RESET`.
    Ended,
}

/// A place after a symbol, and the verdict on the way there.
pub type Outcome<State> = (Place<State>, Option<Occasion>);

pub struct Rule<R: Recogniser> {
    pub recogniser: R,
    pub start: Place<R::State>,
    pub conditions: Vec<Condition>,
    pub names: Vec<String>,
    /// The occasions that have a handler, and whether it resets.
    handled: Vec<(Occasion, bool)>,
    fail_resets: bool,
    /// Since it was last taken, in the units of a property's budget.
    pub work: Cell<usize>,
}

impl<R: Recogniser> Rule<R> {
    pub fn new(
        recogniser: R,
        conditions: Vec<Condition>,
        names: &[&str],
        handlers: &[Handler],
    ) -> Self {
        let handler = |occasion| handlers.iter().find(|it| it.occasion == occasion);
        let on_fail = handler(Occasion::Fail).or(handler(Occasion::Violation));
        Self {
            start: Place::At(recogniser.start()),
            recogniser,
            conditions,
            names: names.iter().map(|&it| it.to_owned()).collect(),
            handled: handlers.iter().map(|it| (it.occasion, it.reset)).collect(),
            fail_resets: on_fail.is_some_and(|it| it.reset),
            work: Cell::new(0),
        }
    }

    pub fn reset_by(&self, occasion: Occasion) -> Option<bool> {
        let handler = self
            .handled
            .iter()
            .find(|(handled, _)| *handled == occasion);
        handler.map(|(_, resets)| *resets)
    }

    pub fn resets(&self, occasion: Occasion) -> bool {
        match occasion {
            Occasion::Fail => self.fail_resets,
            _ => self.reset_by(occasion) == Some(true),
        }
    }

    /// The symbols that would not have failed.
    pub fn expected(&self, state: &R::State) -> Vec<&str> {
        let is_allowed = |symbol: &usize| {
            let (budget, mut is_allowed) = (&mut Budget::new(STEP_WORK), true);
            let note = |arrival| is_allowed &= !matches!(arrival, Arrival::Fail);
            self.recogniser.read(state, *symbol, budget, note).is_err() || is_allowed
        };
        (0..self.names.len())
            .filter(is_allowed)
            .map(|symbol| self.names[symbol].as_str())
            .collect()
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

    pub fn read(
        &self,
        places: &[Place<R::State>],
        symbol: usize,
        budget: &mut Budget,
        outcomes: &mut Vec<Outcome<R::State>>,
    ) -> Result<(), Exhausted> {
        let before = budget.left();
        let read = places.iter().try_for_each(|place| match place {
            Place::Ended => {
                outcomes.push((Place::Ended, None));
                Ok(())
            }
            Place::At(state) => self.recogniser.read(state, symbol, budget, |arrival| {
                outcomes.push(self.outcome(arrival))
            }),
        });
        let operations = places.len() + before - budget.left();
        self.work.update(|earlier| earlier + 4 * operations);
        read
    }

    /// Puts places in their canonical order. An error if they are too many.
    pub fn normalise(&self, places: &mut Vec<Place<R::State>>) -> Result<(), Exhausted> {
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

    pub fn anywhere(&self) -> Vec<Place<R::State>> {
        let states = self.recogniser.anywhere().into_iter().map(Place::At);
        states
            .chain((!self.fail_resets).then_some(Place::Ended))
            .collect()
    }

    /// All that any run of the `steps` leads to, each given as the presence of every symbol.
    pub fn reach(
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
                    self.normalise(&mut places)?;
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
