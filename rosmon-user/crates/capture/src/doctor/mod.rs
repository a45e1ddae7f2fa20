//! Whether this host lets rosmon run, whatever the protocol. Each check takes the step that a run
//! would take, short of starting the capture.

mod check;
mod kernel;
mod privileges;

pub use self::check::{Check, Section, Status};
pub use self::privileges::Privileges;
use crate::namespace::{Container, EnterError};

/// `container` says how entering it went, if one was named.
pub fn examine(
    privileges: &Privileges,
    container: Option<Result<&Container, &EnterError>>,
    ring_bytes: usize,
) -> Vec<Section> {
    let kernel = kernel::examine(privileges, ring_bytes);
    let mut access = privileges.checks(&kernel);
    access.extend(container.map(entry));
    [("privileges", access), ("kernel", kernel)]
        .map(|(name, checks)| Section { name, checks })
        .into()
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
