//! A steady clock that reads as Unix time did when rosmon started.

use rustix::time::{ClockId, clock_gettime};

use crate::event::Time;

/// A smaller step is not told from the noise of reading two clocks.
const NOISE: i64 = 40_000;
/// A smaller step is followed in silence.
const NOTABLE_STEP: i64 = 100_000_000;

#[derive(Clone, Copy)]
pub struct Clock {
    /// Unix time minus monotonic time, at the start and now.
    first_lead: i64,
    lead: i64,
}

fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

fn measure_lead() -> i64 {
    let sample = || {
        let [before, wall, after] =
            [ClockId::Monotonic, ClockId::Realtime, ClockId::Monotonic].map(read);
        (after - before, wall - before)
    };
    // The quickest of a few, for any one may be interrupted.
    sample().min(sample()).min(sample()).1
}

impl Clock {
    pub fn start() -> Self {
        let lead = measure_lead();
        Self {
            first_lead: lead,
            lead,
        }
    }

    pub fn now(&self) -> Time {
        Time::from_nanos(read(ClockId::Monotonic) + self.first_lead)
    }

    /// For a packet's stamp, which is Unix time.
    pub fn steady(&self, unix_nanos: i64) -> Time {
        Time::from_nanos(unix_nanos - self.lead + self.first_lead)
    }

    /// As the kernel programs stamp it.
    pub fn monotonic(&self, time: Time) -> u64 {
        (time.as_nanos() - self.first_lead).max(0).unsigned_abs()
    }

    /// After a step or a suspend, how far Unix time is now ahead of this clock.
    pub fn detect_step(&mut self) -> Option<i64> {
        let lead = measure_lead();
        let step = (lead - self.lead).abs();
        if step > NOISE {
            self.lead = lead;
        }
        (step > NOTABLE_STEP).then_some(lead - self.first_lead)
    }
}
