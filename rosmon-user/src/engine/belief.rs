//! What is known of a condition's truth.
//!
//! A comparison with NaN is neither true nor false, and lies between them:
//! `false and NaN` is false, `true and NaN` is NaN. What could not be seen is a
//! range over those three, so one `min` and one `max` give the three-valued
//! logic and the NaN rule together.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::variables::{ParameterSlot, Slot};
use crate::spec::Connective;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Truth {
    False,
    NaN,
    True,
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
    Untold(ParameterSlot),
    /// In the property's comparison with this index.
    IllTyped(u32),
    Unreadable(Slot),
    /// A cap on memory or work was reached.
    TooMuchState,
}

impl Cause {
    /// Nothing was missed, but there is nothing to judge yet.
    pub fn is_warm_up(self) -> bool {
        matches!(self, Self::NoMatch | Self::WarmingUp(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "SavedBelief", into = "SavedBelief")]
pub struct Belief {
    least: Truth,
    most: Truth,
    /// Present exactly when `least` and `most` differ.
    cause: Option<Cause>,
}

/// Any that a file may hold makes a sound `Belief`.
#[derive(Serialize, Deserialize)]
enum SavedBelief {
    Exactly(Truth),
    Between(Truth, Truth, Cause),
}

/// What a step means for its property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated { by_nan: bool },
    Unknown(Cause),
}

impl Belief {
    pub const FALSE: Self = Self::exactly(Truth::False);
    pub const NAN: Self = Self::exactly(Truth::NaN);
    pub const TRUE: Self = Self::exactly(Truth::True);

    const fn exactly(truth: Truth) -> Self {
        Self {
            least: truth,
            most: truth,
            cause: None,
        }
    }

    fn between(least: Truth, most: Truth, cause: Option<Cause>) -> Self {
        let cause = cause.filter(|_| least != most);
        Self { least, most, cause }
    }

    pub fn unknown(cause: Cause) -> Self {
        Self::between(Truth::False, Truth::True, Some(cause))
    }

    pub fn and(self, other: Self) -> Self {
        let (least, most) = (self.least.min(other.least), self.most.min(other.most));
        Self::between(least, most, self.cause.max(other.cause))
    }

    pub fn or(self, other: Self) -> Self {
        !(!self).and(!other)
    }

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
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        if (least, most) == (self.least, self.most) {
            return self;
        }
        Self::between(least, most, self.cause.max(other.cause).max(Some(cause)))
    }

    /// Why it is not known exactly, if it is not.
    pub fn cause(self) -> Option<Cause> {
        self.cause
    }

    pub fn is_warming_up(self) -> bool {
        self.cause.is_some_and(Cause::is_warm_up)
    }

    /// Whether it is at least as true as `other`, however their unknowns turn out.
    pub fn dominates(self, other: Self) -> bool {
        self.least >= other.most
    }

    /// Its answers to four questions, each of which `and` and `or` treat as a
    /// plain bool: surely true? surely not false? maybe true? maybe not false?
    pub fn answers(self) -> [bool; 4] {
        [
            self.least == Truth::True,
            self.least != Truth::False,
            self.most == Truth::True,
            self.most != Truth::False,
        ]
    }

    /// The reverse of `answers`. `cause` is kept only if they leave it unknown.
    pub fn from_answers(answers: [bool; 4], cause: Cause) -> Self {
        let truth = |is_true, is_not_false| match (is_true, is_not_false) {
            (true, _) => Truth::True,
            (false, true) => Truth::NaN,
            (false, false) => Truth::False,
        };
        let least = truth(answers[0], answers[1]);
        Self::between(least, truth(answers[2], answers[3]).max(least), Some(cause))
    }

    pub fn verdict(self) -> Verdict {
        match (self.most, self.cause) {
            (Truth::True, None) => Verdict::Holds,
            (Truth::True, Some(cause)) => Verdict::Unknown(cause),
            (most, _) => Verdict::Violated {
                by_nan: most == Truth::NaN,
            },
        }
    }
}

impl From<bool> for Belief {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl From<Belief> for SavedBelief {
    fn from(belief: Belief) -> Self {
        let between = |cause| Self::Between(belief.least, belief.most, cause);
        belief.cause.map_or(Self::Exactly(belief.least), between)
    }
}

impl From<SavedBelief> for Belief {
    fn from(saved: SavedBelief) -> Self {
        match saved {
            SavedBelief::Exactly(truth) => Self::exactly(truth),
            SavedBelief::Between(least, most, cause) => {
                Self::between(least, most.max(least), Some(cause))
            }
        }
    }
}

impl Not for Belief {
    type Output = Self;

    fn not(self) -> Self {
        let opposite = |truth| match truth {
            Truth::False => Truth::True,
            Truth::NaN => Truth::NaN,
            Truth::True => Truth::False,
        };
        Self::between(opposite(self.most), opposite(self.least), self.cause)
    }
}
