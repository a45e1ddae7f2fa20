//! The RTPS wire format, and what ROS 2 puts in its discovery data.

pub mod announcements;
pub mod builder;
mod cursor;
mod guid;
pub mod ip;
mod message;
pub mod names;
pub mod parameters;

pub use cursor::Cursor;
pub use guid::{EntityId, Guid, GuidPrefix};
pub use message::{Bitmap, Body, Content, Data, Message, Number, SampleId, Submessage, Vendor};
