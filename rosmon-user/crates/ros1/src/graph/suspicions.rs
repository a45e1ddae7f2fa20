//! A call that wrongs a live node looks just like one that tidies up after a dead
//! one. So its event waits a moment, for a sign that the node was alive.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{EventKind, Key, Name, Scope, Time};
use rosmon_net::Flow;

use super::master_calls::CallReport;
use super::pending_owners::PendingOwners;
use super::{Graph, Owner, Request};
use crate::api::Endpoint;

const PATIENCE: Duration = Duration::from_secs(2);
const UNKNOWN_LIFE: &str = "a call to the master may have wronged a node that can't be reached";
const MAX_OPEN: usize = 4096;

pub enum Misdeed {
    Unregisters,
    TakesName,
    TakesService(Name),
}

pub struct Suspicion {
    pub misdeed: Misdeed,
    /// Of the node that may be wronged.
    pub api: String,
    /// Its process is watched, so its death would not go unnoticed for long.
    pub is_local: bool,
    /// Its API has accepted a connection before, so a refusal shows its death.
    pub was_reached: bool,
}

struct Case {
    since: Time,
    suspicion: Suspicion,
    report: CallReport,
    /// Its URI refused a connection.
    seems_dead: bool,
}

#[derive(Default)]
pub struct Suspicions {
    open: VecDeque<Case>,
    /// The ports at which the master has lately told a node to shut down.
    dismissed: VecDeque<(Time, u16)>,
    doubts_explained: Vec<&'static str>,
    pub pending: PendingOwners,
}

#[derive(Clone, Copy)]
enum Finding {
    Alive,
    Dead,
    Unknown,
}

impl Case {
    /// When nothing more will be learned.
    fn last_finding(&self) -> Finding {
        match self.seems_dead && self.suspicion.was_reached {
            true => Finding::Dead,
            false => Finding::Unknown,
        }
    }
}

impl Suspicion {
    fn is_of_name_at(&self, port: u16) -> bool {
        matches!(self.misdeed, Misdeed::TakesName)
            && Endpoint::parse(&self.api).is_some_and(|api| api.port == port)
    }
}

impl Graph<'_> {
    pub(super) fn investigate(&mut self, suspicion: Suspicion, report: CallReport) {
        let Suspicions {
            open, dismissed, ..
        } = &mut self.suspicions;
        let was_dismissed = dismissed
            .iter()
            .any(|(_, port)| suspicion.is_of_name_at(*port));
        let is_asked = open
            .iter()
            .any(|case| case.suspicion.api == suspicion.api && !case.seems_dead);
        let case = Case {
            since: self.outlet.now,
            suspicion,
            report,
            seems_dead: false,
        };
        if was_dismissed {
            self.close_case(case, Finding::Alive);
        } else if open.len() == MAX_OPEN {
            let reason = format!("more than {MAX_OPEN} suspect calls to the master came at once");
            self.outlet
                .report_missed(Scope::Kind(EventKind::MasterCall), reason);
            self.close_case(case, Finding::Unknown);
        } else {
            if !is_asked {
                self.outlet
                    .request(Request::Liveness(case.suspicion.api.clone()));
            }
            open.push_back(case);
            self.review_soon();
        }
    }

    /// A node whose name was taken may have obeyed the master already, so that case stays open.
    pub(super) fn note_liveness(&mut self, api: &str, is_alive: bool) {
        self.note_api(api, is_alive);
        for case in self
            .suspicions
            .open
            .iter_mut()
            .filter(|case| case.suspicion.api == api)
        {
            case.seems_dead = !is_alive;
        }
        self.close_cases(|case| {
            let may_have_obeyed = matches!(case.suspicion.misdeed, Misdeed::TakesName);
            match (case.suspicion.api == api, is_alive) {
                (true, true) => Some(Finding::Alive),
                (true, false) if !may_have_obeyed => Some(case.last_finding()),
                _ => None,
            }
        });
    }

    /// The master's `shutdown` has reached a listener at this port.
    pub(super) fn note_dismissal(&mut self, port: u16) {
        if self.suspicions.dismissed.len() < MAX_OPEN {
            self.suspicions.dismissed.push_back((self.outlet.now, port));
        }
        self.close_cases(|case| case.suspicion.is_of_name_at(port).then_some(Finding::Alive));
    }

    /// Takes the verdict that follows an `Owner::Pending`.
    pub(super) fn note_late_owner(&mut self, flow: Flow, api: &str, owner: Owner) {
        for case in &mut self.suspicions.open {
            case.report.note_owner(flow, api, owner);
        }
        for report in self.suspicions.pending.settle(flow, api, owner) {
            self.report_call(report);
        }
    }

    /// Says once why a kind of call can't be judged.
    pub(super) fn explain_doubt(&mut self, cause: &'static str) {
        if !self.suspicions.doubts_explained.contains(&cause) {
            self.suspicions.doubts_explained.push(cause);
            let notice = format!("{cause}: the guards are blind to forgeries that look the same");
            self.outlet.request(Request::Notice(notice));
        }
    }

    /// Says when to look again.
    pub(super) fn review_suspicions(&mut self) -> Time {
        let stale = self.outlet.now - PATIENCE;
        self.suspicions.dismissed.retain(|(time, _)| *time > stale);
        self.close_cases(|case| (case.since <= stale).then(|| case.last_finding()));
        for report in self.suspicions.pending.expire(stale) {
            self.report_call(report);
        }
        let oldest = self.suspicions.open.front();
        oldest.map_or(Time::MAX, |case| case.since + PATIENCE)
    }

    pub(super) fn finish_suspicions(&mut self) {
        self.close_cases(|case| match case.suspicion.is_local && !case.seems_dead {
            true => Some(Finding::Alive),
            false => Some(case.last_finding()),
        });
        for report in self.suspicions.pending.expire(Time::MAX) {
            self.report_call(report);
        }
    }

    /// `find` gives `None` for a case that stays open.
    fn close_cases(&mut self, find: impl Fn(&Case) -> Option<Finding>) {
        for case in std::mem::take(&mut self.suspicions.open) {
            match find(&case) {
                Some(finding) => self.close_case(case, finding),
                None => self.suspicions.open.push_back(case),
            }
        }
    }

    fn close_case(&mut self, case: Case, finding: Finding) {
        let mut report = case.report;
        match (finding, case.suspicion.misdeed) {
            (Finding::Dead, _) => {}
            (Finding::Alive, Misdeed::Unregisters) => report.is_forged = true,
            (Finding::Alive, Misdeed::TakesName) => report.takes_name = true,
            (Finding::Alive, Misdeed::TakesService(from)) => report.takes_from = Some(from),
            (Finding::Unknown, misdeed) => {
                let key = match misdeed {
                    Misdeed::Unregisters => Key::Forged,
                    Misdeed::TakesName => Key::TakesName,
                    Misdeed::TakesService(_) => Key::TakesFrom,
                };
                report.doubts.push((key, UNKNOWN_LIFE));
            }
        }
        self.report_call(report);
    }
}
