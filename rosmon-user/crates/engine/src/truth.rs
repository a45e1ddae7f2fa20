//! What is known of a condition's truth.
//!
//! A comparison with NaN is neither true nor false, and lies between them:
//! `false and NaN` is false, `true and NaN` is NaN. What could not be seen is a
//! range over those three, so one `min` and one `max` give the three-valued
//! logic and the NaN rule together.

use std::fmt;
use std::ops::Not;

use rosmon_spec::Connective;
use serde::{Deserialize, Serialize};

use crate::slot::{ParameterSlot, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Exact {
    False,
    NaN,
    True,
}

impl Exact {
    /// Whether it is true, and whether it is not false.
    const fn bits(self) -> u64 {
        match self {
            Self::False => 0b00,
            Self::NaN => 0b10,
            Self::True => 0b11,
        }
    }

    fn from_bits(bits: u64) -> Self {
        match bits & 0b11 {
            0b00 => Self::False,
            0b10 => Self::NaN,
            _ => Self::True,
        }
    }
}

/// Why something is unknown. Where several meet, the later variant is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// A filter found nothing in the latest message, or a parameter is not bound.
    NoMatch,
    /// This history is still too short.
    WarmingUp(Slot),
    NoValueYet(Slot),
    Expired(Slot),
    BeforeAttach,
    Gap,
    /// The event has the key that this stands for, but it can't be told.
    UnknownKey(ParameterSlot),
    /// In the property's comparison with this index.
    IllTyped(u32),
    Unreadable(Slot),
    /// A cap on memory or work was reached.
    TooMuchState,
    /// Work was skipped, so that other properties stay on time.
    OverBudget,
}

impl Cause {
    /// Nothing was missed, but there is nothing to judge yet.
    pub fn is_warm_up(self) -> bool {
        matches!(self, Self::NoMatch | Self::WarmingUp(_))
    }

    /// Never zero, and ordered as the causes are.
    const fn code(self) -> u64 {
        let (rank, index): (u64, usize) = match self {
            Self::NoMatch => (1, 0),
            Self::WarmingUp(slot) => (2, slot.index()),
            Self::NoValueYet(slot) => (3, slot.index()),
            Self::Expired(slot) => (4, slot.index()),
            Self::BeforeAttach => (5, 0),
            Self::Gap => (6, 0),
            Self::UnknownKey(slot) => (7, slot.index()),
            Self::IllTyped(test) => (8, test as usize),
            Self::Unreadable(slot) => (9, slot.index()),
            Self::TooMuchState => (10, 0),
            Self::OverBudget => (11, 0),
        };
        rank << 32 | index as u64
    }

    fn from_code(code: u64) -> Self {
        let index = code as u32;
        match code >> 32 {
            1 => Self::NoMatch,
            2 => Self::WarmingUp(Slot::at(index)),
            3 => Self::NoValueYet(Slot::at(index)),
            4 => Self::Expired(Slot::at(index)),
            5 => Self::BeforeAttach,
            6 => Self::Gap,
            7 => Self::UnknownKey(ParameterSlot::at(index)),
            8 => Self::IllTyped(index),
            9 => Self::Unreadable(Slot::at(index)),
            10 => Self::TooMuchState,
            _ => Self::OverBudget,
        }
    }
}

/// One word, so that a gate costs a few instructions: the four `answers` in its lowest
/// bits and above them, exactly when they leave it unknown, the cause's code.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "SavedTruth", into = "SavedTruth")]
pub struct Truth(u64);

const ANSWERS: u64 = 0b1111;
const CAUSE_SHIFT: u32 = 4;

/// Any that a file may hold makes a sound `Truth`.
#[derive(Serialize, Deserialize)]
enum SavedTruth {
    Exactly(Exact),
    Between(Exact, Exact, Cause),
}

/// What a step means for its property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Holds,
    Violated { by_nan: bool },
    Unknown(Cause),
}

impl Truth {
    pub const FALSE: Self = Self::exactly(Exact::False);
    pub const NAN: Self = Self::exactly(Exact::NaN);
    pub const TRUE: Self = Self::exactly(Exact::True);

    const fn exactly(truth: Exact) -> Self {
        Self(truth.bits() | truth.bits() << 2)
    }

    fn between(least: Exact, most: Exact, cause: Option<Cause>) -> Self {
        let code = cause.map_or(0, Cause::code) << CAUSE_SHIFT;
        Self::answering(least.bits() | most.bits() << 2, code)
    }

    /// Takes the answers of one word, and the cause of another if they need one.
    fn answering(answers: u64, cause: u64) -> Self {
        let is_exact = (answers ^ answers >> 2) & 0b11 == 0;
        Self(answers & ANSWERS | if is_exact { 0 } else { cause & !ANSWERS })
    }

    fn least(self) -> Exact {
        Exact::from_bits(self.0)
    }

    fn most(self) -> Exact {
        Exact::from_bits(self.0 >> 2)
    }

    pub const fn unknown(cause: Cause) -> Self {
        Self(Exact::True.bits() << 2 | cause.code() << CAUSE_SHIFT)
    }

    pub fn and(self, other: Self) -> Self {
        Self::answering(self.0 & other.0, self.0.max(other.0))
    }

    pub fn or(self, other: Self) -> Self {
        Self::answering(self.0 | other.0, self.0.max(other.0))
    }

    #[inline]
    pub fn connect(self, connective: Connective, other: Self) -> Self {
        match connective {
            Connective::And => self.and(other),
            Connective::Or => self.or(other),
            Connective::Implies => (!self).or(other),
            Connective::Iff => self.and(other).or((!self).and(!other)),
            Connective::Xor => self.connect(Connective::Iff, !other),
        }
    }

    /// Either this or `other`; `cause` is why it is not known which.
    pub fn either(self, other: Self, cause: Cause) -> Self {
        let (least, most) = (
            self.least().min(other.least()),
            self.most().max(other.most()),
        );
        if (least, most) == (self.least(), self.most()) {
            return self;
        }
        Self::between(
            least,
            most,
            self.cause().max(other.cause()).max(Some(cause)),
        )
    }

    /// Why it is not known exactly, if it is not.
    #[inline]
    pub fn cause(self) -> Option<Cause> {
        (self.0 > ANSWERS).then(|| Cause::from_code(self.0 >> CAUSE_SHIFT))
    }

    /// `None` for NaN and for what is unknown.
    #[inline]
    pub fn plain(self) -> Option<bool> {
        (self == Self::TRUE || self == Self::FALSE).then_some(self == Self::TRUE)
    }

    pub fn is_warming_up(self) -> bool {
        self.cause().is_some_and(Cause::is_warm_up)
    }

    /// Whether it is at least as true as `other`, however their unknowns turn out.
    pub fn dominates(self, other: Self) -> bool {
        self.least() >= other.most()
    }

    /// Its answers to four questions, each of which `and` and `or` treat as a
    /// plain bool: surely true? surely not false? maybe true? maybe not false?
    pub fn answers(self) -> [bool; 4] {
        std::array::from_fn(|answer| self.0 >> answer & 1 == 1)
    }

    /// The reverse of `answers`. `cause` is kept only if they leave it unknown.
    pub fn from_answers(answers: [bool; 4], cause: Cause) -> Self {
        let truth = |is_true, is_not_false| match (is_true, is_not_false) {
            (true, _) => Exact::True,
            (false, true) => Exact::NaN,
            (false, false) => Exact::False,
        };
        let least = truth(answers[0], answers[1]);
        Self::between(least, truth(answers[2], answers[3]).max(least), Some(cause))
    }

    pub fn verdict(self) -> Judgement {
        match (self.most(), self.cause()) {
            (Exact::True, None) => Judgement::Holds,
            (Exact::True, Some(cause)) => Judgement::Unknown(cause),
            (most, _) => Judgement::Violated {
                by_nan: most == Exact::NaN,
            },
        }
    }
}

impl From<bool> for Truth {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl From<Truth> for SavedTruth {
    fn from(truth_value: Truth) -> Self {
        let between = |cause| Self::Between(truth_value.least(), truth_value.most(), cause);
        truth_value
            .cause()
            .map_or(Self::Exactly(truth_value.least()), between)
    }
}

impl From<SavedTruth> for Truth {
    fn from(saved: SavedTruth) -> Self {
        match saved {
            SavedTruth::Exactly(truth) => Self::exactly(truth),
            SavedTruth::Between(least, most, cause) => {
                Self::between(least, most.max(least), Some(cause))
            }
        }
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        // Each nibble holds its own position's bits, reversed and inverted.
        const OPPOSITES: u64 = 0x084c_2a6e_195d_3b7f;
        Self(self.0 & !ANSWERS | OPPOSITES >> (4 * (self.0 & ANSWERS)) & ANSWERS)
    }
}

impl fmt::Debug for Truth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.least(), self.most(), self.cause()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRUTHS: [Exact; 3] = [Exact::False, Exact::NaN, Exact::True];

    fn causes() -> [Cause; 12] {
        [
            Cause::NoMatch,
            Cause::WarmingUp(Slot::at(0)),
            Cause::WarmingUp(Slot::at(u32::MAX)),
            Cause::NoValueYet(Slot::at(1)),
            Cause::Expired(Slot::at(2)),
            Cause::BeforeAttach,
            Cause::Gap,
            Cause::UnknownKey(ParameterSlot::at(3)),
            Cause::IllTyped(u32::MAX),
            Cause::Unreadable(Slot::at(4)),
            Cause::TooMuchState,
            Cause::OverBudget,
        ]
    }

    #[test]
    fn the_word_behaves_as_a_range_of_truths_with_a_cause() {
        let ranges = TRUTHS
            .iter()
            .flat_map(|&least| TRUTHS.map(|most| (least, most)));
        let all: Vec<_> = ranges
            .filter(|(least, most)| least <= most)
            .flat_map(|(least, most)| {
                causes().map(|it| (least, most, (least < most).then_some(it)))
            })
            .collect();
        let parts = |it: Truth| (it.least(), it.most(), it.cause());
        let opposite = |truth: Exact| TRUTHS[2 - truth as usize];
        for &(least, most, cause) in &all {
            let one = Truth::between(least, most, cause);
            assert_eq!(parts(one), (least, most, cause));
            assert_eq!(parts(!one), (opposite(most), opposite(least), cause));
            for &(low, high, why) in &all {
                let other = Truth::between(low, high, why);
                let range = |least, most| (least, most, cause.max(why).filter(|_| least != most));
                assert_eq!(parts(one.and(other)), range(least.min(low), most.min(high)));
                assert_eq!(parts(one.or(other)), range(least.max(low), most.max(high)));
            }
        }
    }
}
