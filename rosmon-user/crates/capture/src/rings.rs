//! The rings through which packets come. A run starts on the small one, whose packets can wait for
//! a batch, and moves to the large one for good once the traffic needs more room.

use std::io;
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_common::batch::PacketRecord;
use rosmon_event::Time;

use crate::{RecordRing, Ring};

pub const SMALL_RING_BYTES: usize = 8 << 20;
pub const LARGE_RING_BYTES: usize = 128 << 20;
/// The small ring is kept while it holds this much of the traffic.
const LEAST_HELD: Duration = Duration::from_secs(1);
const NO_MEMORY: &str = "can't allocate the packet ring; try a smaller --ring-size";

pub struct Rings {
    pub small: Option<RecordRing<PacketRecord>>,
    /// It is read once the small ring is gone.
    pub large: Option<Ring>,
    /// It only runs the filter for the small ring.
    small_socket: Option<Ring>,
    growth: Growth,
}

enum Growth {
    /// With the large ring's socket, and how far the small ring had been read at some time.
    Possible(Ring, Time, usize),
    /// That takes tens of milliseconds, during which the small ring must still be read.
    Allocating(io::Result<JoinHandle<Result<Ring>>>),
    Over,
}

fn allocated(mut ring: Ring, bytes: usize) -> Result<Ring> {
    ring.allocate(bytes).context(NO_MEMORY)?;
    Ok(ring)
}

impl Rings {
    /// `spare` is the socket for the large ring.
    pub(crate) fn small(ring: RecordRing<PacketRecord>, socket: Ring, spare: Ring) -> Self {
        Self {
            small: Some(ring),
            large: None,
            small_socket: Some(socket),
            growth: Growth::Possible(spare, Time::default(), 0),
        }
    }

    pub(crate) fn large(socket: Ring, bytes: usize) -> Result<Self> {
        Ok(Self {
            small: None,
            large: Some(allocated(socket, bytes)?),
            small_socket: None,
            growth: Growth::Over,
        })
    }

    pub fn start(&self) -> Result<()> {
        let mut sockets = self.small_socket.iter().chain(&self.large);
        (sockets.try_for_each(Ring::start)).context("can't start the capture")
    }

    pub fn is_growing(&self) -> bool {
        matches!(self.growth, Growth::Allocating(_))
    }

    /// Has the large ring allocated, unless that has been done.
    pub fn grow(&mut self) {
        self.growth = match std::mem::replace(&mut self.growth, Growth::Over) {
            Growth::Possible(socket, ..) => {
                Growth::Allocating(Builder::new().spawn(|| allocated(socket, LARGE_RING_BYTES)))
            }
            other => other,
        };
    }

    /// Before the start: has the large ring used from the first packet on.
    pub fn grown(self) -> Result<Self> {
        match self.growth {
            Growth::Possible(socket, ..) => Self::large(socket, LARGE_RING_BYTES),
            _ => Ok(self),
        }
    }

    /// Comes after each batch. Once it says `true`, the small ring gets nothing more. What is left
    /// in it comes before all that is in the large one. After an error, the small one stays in use.
    pub fn review(&mut self, now: Time) -> Result<bool> {
        let read = self.small.as_ref().map_or(0, RecordRing::position);
        if let Growth::Possible(_, since, earlier) = &mut self.growth {
            if read - *earlier > SMALL_RING_BYTES {
                self.grow();
            } else if now.since(*since) > LEAST_HELD {
                (*since, *earlier) = (now, read);
            }
        }
        match std::mem::replace(&mut self.growth, Growth::Over) {
            Growth::Allocating(thread) if thread.as_ref().map_or(true, JoinHandle::is_finished) => {
                let large = thread?.join().ok().context(NO_MEMORY)??;
                large.start().context("can't start the large ring")?;
                // The close waits for the runs of the filter that are under way.
                (self.large, self.small_socket) = (Some(large), None);
                return Ok(true);
            }
            other => self.growth = other,
        }
        Ok(false)
    }
}
