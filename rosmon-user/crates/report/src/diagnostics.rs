//! rosmon's own messages on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use rosmon_event::printable;

use super::spool::{Sink, Spool};

static DIAGNOSTICS: OnceLock<Spool> = OnceLock::new();

/// Writes `rosmon: MESSAGE` on stderr, as one printable line.
pub fn diagnose(message: impl Display) {
    let line = format!("rosmon: {}\n", printable(&message.to_string()));
    match DIAGNOSTICS.get() {
        Some(spool) => spool.push_or_drop(line.into()),
        // With stderr gone there is nowhere left to complain.
        None => drop(super::progress::suspend(|| Stderr.take(line.as_bytes()))),
    }
}

struct Stderr;

impl Sink for Stderr {
    fn take(&mut self, line: &[u8]) -> io::Result<()> {
        io::stderr().write_all(line)
    }

    fn missed(&mut self, count: u64) -> io::Result<()> {
        self.take(
            format!("rosmon: {count} lines were dropped while stderr was blocked\n").as_bytes(),
        )
    }
}

/// From now on `diagnose` never waits for stderr.
pub fn spool_diagnostics() -> io::Result<()> {
    let _ = DIAGNOSTICS.set(Spool::start("diagnostics", Stderr)?);
    Ok(())
}

/// To be called last of all.
pub fn finish_diagnostics() {
    let _ = DIAGNOSTICS.get().map(Spool::finish);
}
