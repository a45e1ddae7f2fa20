//! Where the records of `run` and `replay` go.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use super::journal::{Journal, JournalSocket};
use super::spool::{Sink, Spool};
use super::{Format, Output, Record, diagnose};

pub struct Printer {
    format: Arc<dyn Format>,
    destination: Destination,
}

enum Destination {
    /// For a replay, which may wait for its reader.
    Direct(Output),
    /// For a live run, which must not.
    Spooled(Spool),
}

struct Stream<W>(W, Arc<dyn Format>);

fn written(format: &dyn Format, record: Record<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Memory takes every write.
    let _ = format.write(record, &mut bytes);
    bytes
}

impl<W: Write + Send + 'static> Sink for Stream<W> {
    fn take(&mut self, entry: &[u8]) -> io::Result<()> {
        self.0.write_all(entry)
    }

    fn missed(&mut self, count: u64) -> io::Result<()> {
        self.take(&written(&*self.1, Record::Dropped(count)))
    }
}

impl Printer {
    pub fn direct(format: Arc<dyn Format>) -> Self {
        let destination = Destination::Direct(Output::new(io::stdout()));
        Self {
            format,
            destination,
        }
    }

    pub fn spooled(format: Arc<dyn Format>) -> io::Result<Self> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        Self::through_spool(stdout, format)
    }

    pub fn journal() -> io::Result<Self> {
        Self::through_spool(JournalSocket::open()?, Arc::new(Journal))
    }

    fn through_spool(
        out: impl Write + Send + 'static,
        format: Arc<dyn Format>,
    ) -> io::Result<Self> {
        let destination =
            Destination::Spooled(Spool::start("records", Stream(out, format.clone()))?);
        Ok(Self {
            format,
            destination,
        })
    }

    pub fn print(&mut self, record: Record<'_>) {
        match (&mut self.destination, record) {
            (Destination::Direct(output), _) => {
                output.write(|out| self.format.write(record, out));
                output.flush();
            }
            (Destination::Spooled(spool), Record::Summary(..)) => {
                spool.push(written(&*self.format, record));
            }
            (Destination::Spooled(spool), _) => spool.push_or_drop(written(&*self.format, record)),
        }
    }

    pub fn is_closed(&self) -> bool {
        match &self.destination {
            Destination::Direct(output) => output.is_closed(),
            Destination::Spooled(spool) => spool.has_ended(),
        }
    }

    /// Later records go nowhere. A reader that left, as `head` does, is no error.
    pub fn finish(&mut self) -> io::Result<()> {
        match std::mem::replace(
            &mut self.destination,
            Destination::Direct(Output::new(io::sink())),
        ) {
            Destination::Direct(output) => output.finish(),
            Destination::Spooled(spool) => match spool.finish() {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                    diagnose("the output was closed: its last records are lost, and the run ends");
                    Ok(())
                }
                outcome => outcome,
            },
        }
    }
}
