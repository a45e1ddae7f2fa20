//! `exec` handlers are started by a process of their own, which has become their user. So
//! rosmon itself needs no right to change users, and its loop never waits for one.

mod pool;
mod runner;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::pool::Job;
pub use self::runner::run_handlers;
use super::spool::{Reader, Spool};
use super::{Supervisor, diagnose};

/// The runner's first line, unless that says why it can't run handlers.
const READY: &str = "ready";

pub struct Executor {
    jobs: Spool,
    runner: Child,
}

struct RunnerInput(ChildStdin);

impl Reader for RunnerInput {
    fn take(&mut self, job: &[u8]) -> io::Result<()> {
        self.0.write_all(job).inspect_err(|_| {
            diagnose("exec: the process that runs handlers has ended, so no more are run");
        })
    }

    fn missed(&mut self, count: u64) -> io::Result<()> {
        diagnose(format_args!(
            "exec: {count} handlers were dropped, as the process that runs them fell behind"
        ));
        Ok(())
    }
}

impl Executor {
    /// With no `user`, root's handlers run as nobody, and anyone else's as themselves.
    pub fn start(patience: Duration, user: Option<&str>) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["run-handlers", "--", &patience.as_secs_f64().to_string()])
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
        BufReader::new(runner.stdout.take().expect("piped")).read_line(&mut answer)?;
        if answer.trim_end() != READY {
            let status = runner.wait()?;
            ensure!(answer.is_empty(), "{}", answer.trim_end());
            anyhow::bail!("their process ended with {status}");
        }
        let input = RunnerInput(runner.stdin.take().expect("piped"));
        let jobs = Spool::start("handlers", input)?;
        Ok(Self { jobs, runner })
    }

    /// `verdict` becomes the program's standard input.
    pub fn run(&mut self, command: Vec<String>, verdict: String) {
        if let Ok(mut line) = serde_json::to_vec(&Job { command, verdict }) {
            line.push(b'\n');
            self.jobs.offer(line);
        }
    }

    /// Waits for the handlers. Those that have not started within one time-out are dropped.
    pub fn finish(mut self) {
        if self.jobs.finish().is_ok() {
            let _ = self.runner.wait();
        }
    }
}
