//! Runs `exec` handlers: with no shell, a time-out and a bounded queue.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::runtime::Builder;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{self, sleep};

use super::program::variables_of;
use super::protocol::{DROPPED, FAILED, Job};
use crate::diagnose;

const MAX_QUEUED: usize = 256;
/// So that a handler that hangs does not hold up the others.
const MAX_RUNNING: usize = 8;

/// What handlers get in place of rosmon's own variables.
type Environment = [(&'static str, OsString)];

pub struct Pool {
    jobs: mpsc::Sender<Job>,
    ending: oneshot::Sender<()>,
    worker: JoinHandle<()>,
    dropped: u64,
}

impl Pool {
    pub fn start(
        timeout: Duration,
        environment: Vec<(&'static str, OsString)>,
    ) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let ((jobs, queue), (ending, ended)) = (mpsc::channel(MAX_QUEUED), oneshot::channel());
        let worker = thread::Builder::new()
            .spawn(move || runtime.block_on(work(queue, ended, timeout, environment.into())))?;
        Ok(Self {
            jobs,
            ending,
            worker,
            dropped: 0,
        })
    }

    pub fn run(&mut self, job: Job) {
        if self.jobs.try_send(job).is_err() {
            if self.dropped == 0 {
                diagnose(format_args!(
                    "exec: {MAX_QUEUED} handlers are waiting, so further ones are dropped"
                ));
            }
            self.dropped += 1;
            report_losses(&[DROPPED]);
        }
    }

    /// Waits for the handlers. Those that have not started within one time-out are dropped.
    pub fn finish(self) {
        drop((self.jobs, self.ending));
        let _ = self.worker.join();
        if self.dropped > 0 {
            diagnose(format_args!(
                "exec: in all, {} handlers were dropped",
                self.dropped
            ));
        }
    }
}

/// It may have been killed, and the handlers that it started still finish.
fn report_losses(losses: &[u8]) {
    let mut out = io::stdout();
    let _ = out.write_all(losses).and_then(|()| out.flush());
}

async fn work(
    mut queue: mpsc::Receiver<Job>,
    ended: oneshot::Receiver<()>,
    timeout: Duration,
    environment: Arc<Environment>,
) {
    let mut running = JoinSet::new();
    let start_all = async {
        loop {
            if running.len() == MAX_RUNNING {
                running.join_next().await;
            }
            let Some(job) = queue.recv().await else { break };
            let environment = Arc::clone(&environment);
            running.spawn(async move {
                if let Err(problem) = execute(&job, timeout, &environment).await {
                    diagnose(format_args!("exec {:?}: {problem}", job.command));
                    report_losses(&[FAILED]);
                }
            });
        }
    };
    let out_of_time = async {
        let _ = ended.await;
        sleep(timeout).await;
    };
    tokio::select! { () = start_all => {}, () = out_of_time => {} }
    if !queue.is_empty() {
        report_losses(&vec![DROPPED; queue.len()]);
        diagnose(format_args!(
            "exec: {} handlers had not started by the end",
            queue.len()
        ));
    }
    running.join_all().await;
}

async fn execute(job: &Job, timeout: Duration, environment: &Environment) -> Result<(), String> {
    let (program, arguments) = job.command.split_first().ok_or("it names no program")?;
    // Its output is no result of rosmon's. In a group of its own, its children end with it.
    let mut command = Command::new(program);
    command
        .args(arguments)
        .envs(environment.iter().cloned())
        .envs(variables_of(&job.verdict))
        .stdin(Stdio::piped())
        .stdout(io::stderr())
        .process_group(0);
    let mut child = command
        .spawn()
        .map_err(|error| format!("it can't be started: {error}"))?;
    let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let input = child.stdin.take();
    let run = async {
        if let Some(mut input) = input {
            // It need not read the verdict.
            let _ = input.write_all(job.verdict.as_bytes()).await;
        }
        child.wait().await
    };
    match time::timeout(timeout, run).await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(format!("it ended with {status}")),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => {
            let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            let _ = child.wait().await;
            Err(format!("it was killed after {} s", timeout.as_secs_f64()))
        }
    }
}
