//! rosmon's end of the connection to the process that runs handlers.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::check::ProgramCheck;
use super::protocol::{DROPPED, FAILED, Job, READY, Request, to_line};
use crate::spool::{Sink, Spool};
use crate::{LostHandlers, Supervisor, diagnose};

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
    reports: BufReader<ChildStdout>,
    lost: LostHandlers,
    /// The jobs that never reached the runner.
    undelivered: Arc<AtomicU64>,
}

impl Losses {
    /// Reads what has come or, once the pipe blocks again, all up to its end.
    fn read_reports(&mut self) {
        for byte in self.reports.by_ref().bytes().map_while(Result::ok) {
            self.lost.dropped += u64::from(byte == DROPPED);
            self.lost.failed += u64::from(byte == FAILED);
        }
    }

    fn take(&mut self) -> Option<LostHandlers> {
        self.read_reports();
        self.lost.dropped += self.undelivered.swap(0, Ordering::Relaxed);
        Some(std::mem::take(&mut self.lost)).filter(|it| *it != LostHandlers::default())
    }
}

struct RunnerInput(UnixStream, Arc<AtomicU64>);

/// The runner must see the end of its input, though a `ProgramCheck` still holds the socket.
impl Drop for RunnerInput {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

impl Sink for RunnerInput {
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
        timeout: Duration,
        user: Option<&str>,
        programs: impl IntoIterator<Item = &'a str>,
    ) -> Result<(Self, ProgramCheck)> {
        let (socket, runners_end) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("run-handlers")
            .args(programs.into_iter().map(|it| format!("--program={it}")))
            .args(["--", &timeout.as_secs_f64().to_string()])
            .args(user);
        for variable in Supervisor::VARIABLES {
            command.env_remove(variable);
        }
        // In a group of its own it outlasts a Ctrl-C, and ends with its input.
        command
            .stdin(OwnedFd::from(runners_end))
            .stdout(Stdio::piped())
            .process_group(0);
        let mut runner = command.spawn().context("can't start their process")?;
        let mut answer = String::new();
        let mut reports = BufReader::new(runner.stdout.take().expect("piped"));
        reports.read_line(&mut answer)?;
        if answer.trim_end() != READY {
            let status = runner.wait()?;
            ensure!(answer.is_empty(), "{}", answer.trim_end());
            anyhow::bail!("their process ended with {status}");
        }
        rustix::io::ioctl_fionbio(reports.get_ref(), true)?;
        let undelivered = Arc::<AtomicU64>::default();
        let input = RunnerInput(socket.try_clone()?, undelivered.clone());
        let jobs = Spool::start("handlers", input)?;
        let check = ProgramCheck::new(jobs.clone(), socket)?;
        let executor = Self {
            jobs,
            runner,
            losses: Losses {
                reports,
                lost: LostHandlers::default(),
                undelivered,
            },
            next_report: None,
        };
        Ok((executor, check))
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
        self.losses.read_reports();
        if self.jobs.has_ended() {
            self.losses.lost.dropped += 1;
        } else {
            self.jobs
                .push_or_drop(to_line(&Request::Run(Job { command, verdict })));
        }
    }

    /// Waits for the handlers. Those that have not started within one time-out are dropped.
    pub fn finish(mut self) -> Option<LostHandlers> {
        if self.jobs.finish().is_ok()
            && rustix::io::ioctl_fionbio(self.losses.reports.get_ref(), false).is_ok()
        {
            self.losses.read_reports();
            let _ = self.runner.wait();
        }
        self.losses.take()
    }
}
