//! Whether rosmon can run here. Each check takes the step that a run would take,
//! short of starting the capture.

mod capture;
mod check;
mod definitions;
mod master;
mod nodes;
mod privileges;

use std::io;
use std::path::PathBuf;

use rosmon_capture::namespace::{Container, EnterError};

pub use self::check::{Check, Section, Status};
pub use self::master::NamedMaster;
use self::privileges::Privileges;

pub struct Plan<'a> {
    /// How entering it went, if one was named.
    pub container: Option<Result<&'a Container, &'a EnterError>>,
    pub master: NamedMaster,
    pub msg_paths: &'a [PathBuf],
    pub ring_bytes: usize,
}

pub fn examine(plan: Plan<'_>) -> io::Result<Vec<Section>> {
    let privileges = Privileges::ours()?;
    let kernel = capture::examine(&privileges, plan.ring_bytes);
    let mut access = privileges.checks(&kernel);
    access.extend(plan.container.map(entry));

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    // The master outside is not the one that was asked about.
    let (mut graph, snapshot) = match plan.container {
        Some(Err(_)) => (master::unchecked("the namespace was not entered"), None),
        _ => runtime.block_on(master::examine(plan.master)),
    };
    graph.extend(runtime.block_on(nodes::examine(snapshot.as_ref())));
    // A name look-up that hangs must not hold up the report.
    runtime.shutdown_background();
    let types = definitions::examine(snapshot.as_ref(), plan.msg_paths, &privileges);

    let sections = [
        ("privileges", access),
        ("kernel", kernel),
        ("master", graph),
        ("definitions", vec![types]),
    ];
    Ok(sections
        .map(|(name, checks)| Section { name, checks })
        .into())
}

fn entry(outcome: Result<&Container, &EnterError>) -> Check {
    match outcome {
        Ok(container) => Check::ok("namespace", format!("entered {container}")),
        Err(refusal) => {
            let detail = format!("can't enter {}: {}", refusal.container, refusal.cause);
            Check::failed("namespace", detail, refusal.fix)
        }
    }
}
