//! The console: a page, a hub of events and verdicts, and metrics, served over HTTP.
//!
//! The server has a thread of its own. It reads the hub, and gives the monitor loop
//! tasks through a bounded queue, so the loop never waits for a client.
#![forbid(unsafe_code)]

mod access;
mod api;
mod api_error;
mod assets;
mod connections;
mod console;
mod folder;
mod hub;
mod loop_state;
mod metrics;
mod orders;
mod relay;
mod review;
mod scenarios;
mod server;
mod server_state;
mod standing;
mod streams;
mod trial;

pub use access::AccessControl;
pub use console::{Console, Settings};
pub use folder::Folder;
pub use server_state::Input;
pub use trial::Trial;
