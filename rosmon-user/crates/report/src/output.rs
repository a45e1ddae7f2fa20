//! A results stream whose reader may go away at any time.

use std::io::{self, BufWriter, ErrorKind, Write};

use rosmon_event::Time;

use super::progress::Results;

/// After a failed write it drops everything, and keeps the error for the end.
pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    failure: Option<io::Error>,
    clock_offset: i64,
}

impl Output {
    pub fn new(writer: impl Write + 'static) -> Self {
        Self {
            writer: BufWriter::with_capacity(1 << 16, Box::new(Results(writer))),
            failure: None,
            clock_offset: 0,
        }
    }

    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = write(&mut self.writer).err();
        }
    }

    pub fn flush(&mut self) {
        self.write(|out| out.flush());
    }

    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn set_clock_offset(&mut self, nanos: i64) {
        self.clock_offset = nanos;
    }

    /// The time to print for an engine time.
    pub fn wall_time(&self, time: Time) -> Time {
        Time::from_nanos(time.as_nanos().saturating_add(self.clock_offset))
    }

    /// A reader that left, as `head` does, is no error; a full disk is.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        match self.failure {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}
