//! Which domain is watched. The others are never merged into it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{Pid, Scope, Time};

use super::emitter::Emitter;
use super::participants::MAX_PARTICIPANTS;
use crate::rtps::GuidPrefix;
use crate::rtps::announcements::ParticipantData;

const FIRST_PORT: u16 = 7400;
const PORTS_A_DOMAIN: u16 = 250;
const MAX_DOMAIN: u32 = 232;
/// From here on, Linux hands ports to whoever asks.
const FIRST_RANDOM_PORT: u16 = 32_768;
/// Each participant announces itself more often than this.
const MEMORY: Duration = Duration::from_secs(120);

/// Where a domain's participants announce themselves by multicast.
pub fn multicast_port(domain: u32) -> u16 {
    FIRST_PORT + PORTS_A_DOMAIN * domain.min(MAX_DOMAIN) as u16
}

fn of_port(port: u16) -> Option<u32> {
    Some((port.checked_sub(FIRST_PORT)? / PORTS_A_DOMAIN).into())
}

/// Older Fast DDS does not state it, but uses the standard ports.
pub fn of_participant(data: &ParticipantData) -> Option<u32> {
    let lowest = data.discovery.udp.iter().map(|it| it.port()).min();
    (data.domain.or_else(|| of_port(lowest?))).filter(|it| *it <= MAX_DOMAIN)
}

#[derive(Default)]
pub struct Domains {
    pub watched: Option<u32>,
    pub was_named: bool,
    /// No domain may be chosen.
    pub is_off: bool,
    /// Those that are no rivals of the watched one.
    pub lesser: Vec<u32>,
    /// The processes that ran only in other domains at the attach. A probe can't tell their domain.
    pub strange_processes: Vec<Pid>,
    /// The participants that are not watched, and when each was last heard.
    strangers: BTreeMap<GuidPrefix, Time>,
    /// The other domains in which ROS nodes have run here.
    rivals: BTreeSet<u32>,
}

impl Domains {
    pub fn note_stranger(&mut self, prefix: GuidPrefix, now: Time) {
        if self.strangers.len() < MAX_PARTICIPANTS || self.strangers.contains_key(&prefix) {
            self.strangers.insert(prefix, now);
        }
    }

    pub fn note_rival(&mut self, domain: u32, emitter: &mut Emitter<'_>) {
        if !self.was_named
            && !self.lesser.contains(&domain)
            && self.rivals.insert(domain)
            && let Some(reason) = self.rivalry()
        {
            emitter.notify(reason);
        }
    }

    /// Whether the data of a participant that is not in the table, sent to this port, is another domain's.
    pub fn is_foreign(&self, prefix: GuidPrefix, port: u16) -> bool {
        let by_port = of_port(port).filter(|_| port < FIRST_RANDOM_PORT);
        self.is_off
            || self.strangers.contains_key(&prefix)
            || by_port
                .zip(self.watched)
                .is_some_and(|(its, own)| its != own)
    }

    fn rivalry(&self) -> Option<String> {
        let others = Vec::from_iter(self.rivals.iter().map(u32::to_string)).join(", ");
        let watched = self.watched.filter(|_| !others.is_empty())?;
        Some(format!(
            "rosmon watches ROS 2 domain {watched}, but nodes also run in {others}; choose one with --domain"
        ))
    }

    pub fn sweep(&mut self, now: Time) {
        self.strangers.retain(|_, heard| *heard + MEMORY > now);
    }

    /// The robot may have been in the other domain. The gap comes last, so that alerts go on meanwhile.
    pub fn finish(&self, emitter: &mut Emitter<'_>) {
        if let Some(reason) = self.rivalry() {
            emitter.report_missed(Scope::Everything, reason);
        }
    }
}
