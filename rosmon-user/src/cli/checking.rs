//! What the commands that check scenarios share.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::{VIOLATED, scenarios};
use crate::monitor::{Checker, Outcome};
use crate::report::{CaptureStats, Format, Json, Terminal, diagnose};

#[derive(clap::Args)]
pub struct Checking {
    /// Scenario files, or folders of .rosmon files
    #[arg(value_name = "SPEC")]
    specs: Vec<PathBuf>,
    /// Print JSON records, one a line, with the summary last
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if a property is blind, too
    #[arg(long)]
    strict: bool,
    /// Check only the given scenarios; there are no built-in ones to leave out
    #[arg(long)]
    no_guards: bool,
}

impl Checking {
    /// Loads the scenarios into a checker that writes to stdout.
    pub fn start(&self) -> Result<Checker> {
        let scenarios = scenarios::load(&self.specs)?;
        if scenarios.is_empty() {
            diagnose("no scenario was given, so nothing is checked");
        }
        let format: Box<dyn Format> = if self.json {
            Box::new(Json)
        } else {
            Box::new(Terminal::in_local_time())
        };
        Ok(Checker::new(&scenarios, format, io::stdout()))
    }

    /// Writes the summary and gives the exit status.
    pub fn finish(&self, checker: Checker, stats: CaptureStats) -> Result<ExitCode> {
        let outcome = checker.finish(stats).context("can't write the results")?;
        Ok(match outcome {
            Outcome::Violated => ExitCode::from(VIOLATED),
            Outcome::Blind if self.strict => ExitCode::from(VIOLATED),
            Outcome::Blind | Outcome::Ok => ExitCode::SUCCESS,
        })
    }
}
