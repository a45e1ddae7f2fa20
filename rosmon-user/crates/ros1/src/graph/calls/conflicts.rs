//! A call that harms a live node looks just like one that tidies up after a dead one. So its event
//! waits a moment, for a sign that the node was alive.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::{EventKind, Key, Name, Scope, Time};
use rosmon_net::Flow;

use super::pending_owners::PendingOwners;
use super::report::CallReport;
use super::tracked::OwnedCall;
use crate::api::{Change, Endpoint, MasterCall, Role};
use crate::graph::emitter::Emitter;
use crate::graph::registry::{Reach, Registry};
use crate::graph::requests::{Owner, Request};

const EVIDENCE_TIMEOUT: Duration = Duration::from_secs(2);
const UNKNOWN_LIFE: &str = "a call to the master may have wronged a node that can't be reached";
const MAX_WAITING: usize = 4096;

enum ConflictKind {
    Unregisters,
    TakesName,
    TakesService(Name),
}

/// What a call does to another node, if that node turns out to be alive.
pub struct Conflict {
    kind: ConflictKind,
    /// Of that node.
    api: String,
    /// Its process is watched, so its death would not go unnoticed for long.
    is_local: bool,
    /// Its API has accepted a connection before, so a refusal shows its death.
    was_reached: bool,
}

impl Conflict {
    /// Before the call has changed the registry.
    pub fn of(asked: &OwnedCall, registry: &Registry) -> Option<Self> {
        let MasterCall { node, change, .. } = &asked.call;
        let with = |other: &Name, kind| {
            let api = registry
                .api_if_live(other)
                .filter(|_| !registry.is_orphan(other))?;
            Some(Self {
                kind,
                api: api.to_owned(),
                is_local: registry.pid_if_live(other)?.is_some(),
                was_reached: registry.reach(other) != Some(Reach::Unreached),
            })
        };
        if asked.call.is_unregistration() {
            return with(node, ConflictKind::Unregisters).filter(|_| asked.owner == Owner::Forged);
        }
        let api = asked.call.registered_api()?;
        let of_name = with(node, ConflictKind::TakesName).filter(|earlier| {
            earlier.api != api && !earlier.api.is_empty() && registry.holds_any(node)
        });
        of_name.or_else(|| match change {
            Change::Register {
                role: Role::Service,
                key,
                ..
            } => {
                let earlier = registry.live(Role::Service, key).find(|it| *it != node)?;
                with(earlier, ConflictKind::TakesService(earlier.clone()))
            }
            _ => None,
        })
    }

    fn takes_name_at(&self, port: u16) -> bool {
        matches!(self.kind, ConflictKind::TakesName)
            && Endpoint::parse(&self.api).is_some_and(|api| api.port == port)
    }
}

struct Waiting {
    since: Time,
    conflict: Conflict,
    report: CallReport,
    /// The other node's URI has refused a connection.
    seems_dead: bool,
}

#[derive(Clone, Copy)]
enum OtherNode {
    Alive,
    Dead,
    Unknown,
}

impl Waiting {
    /// When nothing more will be learned.
    fn best_guess(&self) -> OtherNode {
        match self.seems_dead && self.conflict.was_reached {
            true => OtherNode::Dead,
            false => OtherNode::Unknown,
        }
    }
}

/// The `master_call` events that wait for evidence.
#[derive(Default)]
pub struct CallReports {
    waiting: VecDeque<Waiting>,
    /// The ports at which the master has lately told a node to shut down.
    shutdowns: VecDeque<(Time, u16)>,
    pending_owners: PendingOwners,
}

impl CallReports {
    /// Gives the event now, or once its conflict and its owner are settled.
    pub fn add(
        &mut self,
        report: CallReport,
        conflict: Option<Conflict>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(conflict) = conflict else {
            let ready = self.pending_owners.hold(report, emitter.now);
            return ready.iter().for_each(|it| it.emit(emitter));
        };
        let was_shut_down = (self.shutdowns.iter()).any(|(_, port)| conflict.takes_name_at(*port));
        let is_asked =
            (self.waiting.iter()).any(|it| it.conflict.api == conflict.api && !it.seems_dead);
        let call = Waiting {
            since: emitter.now,
            conflict,
            report,
            seems_dead: false,
        };
        if was_shut_down {
            self.settle(call, OtherNode::Alive, emitter);
        } else if self.waiting.len() == MAX_WAITING {
            let reason =
                format!("more than {MAX_WAITING} suspect calls to the master came at once");
            emitter.report_missed(Scope::Kind(EventKind::MasterCall), reason);
            self.settle(call, OtherNode::Unknown, emitter);
        } else {
            if !is_asked {
                emitter.request(Request::Liveness(call.conflict.api.clone()));
            }
            self.waiting.push_back(call);
            emitter.review_soon();
        }
    }

    /// A node whose name was taken may have obeyed the master already, so that call waits on.
    pub fn note_liveness(&mut self, api: &str, is_alive: bool, emitter: &mut Emitter<'_>) {
        for call in self.waiting.iter_mut().filter(|it| it.conflict.api == api) {
            call.seems_dead = !is_alive;
        }
        self.settle_where(emitter, |call| {
            let may_have_obeyed = matches!(call.conflict.kind, ConflictKind::TakesName);
            match (call.conflict.api == api, is_alive) {
                (true, true) => Some(OtherNode::Alive),
                (true, false) if !may_have_obeyed => Some(call.best_guess()),
                _ => None,
            }
        });
    }

    /// The master's `shutdown` has reached a listener at this port.
    pub fn note_shutdown(&mut self, port: u16, emitter: &mut Emitter<'_>) {
        if self.shutdowns.len() < MAX_WAITING {
            self.shutdowns.push_back((emitter.now, port));
        }
        self.settle_where(emitter, |it| {
            it.conflict.takes_name_at(port).then_some(OtherNode::Alive)
        });
    }

    /// Takes the verdict that follows an `Owner::Pending`.
    pub fn note_late_owner(
        &mut self,
        flow: Flow,
        api: &str,
        owner: Owner,
        emitter: &mut Emitter<'_>,
    ) {
        for call in &mut self.waiting {
            call.report.note_owner(flow, api, owner);
        }
        let settled = self.pending_owners.settle(flow, api, owner);
        settled.iter().for_each(|it| it.emit(emitter));
    }

    /// Says when to look again.
    pub fn review(&mut self, emitter: &mut Emitter<'_>) -> Time {
        let stale = emitter.now - EVIDENCE_TIMEOUT;
        self.shutdowns.retain(|(time, _)| *time > stale);
        self.settle_where(emitter, |it| (it.since <= stale).then(|| it.best_guess()));
        (self.pending_owners.expire(stale).iter()).for_each(|it| it.emit(emitter));
        (self.waiting.front()).map_or(Time::MAX, |it| it.since + EVIDENCE_TIMEOUT)
    }

    /// Gives all that still wait.
    pub fn finish(&mut self, emitter: &mut Emitter<'_>) {
        self.settle_where(emitter, |call| {
            match call.conflict.is_local && !call.seems_dead {
                true => Some(OtherNode::Alive),
                false => Some(call.best_guess()),
            }
        });
        (self.pending_owners.expire(Time::MAX).iter()).for_each(|it| it.emit(emitter));
    }

    /// `judge` gives `None` for a call that waits on.
    fn settle_where(
        &mut self,
        emitter: &mut Emitter<'_>,
        judge: impl Fn(&Waiting) -> Option<OtherNode>,
    ) {
        for call in std::mem::take(&mut self.waiting) {
            match judge(&call) {
                Some(other) => self.settle(call, other, emitter),
                None => self.waiting.push_back(call),
            }
        }
    }

    fn settle(&mut self, call: Waiting, other: OtherNode, emitter: &mut Emitter<'_>) {
        let mut report = call.report;
        match (other, call.conflict.kind) {
            (OtherNode::Dead, _) => {}
            (OtherNode::Alive, ConflictKind::Unregisters) => report.is_forged = true,
            (OtherNode::Alive, ConflictKind::TakesName) => report.takes_name = true,
            (OtherNode::Alive, ConflictKind::TakesService(from)) => report.takes_from = Some(from),
            (OtherNode::Unknown, kind) => {
                let key = match kind {
                    ConflictKind::Unregisters => Key::Forged,
                    ConflictKind::TakesName => Key::TakesName,
                    ConflictKind::TakesService(_) => Key::TakesFrom,
                };
                report.doubts.push((key, UNKNOWN_LIFE));
            }
        }
        self.add(report, None, emitter);
    }
}
