//! Recordings in files: what each one is, and the reading of bags and MCAP.
//!
//! Both are containers of ROS 1 messages. A `Part` is one file with its table of
//! contents, and `playback` merges the parts' blocks into one stream of events.

mod bag;
mod block;
mod compression;
mod contents;
mod damage;
mod input;
pub mod mcap;
mod part;
pub mod playback;

pub use damage::Damage;
pub use input::{Format, Input};
pub use part::Part;
