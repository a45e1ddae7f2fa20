//! ROS 2 over UDP: rclpy on Fast DDS, and Cyclone DDS.

mod both;
mod calls;
mod commands;
mod cookbook;
mod copying;
mod counting;
mod domains;
mod filter;
mod habits;
mod hidden;
mod lifecycle;
mod network;
mod presence;
mod silence;
