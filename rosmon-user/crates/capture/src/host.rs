//! What the protocols on a live host share: the clock, the kernel's programs and all that is waited for.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_common::probe::Record;
use rosmon_event::{Pid, Time};
use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};
use rustix::io::Errno;

use crate::exits::Exits;
use crate::kernel::Kernel;
use crate::tasks::Background;
use crate::{BackgroundTasks, Clock, RecordRing, Ring, heap};

/// The rings of packets are not part of it, since they lend out packets while requests are served.
pub struct Host {
    pub clock: Clock,
    pub kernel: Kernel,
    pub exits: Exits,
    /// `None` until a probe is attached, and while the loop reads it.
    pub samples: Option<RecordRing<Record>>,
    /// The small ring may not hold what is about to come.
    pub expects_bulk: bool,
    /// Some work has left much freed memory behind.
    pub needs_heap_trim: bool,
    background: Background,
    /// Readable once a ring's bell has rung. The ring itself is so whenever it holds anything.
    bells: OwnedFd,
}

impl Host {
    /// SIGINT and SIGTERM always interrupt the run.
    pub fn new(kernel: Kernel, stops_on_hangup: bool) -> Result<Self> {
        let clock = Clock::start();
        Ok(Self {
            background: Background::start(clock, stops_on_hangup)?,
            exits: Exits::new()?,
            bells: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            samples: None,
            expects_bulk: false,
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

    /// Its bell can end a `wait` from now on.
    pub fn listen_to(&self, ring: impl AsFd) -> Result<()> {
        let on_bell = epoll::EventFlags::IN | epoll::EventFlags::ET;
        epoll::add(&self.bells, ring, epoll::EventData::new_u64(0), on_bell)
            .context("can't listen to a ring")
    }

    /// Sleeps until the large ring or a background task has something, or for `longest`. A bell ends
    /// the sleep only if that is wanted.
    pub fn wait(
        &mut self,
        large: Option<&Ring>,
        wants_bell: bool,
        longest: Duration,
    ) -> Result<()> {
        if std::mem::take(&mut self.needs_heap_trim) {
            heap::trim();
        }
        let when = |is_wanted| {
            if is_wanted {
                PollFlags::IN
            } else {
                PollFlags::empty()
            }
        };
        let mut sources = [
            PollFd::new(&self.background, PollFlags::IN),
            PollFd::new(&self.bells, when(wants_bell)),
            PollFd::new(&self.exits, PollFlags::IN),
            match large {
                Some(ring) => PollFd::new(ring, PollFlags::IN),
                None => PollFd::new(&self.exits, PollFlags::empty()),
            },
        ];
        match poll(&mut sources, Some(&Timespec::try_from(longest)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("can't wait for packets"),
        }
        let [has_answer, has_rung, ..] = sources.map(|it| !it.revents().is_empty());
        if has_answer {
            self.background.clear_wakeup();
        }
        if has_rung {
            let mut events = [MaybeUninit::uninit(); 2];
            let _ = epoll::wait(&self.bells, &mut events, Some(&Timespec::default()));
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
