//! What the protocols on a live host share: the clock, the kernel's programs and all that is waited for.

use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_event::{Pid, Time};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::exits::Exits;
use crate::kernel::Kernel;
use crate::tasks::Background;
use crate::{BackgroundTasks, Clock, Ring, SampleRing, heap};

/// The ring is not part of it, since that lends out packets while requests are served.
pub struct Host {
    pub clock: Clock,
    pub kernel: Kernel,
    pub exits: Exits,
    /// `None` until a probe is attached, and while the loop reads it.
    pub samples: Option<SampleRing>,
    /// Some work has left much freed memory behind.
    pub needs_heap_trim: bool,
    background: Background,
}

impl Host {
    /// SIGINT and SIGTERM always interrupt the run.
    pub fn new(kernel: Kernel, stops_on_hangup: bool) -> Result<Self> {
        heap::use_one_arena();
        let clock = Clock::start();
        Ok(Self {
            background: Background::start(clock, stops_on_hangup)?,
            exits: Exits::new()?,
            samples: None,
            needs_heap_trim: false,
            clock,
            kernel,
        })
    }

    /// For one protocol, with a queue of its own for their answers.
    pub fn tasks<A: Send + 'static>(&self) -> BackgroundTasks<A> {
        self.background.tasks()
    }

    /// When a signal asked for the run to end.
    pub fn interrupted_at(&self) -> Option<Time> {
        self.background.interrupted_at()
    }

    /// Sleeps until the ring or a background task has something, or for `longest`. Samples end the sleep
    /// only if they are wanted.
    pub fn wait(&mut self, ring: &Ring, wants_samples: bool, longest: Duration) -> Result<()> {
        if std::mem::take(&mut self.needs_heap_trim) {
            heap::trim();
        }
        let samples = self.samples.as_ref().filter(|_| wants_samples);
        let mut sources = [
            PollFd::new(ring, PollFlags::IN),
            PollFd::new(&self.background, PollFlags::IN),
            PollFd::new(&self.exits, PollFlags::IN),
            match samples {
                Some(samples) => PollFd::new(samples, PollFlags::IN),
                None => PollFd::new(&self.exits, PollFlags::empty()),
            },
        ];
        match poll(&mut sources, Some(&Timespec::try_from(longest)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("can't wait for packets"),
        }
        if !sources[1].revents().is_empty() {
            self.background.clear_wakeup();
        }
        self.kernel.flush_log();
        Ok(())
    }

    /// The loop is told of its exit, unless the user is told why not.
    pub fn watch_process(&mut self, pid: Pid, notify: fn(&str)) {
        if let Err(error) = self.exits.watch(pid) {
            notify(&format!(
                "can't watch process {}, so its exit may go unnoticed: {error}",
                pid.0
            ));
        }
    }
}
