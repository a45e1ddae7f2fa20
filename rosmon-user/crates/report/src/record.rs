//! The records that `run` and `replay` print.

use std::io::{self, Write};

use rosmon_engine::{Notice, PropertySummary};
use rosmon_event::Time;

use super::act::Act;
use super::health::{ApiChange, LostHandlers, Storage};

/// What a capture cost and lost. All zero for a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CaptureStats {
    pub packets_lost: u64,
    pub bytes_copied: u64,
}

/// One thing that `run` or `replay` has to say.
#[derive(Clone, Copy)]
pub enum Record<'a> {
    Ready(Time),
    Notice(&'a Notice),
    /// An error says why the earlier scenarios still run.
    Reload(Time, Result<(), &'a str>),
    Storage(Time, &'a Storage),
    /// Since the last such record.
    LostHandlers(Time, LostHandlers),
    Change(Time, &'a ApiChange),
    Act(Time, &'a Act),
    /// This many records found no room behind a reader that had stalled.
    Dropped(u64),
    Summary(&'a [PropertySummary], CaptureStats),
}

/// A way of writing records, each as whole lines.
pub trait Format: Send + Sync {
    fn write(&self, record: Record<'_>, out: &mut dyn Write) -> io::Result<()>;
}
