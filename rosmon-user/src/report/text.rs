//! Text from the wire or from a file, kept from acting on a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use super::spool::{Reader, Spool};

static DIAGNOSTICS: OnceLock<Spool> = OnceLock::new();

/// Escapes control characters, line breaks included, and those that reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if acts(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Writes `rosmon: MESSAGE` on stderr, as one printable line.
pub fn diagnose(message: impl Display) {
    let line = format!("rosmon: {}\n", printable(&message.to_string()));
    match DIAGNOSTICS.get() {
        Some(spool) => spool.offer(line.into()),
        // With stderr gone there is nowhere left to complain.
        None => drop(super::progress::aside(|| Stderr.take(line.as_bytes()))),
    }
}

struct Stderr;

impl Reader for Stderr {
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
