//! Bags and MCAP files, written by rosbag, by rosbags and by MCAP's reference library.

mod allocations;
mod bulk;
mod coverage;
mod damage;
mod decoding;
mod definitions;
mod inputs;
mod learning;
mod printed;
mod recorder;
mod rig;
mod ros2;
