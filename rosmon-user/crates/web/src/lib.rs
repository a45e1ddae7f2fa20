//! The console: a page, a hub of events and verdicts, and metrics, served over HTTP.
//!
//! The server has a thread of its own. It reads the hub, and gives the monitor loop
//! errands through a bounded queue, so the loop never waits for a client.
#![forbid(unsafe_code)]

mod answers;
mod api;
mod assets;
mod console;
mod folder;
mod gate;
mod hub;
mod metrics;
mod refusal;
mod relay;
mod review;
mod scenarios;
mod seats;
mod server;
mod streams;

pub use console::{Console, Input, Settings};
pub use folder::Folder;
pub use gate::Gate;
