//! The loops that join a source to the engine and a report.

mod checker;
mod live;
mod reporting;

pub use checker::{Checker, Outcome};
pub use live::watch;
pub use reporting::Reporting;

use crate::event::{Demand, Observer};
use crate::report::EventPrinter;

/// What a loop feeds: the checker, or the printer of `rosmon events`.
pub trait Consumer: Observer {
    fn demand(&self) -> &Demand;

    /// Nobody reads the results any more, so the loop should stop.
    fn output_closed(&self) -> bool;
}

impl Consumer for EventPrinter {
    fn demand(&self) -> &Demand {
        self.demand()
    }

    fn output_closed(&self) -> bool {
        self.output_closed()
    }
}
