//! Recordings in files: what each one is, and the reading of bags and MCAP.

mod compression;
mod damage;
mod input;
pub mod mcap;

pub use damage::Damage;
pub use input::{Format, Input};
