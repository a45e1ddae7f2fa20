//! Whether a step holds a symbol.

use rosmon_spec::{Connective, Formula};

use crate::logic::{Alphabet, Letter};
use crate::truth::{Cause, Judgement, Truth};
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
        let truth_value = self.truth_value(letter);
        // `unknown and NaN` shows its cause only when negated.
        match (truth_value.verdict(), (!truth_value).verdict()) {
            (Judgement::Holds, _) => Presence::Present,
            (_, Judgement::Holds) => Presence::Absent,
            (Judgement::Unknown(cause), _) | (_, Judgement::Unknown(cause)) => {
                Presence::Unknown(cause)
            }
            _ => Presence::NaN,
        }
    }

    fn truth_value(&self, letter: Letter<'_>) -> Truth {
        match self {
            Self::Constant(truth) => Truth::from(*truth),
            Self::Event(event) => letter.events[*event],
            Self::Test(test) => letter.tests[*test],
            Self::Not(operand) => !operand.truth_value(letter),
            Self::Connect(connective, left, right) => left
                .truth_value(letter)
                .connect(*connective, right.truth_value(letter)),
        }
    }
}
