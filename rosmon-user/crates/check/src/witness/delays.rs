//! The delays worth trying between two lines of a trace.

use std::time::Duration;

use rosmon_engine::Compiled;
use rosmon_spec::{Measure, Scalar};

use super::draft::Hints;
use crate::parts::{self, Terms, push_new};

const SECOND: Duration = Duration::from_secs(1);
const MAX_LIMITS: usize = 6;
/// A trace of the longest delays must still end at a time that can be written.
const MAX_DELAY: Duration = Duration::from_secs(100_000_000);
pub const MAX_BURST: usize = 2000;

pub struct Delays {
    /// The most natural first.
    pub delays: Vec<Duration>,
    /// So many events, so far apart.
    pub bursts: Vec<(usize, Duration)>,
    /// Nothing longer ago than this matters. Zero if time does not matter at all.
    pub horizon: Duration,
}

/// The largest power of ten that is no more than `span`.
fn round_down(span: Duration) -> Duration {
    Duration::from_nanos(10_u64.pow(span.min(SECOND).as_nanos().max(1).ilog10()))
}

impl Delays {
    pub fn new(compiled: &Compiled<'_>, terms: &Terms, hints: &Hints) -> Self {
        let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
        let formulas = parts::subformulas(&compiled.property.rule);
        let mut spans: Vec<_> = formulas
            .into_iter()
            .flat_map(parts::limits)
            .chain(terms.expiries())
            .collect();
        spans.extend(terms.histories().filter_map(|it| it.measure.window()));
        let times_itself = terms.reads_now()
            || terms.reads_age_of_transform()
            || terms
                .histories()
                .any(|it| matches!(it.measure, Measure::Age(_) | Measure::Interval(_)));
        if times_itself {
            spans.extend(terms.constants().filter_map(|it| match it {
                Scalar::Nanos(nanos) => Some(Duration::from_nanos(nanos.unsigned_abs())),
                _ => None,
            }));
            spans.extend(
                hints
                    .delays
                    .iter()
                    .filter_map(|&it| seconds(it))
                    .take(MAX_LIMITS / 2),
            );
            spans.extend(spans.is_empty().then_some(SECOND));
        }
        if spans.is_empty() {
            return Self {
                delays: vec![SECOND],
                bursts: Vec::new(),
                horizon: Duration::ZERO,
            };
        }
        let total = spans
            .iter()
            .fold(Duration::ZERO, |sum, span| sum.saturating_add(*span))
            .min(MAX_DELAY);
        let mut limits = Vec::new();
        for span in spans.into_iter().filter(|span| !span.is_zero()) {
            push_new(&mut limits, span.min(MAX_DELAY));
        }
        limits.truncate(MAX_LIMITS);
        limits.sort_unstable();
        let tick = round_down(limits.first().map_or(SECOND, |shortest| *shortest / 10));
        let mut delays = vec![tick];
        let past = limits.iter().chain([&total]).map(|limit| *limit + tick);
        let between = limits.windows(2).map(|pair| pair[1] - pair[0]);
        for delay in past
            .chain(limits.iter().copied())
            .chain([Duration::ZERO])
            .chain(between)
        {
            push_new(&mut delays, delay);
        }
        let bursts = hints
            .bursts
            .iter()
            .filter(|(count, _)| (2..MAX_BURST).contains(count));
        let bursts = bursts.flat_map(|&(count, window)| {
            // One that fits in the window at once, and one that keeps up its rate.
            let period = seconds(window / count as f64)
                .unwrap_or_default()
                .min(MAX_DELAY);
            [(count + 1, round_down(period / 2)), (2 * count + 1, period)]
        });
        Self {
            delays,
            bursts: bursts.collect(),
            horizon: total + 2 * tick,
        }
    }
}
