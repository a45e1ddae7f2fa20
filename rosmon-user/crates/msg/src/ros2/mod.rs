//! The definitions of ROS 2: `.msg`, `.srv`, `.action` and `.idl` texts, read as rosidl reads them.
//!
//! Each text gives `Description`s. A `Library` gathers those of one type, from which come its
//! layout, its hash, and the one text that rosmon writes for it.

mod description;
mod hash;
mod idl;
mod library;
mod msg;
mod name;
mod resolve;
#[cfg(test)]
mod tests;

pub use library::{InterfaceText, Library};
pub use name::TypeName;
pub use resolve::resolve;
