//! The command of `rosmon run -- COMMAND`. A process of its own runs it, as the calling user, and
//! ends it if rosmon goes first. So rosmon needs no right to change users or to signal theirs.

mod caller;
pub mod keeper;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, bail};
use keeper::Ending;
use rosmon_report::{Supervisor, diagnose};

use super::watching;

/// A command that waits for rosmon to be ready.
pub struct Waiting {
    keeper: Child,
    socket: Arc<UnixStream>,
}

pub struct Followed {
    waiting: Waiting,
    ending: JoinHandle<Option<Ending>>,
    is_stopping: Arc<AtomicBool>,
}

impl Waiting {
    /// With `keeps_stdout`, the command's own goes to stderr.
    pub fn start(words: &[OsString], keeps_stdout: bool) -> Result<Self> {
        let (socket, keepers_end) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args([keeper::COMMAND, "--"]).args(words);
        for variable in Supervisor::VARIABLES {
            command.env_remove(variable);
        }
        if keeps_stdout {
            command.stdout(io::stderr());
        }
        // In a group of its own it outlasts a Ctrl-C, and ends with its input.
        command.stdin(OwnedFd::from(keepers_end)).process_group(0);
        Ok(Self {
            keeper: command.spawn()?,
            socket: socket.into(),
        })
    }

    /// What sets the command going.
    pub fn starter(&self) -> Box<dyn FnOnce()> {
        let socket = Arc::clone(&self.socket);
        // If the keeper has gone, `follow` hears of it.
        Box::new(move || drop((&*socket).write_all(b"\n")))
    }

    /// From now on, the command's end stops the watching.
    pub fn follow(self) -> io::Result<Followed> {
        let (socket, is_stopping) = (Arc::clone(&self.socket), Arc::<AtomicBool>::default());
        let has_stopped = Arc::clone(&is_stopping);
        let listen = move || {
            let mut report = Vec::new();
            let _ = (&*socket).read_to_end(&mut report);
            if !has_stopped.load(Ordering::SeqCst) {
                watching::stop();
            }
            serde_json::from_slice(&report).ok()
        };
        Ok(Followed {
            ending: thread::Builder::new()
                .name("command".to_owned())
                .spawn(listen)?,
            waiting: self,
            is_stopping,
        })
    }
}

impl Followed {
    /// Ends the command if it still runs, and says whether it failed by itself.
    pub fn has_failed(mut self) -> Result<bool> {
        self.is_stopping.store(true, Ordering::SeqCst);
        let _ = self.waiting.socket.shutdown(Shutdown::Write);
        let (ending, status) = (self.ending.join(), self.waiting.keeper.wait()?);
        let lost = || format!("the process that runs the command ended with {status}");
        match ending.ok().flatten().with_context(lost)? {
            Ending::Succeeded => return Ok(false),
            Ending::Interrupted => {
                diagnose("the command had not ended, so it was interrupted");
                return Ok(false);
            }
            Ending::Failed(status) => diagnose(format_args!("the command failed, with {status}")),
            Ending::NotStarted(why) => bail!("{why}"),
        }
        Ok(true)
    }
}
