//! Answers the ROS 1 graph's requests, on a live host or beside a packet capture.
#![forbid(unsafe_code)]

mod api_checks;
mod callers;
mod captured;
mod definitions;
pub mod doctor;
mod filter;
mod graph_queries;
mod link_poll;
mod live;
mod node_process;
mod options;
mod ownership;
pub mod rpc;
mod service_survey;
mod snapshot;
mod survey;

pub use captured::Captured;
pub use live::Live;
pub use node_process::MASTER_VARIABLE;
pub use options::Options;
pub use rosmon_ros1::transports::ALL as TRANSPORTS;
