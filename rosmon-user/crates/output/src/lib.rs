//! The one policy for the files that rosmon writes.
//!
//! Only rosmon's own unedited output of the same kind is replaced, and never an input. A file
//! appears whole or not at all. It belongs to the user who called `sudo`, and no link leads to it.
#![forbid(unsafe_code)]

mod document;
mod folder;
mod outputs;
mod stream;

pub use self::document::{Document, Kind};
pub use self::folder::{FileId, Folder, PRIVATE, READABLE, give_to_caller, id_of};
pub use self::outputs::{Outputs, Place};
