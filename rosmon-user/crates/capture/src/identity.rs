//! Which process is behind a connection.

mod executable;
mod script;
mod sighting;
mod users;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rosmon_common::owners::Opener;
use rosmon_event::{Actor, Process};
use rosmon_event::{Caller, Pid};
use rosmon_net::Flow;

use self::executable::OwnExecutable;
pub use self::sighting::{Census, DELETED, Sighting};
use self::users::UserNames;
use super::kernel::{Kernel, Owners, Traced};
use super::processes::{self, Sockets};
use super::{TimeBudget, hosts};

const ADDRESSES_KEPT_FOR: Duration = Duration::from_secs(1);

pub struct Identities {
    users: UserNames,
    own_executable: OwnExecutable,
    local_addresses: Option<(Instant, Vec<IpAddr>)>,
    /// For searches of /proc, where the tracer has no record.
    searches: TimeBudget,
}

impl Default for Identities {
    fn default() -> Self {
        Self {
            users: UserNames::default(),
            own_executable: OwnExecutable::default(),
            local_addresses: None,
            searches: TimeBudget::new(Duration::from_secs(1), 10),
        }
    }
}

impl Identities {
    /// Who held the flow's source end at `at`, in monotonic nanoseconds.
    pub fn caller(&mut self, flow: Flow, at: u64, kernel: &Kernel) -> Caller {
        let sighting = self.sight(flow, at, kernel);
        let is_rosmon = (sighting.as_ref()).is_some_and(|it| self.own_executable.is_run_by(it, at));
        let actor = Actor {
            peer: Some(flow.source.ip().to_string()),
            process: sighting.map(|it| self.describe(it)),
        };
        Caller {
            actor: Arc::new(actor),
            is_rosmon,
        }
    }

    /// Of a process that runs now.
    pub fn process(&mut self, pid: Pid) -> Process {
        self.describe(Sighting::of_running(pid))
    }

    /// `None` for a caller on another host.
    fn sight(&mut self, flow: Flow, at: u64, kernel: &Kernel) -> Option<Sighting> {
        let traced = kernel.owners.as_ref().map(|it| (it, it.caller(flow, at)));
        match traced {
            Some((owners, Traced::By(opener))) => Some(sight_opener(&opener, owners)),
            Some((_, Traced::Never)) if let Some(earlier) = kernel.census.sighting(flow) => {
                Some(earlier.clone())
            }
            _ if !self.is_local(flow.source.ip()) => None,
            // Whoever holds these ports now was not the caller.
            Some((_, Traced::Displaced)) => Some(Sighting::default()),
            _ => {
                let search = || match flow.is_of_datagrams() {
                    true => processes::inbox_holders(flow.source.port()),
                    false => Some(Sockets::read().ok()?.connection_holders(flow)),
                };
                let has_time = !self.searches.available().is_zero();
                let holders = has_time.then(|| self.searches.spend(search));
                let holders = holders.flatten().unwrap_or_default();
                let is_old_enough = |&pid: &Pid| processes::had_started(pid, at);
                Some(Sighting::of_holders(
                    holders.into_iter().filter(is_old_enough),
                ))
            }
        }
    }

    fn is_local(&mut self, address: IpAddr) -> bool {
        let fresh = || (Instant::now(), hosts::local_addresses());
        self.local_addresses
            .take_if(|(read, _)| read.elapsed() > ADDRESSES_KEPT_FOR);
        address.is_loopback()
            || self
                .local_addresses
                .get_or_insert_with(fresh)
                .1
                .contains(&address)
    }

    fn describe(&mut self, sighting: Sighting) -> Process {
        Process {
            pid: sighting.pid.map(|pid| pid.0),
            exe: sighting.exe.map(|path| path.to_string_lossy().into_owned()),
            script: sighting.script,
            user: sighting.uid.and_then(|uid| self.users.name(uid)),
        }
    }
}

/// As the tracer saw it or, failing that, as it is now, unless its id has been reused.
fn sight_opener(opener: &Opener, owners: &Owners) -> Sighting {
    let pid = owners.pid(opener);
    let then = match owners.portrait(opener) {
        Some(portrait) => Sighting::from_portrait(pid, &portrait),
        None => Sighting::of_pid(pid),
    };
    match pid.filter(|_| then.exe.is_none()) {
        Some(pid) => {
            let now = Sighting::of_running(pid);
            match now.exe.is_some() && processes::had_started(pid, opener.at) {
                true => then.completed_by(now),
                false => then,
            }
        }
        None => then,
    }
}
