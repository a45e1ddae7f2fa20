//! Whether rosmon can run here. Each check takes the step that a run would take,
//! short of starting the capture.

mod capture;
mod definitions;
mod master;
mod nodes;
mod privileges;

use std::io;
use std::path::PathBuf;

use rosmon_capture::namespace::{Container, Refusal};
use serde::Serialize;

pub use self::master::NamedMaster;
use self::privileges::Privileges;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// rosmon runs, but sees less.
    Warning,
    /// rosmon can't watch the graph.
    Failed,
    Unchecked,
}

/// The texts may quote the wire.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    /// The nodes or types at fault, each with its cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct Section {
    pub name: &'static str,
    pub checks: Vec<Check>,
}

impl Check {
    fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            status: Status::Ok,
            detail: detail.into(),
            items: Vec::new(),
            fix: None,
        }
    }

    fn unchecked(name: &'static str, why: impl Into<String>) -> Self {
        Self {
            status: Status::Unchecked,
            ..Self::ok(name, why)
        }
    }

    fn warning(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..Self::ok(name, detail)
        }
    }

    fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(name, detail, fix)
        }
    }

    fn listing(self, items: Vec<String>) -> Self {
        Self { items, ..self }
    }
}

pub struct Plan<'a> {
    /// How entering it went, if one was named.
    pub container: Option<Result<&'a Container, &'a Refusal>>,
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

fn entry(outcome: Result<&Container, &Refusal>) -> Check {
    match outcome {
        Ok(container) => Check::ok("namespace", format!("entered {container}")),
        Err(refusal) => {
            let detail = format!("can't enter {}: {}", refusal.container, refusal.cause);
            Check::failed("namespace", detail, refusal.fix)
        }
    }
}
