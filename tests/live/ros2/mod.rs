//! ROS 2 over UDP: rclpy on Fast DDS, and Cyclone DDS.

mod calls;
mod cookbook;
mod copying;
mod counting;
mod filter;
mod lifecycle;
mod network;
mod presence;
