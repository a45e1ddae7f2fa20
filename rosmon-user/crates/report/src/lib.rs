//! Verdicts and events, written for people and for programs.
#![forbid(unsafe_code)]

mod act;
mod diagnostics;
mod document;
mod episodes;
mod events;
mod exec;
mod health;
mod html;
mod journal;
mod json;
mod junit;
mod keys;
mod output;
mod printer;
pub mod progress;
mod record;
mod run_report;
mod spool;
mod supervisor;
mod terminal;

pub use act::Act;
pub use diagnostics::{diagnose, finish_diagnostics, spool_diagnostics};
pub use episodes::{Episode, Episodes, LIMITS, SAMPLE_PERIOD, Timeline, Window};
pub use events::{EventPrinter, write_event};
pub use exec::{Executor, ProgramCheck, run_handlers};
pub use health::{ApiChange, LostHandlers, Storage, Store};
pub use json::{Json, notice_line};
pub use keys::Seconds;
pub use output::Output;
pub use printer::Printer;
pub use record::{CaptureStats, Format, Record};
pub use run_report::{PropertyJson, RunReport};
pub use supervisor::Supervisor;
pub use terminal::Terminal;
