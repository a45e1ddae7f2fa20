//! What the live loop needs of a protocol beyond its answers.

use std::time::Duration;

use anyhow::Result;
use rosmon_event::Time;
use rosmon_protocol::Responder;

use crate::kernel::Kernel;
use crate::{Clock, Ring};

/// A responder on a live host, which steers the kernel's filter and has background tasks.
pub trait LiveResponder: Responder {
    /// Starts the ring, and gives the answers that the decoder needs before any packet.
    fn start(&mut self, ring: &Ring) -> Result<Vec<Self::Answer>>;

    /// The clock that stamps its answers.
    fn clock(&mut self) -> &mut Clock;

    fn kernel(&self) -> &Kernel;

    /// Takes in what the background tasks have found, and says when the first of it was learned.
    fn collect(&mut self) -> Option<Time>;

    /// The next collected answer, if it was learned by `time`.
    fn next_answer(&mut self, time: Time) -> Option<(Time, Self::Answer)>;

    /// When a signal asked for the run to end.
    fn interrupted_at(&self) -> Option<Time>;

    /// Sleeps until the ring or a background task has something, or for `longest`.
    fn wait(&mut self, ring: &Ring, longest: Duration) -> Result<()>;
}
