//! Recordings in files: what each one is, and the reading of bags, MCAP and `.db3`.
//!
//! These are containers of encoded messages. A `Part` is one file with its table of
//! contents, and `playback` merges the parts' blocks into one stream of events.
#![deny(unsafe_code)]

mod bag;
mod block;
mod compression;
mod contents;
mod damage;
mod db3;
mod input;
pub mod jsonl;
pub mod mcap;
pub mod msg_files;
mod part;
pub mod pcap;
pub mod playback;
mod qos;
pub mod rosbag2;
mod zstd;

pub use damage::Damage;
pub use input::{Format, Input};
pub use part::Part;
