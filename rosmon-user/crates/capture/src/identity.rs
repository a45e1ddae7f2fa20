//! Which process is behind a connection.

mod executable;
mod users;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rosmon_common::owners::Opener;
use rosmon_event::{Actor, Process};
use rosmon_event::{Caller, Pid};
use rosmon_net::Flow;

use self::executable::OwnExecutable;
use self::users::UserNames;
use super::kernel::{Kernel, OlderConnections, Owners, Traced};
use super::process_info::ProcessInfo;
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
        self.caller_by(flow, at, kernel.owners.as_ref(), &kernel.older_connections)
    }

    /// The same, on a thread that has only these parts of the kernel.
    pub fn caller_by(
        &mut self,
        flow: Flow,
        at: u64,
        owners: Option<&Owners>,
        older: &OlderConnections,
    ) -> Caller {
        let info = self.find_process(flow, at, owners, older);
        let is_rosmon = (info.as_ref()).is_some_and(|it| self.own_executable.is_run_by(it, at));
        let actor = Actor {
            peer: Some(flow.source.ip().to_string()),
            process: info.map(|it| self.describe(it)),
        };
        Caller {
            actor: Arc::new(actor),
            is_rosmon,
        }
    }

    /// For a socket of this host that `holder` has now. `at` is now, in monotonic nanoseconds.
    pub fn holder(&mut self, address: IpAddr, holder: Option<Pid>, at: u64) -> Caller {
        let info = holder.map(ProcessInfo::of_running).unwrap_or_default();
        let is_rosmon = self.own_executable.is_run_by(&info, at);
        let actor = Actor {
            peer: Some(address.to_string()),
            process: Some(self.describe(info)),
        };
        Caller {
            actor: Arc::new(actor),
            is_rosmon,
        }
    }

    /// Describes a process that is running now.
    pub fn process(&mut self, pid: Pid) -> Process {
        self.describe(ProcessInfo::of_running(pid))
    }

    /// `None` for a caller on another host.
    fn find_process(
        &mut self,
        flow: Flow,
        at: u64,
        owners: Option<&Owners>,
        older: &OlderConnections,
    ) -> Option<ProcessInfo> {
        let traced = owners.map(|it| (it, it.caller(flow, at)));
        match traced {
            Some((owners, Traced::By(opener))) => Some(opener_info(&opener, owners)),
            Some((_, Traced::Never)) if let Some(earlier) = older.process(flow) => {
                Some(earlier.clone())
            }
            _ if !self.is_local(flow.source.ip()) => None,
            // Whoever holds these ports now was not the caller.
            Some((_, Traced::Displaced)) => Some(ProcessInfo::default()),
            _ => {
                let search = || match flow.is_of_datagrams() {
                    true => processes::inbox_holders(flow.source.port()),
                    false => Some(Sockets::read().ok()?.connection_holders(flow)),
                };
                let has_time = !self.searches.available().is_zero();
                let holders = has_time.then(|| self.searches.spend(search));
                let holders = holders.flatten().unwrap_or_default();
                let is_old_enough = |&pid: &Pid| processes::had_started(pid, at);
                Some(ProcessInfo::of_holders(
                    holders.into_iter().filter(is_old_enough),
                ))
            }
        }
    }

    pub fn is_local(&mut self, address: IpAddr) -> bool {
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

    fn describe(&mut self, info: ProcessInfo) -> Process {
        Process {
            pid: info.pid.map(|pid| pid.0),
            exe: info.exe.map(|path| path.to_string_lossy().into_owned()),
            script: info.script,
            user: info.uid.and_then(|uid| self.users.name(uid)),
        }
    }
}

/// Where the tracer's record lacks the executable, /proc gives it, unless the id has been reused.
fn opener_info(opener: &Opener, owners: &Owners) -> ProcessInfo {
    let pid = owners.pid(opener);
    let then = match owners.portrait(opener) {
        Some(portrait) => ProcessInfo::from_portrait(pid, &portrait),
        None => ProcessInfo::of_pid(pid),
    };
    match pid.filter(|_| then.exe.is_none()) {
        Some(pid) => {
            let now = ProcessInfo::of_running(pid);
            match now.exe.is_some() && processes::had_started(pid, opener.at) {
                true => then.completed_by(now),
                false => then,
            }
        }
        None => then,
    }
}
