//! ROS 1 wire formats: bytes to typed values.

pub mod api;
pub mod http;
pub mod msg;
pub mod srv;
pub mod tcpros;
pub mod udpros;
pub mod xmlrpc;
