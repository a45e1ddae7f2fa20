//! Reads the tables of an SQLite file, and no more: no SQL, no indexes and no writing.
//!
//! SQLite's own library refuses a file that was cut off, and would bring a C parser of
//! hostile files into a program that may run as root.

mod catalogue;
mod log;
mod pages;
mod row;
mod tree;

pub use catalogue::Table;
pub use pages::{MAGIC, Pages};
pub use row::{Column, Row};
pub use tree::{Leaf, Leaves};
