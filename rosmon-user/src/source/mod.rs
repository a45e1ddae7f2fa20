//! Where input comes from.

pub mod files;
pub mod jsonl;
pub mod live;
pub mod pcap;
