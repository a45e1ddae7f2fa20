//! What each fuzz target checks, and its seeds. `cargo xtask fuzz` runs them.

#[cfg(test)]
mod findings;
mod probe;
mod rules;
pub mod seeds;
pub mod targets;

use std::path::{Path, PathBuf};

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
