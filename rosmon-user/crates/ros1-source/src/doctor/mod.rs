//! Whether a ROS 1 graph can be watched here. Each check takes the step that a run would take.

mod definitions;
mod master;
mod nodes;

use std::io;
use std::path::PathBuf;

use rosmon_capture::doctor::{Privileges, Section};

pub use self::master::NamedMaster;

pub struct Plan<'a> {
    /// False if a container was named, and could not be entered.
    pub is_in_place: bool,
    /// There is no other graph, so the lack of a master is a failure.
    pub needs_master: bool,
    pub master: NamedMaster,
    pub msg_paths: &'a [PathBuf],
}

/// Gives no section if there is no master, and none is needed.
pub fn examine(plan: Plan<'_>, privileges: &Privileges) -> io::Result<Vec<Section>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    // The master outside is not the one that was asked about.
    let found = match plan.is_in_place {
        false => Some((master::unchecked("the namespace was not entered"), None)),
        true => runtime.block_on(master::examine(plan.master, plan.needs_master)),
    };
    let Some((mut graph, snapshot)) = found else {
        return Ok(Vec::new());
    };
    graph.extend(runtime.block_on(nodes::examine(snapshot.as_ref())));
    // A name look-up that hangs must not hold up the report.
    runtime.shutdown_background();
    let types = definitions::examine(snapshot.as_ref(), plan.msg_paths, privileges);

    Ok([("master", graph), ("definitions", vec![types])]
        .map(|(name, checks)| Section { name, checks })
        .into())
}
