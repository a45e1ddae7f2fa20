//! What the commands that check scenarios share.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::guards::{ByDefault, Guards};
use super::watching::parse_seconds;
use super::{VIOLATED, scenarios};
use crate::engine::{ClockChoice, Engine};
use crate::monitor::{Checker, Outcome};
use crate::report::{CaptureStats, Executor, Format, Json, Terminal, diagnose};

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
    #[command(flatten)]
    guards: Guards,
    /// Judge by this clock [default: ros while a live graph has /use_sim_time set, else wall]
    #[arg(long, value_enum)]
    clock: Option<Clock>,
    /// Kill an `exec` handler after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    exec_timeout: Duration,
    /// Run no `exec` handler
    #[arg(long)]
    no_exec: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Clock {
    /// The packets' times, or a recording's
    Wall,
    /// The messages on /clock
    Ros,
}

impl Checking {
    /// Loads the scenarios into a checker that writes to stdout.
    pub fn start(&self, guards: ByDefault) -> Result<Checker> {
        let mut scenarios = scenarios::load(&self.specs)?;
        self.guards.add_to(&mut scenarios, guards)?;
        if scenarios.is_empty() {
            diagnose("no scenario was given and no guard is on, so nothing is checked");
        }
        let format: Box<dyn Format> = if self.json {
            Box::new(Json)
        } else {
            Box::new(Terminal::in_local_time(Guards::names()))
        };
        let clock = match self.clock {
            None => ClockChoice::AsTheGraph,
            Some(Clock::Wall) => ClockChoice::Wall,
            Some(Clock::Ros) => ClockChoice::Ros,
        };
        let engine = Engine::with_clock(&scenarios, clock)?;
        let mut handlers = scenarios
            .iter()
            .flat_map(|it| &it.properties)
            .flat_map(|it| &it.handlers);
        let runs_programs = !self.no_exec && handlers.any(|handler| !handler.commands.is_empty());
        let executor = runs_programs
            .then(|| Executor::start(self.exec_timeout))
            .transpose();
        Ok(Checker::new(
            engine,
            format,
            io::stdout(),
            executor.context("can't start the thread for `exec`")?,
        ))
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
