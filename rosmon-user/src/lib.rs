//! The inside of the `rosmon` binary, exposed for tests, benches and fuzzing.
//! It offers no stable Rust API. Data flows one way: a module imports only
//! from those before it in docs/architecture.md.
#![doc(hidden)]
#![deny(unsafe_code)]

pub mod check;
pub mod cli;
pub mod engine;
pub mod event;
pub mod graph;
pub mod inventory;
pub mod learn;
pub mod monitor;
pub mod net;
pub mod output;
pub mod privileges;
pub mod record;
pub mod report;
pub mod ros;
pub mod source;
pub mod spec;
pub mod web;
