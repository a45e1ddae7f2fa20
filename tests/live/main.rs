//! rosmon as its users meet it: the binary, real ROS nodes and the real kernel.
//! Needs root. docs/testing.md says how to run one test, and how to write one.

mod attaching;
mod bad_input;
mod command_line;
mod copying;
mod counting;
mod coverage;
mod crossroads;
mod decoding;
mod expressions;
mod lifecycle;
mod networks;
mod recovery;
mod registration;
mod rig;
mod timing;
