//! The kernel's filter and ring, and the processes behind sockets.
#![deny(unsafe_code)]

pub mod blocking;
mod clock;
pub mod exits;
pub mod heap;
pub mod hosts;
pub mod identity;
pub mod kernel;
pub mod name_service;
pub mod namespace;
pub mod processes;
pub mod resolver;
mod responder;
mod ring;
mod tap;
mod tasks;
mod time_budget;
pub mod worker;

pub use clock::Clock;
pub use responder::LiveResponder;
pub use ring::Ring;
pub use tap::Tap;
pub use tasks::BackgroundTasks;
pub use time_budget::TimeBudget;
