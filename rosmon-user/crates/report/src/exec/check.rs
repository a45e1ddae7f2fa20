//! Asks the process that runs handlers whether it can run some programs. rosmon can't check
//! that itself, since it is usually root and the handlers' user is not.

use std::io::{self, BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::protocol::{CheckResult, Request, to_line};
use crate::spool::Spool;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct ProgramCheck {
    requests: Spool,
    answers: BufReader<UnixStream>,
    last_id: u64,
}

impl ProgramCheck {
    pub(super) fn new(requests: Spool, socket: UnixStream) -> io::Result<Self> {
        socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        Ok(Self {
            requests,
            answers: BufReader::new(socket),
            last_id: 0,
        })
    }

    /// It waits for the answer, so the monitor's loop must not call it.
    pub fn ensure_runnable(&mut self, programs: Vec<String>) -> Result<()> {
        self.last_id += 1;
        let id = self.last_id;
        self.requests
            .push(to_line(&Request::Check { id, programs }));
        for line in (&mut self.answers).lines() {
            let line = line.context("the process that runs `exec` handlers does not answer")?;
            let result: CheckResult = serde_json::from_str(&line)?;
            // An answer with another id is to a check that has timed out.
            if result.id == id {
                return result.error.map_or(Ok(()), |why| Err(anyhow!(why)));
            }
        }
        bail!("the process that runs `exec` handlers has ended")
    }
}
