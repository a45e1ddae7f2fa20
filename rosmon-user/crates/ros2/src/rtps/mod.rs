//! The RTPS wire format.

mod guid;

pub use guid::{EntityId, Guid, GuidPrefix};
