//! Real ROS graphs in private network namespaces, for the demo and the tests.
//!
//! Everything that is started here runs on a [`Host`] of its own making, and
//! ends with the value that stands for it. Making a host needs root.

pub mod browser;
pub mod compiled;
pub mod crossroads;
mod host;
mod process;
mod ros;
mod ros2;
pub mod shift;
mod summary;

use std::path::{Path, PathBuf};

pub use host::Host;
pub use process::{Process, Signal, Stream, WAIT_TIMEOUT, output_of};
pub use ros::{Graph, Ros};
pub use ros2::{Domain, Ros2};
pub use summary::{Summary, Tally};

/// A path in the checkout that this crate was built from.
pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is two folders below the top")
        .join(path)
}

/// A path in Cargo's target folder, for what is worth keeping between runs.
pub fn in_target(path: &str) -> PathBuf {
    let target = std::env::var("CARGO_TARGET_DIR");
    in_checkout(target.as_deref().unwrap_or("target")).join(path)
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
