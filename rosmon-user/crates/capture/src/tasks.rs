//! Work that may wait on another program. It runs on tokio, off the packet thread. Each answer
//! comes back with its time, so that it can be ordered among the packets.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use rosmon_event::Time;
use rustix::event::{EventfdFlags, eventfd};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::{Clock, blocking};

const MAX_QUEUED_ANSWERS: usize = 1024;
const IDLE_THREAD_TIMEOUT: Duration = Duration::from_millis(500);

/// The runtime. Its descriptor is readable once a task has answered or a signal has come.
pub struct Background {
    /// Taken only by `drop`.
    runtime: Option<Runtime>,
    handle: Handle,
    clock: Clock,
    wakeup: Arc<OwnedFd>,
    interrupted_at: Arc<OnceLock<Time>>,
}

/// One protocol's tasks, and their answers.
pub struct BackgroundTasks<A> {
    runtime: Handle,
    sender: AnswerSender<A>,
    receiver: mpsc::Receiver<(Time, A)>,
    collected: VecDeque<(Time, A)>,
}

/// For a task that has more than one answer.
pub struct AnswerSender<A> {
    clock: Clock,
    wakeup: Arc<OwnedFd>,
    queue: mpsc::Sender<(Time, A)>,
}

impl<A> AnswerSender<A> {
    pub async fn send(&self, answer: A) {
        if self.queue.send((self.clock.now(), answer)).await.is_ok() {
            wake(&self.wakeup);
        }
    }

    /// Says whether there was room for it.
    pub fn try_send(&self, answer: A) -> bool {
        let is_sent = self.queue.try_send((self.clock.now(), answer)).is_ok();
        wake(&self.wakeup);
        is_sent
    }
}

fn wake(wakeup: &OwnedFd) {
    // It fails only if it is readable already.
    let _ = rustix::io::write(wakeup, &1_u64.to_ne_bytes());
}

impl Background {
    /// SIGINT and SIGTERM always interrupt the run.
    pub fn start(clock: Clock, stops_on_hangup: bool) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(blocking::MAX_THREADS)
            .thread_keep_alive(IDLE_THREAD_TIMEOUT)
            .enable_all()
            .build()?;
        let background = Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            clock,
            wakeup: Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?),
            interrupted_at: Arc::default(),
        };
        let hangup = stops_on_hangup.then(SignalKind::hangup);
        let always = [SignalKind::interrupt(), SignalKind::terminate()];
        for kind in always.into_iter().chain(hangup) {
            background.interrupt_on(kind)?;
        }
        Ok(background)
    }

    fn interrupt_on(&self, kind: SignalKind) -> Result<()> {
        let _inside = self.handle.enter();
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

    pub fn clear_wakeup(&self) {
        let _ = rustix::io::read(&self.wakeup, &mut [0; 8]);
    }

    pub fn tasks<A>(&self) -> BackgroundTasks<A> {
        let (queue, receiver) = mpsc::channel(MAX_QUEUED_ANSWERS);
        BackgroundTasks {
            runtime: self.handle.clone(),
            sender: AnswerSender {
                clock: self.clock,
                wakeup: self.wakeup.clone(),
                queue,
            },
            receiver,
            collected: VecDeque::new(),
        }
    }
}

impl AsFd for Background {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wakeup.as_fd()
    }
}

impl Drop for Background {
    /// A name look-up that hangs must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl<A: Send + 'static> BackgroundTasks<A> {
    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    pub fn sender(&self) -> AnswerSender<A> {
        AnswerSender {
            clock: self.sender.clock,
            wakeup: self.sender.wakeup.clone(),
            queue: self.sender.queue.clone(),
        }
    }

    pub fn spawn(&self, task: impl Future<Output = Option<A>> + Send + 'static) {
        let sender = self.sender();
        self.runtime.spawn(async move {
            if let Some(answer) = task.await {
                sender.send(answer).await;
            }
        });
    }

    /// Takes in the tasks' answers, and then `others`.
    pub fn collect(&mut self, others: impl IntoIterator<Item = A>) {
        let answers = std::iter::from_fn(|| self.receiver.try_recv().ok());
        self.collected.extend(answers);
        let others = others.into_iter().map(|it| (self.sender.clock.now(), it));
        self.collected.extend(others);
    }

    /// When the first collected answer came. `Time::MAX` if there is none.
    #[inline]
    pub fn next_answer_at(&self) -> Time {
        self.collected.front().map_or(Time::MAX, |(time, _)| *time)
    }

    pub fn take_answer(&mut self) -> Option<A> {
        self.collected.pop_front().map(|(_, answer)| answer)
    }
}
