//! Whether a step holds a symbol.

use rosmon_spec::{Connective, Formula};

use crate::belief::{Belief, Cause, Verdict};
use crate::logic::{Alphabet, Letter};
use crate::variables::Variables;

pub enum Condition {
    Constant(bool),
    Event(usize),
    Test(usize),
    Not(Box<Condition>),
    Connect(Connective, Box<Condition>, Box<Condition>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Present,
    NaN,
    Unknown(Cause),
}

impl Condition {
    /// `None` if the formula has a temporal operator.
    pub fn compile(
        formula: &Formula,
        alphabet: &mut Alphabet,
        variables: &mut Variables,
    ) -> Option<Self> {
        let mut operand = |formula| Self::compile(formula, alphabet, variables).map(Box::new);
        Some(match formula {
            Formula::Constant(truth) => Self::Constant(*truth),
            Formula::Not(formula) => Self::Not(operand(formula)?),
            Formula::Connect(connective, left, right) => {
                Self::Connect(*connective, operand(left)?, operand(right)?)
            }
            Formula::Occurs(pattern) => Self::Event(alphabet.event(pattern)),
            Formula::Compare(comparison) => Self::Test(alphabet.test(comparison, variables)),
            _ => return None,
        })
    }

    pub fn presence(&self, letter: Letter<'_>) -> Presence {
        let belief = self.belief(letter);
        // `unknown and NaN` shows its cause only when negated.
        match (belief.verdict(), (!belief).verdict()) {
            (Verdict::Holds, _) => Presence::Present,
            (_, Verdict::Holds) => Presence::Absent,
            (Verdict::Unknown(cause), _) | (_, Verdict::Unknown(cause)) => Presence::Unknown(cause),
            _ => Presence::NaN,
        }
    }

    fn belief(&self, letter: Letter<'_>) -> Belief {
        match self {
            Self::Constant(truth) => Belief::from(*truth),
            Self::Event(event) => letter.events[*event],
            Self::Test(test) => letter.tests[*test],
            Self::Not(operand) => !operand.belief(letter),
            Self::Connect(connective, left, right) => left
                .belief(letter)
                .connect(*connective, right.belief(letter)),
        }
    }
}
