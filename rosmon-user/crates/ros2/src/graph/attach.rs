//! The times at which the graph is learnt afresh: the attach, the attach of properties that start
//! later, and the recovery from an overflow.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{GapId, Origin, Pid, Scope, Time};

use super::doubts::{Doubt, Doubts, Loss, Subject};
use super::emitter::Emitter;
use super::participants::Participant;
use super::requests::DdsProcess;

/// Other hosts' participants have answered by then.
const SHORTEST_ATTACH: Duration = Duration::from_millis(300);
/// Long enough for the packets that the filter trimmed by the old demand to have been read.
const SHORTEST_JOIN: Duration = Duration::from_millis(50);
/// What has not answered by then is a gap. Fast DDS announces itself unasked every 3 s.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A writer has said by then that it has discovery data which rosmon has not acknowledged.
const SHORTEST_RECOVERY: Duration = Duration::from_millis(1500);
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(15);

/// A wait that ends once nothing is pending, but within bounds.
#[derive(Clone, Copy)]
pub struct Wait {
    earliest: Time,
    latest: Time,
}

impl Wait {
    pub fn for_attach(now: Time) -> Self {
        Self::between(now, SHORTEST_ATTACH, TIMEOUT)
    }

    pub fn for_newcomers(now: Time) -> Self {
        Self::between(now, SHORTEST_JOIN, TIMEOUT)
    }

    pub fn none(now: Time) -> Self {
        Self::between(now, Duration::ZERO, Duration::ZERO)
    }

    fn between(now: Time, shortest: Duration, longest: Duration) -> Self {
        Self {
            earliest: now + shortest,
            latest: now + longest,
        }
    }

    pub fn end(self, is_pending: bool) -> Time {
        if is_pending {
            self.latest
        } else {
            self.earliest
        }
    }
}

/// The processes that had a participant at the attach, until it has been found.
#[derive(Default)]
pub struct OlderProcesses {
    all: Vec<Option<DdsProcess>>,
    is_passive: bool,
    /// Those that can't be asked, whose memory is read once they are probed. With whether they are.
    recalls: BTreeMap<Pid, bool>,
}

impl OlderProcesses {
    pub fn new(processes: Vec<DdsProcess>, is_passive: bool, can_probe: bool) -> Self {
        let unasked = (processes.iter()).filter(|it| is_passive || it.discovery_server.is_some());
        let recalled = unasked.filter(|it| can_probe && it.can_be_recalled);
        Self {
            recalls: recalled.filter_map(|it| Some((it.pid?, false))).collect(),
            all: processes.into_iter().map(Some).collect(),
            is_passive,
        }
    }

    pub fn ports(&self) -> impl Iterator<Item = u16> {
        (self.all.iter().flatten()).flat_map(|it| it.ports.iter().copied())
    }

    /// One with a discovery server answers no stranger.
    pub fn is_awaited(&self) -> bool {
        let is_asked = |it: &DdsProcess| !self.is_passive && it.discovery_server.is_none();
        !self.recalls.is_empty() || self.all.iter().flatten().any(is_asked)
    }

    pub fn to_recall(&self) -> impl Iterator<Item = Pid> {
        self.recalls.keys().copied()
    }

    /// Says whether its memory is to be read now.
    pub fn note_probe(&mut self, pid: Pid, is_probed: bool) -> bool {
        if !is_probed {
            self.recalls.remove(&pid);
        }
        (self.recalls.get_mut(&pid)).is_some_and(|it| !std::mem::replace(it, true))
    }

    pub fn note_recalled(&mut self, pid: Pid) {
        self.recalls.remove(&pid);
    }

    /// Marks the participant as older, if it is one of theirs.
    pub fn note_found(
        &mut self,
        participant: &mut Participant,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) {
        for (index, process) in self.all.iter_mut().enumerate() {
            let is_it = |it: &mut DdsProcess| {
                (it.pid.is_some() && it.pid == participant.pid())
                    || (participant.data.discovery.unicast())
                        .any(|own| it.ports.contains(&own.port()))
            };
            if process.take_if(is_it).is_some() {
                participant.origin = Origin::Initial;
                doubts.set(Subject::Process(index), None, emitter);
            }
        }
    }

    pub fn note_exit(&mut self, pid: Pid, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        for (index, process) in self.all.iter_mut().enumerate() {
            if process.take_if(|it| it.pid == Some(pid)).is_some() {
                doubts.end(Subject::Process(index), emitter);
            }
        }
    }

    /// The attach has ended without them. `advice` says how they could be known.
    pub fn doubt_all(&self, advice: &str, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        for (index, process) in self.all.iter().enumerate() {
            let Some(DdsProcess {
                pid,
                discovery_server,
                ..
            }) = process
            else {
                continue;
            };
            let who = pid.map_or("a DDS program".to_owned(), |Pid(pid)| {
                format!("process {pid}")
            });
            let advice = match discovery_server {
                Some(_) => "it uses a discovery server, so start rosmon before the robot",
                None => advice,
            };
            let reason = format!("the topics of {who} are not known; {advice}");
            let doubt = Doubt::after(Duration::ZERO, Scope::Everything, reason, Loss::Always);
            doubts.set(Subject::Process(index), Some(doubt), emitter);
        }
    }
}

/// One gap covers an overflow, until the graph is known again.
#[derive(Default)]
pub struct Overflow(Option<(GapId, Wait)>);

impl Overflow {
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub fn begin(&mut self, until: Time, emitter: &mut Emitter<'_>) {
        let reason = "packets were lost: rosmon fell behind and its ring overflowed";
        let open = || emitter.open_gap(Scope::Everything, reason.to_owned(), false);
        let gap = self.0.map_or_else(open, |(gap, _)| gap);
        self.0 = Some((
            gap,
            Wait::between(until, SHORTEST_RECOVERY, RECOVERY_TIMEOUT),
        ));
    }

    pub fn end(&self, is_pending: bool) -> Time {
        self.0.map_or(Time::MAX, |(_, wait)| wait.end(is_pending))
    }

    pub fn close(&mut self, emitter: &mut Emitter<'_>) {
        self.0
            .take()
            .inspect(|&(gap, _)| emitter.close_gap(gap, true));
    }
}
