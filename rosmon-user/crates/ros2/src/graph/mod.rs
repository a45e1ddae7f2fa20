//! The ROS 2 decoder: one domain's RTPS traffic to events.
//!
//! `Graph` owns the parts and hands each input to those that it concerns. Discovery data fills
//! `Participants` and `Endpoints`, from which `Nodes` gives the graph's events. A user's samples
//! are put in order by `Streams`, and wait in the `Backlog` only while their writer's node or
//! definition is not yet known.

pub(crate) mod assemblies;
mod attach;
mod backlog;
mod blind_spots;
pub(crate) mod calls;
mod changes;
mod clock;
mod conflicts;
mod coverage;
mod dispatch;
pub(crate) mod domains;
mod doubts;
mod emitter;
mod endpoints;
pub(crate) mod feeds;
mod latches;
mod links;
mod nodes;
mod numbers;
pub(crate) mod own;
mod params;
mod participants;
mod probes;
mod reach;
mod requests;
mod streams;
#[cfg(test)]
mod tests;
mod unknown_writers;
mod watches;

pub use dispatch::Graph;
pub use requests::*;
