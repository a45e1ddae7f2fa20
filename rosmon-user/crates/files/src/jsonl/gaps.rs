//! The gaps of an input: those in its notes, and those caused by its own faults.

use std::collections::BTreeMap;

use rosmon_event::{Gap, GapId, GapIds, NameSet, Observation, Observer, Scope, Time};

/// Far more than a live run has at once.
pub const MAX_OPEN_GAPS: usize = 20_000;

/// Why a gap is open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A note opened it, under this id.
    Noted(u64),
    /// The printing run left something out. They are numbered in turn.
    Unprinted(usize),
    /// A later run's output follows, and that run is still attaching.
    Attaching,
    /// From a bad line, or from the end of a run's output, to the next time.
    Interruption,
    /// The lines have no times, or their times go backwards.
    Untimed,
    /// rosmon printed the lines, but their notes are missing.
    NoNotes,
}

#[derive(Default)]
pub struct Gaps {
    open: BTreeMap<Cause, GapId>,
    unprinted: NameSet<Scope>,
    ids: GapIds,
}

impl Gaps {
    pub fn count(&self) -> usize {
        self.open.len()
    }

    /// Nothing happens if there is one for this cause already.
    pub fn open(
        &mut self,
        cause: Cause,
        (scope, reason): (Scope, String),
        is_quiet: bool,
        time: Time,
        observer: &mut dyn Observer,
    ) {
        if !self.open.contains_key(&cause) {
            let id = self.ids.issue();
            self.open.insert(cause, id);
            let gap = Gap {
                id,
                scope,
                reason,
                is_quiet,
            };
            observer.observe(Observation::GapOpened(time, &gap));
        }
    }

    pub fn open_unprinted(
        &mut self,
        (scope, reason): (Scope, String),
        time: Time,
        observer: &mut dyn Observer,
    ) {
        let has_room = self.unprinted.len() < MAX_OPEN_GAPS / 2;
        let scope = if has_room { scope } else { Scope::Everything };
        if self.unprinted.insert(scope.clone()) {
            let cause = Cause::Unprinted(self.unprinted.len());
            self.open(cause, (scope, reason), false, time, observer);
        }
    }

    pub fn close(&mut self, cause: Cause, missed: bool, time: Time, observer: &mut dyn Observer) {
        if let Some(id) = self.open.remove(&cause) {
            observer.observe(Observation::GapClosed { time, id, missed });
        }
    }

    /// Those of a run whose output has ended.
    pub fn close_run(&mut self, time: Time, observer: &mut dyn Observer) {
        let causes = self.open.range(..Cause::Interruption).map(|(it, _)| *it);
        for cause in causes.collect::<Vec<_>>() {
            self.close(cause, true, time, observer);
        }
        self.unprinted.clear();
    }
}
