//! A grammar without its useless parts, indexed by left corner.

use foldhash::{HashMap, HashSet};
use rosmon_spec::{CfgItem, Nonterminal};

use super::super::budget::{Budget, Exhausted};

/// A way for a `parent` to begin with some item: all before the item can be empty.
pub struct Corner {
    pub parent: usize,
    /// What follows the item in that alternative.
    pub rest: Vec<CfgItem>,
}

/// Every item in it derives some word that is not empty, so a parse that has
/// not failed can always be completed.
pub struct Grammar {
    nullable: Vec<bool>,
    corners: HashMap<CfgItem, Vec<Corner>>,
    /// For each nonterminal, those that it can begin with at any depth, and itself.
    openers: Vec<HashSet<usize>>,
}

type Production = (usize, Vec<CfgItem>);

/// The least set of nonterminals that holds each one with an alternative that `qualifies`.
fn least_set(
    productions: &[Production],
    nonterminals: usize,
    budget: &mut Budget,
    qualifies: impl Fn(&[CfgItem], &[bool]) -> bool,
) -> Result<Vec<bool>, Exhausted> {
    let (mut set, mut has_grown) = (vec![false; nonterminals], true);
    while std::mem::take(&mut has_grown) {
        // Grammars are written from the top down, so backwards takes the fewest rounds.
        for (parent, items) in productions.iter().rev() {
            budget.spend(1 + items.len())?;
            if !set[*parent] && qualifies(items, &set) {
                (set[*parent], has_grown) = (true, true);
            }
        }
    }
    Ok(set)
}

fn is_symbol_or_in(set: &[bool], item: &CfgItem) -> bool {
    !matches!(item, CfgItem::Nonterminal(index) if !set[*index])
}

fn is_in(set: &[bool], item: &CfgItem) -> bool {
    matches!(item, CfgItem::Nonterminal(index) if set[*index])
}

impl Grammar {
    pub fn new(nonterminals: &[Nonterminal], budget: &mut Budget) -> Result<Self, Exhausted> {
        let count = nonterminals.len();
        let mut productions: Vec<Production> = (0..)
            .zip(nonterminals)
            .flat_map(|(parent, it)| {
                it.alternatives
                    .iter()
                    .map(move |items| (parent, items.clone()))
            })
            .collect();
        let derives_a_word =
            |items: &[_], set: &[_]| items.iter().all(|it| is_symbol_or_in(set, it));
        let productive = least_set(&productions, count, budget, derives_a_word)?;
        productions.retain(|(_, items)| derives_a_word(items, &productive));
        let nullable = least_set(&productions, count, budget, |items, set| {
            items.iter().all(|it| is_in(set, it))
        })?;
        let has_symbols = least_set(&productions, count, budget, |items, set| {
            items.iter().any(|it| is_symbol_or_in(set, it))
        })?;

        let mut corners = HashMap::<_, Vec<_>>::default();
        let mut begins_with = vec![Vec::new(); count];
        for (parent, mut items) in productions {
            items.retain(|item| is_symbol_or_in(&has_symbols, item));
            for (position, item) in items.iter().enumerate() {
                budget.spend(items.len())?;
                let rest = items[position + 1..].to_vec();
                corners
                    .entry(*item)
                    .or_default()
                    .push(Corner { parent, rest });
                if let CfgItem::Nonterminal(child) = item {
                    begins_with[parent].push(*child);
                }
                if !is_in(&nullable, item) {
                    break;
                }
            }
        }
        let openers = (0..count).map(|goal| {
            let found = reachable(goal, budget, |parent| begins_with[parent].iter().copied())?;
            Ok(found.into_iter().collect())
        });
        Ok(Self {
            openers: openers.collect::<Result<_, _>>()?,
            nullable,
            corners,
        })
    }

    pub fn is_nullable(&self, item: &CfgItem) -> bool {
        is_in(&self.nullable, item)
    }

    /// What a call of `corners` costs.
    pub fn corner_count(&self, item: CfgItem) -> usize {
        self.corners.get(&item).map_or(0, Vec::len)
    }

    /// The ways up from `item` that can lead on to `goal`.
    pub fn corners(&self, item: CfgItem, goal: usize) -> impl Iterator<Item = &Corner> {
        let all = self.corners.get(&item).into_iter().flatten();
        all.filter(move |corner| self.openers[goal].contains(&corner.parent))
    }
}

/// `start`, and all that `next` leads to from it.
pub fn reachable<Next: Iterator<Item = usize>>(
    start: usize,
    budget: &mut Budget,
    next: impl Fn(usize) -> Next,
) -> Result<Vec<usize>, Exhausted> {
    let (mut found, mut seen, mut done) = (vec![start], HashSet::from_iter([start]), 0);
    while let Some(&from) = found.get(done) {
        for to in next(from) {
            budget.spend(1)?;
            if seen.insert(to) {
                found.push(to);
            }
        }
        done += 1;
    }
    Ok(found)
}
