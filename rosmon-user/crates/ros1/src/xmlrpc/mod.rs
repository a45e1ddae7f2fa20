//! XML-RPC as XmlRpc++ and Python speak it, and ROS's conventions on top of it.

mod call;
mod encode;
mod parse;
mod value;

pub use call::{Call, Reply, Response};
pub use encode::{encode_call, encode_response};
pub use parse::{XmlRpcError, parse_call, parse_response};
pub use value::Value;

#[cfg(test)]
mod tests;
