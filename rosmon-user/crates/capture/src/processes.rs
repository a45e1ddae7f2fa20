//! What /proc says of this host's sockets and the processes that hold them.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashMap;
use procfs::ProcResult;
use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::Process;
use rosmon_event::Pid;
use rosmon_net::Flow;
use rustix::fs::{Dir, DirEntry, readlinkat};
use rustix::time::{ClockId, clock_gettime};

/// What /proc puts after the path of a file that has been deleted or replaced.
pub const DELETED: &str = " (deleted)";

/// The processes that hold each listening port, the eldest first.
pub type ListenerHolders = HashMap<u16, Vec<Pid>>;

/// Of this network namespace.
pub struct Sockets(Vec<TcpNetEntry>);

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

fn flow_of(socket: &TcpNetEntry) -> Flow {
    Flow {
        source: canonical(socket.local_address),
        destination: canonical(socket.remote_address),
    }
}

impl Sockets {
    pub fn read() -> ProcResult<Self> {
        let mut sockets = procfs::net::tcp()?;
        // A kernel without IPv6 has no such table.
        sockets.extend(procfs::net::tcp6().unwrap_or_default());
        Ok(Self(sockets))
    }

    fn listeners(&self) -> impl Iterator<Item = &TcpNetEntry> {
        self.0
            .iter()
            .filter(|socket| socket.state == TcpState::Listen)
    }

    fn listeners_on(&self, port: u16) -> impl Iterator<Item = &TcpNetEntry> {
        self.listeners()
            .filter(move |socket| socket.local_address.port() == port)
    }

    pub fn listening_address(&self, port: u16) -> Option<SocketAddr> {
        self.listeners_on(port)
            .next()
            .map(|socket| canonical(socket.local_address))
    }

    /// The connections whose peers have hung up, each as a flow out of this host.
    pub fn hung_up_on(&self) -> impl Iterator<Item = Flow> {
        let sockets = self.0.iter();
        sockets
            .filter(|socket| socket.state == TcpState::CloseWait)
            .map(flow_of)
    }

    /// Each as a flow out of this host.
    pub fn connections(&self) -> impl Iterator<Item = Flow> {
        let is_over = |state| {
            matches!(
                state,
                &TcpState::Listen | &TcpState::TimeWait | &TcpState::Close
            )
        };
        self.0
            .iter()
            .filter(move |socket| !is_over(&socket.state))
            .map(flow_of)
    }

    /// Those that neither end has closed, each as a flow out of this host.
    pub fn established(&self) -> impl Iterator<Item = Flow> {
        let open = (self.0.iter()).filter(|it| it.state == TcpState::Established);
        open.map(flow_of)
    }

    /// By port.
    pub fn listening_inodes(&self) -> HashMap<u16, Vec<u64>> {
        let mut inodes = HashMap::<_, Vec<_>>::default();
        for socket in self.listeners() {
            let port = socket.local_address.port();
            inodes.entry(port).or_default().push(socket.inode);
        }
        inodes
    }

    /// The connections between two hosts, each as a flow out of this one, by inode.
    pub fn between_hosts(&self) -> HashMap<u64, Flow> {
        let open = (self.0.iter()).filter(|it| it.state == TcpState::Established);
        let flows = open.map(|it| (it.inode, flow_of(it)));
        flows
            .filter(|(_, flow)| !flow.destination.ip().is_loopback())
            .filter(|(_, flow)| flow.source.ip() != flow.destination.ip())
            .collect()
    }

    pub fn holds_listener(&self, pid: Pid, port: u16) -> bool {
        let held = inodes_of(pid);
        self.listeners_on(port).any(|it| held.contains(&it.inode))
    }

    /// Looks through every process, so it is slow.
    pub fn connection_holders(&self, flow: Flow) -> Vec<Pid> {
        let Some(socket) = self
            .0
            .iter()
            .find(|socket| flow_of(socket) == flow && socket.inode != 0)
        else {
            return Vec::new();
        };
        all_held()
            .filter(|(_, inode)| *inode == socket.inode)
            .map(|(pid, _)| pid)
            .collect()
    }

    /// Looks through every process, so it is slow.
    pub fn all_connection_holders(&self) -> HashMap<Flow, Vec<Pid>> {
        let connections = self.0.iter().filter(|it| it.state != TcpState::Listen);
        let flows: HashMap<u64, Flow> = connections.map(|it| (it.inode, flow_of(it))).collect();
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (pid, inode) in all_held() {
            if let Some(&flow) = flows.get(&inode) {
                holders.entry(flow).or_default().push(pid);
            }
        }
        holders
    }

    /// Looks through every process, so it is slow.
    pub fn listener_holders(&self) -> ListenerHolders {
        let ports: HashMap<u64, u16> = self
            .listeners()
            .map(|s| (s.inode, s.local_address.port()))
            .collect();
        let mut holders: ListenerHolders = ports.values().map(|&port| (port, Vec::new())).collect();
        for (pid, inode) in all_held() {
            if let Some(&port) = ports.get(&inode) {
                holders.entry(port).or_default().push(pid);
            }
        }
        for pids in holders.values_mut() {
            pids.sort_by_cached_key(|&pid| {
                process(pid)
                    .and_then(|p| p.stat().ok())
                    .map(|stat| stat.starttime)
            });
        }
        holders
    }
}

pub fn process(pid: Pid) -> Option<Process> {
    Process::new(pid.0.try_into().ok()?).ok()
}

/// One system call a descriptor, where procfs makes four. A robot has thousands.
pub fn inodes_of(pid: Pid) -> Vec<u64> {
    let Ok(folder) = File::open(format!("/proc/{}/fd", pid.0)) else {
        return Vec::new();
    };
    let inode = |entry: DirEntry| {
        let target = readlinkat(&folder, entry.file_name(), Vec::new()).ok()?;
        target
            .to_str()
            .ok()?
            .strip_prefix("socket:[")?
            .strip_suffix(']')?
            .parse()
            .ok()
    };
    let entries = Dir::read_from(&folder).into_iter().flatten();
    entries.map_while(Result::ok).filter_map(inode).collect()
}

pub fn all_pids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid))
}

fn all_held() -> impl Iterator<Item = (Pid, u64)> {
    all_pids().flat_map(|pid| inodes_of(pid).into_iter().map(move |inode| (pid, inode)))
}

/// Of the UDP sockets on a port. Looks through every process, so it is slow.
pub fn inbox_holders(port: u16) -> Option<Vec<Pid>> {
    let mut sockets = procfs::net::udp().ok()?;
    sockets.retain(|socket| socket.local_address.port() == port);
    let held = all_held().filter(|(_, inode)| sockets.iter().any(|it| it.inode == *inode));
    Some(held.map(|(pid, _)| pid).collect())
}

/// What follows `start` in the names of this network namespace's abstract sockets.
pub fn abstract_sockets(start: &str) -> Vec<String> {
    // Anyone may give a socket a name that is no text.
    let (table, start) = (
        fs::read("/proc/net/unix").unwrap_or_default(),
        format!(" @{start}"),
    );
    let table = String::from_utf8_lossy(&table);
    table
        .lines()
        .filter_map(|line| Some(line.split_once(&start)?.1.to_owned()))
        .collect()
}

/// Of those that the kernel chooses for a listener that asks for none.
pub fn lowest_ephemeral_port() -> u16 {
    let range = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let lowest = range.split_whitespace().next();
    lowest.and_then(|it| it.parse().ok()).unwrap_or(0)
}

pub fn real_uid(pid: Pid) -> Option<u32> {
    Some(process(pid)?.status().ok()?.ruid)
}

/// Whether the process that has this id now was there at `at`, in monotonic nanoseconds.
pub fn had_started(pid: Pid, at: u64) -> bool {
    let [since_boot, awake] = [ClockId::Boottime, ClockId::Monotonic]
        .map(|clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default());
    let at = Duration::from_nanos(at) + since_boot.saturating_sub(awake);
    let ticks = at.as_millis() as u64 * procfs::ticks_per_second() / 1000;
    let stat = process(pid).and_then(|process| process.stat().ok());
    stat.is_some_and(|stat| stat.starttime <= ticks)
}
