//! ROS 2 over UDP and in shared memory: rclpy and rcl on Fast DDS, and Cyclone DDS.

mod both;
mod calls;
mod commands;
mod cookbook;
mod copying;
mod counting;
mod domains;
mod filter;
mod guards;
mod habits;
mod handlers;
mod hidden;
mod lifecycle;
mod network;
mod presence;
mod probe;
mod silence;
