//! Where input comes from.

pub mod jsonl;
