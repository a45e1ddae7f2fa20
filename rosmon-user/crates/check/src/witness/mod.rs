//! A trace that violates a property.
//!
//! `solve` work back from the formula to message values in a `draft`; the
//! `search_space` keeps the messages that differ in effect, with the delays of its
//! `delays`; and `search` tries traces of those on the real engine.

mod content;
mod delays;
mod draft;
mod inverse;
mod links;
mod names;
mod near;
mod random;
mod search;
mod search_space;
mod solve;
mod stimulus;
mod trial;

use rosmon_engine::Compiled;
use rosmon_spec::Scenario;
use search::Search;
use search_space::SearchSpace;

use super::budget::Budget;
use super::parts::Terms;
use super::playback::play;

#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    /// JSON Lines, as `rosmon replay` reads them.
    pub lines: Vec<String>,
    /// Every shorter trace of the values and delays on trial was ruled out.
    pub is_shortest: bool,
    /// No trace without a NaN was found.
    pub needs_nan: bool,
}

/// The error is the length up to which every trace of the values and delays on trial was tried.
pub fn find(compiled: &Compiled<'_>, terms: &Terms, mut budget: Budget) -> Result<Witness, usize> {
    let mut search_space = SearchSpace::new(compiled, terms, budget.split_off(4));
    let mut for_nan = budget.split_off(5);
    look(compiled, terms, &search_space, false, &mut budget).or_else(|searched| {
        let with_nan = search_space
            .add_nan()
            .then(|| look(compiled, terms, &search_space, true, &mut for_nan));
        with_nan.and_then(Result::ok).ok_or(searched)
    })
}

fn look(
    compiled: &Compiled<'_>,
    terms: &Terms,
    search_space: &SearchSpace<'_>,
    allows_nan: bool,
    budget: &mut Budget,
) -> Result<Witness, usize> {
    let search = Search {
        terms,
        search_space,
        allows_nan,
    };
    let (moves, searched) = match search.breadth_first(budget.split_off(2)) {
        Ok(moves) => {
            let searched = moves.len() - 1;
            (moves, searched)
        }
        Err(searched) => (search.walk(budget.split_off(1)).ok_or(searched)?, searched),
    };
    let witness = Witness {
        lines: search_space.runner.lines(&moves),
        is_shortest: moves.len() <= searched + 1,
        needs_nan: allows_nan,
    };
    let alone = Scenario::from(vec![compiled.property.clone()]);
    let is_confirmed = play(&alone, &witness.lines.join("\n")).is_ok_and(|playback| {
        playback.bad_lines.is_empty() && playback.summaries.iter().any(|it| it.violations > 0)
    });
    is_confirmed.then_some(witness).ok_or(searched)
}
