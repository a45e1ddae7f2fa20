//! ROS 2 over UDP: RTPS packets to events. It does no I/O and reads no clock.
#![forbid(unsafe_code)]

pub mod graph;
pub mod node;
pub mod rtps;
pub mod transports;
