//! `exec` handlers are started by a process of their own, which has become their user. So
//! rosmon itself needs no right to change users, and its loop never waits for one.

mod check;
mod executor;
mod pool;
mod program;
mod protocol;
mod runner;

pub use check::ProgramCheck;
pub use executor::Executor;
pub use runner::run_handlers;
