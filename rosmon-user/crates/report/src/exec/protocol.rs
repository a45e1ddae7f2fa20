//! What rosmon and the process that runs its handlers send each other.

use serde::{Deserialize, Serialize};

/// The runner's first line on its standard output, unless that says why it can't run handlers.
pub const READY: &str = "ready";

/// After that it writes one of these bytes for each handler that is lost.
pub const DROPPED: u8 = b'd';
pub const FAILED: u8 = b'f';

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub command: Vec<String>,
    /// The program's standard input.
    pub verdict: String,
}

/// One line of the runner's standard input, which is a socket.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Job),
    /// Asks whether the handlers' user can run these programs.
    Check {
        id: u64,
        programs: Vec<String>,
    },
}

/// The answer to a `Request::Check`, as one line on the same socket.
#[derive(Serialize, Deserialize)]
pub struct CheckResult {
    pub id: u64,
    pub error: Option<String>,
}

pub fn to_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("it holds only text and numbers");
    line.push(b'\n');
    line
}
