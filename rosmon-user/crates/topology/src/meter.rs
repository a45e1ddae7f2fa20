//! One publisher's recent rate and bandwidth, in a few words of memory.

use std::time::Duration;

use rosmon_event::Time;

/// A shorter span with fewer than two messages gives no rate.
const MIN_OBSERVED: Duration = Duration::from_millis(500);

/// Two spans, of which the older is dropped when the newer is a window long.
pub struct Meter {
    older: Option<Span>,
    newer: Span,
}

#[derive(Clone, Copy)]
struct Span {
    start: Time,
    messages: u64,
    /// `None` if some message's length is unknown.
    bytes: Option<u64>,
    first: Time,
    last: Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub messages: u64,
    /// `None` if it has not counted for long enough.
    pub rate: Option<f64>,
    pub bandwidth: Option<f64>,
}

impl Span {
    fn empty(start: Time) -> Self {
        Self {
            start,
            messages: 0,
            bytes: Some(0),
            first: Time::MAX,
            last: start,
        }
    }

    fn then(self, later: Self) -> Self {
        Self {
            start: self.start,
            messages: self.messages + later.messages,
            bytes: self
                .bytes
                .zip(later.bytes)
                .map(|(a, b)| a.saturating_add(b)),
            first: self.first.min(later.first),
            last: if later.messages > 0 {
                later.last
            } else {
                self.last
            },
        }
    }
}

impl Meter {
    pub fn new(start: Time) -> Self {
        Self {
            older: None,
            newer: Span::empty(start),
        }
    }

    pub fn count(&mut self, now: Time, bytes: Option<u64>, window: Duration) {
        *self = self.moved_to(now, window);
        self.newer = self.newer.then(Span {
            start: now,
            messages: 1,
            bytes,
            first: now,
            last: now,
        });
    }

    fn moved_to(&self, now: Time, window: Duration) -> Self {
        let turn = self.newer.start + window;
        let (older, newer) = if now < turn {
            (self.older, self.newer)
        } else if now < turn + window {
            (Some(self.newer), Span::empty(turn))
        } else {
            (Some(Span::empty(now - window)), Span::empty(now))
        };
        Self { older, newer }
    }

    pub fn read(&self, now: Time, window: Duration) -> Reading {
        let Self { older, newer } = self.moved_to(now, window);
        let span = older.map_or(newer, |older| older.then(newer));
        let (observed, busy) = (now.since(span.start), span.last.since(span.first));
        let intervals = span.messages.saturating_sub(1) as f64;
        // Whole periods give a slow topic's rate exactly, but would overrate a burst.
        let is_steady = !busy.is_zero()
            && observed.saturating_sub(busy).as_secs_f64() <= 3.0 * busy.as_secs_f64() / intervals;
        let rate = if is_steady {
            Some(intervals / busy.as_secs_f64())
        } else {
            (observed >= MIN_OBSERVED).then(|| span.messages as f64 / observed.as_secs_f64())
        };
        let mean_size = |bytes| bytes as f64 / span.messages.max(1) as f64;
        Reading {
            messages: span.messages,
            rate,
            bandwidth: rate
                .zip(span.bytes)
                .map(|(rate, bytes)| rate * mean_size(bytes)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Duration = Duration::from_secs(10);

    fn at(millis: i64) -> Time {
        Time::from_nanos(millis * 1_000_000)
    }

    fn rate(sends: impl IntoIterator<Item = i64>, now: i64) -> Option<f64> {
        let mut meter = Meter::new(at(0));
        for millis in sends {
            meter.count(at(millis), Some(8), WINDOW);
        }
        let reading = meter.read(at(now), WINDOW);
        assert_eq!(reading.bandwidth, reading.rate.map(|rate| 8.0 * rate));
        Some((reading.rate? * 1000.0).round() / 1000.0)
    }

    #[test]
    fn a_short_span_gives_a_slow_rate_exactly_and_does_not_overrate_a_burst() {
        assert_eq!(rate([100, 900, 1700], 2000), Some(1.25));
        assert_eq!(rate([1000, 1001, 1002, 1003], 2000), Some(2.0));
        assert_eq!(rate([], 2000), Some(0.0));
        assert_eq!(rate([50], 100), None);
    }

    #[test]
    fn old_traffic_is_forgotten() {
        let fast_then_slow = (0..60_000).step_by(10).chain((60_000..90_000).step_by(200));
        assert_eq!(rate(fast_then_slow.clone(), 90_000), Some(5.0));
        assert_eq!(rate(fast_then_slow, 111_000), Some(0.0));
    }
}
