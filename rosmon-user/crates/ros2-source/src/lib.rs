//! Answers the ROS 2 graph's requests, on a live host or beside a packet capture.
#![forbid(unsafe_code)]

mod captured;
mod definitions;
pub mod doctor;
mod domains;
mod holders;
mod live;
pub mod probe;
mod program;
mod scan;
mod socket;
mod unreadable;

pub use captured::Captured;
pub use domains::{MAX_DOMAIN, NamedDomain};
pub use live::{Live, Options};
pub use program::{DOMAIN_VARIABLE, Environment};
pub use rosmon_ros2::transports::ALL as TRANSPORTS;
pub use socket::{ParticipantSocket, local_addresses, random_prefix};
