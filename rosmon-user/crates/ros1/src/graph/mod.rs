//! The ROS 1 decoder: calls and frames to events.
//!
//! It does no I/O and reads no clock. Packets, ticks and answers come in as one ordered stream, and
//! what it needs done goes out as `Request`s.
//!
//! `Graph` owns the parts and hands each input to those that it concerns. A part owns its state, and
//! its methods name the other parts that they borrow. Where a part has news for one above it, it
//! queues that news, and `Graph::settle` passes it on.

mod attach;
mod calls;
mod capture;
mod connections;
mod datagrams;
mod dispatch;
mod emitter;
mod gate;
mod link_events;
mod link_id;
mod liveness;
mod master;
mod other_graphs;
mod params;
mod registry;
mod requests;
mod services;
mod surveys;
mod topics;

pub use dispatch::Graph;
pub use link_id::LinkId;
pub use requests::*;
