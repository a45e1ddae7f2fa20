//! What the node does alike in either ROS.

use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rosmon_event::Name;
use rosmon_spec::Target;
use tokio::sync::Notify;

use crate::Report;
use crate::outlet::{Outlet, Type};

pub const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// For one subscriber or one server that has fallen behind.
pub const MAX_WAITING: usize = 1024;

pub struct Standing {
    /// Someone gets what is sent now.
    pub is_linked: bool,
    /// More may be about to.
    pub is_linking: bool,
    /// What to say if nobody does, beyond that.
    pub cause: Option<String>,
}

impl Standing {
    pub fn failed(cause: String) -> Self {
        Self {
            is_linked: false,
            is_linking: false,
            cause: Some(cause),
        }
    }
}

/// The node in one graph.
pub trait Voice {
    fn type_of<'a>(&self, outlet: &'a Outlet) -> &'a Result<Type, String>;

    fn open(&mut self, target: &Arc<Target>, its_type: &Type);

    fn close(&mut self, target: &Target);

    /// The others are only for a target that is open.
    fn send(&mut self, target: &Arc<Target>, message: Vec<u8>);

    fn standing(&self, target: &Target) -> Standing;

    /// Whether all that was sent has left, and each call is over.
    fn is_idle(&self) -> bool;
}

/// A voice's way back to the driver.
#[derive(Clone)]
pub struct Line {
    pub node: Name,
    pub reports: mpsc::Sender<Report>,
    /// A standing may have changed.
    pub changed: Rc<Notify>,
}

impl Line {
    pub fn report(&self, report: Report) {
        // The monitor outlives its node.
        let _ = self.reports.send(report);
    }

    pub fn fail(&self, target: &Arc<Target>, why: impl Into<String>) {
        self.report(Report::Failed(Arc::clone(target), why.into()));
    }
}
