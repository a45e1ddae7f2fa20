//! Whether a stream of messages is steady, and at what rate.

use std::time::Duration;

use rosmon_event::Time;

/// Past this many, every other sample is dropped, so a run of any length fits.
const MAX_SAMPLES: usize = 512;
/// Of the windows of a steady stream, this share is within the margin of the median.
const STEADY_SHARE: f64 = 0.8;
/// How many seconds longer than its window a rate may stay low.
const GRACE: u64 = 2;
/// Well inside the grace, so that a stream that passes here passes its rule.
const LONGEST_STALL: Duration = Duration::from_millis(1500);
/// How many messages a window's count may be off by, through rounding and jitter.
const SLACK: f64 = 2.4;
const LONGEST_WINDOW: f64 = 600.0;

#[derive(Default)]
pub struct RateHistory {
    /// The latest message, unless the stream has stopped or a gap has come since.
    latest: Option<Time>,
    pub messages: u64,
    intervals: u64,
    /// The sum of the intervals.
    elapsed: Duration,
    /// `elapsed` in seconds, after every 2^`halvings` intervals.
    samples: Vec<f64>,
    halvings: u32,
    longest_silence: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unsteady {
    TooFew,
    Paused(Duration),
    Uneven,
}

/// In whole seconds, the window in which half of `rate` stays clear of the minimum.
pub fn window(rate: f64, margin: f64) -> u64 {
    (SLACK / (0.5 - margin) / rate).ceil().max(1.0) as u64
}

/// For how many seconds the rate in such a window may be low.
pub fn low_rate_timeout(window: u64) -> u64 {
    window.saturating_add(GRACE)
}

impl RateHistory {
    pub fn count(&mut self, now: Time) {
        self.messages += 1;
        // Simulated time may jump back.
        let Some(before) = self.latest.replace(now).filter(|before| *before <= now) else {
            return;
        };
        self.longest_silence = self.longest_silence.max(now.since(before));
        self.elapsed = self.elapsed.saturating_add(now.since(before));
        self.intervals += 1;
        if self.intervals.is_multiple_of(1 << self.halvings) {
            self.samples.push(self.elapsed.as_secs_f64());
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples = self.samples.iter().copied().skip(1).step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// The next message starts afresh. The stream was silent until `watched_until`.
    pub fn stop(&mut self, watched_until: Option<Time>) {
        if let Some((latest, end)) = self.latest.take().zip(watched_until) {
            self.longest_silence = self.longest_silence.max(end.since(latest));
        }
    }

    /// Its usual rate, if it never fell `margin` below that for long.
    pub fn steady_rate(&self, margin: f64) -> Result<f64, Unsteady> {
        let mean = self.intervals as f64 / self.elapsed.as_secs_f64();
        if !mean.is_finite() {
            return Err(Unsteady::TooFew);
        }
        let window = window(mean, margin) as f64;
        let mut rates = self.rates_over(window);
        if rates.len() < 2 || window > LONGEST_WINDOW {
            return Err(Unsteady::TooFew);
        }
        rates.sort_by(f64::total_cmp);
        let median = rates[rates.len() / 2];
        if self.longest_silence > LONGEST_STALL.max(Duration::from_secs_f64(3.0 / median)) {
            return Err(Unsteady::Paused(self.longest_silence));
        }
        let usual = median * (1.0 - margin)..=median / (1.0 - margin);
        let is_even = rates.iter().filter(|rate| usual.contains(rate)).count() as f64
            >= STEADY_SHARE * rates.len() as f64;
        // Two low stretches of a grace each would outlast the rule's timeout.
        let has_long_dip =
            (self.rates_over(window + 2.0 * GRACE as f64).iter()).any(|rate| rate < usual.start());
        if is_even && !has_long_dip {
            Ok(median)
        } else {
            Err(Unsteady::Uneven)
        }
    }

    /// From each sample, the rate until the first that is at least `seconds` later.
    fn rates_over(&self, seconds: f64) -> Vec<f64> {
        let samples: Vec<_> = [0.0].iter().chain(&self.samples).copied().collect();
        let rates = samples.iter().enumerate().map_while(|(from, start)| {
            let to = samples.partition_point(|sample| sample - start < seconds);
            let length = samples.get(to)? - start;
            Some((((to - from) as u64) << self.halvings) as f64 / length)
        });
        rates.collect()
    }
}
