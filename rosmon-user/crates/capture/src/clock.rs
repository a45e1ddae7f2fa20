//! A steady clock that reads as Unix time did when rosmon started.

use std::time::Duration;

use rosmon_event::Time;
use rustix::time::{ClockId, clock_gettime};

/// A smaller step is not told from the noise of reading two clocks.
const NOISE: i64 = 40_000;
/// A smaller step is followed in silence.
const NOTABLE_STEP: i64 = 100_000_000;
/// How far packets from several cores may be out of the order of their stamps.
const DISORDER: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct Clock {
    /// Unix time minus monotonic time, at the start and now.
    first_lead: i64,
    lead: i64,
    /// Before the latest step, while packets from then may wait in the ring.
    former_lead: Option<i64>,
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
            former_lead: None,
        }
    }

    pub fn now(&self) -> Time {
        Time::from_nanos(read(ClockId::Monotonic) + self.first_lead)
    }

    /// For a packet's stamp, which is Unix time: its time from `previous` to `now`.
    pub fn steady(&self, unix_nanos: i64, previous: Time, now: Time) -> Time {
        let by = |lead: i64| Time::from_nanos(unix_nanos - lead + self.first_lead);
        let time = match self.former_lead {
            None => by(self.lead),
            // A stamp does not say which side of the step it is from. Of the
            // readings that fit, the earlier invents no silence.
            Some(former) => [by(former), by(self.lead)]
                .into_iter()
                .filter(|&time| time + DISORDER >= previous && time <= now + DISORDER)
                .min()
                .unwrap_or(previous),
        };
        time.min(now).max(previous)
    }

    /// Every packet from before the latest step has been read.
    pub fn forget_step(&mut self) {
        self.former_lead = None;
    }

    /// As the kernel programs stamp it.
    pub fn monotonic(&self, time: Time) -> u64 {
        (time.as_nanos() - self.first_lead).max(0).unsigned_abs()
    }

    pub fn of_monotonic(&self, nanos: u64) -> Time {
        Time::from_nanos(nanos.cast_signed().saturating_add(self.first_lead))
    }

    /// After a step or a suspend, how far Unix time is now ahead of this clock.
    pub fn detect_step(&mut self) -> Option<i64> {
        let lead = measure_lead();
        let step = (lead - self.lead).abs();
        if step > NOTABLE_STEP {
            self.former_lead = Some(self.lead);
        }
        if step > NOISE {
            self.lead = lead;
        }
        (step > NOTABLE_STEP).then_some(lead - self.first_lead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i64 = 1_000_000_000;

    /// The times, in seconds, that are given to packets which wait in the ring at second 200.
    fn read_back(step: i64, stamps: &[i64]) -> Vec<i64> {
        let clock = Clock {
            first_lead: 0,
            lead: step * SECOND,
            former_lead: Some(0),
        };
        let [mut previous, now] = [100, 200].map(|it| Time::from_nanos(it * SECOND));
        let read = |stamp: &i64| {
            previous = clock.steady(stamp * SECOND, previous, now);
            previous.as_nanos() / SECOND
        };
        stamps.iter().map(read).collect()
    }

    #[test]
    fn packets_that_wait_across_a_step_keep_their_times() {
        for step in [3600, -3600, 5, -5] {
            let stamps = [101, 102, 103 + step, 104 + step];
            assert_eq!(read_back(step, &stamps), [101, 102, 103, 104], "{step}");
        }
    }

    #[test]
    fn a_stamp_from_between_two_steps_moves_no_time() {
        assert_eq!(read_back(3600, &[101, 9000, 3702]), [101, 101, 102]);
    }
}
