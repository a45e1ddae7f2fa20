//! The least score of a whole rule, whose operators may look ahead without a bound.
//!
//! The steps so far leave the score a function of what those operators will score at the next step.
//! It is made of `and` and `or` alone, so its values where each is the best or the worst determine it.

use rosmon_spec::Bounds;

use super::delayed::{Delayed, Progress};
use super::present::Builder;
use super::score::Score;
use crate::logic::ltl::tree::{Node, NodeId, Tree};

const MAX_UNBOUNDED: usize = 3;
/// With `xor`, `<=>` and `W` written out.
const MAX_SIZE: usize = 256;

/// Operands are earlier parts.
#[derive(Clone, Copy)]
enum Part {
    Leaf(usize),
    Join {
        is_and: bool,
        operands: [usize; 2],
    },
    Until {
        is_weak: bool,
        operands: [usize; 2],
        number: usize,
    },
}

#[derive(Clone)]
pub struct Endless {
    /// The last is the whole formula.
    parts: Vec<Part>,
    leaves: Vec<Delayed>,
    /// The part of each unbounded operator.
    unbounded: Vec<usize>,
    /// By the set of unbounded operators that will score best.
    least: [Score; 1 << MAX_UNBOUNDED],
    repeats: bool,
    has_begun: bool,
    /// A buffer, kept so that a step allocates nothing.
    scores: Vec<Score>,
}

impl Endless {
    /// `None` if it is too large, or if an unbounded operator has a lower bound or stands under a bounded one.
    pub fn build(tree: &Tree, repeats: bool, builder: &mut Builder<'_>) -> Option<Self> {
        let mut endless = Self {
            parts: Vec::new(),
            leaves: Vec::new(),
            unbounded: Vec::new(),
            least: [Score::BEST; _],
            repeats,
            has_begun: false,
            scores: Vec::new(),
        };
        (tree.size() <= MAX_SIZE).then(|| endless.add(tree, tree.root.positive, builder))??;
        (endless.unbounded.len() <= MAX_UNBOUNDED).then_some(endless)
    }

    fn add(&mut self, tree: &Tree, node: NodeId, builder: &mut Builder<'_>) -> Option<usize> {
        let bounded = Delayed::build(tree, node, builder);
        let mut both = |left, right| {
            Some([
                self.add(tree, left, builder)?,
                self.add(tree, right, builder)?,
            ])
        };
        let part = match (bounded, tree.nodes[node]) {
            (Some(leaf), _) => {
                self.leaves.push(leaf);
                Part::Leaf(self.leaves.len() - 1)
            }
            (None, whole @ (Node::And(left, right) | Node::Or(left, right))) => Part::Join {
                is_and: matches!(whole, Node::And(..)),
                operands: both(left, right)?,
            },
            (None, Node::Temporal(it)) if it.bounds == Bounds::default() => {
                let operands = both(it.left?, it.right)?;
                self.unbounded.push(self.parts.len());
                Part::Until {
                    is_weak: it.is_weak,
                    operands,
                    number: self.unbounded.len() - 1,
                }
            }
            (None, _) => return None,
        };
        self.parts.push(part);
        Some(self.parts.len() - 1)
    }

    /// False if too many steps wait.
    pub fn advance(&mut self, progress: Progress<'_>) -> bool {
        let has_room = self.leaves.iter_mut().all(|it| it.advance(&progress));
        if let ([only], [_], true) = (&mut self.leaves[..], &self.parts[..], self.repeats) {
            while let Some((_, score)) = only.ready.pop_front() {
                self.least[0] = self.least[0].and(score);
            }
        }
        while has_room && self.leaves.iter().all(|it| !it.ready.is_empty()) {
            self.take_step();
            self.leaves
                .iter_mut()
                .for_each(|it| _ = it.ready.pop_front());
        }
        has_room
    }

    fn take_step(&mut self) {
        let (before, sets) = (self.least, 1 << self.unbounded.len());
        let starts = self.repeats | !std::mem::replace(&mut self.has_begun, true);
        for set in 0..sets {
            let scores = &mut self.scores;
            scores.clear();
            for part in &self.parts {
                scores.push(match *part {
                    Part::Leaf(leaf) => self.leaves[leaf].ready[0].1,
                    Part::Join {
                        is_and,
                        operands: [left, right],
                    } => scores[left].join(scores[right], is_and),
                    Part::Until {
                        is_weak,
                        operands: [left, right],
                        number,
                    } => {
                        let next = Score::WORST.negated_if(set >> number & 1 == 1);
                        scores[right].join(scores[left].join(next, !is_weak), is_weak)
                    }
                });
            }
            let given = |best: usize| {
                let members = (0..)
                    .zip(&self.unbounded)
                    .filter(|(number, _)| best >> number & 1 == 1);
                members.fold(before[best], |so_far, (_, part)| so_far.and(scores[*part]))
            };
            let earlier = (1..sets).map(given).fold(before[0], Score::or);
            self.least[set] =
                earlier.and(*scores.last().filter(|_| starts).unwrap_or(&Score::BEST));
        }
    }

    /// If all that is yet to come is the best that it can be.
    pub fn at_best(&self) -> Score {
        self.least[(1 << self.unbounded.len()) - 1]
    }

    /// If the run ends here. An obligation that is still open is no violation, so it gives no negative score.
    pub fn at_end(&self) -> Score {
        let is_weak = |part: &usize| matches!(self.parts[*part], Part::Until { is_weak: true, .. });
        let weak =
            (self.unbounded.iter().rev()).fold(0, |set, it| set << 1 | usize::from(is_weak(it)));
        Some(self.least[weak])
            .filter(|it| it.value >= 0.0)
            .unwrap_or(self.at_best())
    }

    /// What has come so far no longer hangs on what follows.
    pub fn close(&mut self) {
        self.least = [self.at_best(); _];
    }
}
