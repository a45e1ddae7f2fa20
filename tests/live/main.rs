//! rosmon as its users meet it: the binary, real ROS nodes and the real kernel.
//! Needs root. docs/testing.md says how to run one test, and how to write one.

mod actions;
mod attaching;
mod bad_input;
mod calls;
mod captures;
mod command_line;
mod containers;
mod copying;
mod counting;
mod coverage;
mod crossroads;
mod decoding;
mod doctor;
mod expressions;
mod faults;
mod floods;
mod graph;
mod guards;
mod healthy_day;
mod hosts;
mod identity;
mod learn;
mod lifecycle;
mod networks;
mod privileges;
mod recording;
mod recovery;
mod registration;
mod reloading;
mod rig;
mod services;
mod systemd;
mod timing;
mod udpros;
mod untrusted;
