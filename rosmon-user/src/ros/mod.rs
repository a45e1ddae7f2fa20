//! ROS 1 wire formats: bytes to typed values.

pub mod http;
pub mod msg;
pub mod xmlrpc;
