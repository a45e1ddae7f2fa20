//! The last few symbols that a monitor has read, for an explanation.

use std::collections::VecDeque;

use rosmon_event::{Event, Time};
use rosmon_spec::Occasion;
use serde::{Deserialize, Serialize};

use crate::explanation::{ExplanationBuilder, Mark};

/// How many runs are kept from the steps before the present one.
const KEPT: usize = 4;

/// One symbol, once or several times in a row.
#[derive(Clone, Serialize, Deserialize)]
struct Run {
    symbol: usize,
    count: u64,
    first: Time,
    last: Mark,
    /// Only in the present step.
    verdict: Option<Occasion>,
    resets: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecentSymbols(VecDeque<Run>);

impl RecentSymbols {
    pub fn is_sound(&self, symbols: usize) -> bool {
        self.0.len() <= KEPT + symbols && self.0.iter().all(|run| run.symbol < symbols)
    }

    pub fn begin_step(&mut self) {
        let after_reset = self
            .0
            .iter()
            .rposition(|run| run.resets)
            .map_or(0, |it| it + 1);
        for _ in 0..after_reset.max(self.0.len().saturating_sub(KEPT)) {
            self.0.pop_front();
        }
        self.0.iter_mut().for_each(|run| run.verdict = None);
    }

    /// `verdict` comes with whether it resets.
    pub fn add(
        &mut self,
        symbol: usize,
        time: Time,
        event: Option<&Event<'_>>,
        verdict: Option<(Occasion, bool)>,
    ) {
        match self.0.back_mut() {
            Some(run) if run.symbol == symbol && verdict.is_none() => {
                run.count = run.count.saturating_add(1);
                run.last.set(time, event);
            }
            _ => self.0.push_back(Run {
                symbol,
                count: 1,
                first: time,
                last: Mark::new(time, event),
                verdict: verdict.map(|(occasion, _)| occasion),
                resets: verdict.is_some_and(|(_, resets)| resets),
            }),
        }
    }

    /// From the last `RESET` up to the symbol that brought the verdict.
    pub fn explain(&self, occasion: Occasion, names: &[String], builder: &mut ExplanationBuilder) {
        let Some(last) = self.0.iter().position(|run| run.verdict == Some(occasion)) else {
            return;
        };
        let first = self
            .0
            .range(..last)
            .rposition(|run| run.resets)
            .map_or(0, |it| it + 1);
        for run in self.0.range(first..=last) {
            builder.run(&names[run.symbol], run.count, run.first, &run.last);
        }
    }
}
