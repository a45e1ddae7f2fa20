//! Which process of this host has a participant, by the UDP ports that it announces.

use std::cmp::Reverse;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::identity::Identities;
use rosmon_capture::processes::{inodes_of, process};
use rosmon_capture::{Clock, TimeBudget};
use rosmon_event::{Actor, Caller, Pid};
use rosmon_ros2::rtps::GuidPrefix;

use crate::program::neighbours;
use crate::scan::{Participant, open_sockets};

pub struct Holders {
    identities: Identities,
    /// The ports and processes that the scan at the start found.
    older: Vec<(u16, Pid)>,
    /// Anyone can announce a participant, and each one costs a search of /proc.
    searches: TimeBudget,
}

impl Default for Holders {
    fn default() -> Self {
        Self {
            identities: Identities::default(),
            older: Vec::new(),
            searches: TimeBudget::new(Duration::from_secs(2), 10),
        }
    }
}

/// For a participant whose process can't be seen.
pub fn only_address(address: Ipv4Addr) -> Caller {
    let actor = Actor {
        peer: Some(address.to_string()),
        process: None,
    };
    Caller {
        actor: Arc::new(actor),
        is_rosmon: false,
    }
}

impl Holders {
    pub fn note_older(&mut self, participants: &[Participant]) {
        let known = participants
            .iter()
            .filter_map(|it| Some((it.port?, it.program()?.pid)));
        self.older = known.collect();
    }

    pub fn identify(
        &mut self,
        participant: GuidPrefix,
        address: Ipv4Addr,
        ports: &[u16],
        clock: &Clock,
    ) -> Caller {
        if !self.identities.is_local(address.into()) {
            return only_address(address);
        }
        let older = self.older.iter().filter(|(port, _)| ports.contains(port));
        let search = || find_holder(ports, older.map(|(_, pid)| *pid));
        let has_time = !self.searches.available().is_zero();
        let holder = has_time.then(|| self.searches.spend(search)).flatten();
        let holder = holder.filter(|&pid| may_have(pid, participant));
        (self.identities).holder(address.into(), holder, clock.monotonic(clock.now()))
    }
}

/// Tries the `likely` processes, and then the others from the newest on.
fn find_holder(ports: &[u16], mut likely: impl Iterator<Item = Pid>) -> Option<Pid> {
    let mut sockets = open_sockets().ok()?;
    sockets.retain(|_, port| ports.contains(port));
    if sockets.is_empty() {
        return None;
    }
    let holds = |pid: &Pid| inodes_of(*pid).iter().any(|it| sockets.contains_key(it));
    let holder = likely.find(holds).or_else(|| {
        let mut all: Vec<_> = neighbours().collect();
        all.sort_by_key(|pid| Reverse(pid.0));
        all.into_iter().find(holds)
    });
    // A child inherits its parent's sockets.
    let parent = |pid: &Pid| Some(Pid(process(*pid)?.stat().ok()?.ppid.cast_unsigned()));
    std::iter::successors(holder, |pid| parent(pid).filter(holds)).last()
}

/// The port may have passed to another process since. Fast DDS puts the low half of its process id,
/// as its own container sees that, in its prefix.
fn may_have(pid: Pid, participant: GuidPrefix) -> bool {
    let [0x01, 0x0f, _, _, low, high, ..] = participant.0 else {
        return true;
    };
    inner_pid(pid).is_none_or(|it| it as u16 == u16::from_le_bytes([low, high]))
}

/// Its id as it sees that itself.
pub fn inner_pid(pid: Pid) -> Option<u32> {
    Some(process(pid)?.status().ok()?.nspid?.pop()?.cast_unsigned())
}
