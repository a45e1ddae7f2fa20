//! The kernel's filter and ring, and the processes behind sockets.
#![deny(unsafe_code)]

pub mod blocking;
mod clock;
pub mod doctor;
pub mod exits;
pub mod heap;
mod host;
pub mod hosts;
pub mod identity;
pub mod kernel;
mod live_capture;
pub mod name_service;
pub mod namespace;
mod process_info;
pub mod processes;
mod record_ring;
pub mod resolver;
mod responder;
mod ring;
mod rings;
mod tasks;
mod time_budget;
pub mod worker;

pub use clock::Clock;
pub use host::Host;
pub use live_capture::LiveCapture;
pub use record_ring::{Next, Record, RecordRing};
pub use responder::{LiveResponder, Started};
pub use ring::Ring;
pub use rings::{LARGE_RING_BYTES, Rings};
pub use tasks::{AnswerSender, BackgroundTasks};
pub use time_budget::TimeBudget;
