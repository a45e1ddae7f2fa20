//! The loops that join a source to the engine and a report.
#![forbid(unsafe_code)]

mod actors;
mod checker;
pub mod control;
mod diagnostics;
pub mod engine_set;
mod live;
mod mutes;
mod reactions;
mod reporting;
mod service;

use std::sync::Arc;
use std::time::Duration;

pub use actors::Actors;
pub use checker::{Checker, Health, Outcome};
pub use diagnostics::Diagnostics;
pub use engine_set::{CalmReview, EngineSet};
pub use live::watch;
pub use reporting::{Reporting, command_line};
use rosmon_engine::Engine;
use rosmon_event::{Demand, Observer};
use rosmon_report::{CaptureStats, EventPrinter};
pub use service::Service;

/// Builds a fresh engine for the same scenarios, on any thread. A recorder follows their state by it.
pub type EngineFactory = Arc<dyn Fn() -> Option<Engine> + Send + Sync>;

/// What a loop feeds: the checker, or the printer of `rosmon events`.
pub trait Consumer: Observer {
    fn demand(&self) -> &Demand;

    /// Nobody reads the results any more, so the loop should stop.
    fn output_closed(&self) -> bool;

    /// `None` if it checks no properties.
    fn checker(&mut self) -> Option<&mut Checker> {
        None
    }

    /// Ends one recorded run and begins the next, if it can judge each by itself.
    fn start_over(&mut self) -> bool {
        false
    }

    /// How soon after the last tick it needs another.
    fn patience(&self) -> Duration {
        Duration::MAX
    }

    /// Comes after a tick. Until it says otherwise, each message is wanted at once.
    fn review_calm(&mut self) -> CalmReview {
        CalmReview::default()
    }

    /// What the capture has cost and lost so far, or what a recording says of that.
    fn note_losses(&mut self, _: CaptureStats) {}
}

impl Consumer for EventPrinter {
    fn demand(&self) -> &Demand {
        self.demand()
    }

    fn output_closed(&self) -> bool {
        self.output_closed()
    }
}
