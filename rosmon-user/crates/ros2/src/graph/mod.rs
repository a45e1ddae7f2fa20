//! The ROS 2 decoder: one domain's RTPS traffic to events.

mod requests;

pub use requests::*;
