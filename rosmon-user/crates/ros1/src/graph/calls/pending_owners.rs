//! `master_call` events that wait for a host name to be looked up. What each call changes in the
//! graph does not wait.

use rosmon_event::{Key, Time};
use rosmon_net::Flow;

use super::report::{CallReport, UNVERIFIED_URI};
use crate::graph::requests::Owner;

const MAX_HELD: usize = 1024;

/// Each with the time since which it has waited.
#[derive(Default)]
pub struct PendingOwners(Vec<(Time, CallReport)>);

impl PendingOwners {
    /// Gives the report back if it need not wait, or if there is no room for it.
    pub fn hold(&mut self, mut report: CallReport, now: Time) -> Option<CallReport> {
        if report.pending_owner.is_some() {
            if self.0.len() < MAX_HELD {
                self.0.push((now, report));
                return None;
            }
            report.settle_owner(Owner::Unverified);
        }
        Some(report)
    }

    /// The reports that waited for this verdict.
    pub fn settle(&mut self, flow: Flow, api: &str, owner: Owner) -> Vec<CallReport> {
        let settled = (self.0).extract_if(.., |(_, report)| report.note_owner(flow, api, owner));
        settled.map(|(_, report)| report).collect()
    }

    /// Gives up on the reports that have waited since `stale` or longer.
    pub fn expire(&mut self, stale: Time) -> Vec<CallReport> {
        let expired = self.0.extract_if(.., |(since, _)| *since <= stale);
        let give_up = |(_, mut report): (_, CallReport)| {
            report.settle_owner(Owner::Unverified);
            report
        };
        expired.map(give_up).collect()
    }
}

impl CallReport {
    /// Whether this is the verdict that it waited for.
    pub fn note_owner(&mut self, flow: Flow, api: &str, owner: Owner) -> bool {
        let is_awaited = !matches!(owner, Owner::Pending(_))
            && (self.pending_owner.as_ref()).is_some_and(|it| it.0 == flow && it.1 == api);
        if is_awaited {
            self.settle_owner(owner);
        }
        is_awaited
    }

    fn settle_owner(&mut self, owner: Owner) {
        self.pending_owner = None;
        match owner {
            Owner::Genuine(_) => {}
            // An unregistration is forged only if its node was alive, which is too late to find out.
            Owner::Forged if self.call.registered_api().is_some() => self.is_forged = true,
            _ => self.doubts.push((Key::Forged, UNVERIFIED_URI)),
        }
    }
}
