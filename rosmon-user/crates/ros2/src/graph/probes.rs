//! Which of this host's participants the probe shows.

use std::collections::BTreeMap;

use rosmon_event::Pid;

use super::emitter::Emitter;
use super::requests::{Probed, Request};
use crate::rtps::GuidPrefix;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// Its library is being probed.
    Pending,
    Live,
    /// With why. That is for good, since it may have shown wrong data.
    Failed(String),
}

pub struct Probing {
    pid: Option<Pid>,
    pub sight: Sight,
    /// True until it is known not to have.
    pub may_have_rclcpp: bool,
}

#[derive(Default)]
pub struct Probes {
    all: BTreeMap<GuidPrefix, Probing>,
    /// Why none works any more.
    lost: Option<String>,
}

impl Probes {
    #[inline]
    pub fn get(&self, participant: GuidPrefix) -> Option<&Probing> {
        self.all.get(&participant)
    }

    pub fn sight(&self, participant: GuidPrefix) -> Option<&Sight> {
        Some(&self.get(participant)?.sight)
    }

    pub fn is_pending(&self) -> bool {
        self.all.values().any(|it| it.sight == Sight::Pending)
    }

    pub fn work(&self) -> bool {
        self.lost.is_none()
    }

    pub fn remove(&mut self, participant: GuidPrefix) {
        self.all.remove(&participant);
    }

    /// For a Fast DDS participant of this host, unless it has been started.
    pub fn start(&mut self, participant: GuidPrefix, pid: Option<Pid>, emitter: &mut Emitter<'_>) {
        let start = || Probing {
            pid,
            sight: match (&self.lost, pid) {
                (Some(why), _) => Sight::Failed(why.clone()),
                (None, pid) => {
                    emitter.requests.extend(pid.map(Request::Probe));
                    Sight::Pending
                }
            },
            may_have_rclcpp: true,
        };
        self.all.entry(participant).or_insert_with(start);
    }

    pub fn refuse(&mut self, participant: GuidPrefix, why: &str) {
        let refused = Probing {
            pid: None,
            sight: Sight::Failed(why.to_owned()),
            may_have_rclcpp: true,
        };
        self.all.insert(participant, refused);
    }

    /// A sample of it has come. Says whether that changes its sight.
    pub fn note_sample(
        &mut self,
        participant: GuidPrefix,
        pid: Option<Pid>,
        emitter: &mut Emitter<'_>,
    ) -> bool {
        self.start(participant, pid, emitter);
        let pending = self
            .all
            .get_mut(&participant)
            .filter(|it| it.sight == Sight::Pending);
        pending.map(|it| it.sight = Sight::Live).is_some()
    }

    /// Gives the participants that it concerns. One whose samples have come may have ended since.
    pub fn note_answer(&mut self, pid: Pid, answer: &Result<Probed, String>) -> Vec<GuidPrefix> {
        self.change(Some(pid), |it| {
            it.may_have_rclcpp &= answer.as_ref().map_or(true, |it| it.has_rclcpp);
            if it.sight == Sight::Pending {
                it.sight = (answer.as_ref())
                    .map_or_else(|why| Sight::Failed(why.clone()), |_| Sight::Live);
            }
        })
    }

    /// Of one process, or else of all. Gives the participants that it concerns.
    pub fn fail(&mut self, pid: Option<Pid>, why: &str) -> Vec<GuidPrefix> {
        if pid.is_none() {
            self.lost.get_or_insert_with(|| why.to_owned());
        }
        self.change(pid, |it| it.sight = Sight::Failed(why.to_owned()))
    }

    fn change(&mut self, pid: Option<Pid>, change: impl Fn(&mut Probing)) -> Vec<GuidPrefix> {
        let own = self.all.iter_mut().filter(|(_, it)| {
            (pid.is_none() || it.pid == pid) && !matches!(it.sight, Sight::Failed(_))
        });
        let changed = own.map(|(participant, probing)| {
            change(probing);
            *participant
        });
        changed.collect()
    }
}
