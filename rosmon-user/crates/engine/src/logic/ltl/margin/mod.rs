//! A rule's least robustness, as signal temporal logic defines it. docs/dev/semantics.md gives the meaning.

mod delayed;
mod endless;
mod present;
mod score;

use rosmon_event::Time;

use self::delayed::Progress;
use self::endless::Endless;
pub use self::present::Letters;
use self::present::{Builder, ItemId, Present};
pub use self::score::Score;
use super::circuit::GateId;
use super::program::Program;
use crate::expression::Test;
use crate::truth::Truth;

pub struct Robustness {
    present: Present,
    least: Least,
    /// The whole formula's, if no step has a bearing on the score of another.
    lone_gate: Option<GateId>,
}

enum Least {
    /// Of a `[]` formula with no other future operator: its item, and the least so far.
    AtOnce(ItemId, Score),
    Later(Box<Endless>),
}

impl Robustness {
    /// `None` if the rule has no inequality, or if its score can't be followed in bounded memory.
    pub fn of(program: &Program, tests: &[Test]) -> Option<Self> {
        let mut builder = Builder::new(&program.circuit, tests);
        // The steps of many instances mingle, so no operator could tell its own.
        let mingles = program.has_parameters && !program.is_memoryless();
        (builder.is_graded.contains(&true) && !mingles).then_some(())?;
        let least = match program.tree.as_gate().filter(|_| program.repeats) {
            Some(gate) => Least::AtOnce(builder.add(gate, true), Score::BEST),
            None => {
                Least::Later(Endless::build(&program.tree, program.repeats, &mut builder)?.into())
            }
        };
        let present = builder.present;
        let lone_gate = program.tree.as_gate().filter(|_| program.is_memoryless());
        Some(Self {
            present,
            least,
            lone_gate,
        })
    }

    /// A step that holds scores one of its distances or more, so most need no closer look.
    #[inline(always)]
    pub fn may_change(&self, letters: Letters<'_>) -> bool {
        match (self.lone_gate, &self.least) {
            (Some(gate), Least::AtOnce(_, least)) if letters.truths[gate] == Truth::TRUE => {
                letters.tests.iter().any(|it| it.distance() < least.value)
            }
            _ => true,
        }
    }

    /// The same for a stride. `nearer` gives the steps with a distance below some value.
    pub fn steps_that_may_change(&self, gates: &[u64], nearer: impl Fn(f64) -> u64) -> u64 {
        match (self.lone_gate, &self.least) {
            (Some(gate), Least::AtOnce(_, least)) if least.value <= 0.0 => !gates[gate],
            (Some(gate), Least::AtOnce(_, least)) => !gates[gate] | nearer(least.value),
            _ => u64::MAX,
        }
    }

    /// False if it has run out of room, and is of no more use.
    #[inline(never)]
    pub fn take(&mut self, letters: Letters<'_>, now: Time) -> bool {
        self.present.take(Some(letters), now);
        let scores = &self.present.scores[..];
        let has_room = match &mut self.least {
            Least::AtOnce(item, least) => {
                *least = least.and(scores[*item]);
                true
            }
            Least::Later(endless) => endless.advance(Progress {
                now,
                scores: Some(scores),
                ending: None,
            }),
        };
        has_room && !self.present.has_overflowed
    }

    /// Steps may have passed unseen since `last`. Each counts as the best that it could be.
    pub fn allow_for_unseen(&mut self, last: Time, now: Time) -> bool {
        if let Least::Later(endless) = &mut self.least {
            endless.advance(Progress {
                now: last,
                scores: None,
                ending: Some(Score::BEST),
            });
            endless.close();
        }
        if now < last {
            self.present.forget_times();
        }
        self.present.take(None, now);
        !self.present.has_overflowed
    }

    /// `is_met` is for a rule whose one verdict is in, and is that it holds.
    pub fn least(&self, now: Time, is_met: bool) -> Score {
        let mut endless = match &self.least {
            Least::AtOnce(_, least) => return *least,
            Least::Later(endless) => endless.clone(),
        };
        endless.advance(Progress {
            now,
            scores: None,
            ending: Some(Score::BEST.negated_if(is_met)),
        });
        endless.at_end()
    }
}
