//! Where input comes from.

pub mod jsonl;
pub mod live;
