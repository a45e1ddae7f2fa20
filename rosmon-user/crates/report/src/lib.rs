//! Verdicts and events, written for people and for programs.
#![forbid(unsafe_code)]

mod account;
mod episodes;
mod events;
mod exec;
mod housekeeping;
mod html;
mod journal;
mod json;
mod junit;
mod keys;
mod output;
mod printer;
pub mod progress;
mod spool;
mod supervisor;
mod terminal;
mod text;

use std::io::{self, Write};

pub use account::{Account, PropertyJson};
pub use episodes::{Episode, Episodes, LIMITS, Window};
pub use events::{EventPrinter, write_event};
pub use exec::{Executor, ensure_runnable, run_handlers};
pub use housekeeping::{ApiChange, LostHandlers, Storage, Store};
pub use json::{Json, notice_line};
pub use output::Output;
pub use printer::Printer;
use rosmon_engine::{Notice, PropertySummary};
use rosmon_event::Time;
pub use supervisor::Supervisor;
pub use terminal::Terminal;
pub use text::{diagnose, finish_diagnostics, spool_diagnostics};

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
    /// This many records found no room behind a reader that had stalled.
    Dropped(u64),
    Summary(&'a [PropertySummary], CaptureStats),
}

/// A way of writing records, each as whole lines.
pub trait Format: Send + Sync {
    fn write(&self, record: Record<'_>, out: &mut dyn Write) -> io::Result<()>;
}
