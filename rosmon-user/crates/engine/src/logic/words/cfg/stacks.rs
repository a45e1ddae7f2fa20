//! Sets of stacks, one stack for each parse that is still open.
//!
//! A set is a trie read from the top, whose nodes are immutable and shared. A
//! symbol touches only the tops, and what no parse needs any more is freed.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::super::budget::{Budget, Exhausted};
use super::pushdown::{Goal, GoalId};

pub const MAX_HEIGHT: usize = 20_000;
/// In all the instances of a property together.
pub const MAX_NODES: usize = 500_000;
/// How far down two parses may agree before they differ. It bounds the call stack.
const MAX_MERGE_DEPTH: usize = 500;

/// Of a set's content, however it was built. It is wide enough to stand for it.
pub type Fingerprint = [u64; 2];

/// Counts the nodes alive, each of which holds a clone.
#[derive(Clone, Default)]
pub struct NodeCounter(Rc<()>);

/// Never the empty set.
#[derive(Clone)]
pub struct Stacks(Rc<Node>);

struct Node {
    /// In order: a goal on top, and what lies under it.
    tops: Vec<(GoalId, Stacks)>,
    has_empty_stack: bool,
    is_nullable: bool,
    height: usize,
    fingerprint: Fingerprint,
    _census: NodeCounter,
}

impl Stacks {
    pub fn new(
        tops: Vec<(GoalId, Self)>,
        has_empty_stack: bool,
        goals: &[Goal],
        node_counter: &NodeCounter,
    ) -> Built {
        let height = tops
            .iter()
            .map(|(_, under)| under.0.height + 1)
            .max()
            .unwrap_or(0);
        if height > MAX_HEIGHT {
            return Err(Exhausted);
        }
        let vanishes =
            |(top, under): &(GoalId, Stacks)| goals[*top].is_nullable && under.is_nullable();
        Ok(Self(Rc::new(Node {
            is_nullable: has_empty_stack || tops.iter().any(vanishes),
            fingerprint: [1, 2]
                .map(|seed| FixedState::with_seed(seed).hash_one((&tops, has_empty_stack))),
            tops,
            has_empty_stack,
            height,
            _census: node_counter.clone(),
        })))
    }

    pub fn tops(&self) -> &[(GoalId, Self)] {
        &self.0.tops
    }

    pub fn has_empty_stack(&self) -> bool {
        self.0.has_empty_stack
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }

    /// Whether some stack can be emptied without a symbol.
    pub fn is_nullable(&self) -> bool {
        self.0.is_nullable
    }

    /// Whether its stacks differ at the top.
    pub fn forks(&self) -> bool {
        self.0.tops.len() + usize::from(self.0.has_empty_stack) > 1
    }

    /// The top of the first stack that has one, and what lies under that.
    pub fn first(&self) -> Option<&(GoalId, Stacks)> {
        self.0.tops.first()
    }
}

impl PartialEq for Stacks {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint == other.0.fingerprint
    }
}

impl Eq for Stacks {}

impl PartialOrd for Stacks {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Stacks {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.fingerprint.cmp(&other.0.fingerprint)
    }
}

impl Hash for Stacks {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.fingerprint.hash(hasher);
    }
}

impl Drop for Node {
    /// A loop, since a stack may be higher than the call stack is deep.
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.tops);
        while let Some((_, Stacks(node))) = orphans.pop() {
            if let Some(mut node) = Rc::into_inner(node) {
                orphans.append(&mut node.tops);
            }
        }
    }
}

/// Makes sets from sets, within a budget.
pub struct Builder<'a> {
    goals: &'a [Goal],
    node_counter: &'a NodeCounter,
    budget: &'a mut Budget,
    unions: HashMap<[Fingerprint; 2], Stacks>,
}

type Built = Result<Stacks, Exhausted>;

impl<'a> Builder<'a> {
    pub fn new(goals: &'a [Goal], node_counter: &'a NodeCounter, budget: &'a mut Budget) -> Self {
        Self {
            goals,
            node_counter,
            budget,
            unions: HashMap::default(),
        }
    }

    /// The one stack with these goals, top first.
    pub fn stack(&mut self, goals: &[GoalId]) -> Built {
        let empty = self.node(Vec::new(), true)?;
        self.push_all(goals, &empty)
    }

    /// What the stacks become on reading `symbol`. `None` if none of them can.
    pub fn read(&mut self, stacks: &Stacks, symbol: usize) -> Result<Option<Stacks>, Exhausted> {
        let (mut result, mut exposed, mut seen) = (None, Vec::new(), HashSet::default());
        let mut next = Some(stacks);
        while let Some(Stacks(node)) = next {
            self.budget.spend(node.tops.len())?;
            for (top, under) in &node.tops {
                let goal = &self.goals[*top];
                for pushed in goal.moves_on(symbol) {
                    let moved = self.push_all(pushed, under)?;
                    result = Some(match result {
                        Some(others) => self.union(&others, &moved, 0)?,
                        None => moved,
                    });
                }
                if goal.is_nullable && under.first().is_some() && seen.insert(under.0.fingerprint) {
                    exposed.push(under);
                }
            }
            next = exposed.pop();
        }
        Ok(result)
    }

    fn push_all(&mut self, goals: &[GoalId], under: &Stacks) -> Built {
        goals
            .iter()
            .try_rfold(under.clone(), |under, &goal| self.push(goal, under))
    }

    fn push(&mut self, goal: GoalId, mut under: Stacks) -> Built {
        let is_absorbed = |(top, _): &(GoalId, Stacks)| Some(*top) == self.goals[goal].absorbs;
        if let Some(position) = under.0.tops.iter().position(is_absorbed) {
            let mut others = under.0.tops.clone();
            let (_, bared) = others.remove(position);
            under = if under.forks() {
                let others = self.node(others, under.0.has_empty_stack)?;
                self.union(&others, &bared, 0)?
            } else {
                bared
            };
        }
        self.node(vec![(goal, under)], false)
    }

    fn union(&mut self, left: &Stacks, right: &Stacks, depth: usize) -> Built {
        if left == right {
            return Ok(left.clone());
        }
        let pair = [left.0.fingerprint, right.0.fingerprint];
        if let Some(known) = self.unions.get(&pair) {
            return Ok(known.clone());
        }
        if depth > MAX_MERGE_DEPTH {
            return Err(Exhausted);
        }
        let mut tops = left.0.tops.clone();
        for (top, under) in &right.0.tops {
            match tops.binary_search_by_key(top, |(own, _)| *own) {
                Ok(position) => {
                    tops[position].1 = self.union(&tops[position].1, under, depth + 1)?
                }
                Err(position) => tops.insert(position, (*top, under.clone())),
            }
        }
        let made = self.node(tops, left.0.has_empty_stack || right.0.has_empty_stack)?;
        // An operand that holds the other is shared with older sets; a copy would not be.
        let union = [left, right]
            .into_iter()
            .find(|it| **it == made)
            .cloned()
            .unwrap_or(made);
        self.unions.insert(pair, union.clone());
        Ok(union)
    }

    fn node(&mut self, tops: Vec<(GoalId, Stacks)>, has_empty_stack: bool) -> Built {
        self.budget.spend(1 + tops.len())?;
        if Rc::strong_count(&self.node_counter.0) > MAX_NODES {
            return Err(Exhausted);
        }
        Stacks::new(tops, has_empty_stack, self.goals, self.node_counter)
    }
}
