//! The instances that have just ended, kept so that their verdict can be explained.

use rosmon_event::Time;

use super::remainder::Conclusion;
use super::residual::Obligation;
use crate::explanation::Mark;

/// An instance that has just ended.
#[derive(Default)]
pub struct Ending {
    /// Unset while none has.
    pub began: Mark,
    /// What it owed, each with the time from which its bounds count. At a deadline, only what was due.
    pub owed: Vec<(Obligation, Option<Time>)>,
    pub is_at_deadline: bool,
}

/// Of the latest call, the eldest instance to fail and the eldest to hold.
#[derive(Default)]
pub struct Endings(pub [Ending; 2]);

impl Endings {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|it| it.began.unset());
    }

    pub fn note(
        &mut self,
        conclusion: Conclusion,
        (began, own): (&Mark, Time),
        owed: impl Iterator<Item = Obligation>,
        is_at_deadline: bool,
    ) {
        let ending = match conclusion {
            Conclusion::Fails { .. } => &mut self.0[0],
            Conclusion::Holds => &mut self.0[1],
            Conclusion::Lost | Conclusion::Open => return,
        };
        if ending.began.get().is_none_or(|it| began.time < it.time) {
            ending.began.clone_from(began);
            ending.owed.clear();
            ending.owed.extend(owed.map(|it| (it, it.start(own))));
            ending.is_at_deadline = is_at_deadline;
        }
    }
}
