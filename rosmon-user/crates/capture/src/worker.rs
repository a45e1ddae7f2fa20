//! File reads whose result the next packet needs, such as a definition for a service's first call.
//!
//! Events are judged in order, so later packets stay in the ring while such a job computes. It runs
//! on a thread of its own, so that the packet thread can go on without it once it blocks, as it
//! does on a mount that hangs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use procfs::process::Process;
use tokio::sync::oneshot::{self, Receiver};

use crate::TimeBudget;

/// A job that has slept for this long is blocked. One read from a disk takes less.
const BLOCKED_AFTER: Duration = Duration::from_millis(100);
const CHECK_PERIOD: Duration = Duration::from_millis(10);
/// A thread that is blocked can't be ended.
const MAX_THREADS: usize = 4;
/// The threads that a job starts inherit it.
const THREAD_NAME: &str = "rosmon-worker";

pub struct Worker {
    budget: TimeBudget,
    /// Each running job holds a clone.
    jobs: Arc<()>,
}

pub enum Outcome<T> {
    Done(T),
    /// The job blocked or used up the budget, and goes on in the background.
    Later(Receiver<T>),
    /// Too many earlier jobs still run.
    NotStarted,
}

impl<T> Outcome<T> {
    pub fn done(self) -> Option<T> {
        match self {
            Self::Done(result) => Some(result),
            Self::Later(_) | Self::NotStarted => None,
        }
    }
}

impl Worker {
    pub fn new(budget: TimeBudget) -> Self {
        let jobs = Arc::default();
        Self { budget, jobs }
    }

    /// For a job whose result is of no use later.
    pub fn run_now<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let has_time = !self.budget.available().is_zero();
        has_time.then(|| self.run(job).done())?
    }

    pub fn run<T: Send + 'static>(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<T> {
        if Arc::strong_count(&self.jobs) > MAX_THREADS {
            return Outcome::NotStarted;
        }
        let (sender, mut result) = oneshot::channel();
        let has_started = Arc::new(AtomicBool::new(false));
        let (running, flag, caller) = (self.jobs.clone(), has_started.clone(), thread::current());
        let run = move || {
            flag.store(true, Ordering::Relaxed);
            let value = job();
            drop(running);
            // The caller may have gone on without it.
            let _ = sender.send(value);
            caller.unpark();
        };
        let thread = thread::Builder::new().name(THREAD_NAME.to_owned());
        if thread.spawn(run).is_err() {
            return Outcome::NotStarted;
        }
        let deadline = Instant::now() + self.budget.available();
        self.budget.spend(|| {
            let (mut switches, mut active_at) = (None, Instant::now());
            while Instant::now() < deadline && active_at.elapsed() < BLOCKED_AFTER {
                thread::park_timeout(CHECK_PERIOD);
                if let Ok(value) = result.try_recv() {
                    return Outcome::Done(value);
                }
                // A thread takes its name only once it has had the CPU.
                let is_named = has_started.load(Ordering::Relaxed);
                let earlier = std::mem::replace(&mut switches, switches_if_all_sleep());
                if !is_named || switches.is_none() || switches != earlier {
                    active_at = Instant::now();
                }
            }
            match result.try_recv() {
                Ok(value) => Outcome::Done(value),
                Err(_) => Outcome::Later(result),
            }
        })
    }
}

/// How often the workers' threads have gone to sleep. `None` if one runs, or waits only for the CPU.
fn switches_if_all_sleep() -> Option<u64> {
    let threads = Process::myself().and_then(|it| it.tasks()).ok()?;
    let statuses = threads.filter_map(|thread| thread.ok()?.status().ok());
    statuses
        .filter(|it| it.name == THREAD_NAME)
        .map(|it| (it.voluntary_ctxt_switches).filter(|_| !it.state.starts_with('R')))
        .sum()
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn with_ample_time() -> Worker {
        Worker::new(TimeBudget::new(Duration::from_secs(3600), 1))
    }

    #[test]
    fn a_job_that_computes_for_long_is_awaited() {
        let outcome = with_ample_time().run(|| {
            let started = Instant::now();
            while started.elapsed() < BLOCKED_AFTER * 3 {}
            "found"
        });
        assert_eq!(outcome.done(), Some("found"));
    }

    #[test]
    fn blocked_jobs_are_left_behind_and_only_a_few_at_once() {
        let mut worker = with_ample_time();
        let mut block = || {
            let (release, wait) = mpsc::channel();
            (release, worker.run(move || wait.recv()))
        };
        let blocked: Vec<_> = (0..MAX_THREADS).map(|_| block()).collect();
        assert!(matches!(block().1, Outcome::NotStarted));

        for (release, outcome) in blocked {
            let Outcome::Later(result) = outcome else {
                panic!("a blocked job was not left behind");
            };
            release.send(7).unwrap();
            assert_eq!(result.blocking_recv(), Ok(Ok(7)));
        }
        assert_eq!(worker.run_now(|| 8), Some(8));
    }

    #[test]
    fn with_no_time_left_a_job_runs_in_the_background_or_not_at_all() {
        let mut worker = Worker::new(TimeBudget::new(Duration::ZERO, 1));
        assert_eq!(worker.run_now(|| 1), None);
        let (release, wait) = mpsc::channel();
        let Outcome::Later(result) = worker.run(move || wait.recv()) else {
            panic!("the job was not started");
        };
        release.send(2).unwrap();
        assert_eq!(result.blocking_recv(), Ok(Ok(2)));
    }
}
