//! `exec` handlers are started by a process of their own, which has become their user. So
//! rosmon itself needs no right to change users, and its loop never waits for one.

mod pool;
mod program;
mod runner;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::pool::Job;
pub use self::program::ensure_runnable;
pub use self::runner::run_handlers;
use super::spool::{Reader, Spool};
use super::{LostHandlers, Supervisor, diagnose};

/// The runner's first line, unless that says why it can't run handlers.
const READY: &str = "ready";

/// After that it writes one of these bytes for each handler that is lost.
const DROPPED: u8 = b'd';
const FAILED: u8 = b'f';
const REPORT_PERIOD: Duration = Duration::from_secs(1);

pub struct Executor {
    jobs: Spool,
    runner: Child,
    losses: Losses,
    /// `None` before the first job.
    next_report: Option<Instant>,
}

/// Those that have not been taken.
struct Losses {
    told: BufReader<ChildStdout>,
    lost: LostHandlers,
    /// The jobs that never reached the runner.
    undelivered: Arc<AtomicU64>,
}

impl Losses {
    /// Reads what has come or, once the pipe blocks again, all up to its end.
    fn listen(&mut self) {
        for byte in self.told.by_ref().bytes().map_while(Result::ok) {
            self.lost.dropped += u64::from(byte == DROPPED);
            self.lost.failed += u64::from(byte == FAILED);
        }
    }

    fn take(&mut self) -> Option<LostHandlers> {
        self.listen();
        self.lost.dropped += self.undelivered.swap(0, Ordering::Relaxed);
        Some(std::mem::take(&mut self.lost)).filter(|it| *it != LostHandlers::default())
    }
}

struct RunnerInput(ChildStdin, Arc<AtomicU64>);

impl Reader for RunnerInput {
    fn take(&mut self, job: &[u8]) -> io::Result<()> {
        self.0.write_all(job).inspect_err(|_| {
            self.1.fetch_add(1, Ordering::Relaxed);
            diagnose("exec: the process that runs handlers has ended, so no more are run");
        })
    }

    fn missed(&mut self, count: u64) -> io::Result<()> {
        self.1.fetch_add(count, Ordering::Relaxed);
        diagnose(format_args!(
            "exec: {count} handlers were dropped, as the process that runs them fell behind"
        ));
        Ok(())
    }
}

impl Executor {
    /// With no `user`, root's handlers run as nobody, and anyone else's as themselves.
    /// It fails unless that user can run the `programs`.
    pub fn start<'a>(
        patience: Duration,
        user: Option<&str>,
        programs: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("run-handlers")
            .args(programs.into_iter().map(|it| format!("--program={it}")))
            .args(["--", &patience.as_secs_f64().to_string()])
            .args(user);
        for variable in Supervisor::VARIABLES {
            command.env_remove(variable);
        }
        // In a group of its own it outlasts a Ctrl-C, and ends with its input.
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0);
        let mut runner = command.spawn().context("can't start their process")?;
        let mut answer = String::new();
        let mut told = BufReader::new(runner.stdout.take().expect("piped"));
        told.read_line(&mut answer)?;
        if answer.trim_end() != READY {
            let status = runner.wait()?;
            ensure!(answer.is_empty(), "{}", answer.trim_end());
            anyhow::bail!("their process ended with {status}");
        }
        rustix::io::ioctl_fionbio(told.get_ref(), true)?;
        let undelivered = Arc::<AtomicU64>::default();
        let input = RunnerInput(runner.stdin.take().expect("piped"), undelivered.clone());
        Ok(Self {
            jobs: Spool::start("handlers", input)?,
            runner,
            losses: Losses {
                told,
                lost: LostHandlers::default(),
                undelivered,
            },
            next_report: None,
        })
    }

    /// Those since the last that it gave, at most once a second.
    pub fn take_losses(&mut self) -> Option<LostHandlers> {
        let due = self
            .next_report
            .as_mut()
            .filter(|due| **due <= Instant::now())?;
        *due = Instant::now() + REPORT_PERIOD;
        self.losses.take()
    }

    /// `verdict` becomes the program's standard input.
    pub fn run(&mut self, command: Vec<String>, verdict: String) {
        self.next_report.get_or_insert_with(Instant::now);
        self.losses.listen();
        if self.jobs.has_ended() {
            self.losses.lost.dropped += 1;
        } else if let Ok(mut line) = serde_json::to_vec(&Job { command, verdict }) {
            line.push(b'\n');
            self.jobs.offer(line);
        }
    }

    /// Waits for the handlers. Those that have not started within one time-out are dropped.
    pub fn finish(mut self) -> Option<LostHandlers> {
        if self.jobs.finish().is_ok()
            && rustix::io::ioctl_fionbio(self.losses.told.get_ref(), false).is_ok()
        {
            self.losses.listen();
            let _ = self.runner.wait();
        }
        self.losses.take()
    }
}
