//! Finds the DDS participants of this network namespace by their sockets, with no packet sent or read.

mod ports;

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rosmon_capture::processes::inodes_of;
use rosmon_event::Pid;
use rosmon_ros2::graph::DdsProcess;

use self::ports::Membership;
use crate::program::{Environment, Program, Vendor, neighbours, started_at};

/// A process in one domain.
pub struct Participant {
    pub domain: u32,
    /// Its unicast port for discovery, if that is sure.
    pub port: Option<u16>,
    /// `None` if rosmon can't see into its process.
    pub program: Option<(Rc<Program>, Vendor)>,
}

impl Participant {
    pub fn program(&self) -> Option<&Program> {
        self.program.as_ref().map(|(program, _)| &**program)
    }

    pub fn is_ros(&self) -> bool {
        self.program().is_some_and(Program::is_ros)
    }

    pub fn report(&self) -> DdsProcess {
        let server = self.program().and_then(Program::discovery_server);
        DdsProcess {
            pid: self.program().map(|it| it.pid),
            ports: Vec::from_iter(self.port),
            discovery_server: server.map(str::to_owned),
            is_ros: self.is_ros(),
            can_be_recalled: (self.program.as_ref())
                .is_some_and(|(it, vendor)| *vendor == Vendor::FastDds && !it.is_encrypted()),
        }
    }
}

/// The UDP sockets that take datagrams from anyone: each one's port, by its inode.
pub fn open_sockets() -> Result<HashMap<u64, u16>> {
    let sockets = procfs::net::udp().context("can't list this host's UDP sockets")?;
    let open = sockets.iter().filter(|it| it.remote_address.port() == 0);
    Ok(open.map(|it| (it.inode, it.local_address.port())).collect())
}

/// Looks through every process, so it is slow.
pub fn participants() -> Result<Vec<Participant>> {
    let mut unclaimed = open_sockets()?;
    // A participant on IPv6 can't be reached, but must be known. A kernel without IPv6 has no such table.
    let on_ipv6 = procfs::net::udp6().unwrap_or_default();
    unclaimed.extend(on_ipv6.iter().map(|it| (it.inode, 0)));
    if unclaimed.is_empty() {
        return Ok(Vec::new());
    }
    let held = neighbours().filter_map(|pid| {
        let mut inodes = inodes_of(pid);
        inodes.retain(|inode| unclaimed.contains_key(inode));
        (!inodes.is_empty()).then(|| (started_at(pid), pid.0, inodes))
    });
    // A child inherits its parent's sockets, so each is its eldest holder's.
    let held = BTreeSet::from_iter(held);
    let mut participants = Vec::new();
    for (_, pid, inodes) in held {
        let ports = inodes.iter().filter_map(|inode| unclaimed.remove(inode));
        participants.extend(of_process(Pid(pid), &ports.collect()));
    }
    participants.extend(of_unseen_processes(&unclaimed.into_values().collect()));
    Ok(participants)
}

/// Ports alone prove nothing: RTP, for one, also takes them in pairs.
fn of_process(pid: Pid, ports: &BTreeSet<u16>) -> Vec<Participant> {
    if ports.is_empty() {
        return Vec::new();
    }
    let program = Rc::new(Program::read(pid, Environment::of(pid)));
    let running = program.vendor_by_threads();
    let Some(vendor) = running.or_else(|| program.vendor_by_library()) else {
        return Vec::new();
    };
    let domain = program.environment.domain();
    let mut memberships = ports::memberships(ports, vendor, domain);
    // Its ports are not the standard's.
    if memberships.is_empty() && running.is_some() && program.is_ros() {
        memberships.push(Membership { domain, port: None });
    }
    let participant = |Membership { domain, port }| Participant {
        domain,
        port,
        program: Some((program.clone(), vendor)),
    };
    memberships.into_iter().map(participant).collect()
}

/// As from inside a container on the host's network. A pair counts only beside its domain's multicast port.
fn of_unseen_processes(ports: &BTreeSet<u16>) -> Vec<Participant> {
    let domains: BTreeSet<_> = ports::multicast_ports(ports)
        .map(|(domain, _)| domain)
        .collect();
    let pairs = ports::unicast_pairs(ports).filter(|(domain, _)| domains.contains(domain));
    let participant = |(domain, port)| Participant {
        domain,
        port: Some(port),
        program: None,
    };
    pairs.map(participant).collect()
}
