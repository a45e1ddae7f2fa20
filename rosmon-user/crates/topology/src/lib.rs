//! The one picture of the graph that is built from events. It forgets what has left and
//! refuses entries past a limit, so it may run for ever.
//!
//! `Graph` holds nodes, registrations and links, and `SourceState` the open gaps and the clock.
//! `Topology` adds rates and coverage to both, for display.
#![forbid(unsafe_code)]

pub mod dot;
mod graph;
mod limits;
mod links;
mod meter;
mod registrations;
mod snapshot;
mod source_state;
pub mod table;
mod topology;
mod view;

pub use graph::{Change, Graph};
pub use limits::{has_overlong_name, text_detail};
pub use links::link_publisher;
pub use registrations::Role;
pub use source_state::{SourceState, cause};
pub use topology::Topology;
pub use view::{View, rate_text};
