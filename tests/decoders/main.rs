//! The decoders against the libraries whose output they read: genmsg, genpy, rosidl, rclpy,
//! Python's XML-RPC and XmlRpc++.

mod allocations;
mod calls;
mod definitions;
mod messages;
mod oracle;
mod ros2_definitions;
