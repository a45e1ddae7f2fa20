//! Work that may wait on another program. It runs on tokio, off the packet thread. Each answer
//! comes back with its time, so that it can be ordered among the packets.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use rosmon_event::Time;
use rustix::event::{EventfdFlags, eventfd};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::{Clock, blocking};

const MAX_QUEUED_ANSWERS: usize = 1024;
const IDLE_THREAD_TIMEOUT: Duration = Duration::from_millis(500);

/// Its descriptor is readable once a task has answered or a signal has come.
pub struct BackgroundTasks<A> {
    /// Taken only by `drop`.
    runtime: Option<Runtime>,
    clock: Clock,
    wakeup: Arc<OwnedFd>,
    sender: mpsc::Sender<(Time, A)>,
    receiver: mpsc::Receiver<(Time, A)>,
    collected: VecDeque<(Time, A)>,
    interrupted_at: Arc<OnceLock<Time>>,
}

fn wake(wakeup: &OwnedFd) {
    // It fails only if it is readable already.
    let _ = rustix::io::write(wakeup, &1_u64.to_ne_bytes());
}

impl<A: Send + 'static> BackgroundTasks<A> {
    /// SIGINT and SIGTERM always interrupt the run.
    pub fn start(clock: Clock, stops_on_hangup: bool) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(blocking::MAX_THREADS)
            .thread_keep_alive(IDLE_THREAD_TIMEOUT)
            .enable_all()
            .build()?;
        let (sender, receiver) = mpsc::channel(MAX_QUEUED_ANSWERS);
        let tasks = Self {
            runtime: Some(runtime),
            clock,
            wakeup: Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?),
            sender,
            receiver,
            collected: VecDeque::new(),
            interrupted_at: Arc::default(),
        };
        let hangup = stops_on_hangup.then(SignalKind::hangup);
        let always = [SignalKind::interrupt(), SignalKind::terminate()];
        for kind in always.into_iter().chain(hangup) {
            tasks.interrupt_on(kind)?;
        }
        Ok(tasks)
    }

    pub fn runtime(&self) -> &Runtime {
        let runtime = self.runtime.as_ref();
        runtime.expect("the runtime lives until the drop")
    }

    fn interrupt_on(&self, kind: SignalKind) -> Result<()> {
        let _inside = self.runtime().enter();
        let (mut signals, clock) = (signal(kind)?, self.clock);
        let (wakeup, interrupted_at) = (self.wakeup.clone(), self.interrupted_at.clone());
        tokio::spawn(async move {
            signals.recv().await;
            interrupted_at.get_or_init(|| clock.now());
            wake(&wakeup);
        });
        Ok(())
    }

    pub fn interrupted_at(&self) -> Option<Time> {
        self.interrupted_at.get().copied()
    }

    pub fn spawn(&self, task: impl Future<Output = Option<A>> + Send + 'static) {
        let (sender, clock, wakeup) = (self.sender.clone(), self.clock, self.wakeup.clone());
        self.runtime().spawn(async move {
            if let Some(answer) = task.await
                && sender.send((clock.now(), answer)).await.is_ok()
            {
                wake(&wakeup);
            }
        });
    }

    pub fn clear_wakeup(&self) {
        let _ = rustix::io::read(&self.wakeup, &mut [0; 8]);
    }

    /// Takes in the tasks' answers, and then `others`. Returns the time of the first one.
    pub fn collect(&mut self, others: impl IntoIterator<Item = A>) -> Option<Time> {
        let answers = std::iter::from_fn(|| self.receiver.try_recv().ok());
        self.collected.extend(answers);
        let others = others.into_iter().map(|it| (self.clock.now(), it));
        self.collected.extend(others);
        self.collected.front().map(|(time, _)| *time)
    }

    /// The next collected answer, if it had come by `time`.
    pub fn next_answer(&mut self, time: Time) -> Option<(Time, A)> {
        self.collected.pop_front_if(|(at, _)| *at <= time)
    }
}

impl<A> AsFd for BackgroundTasks<A> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wakeup.as_fd()
    }
}

impl<A> Drop for BackgroundTasks<A> {
    /// A name look-up that hangs must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
