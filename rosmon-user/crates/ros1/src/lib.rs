//! ROS 1 wire formats: bytes to typed values.
#![forbid(unsafe_code)]

pub mod api;
pub mod graph;
pub mod http;
pub mod srv;
pub mod tcpros;
pub mod transports;
pub mod udpros;
pub mod xmlrpc;
