//! The processes that have ended lately.

use std::time::Duration;

use rosmon_event::Pid;
use rosmon_event::{NameMap, NameSet, Time};

/// A process's last packets may be sent again for a while after it has gone.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Exited {
    since: NameMap<Pid, Time>,
    next_clearing: Time,
}

impl Exited {
    pub fn note(&mut self, pid: Pid, now: Time) {
        self.since.insert(pid, now);
    }

    /// The number has gone to another process.
    pub fn note_reuse(&mut self, pid: Pid) {
        self.since.remove(&pid);
    }

    /// In batches, since each costs a look at all that is remembered.
    pub fn take_long_gone(&mut self, now: Time) -> NameSet<Pid> {
        if now < self.next_clearing {
            return NameSet::default();
        }
        self.next_clearing = now + GRACE / 4;
        let old = self.since.extract_if(|_, since| now.since(*since) >= GRACE);
        old.map(|(pid, _)| pid).collect()
    }
}
