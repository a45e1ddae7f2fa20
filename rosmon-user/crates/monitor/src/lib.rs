//! The loops that join a source to the engine and a report.
#![forbid(unsafe_code)]

mod checker;
mod live;
mod reporting;
pub mod roster;
mod service;

use std::sync::Arc;

pub use checker::{Checker, Health, Outcome};
pub use live::watch;
pub use reporting::{Reporting, command_line};
use rosmon_engine::{Engine, Unrestorable};
use rosmon_event::{Demand, Observer};
use rosmon_report::{CaptureStats, EventPrinter, Storage};
use rosmon_spec::Severity;
pub use roster::Roster;
pub use service::Service;

/// Builds a fresh engine for the same scenarios, on any thread.
pub type Twin = Arc<dyn Fn() -> Option<Engine> + Send + Sync>;

/// What a loop feeds: the checker, or the printer of `rosmon events`.
pub trait Consumer: Observer {
    fn demand(&self) -> &Demand;

    /// Nobody reads the results any more, so the loop should stop.
    fn output_closed(&self) -> bool;

    /// By which a recorder follows the state of its properties.
    fn twin(&self) -> Option<Twin> {
        None
    }

    /// Carries on from a twin's checkpoint. `None` if it has no properties.
    fn restore(&mut self, _state: &[u8]) -> Option<Result<(), Unrestorable>> {
        None
    }

    /// The gravest property that has begun an episode since the last call.
    fn take_episode(&mut self) -> Option<(String, Severity)> {
        None
    }

    /// The part of the demand that rules make. `None` if it checks none.
    fn rules_demand(&self) -> Option<&Demand> {
        None
    }

    /// Ends one recorded run and begins the next, if it can judge each by itself.
    fn start_over(&mut self) -> bool {
        false
    }

    fn note_storage(&mut self, _: &Storage) {}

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
