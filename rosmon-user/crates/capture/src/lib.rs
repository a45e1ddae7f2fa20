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
pub mod resolver;
mod responder;
mod ring;
mod sample_ring;
mod tasks;
mod time_budget;
pub mod worker;

pub use clock::Clock;
pub use host::Host;
pub use live_capture::LiveCapture;
pub use responder::{LiveResponder, Started};
pub use ring::Ring;
pub use sample_ring::{Next, SampleRing};
pub use tasks::{AnswerSender, BackgroundTasks};
pub use time_budget::TimeBudget;
