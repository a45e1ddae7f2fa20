//! The process that runs the command. A byte on its input starts that, and the input's end stops it.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::caller;

pub const COMMAND: &str = "keep-command";
/// roslaunch gives its own nodes 17 s.
const PATIENCE: Duration = Duration::from_secs(20);

static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed(String),
    Interrupted,
    NotStarted(String),
}

pub fn run(words: &[OsString]) -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let ending = keep(words).unwrap_or_else(|why| Ending::NotStarted(format!("{why:#}")));
    // rosmon may have been killed.
    let _ = serde_json::to_writer(socket, &ending);
    Ok(())
}

fn keep(words: &[OsString]) -> Result<Ending> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let environment = caller::become_caller();
    // Until rosmon is ready, it can't act on a failure.
    if io::stdin().read(&mut [0])? == 0 {
        return Ok(Ending::Interrupted);
    }
    let mut command = Command::new(program);
    command.args(arguments).envs(environment?);
    let child = command.stdin(Stdio::null()).process_group(0).spawn();
    let mut child = child.with_context(|| format!("can't run {}", program.display()))?;
    let group = Pid::from_child(&child);
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        WAS_INTERRUPTED.store(true, Ordering::SeqCst);
        let _ = kill_process_group(group, Signal::INT);
        thread::sleep(PATIENCE);
        let _ = kill_process_group(group, Signal::KILL);
    });
    Ok(match child.wait()? {
        _ if WAS_INTERRUPTED.load(Ordering::SeqCst) => Ending::Interrupted,
        status if status.success() => Ending::Succeeded,
        status => Ending::Failed(status.to_string()),
    })
}
