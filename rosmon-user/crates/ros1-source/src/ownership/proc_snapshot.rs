//! The sockets and their holders, as read from /proc at one moment. A snapshot serves every
//! call that was made before it, so a backlog of doubtful calls costs one reading.

use std::net::IpAddr;

use foldhash::{HashMap, HashSet};
use rosmon_capture::processes::{self, Sockets};
use rosmon_event::Pid;
use rosmon_net::Flow;
use rustix::time::{ClockId, clock_gettime};

pub struct ProcSnapshot {
    /// Monotonic nanoseconds.
    at: u64,
    sockets: Sockets,
    listeners: HashMap<u16, Vec<u64>>,
    between_hosts: HashMap<u64, Flow>,
    held: HashMap<Pid, HashSet<u64>>,
    holders: Option<HashMap<Flow, Vec<Pid>>>,
}

impl ProcSnapshot {
    /// Reuses `latest`, unless that was taken before `at`.
    pub fn since(at: u64, latest: &mut Option<Self>) -> Option<&mut Self> {
        if latest.as_ref().is_none_or(|it| it.at < at) {
            *latest = Self::take();
        }
        latest.as_mut()
    }

    fn take() -> Option<Self> {
        let now = std::time::Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
        let sockets = Sockets::read().ok()?;
        Some(Self {
            at: now.as_nanos().try_into().ok()?,
            listeners: sockets.listening_inodes(),
            between_hosts: sockets.between_hosts(),
            sockets,
            held: HashMap::default(),
            holders: None,
        })
    }

    pub fn is_vacant(&self, port: u16) -> bool {
        !self.listeners.contains_key(&port)
    }

    pub fn holds_listener(&mut self, pid: Pid, port: u16) -> bool {
        self.listeners.get(&port).is_some_and(|inodes| {
            let read = || HashSet::from_iter(processes::inodes_of(pid));
            let held = self.held.entry(pid).or_insert_with(read);
            inodes.iter().any(|inode| held.contains(inode))
        })
    }

    /// The hosts whose connections the process serves for another's listener, as sshd's children do.
    pub fn hosts_served_by(&mut self, pid: Pid) -> Vec<IpAddr> {
        if self.between_hosts.is_empty() {
            return Vec::new();
        }
        let read = || HashSet::from_iter(processes::inodes_of(pid));
        let held = self.held.entry(pid).or_insert_with(read);
        let is_anothers = |flow: &&Flow| {
            (self.listeners.get(&flow.source.port()))
                .is_some_and(|inodes| !inodes.iter().any(|inode| held.contains(inode)))
        };
        let flows = held.iter().filter_map(|it| self.between_hosts.get(it));
        (flows.filter(is_anothers).map(|flow| flow.destination.ip())).collect()
    }

    pub fn connection_holders(&mut self, flow: Flow) -> Vec<Pid> {
        let all = (self.holders).get_or_insert_with(|| self.sockets.all_connection_holders());
        all.get(&flow).cloned().unwrap_or_default()
    }
}
