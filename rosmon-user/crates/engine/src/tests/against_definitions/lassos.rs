//! "Every continuation" of a trace, as every short one that ends in a loop.

use super::formula::Tree;
use super::naive::{FALSE, Judgement, Step};

/// Enough for formulas three operators deep.
const LONGEST: usize = 4;

/// A word that, after its last letter, goes back to `loop_start`. Letters are sets of two atoms.
struct Lasso<'a> {
    letters: &'a [usize],
    loop_start: usize,
}

/// One bit for each position.
type Positions = u32;

impl Lasso<'_> {
    fn next(&self, positions: Positions) -> Positions {
        let last = self.letters.len() - 1;
        (positions >> 1) & ((1 << last) - 1) | (positions >> self.loop_start & 1) << last
    }

    fn until(&self, left: Positions, right: Positions) -> Positions {
        self.letters
            .iter()
            .fold(right, |found, _| found | left & self.next(found))
    }

    fn satisfying(&self, tree: &Tree) -> Positions {
        let always = |operand: Positions| !self.until(!0, !operand);
        match tree {
            Tree::Atom(atom) => {
                let holds = self
                    .letters
                    .iter()
                    .enumerate()
                    .filter(|(_, letter)| *letter >> atom & 1 == 1);
                holds.map(|(position, _)| 1 << position).sum()
            }
            Tree::Unary(operator, _, operand) => match (*operator, self.satisfying(operand)) {
                ("!", f) => !f,
                ("o", f) => self.next(f),
                ("<>", f) => self.until(!0, f),
                (_, f) => always(f),
            },
            Tree::Binary(operator, _, left, right) => {
                match (*operator, self.satisfying(left), self.satisfying(right)) {
                    ("and", a, b) => a & b,
                    ("or", a, b) => a | b,
                    ("=>", a, b) => !a | b,
                    ("xor", a, b) => a ^ b,
                    ("<=>", a, b) => !(a ^ b),
                    ("U", a, b) => self.until(a, b),
                    ("W", a, b) => self.until(a, b) | always(a),
                    (_, a, b) => !self.until(!a, !b),
                }
            }
        }
    }
}

/// The verdict of an untimed, pure-future formula over two atoms, if all continuations agree.
pub fn agreed_verdict(tree: &Tree, steps: &[Step]) -> Option<Judgement> {
    let letter =
        |step: &Step| usize::from(step.atoms[0] != FALSE) + 2 * usize::from(step.atoms[1] != FALSE);
    let mut letters: Vec<_> = steps.iter().map(letter).collect();
    let mut agreed = None;
    for length in 1..=LONGEST {
        for digits in 0..1 << (2 * length) {
            letters.truncate(steps.len());
            letters.extend((0..length).map(|place| digits >> (2 * place) & 3));
            for loop_start in steps.len()..letters.len() {
                let holds = Lasso {
                    letters: &letters,
                    loop_start,
                }
                .satisfying(tree)
                    & 1
                    == 1;
                if *agreed.get_or_insert(holds) != holds {
                    return None;
                }
            }
        }
    }
    agreed.map(|holds| {
        if holds {
            Judgement::Validation
        } else {
            Judgement::Violation
        }
    })
}
