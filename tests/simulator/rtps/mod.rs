//! The same world as a ROS 2 domain over UDP.

mod discovery;
mod host;
mod traffic;
mod wire;

pub use host::RtpsHost;
pub use traffic::traffic;
pub use wire::Packet;
