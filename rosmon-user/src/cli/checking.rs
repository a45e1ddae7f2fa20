//! What the commands that check scenarios share.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::guards::Guards;
use super::reports::Reports;
use super::serving::Serving;
use super::watching::parse_seconds;
use super::{VIOLATED, scenarios};
use crate::engine::{ClockChoice, Engine};
use crate::event::Glob;
use crate::monitor::roster::{Memory, Settings};
use crate::monitor::{Checker, Outcome, Reporting, Roster};
use crate::record::Choices;
use crate::report::{CaptureStats, Executor, Format, Json, Layout, Terminal, diagnose};
use crate::web::{Console, Input};

#[derive(clap::Args)]
pub struct Checking {
    /// Scenario files, or folders of .rosmon files
    #[arg(value_name = "SPEC")]
    pub specs: Vec<PathBuf>,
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
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    serving: Serving,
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
    /// `choices` holds the defaults, and is given back as the flags have changed it.
    pub fn start(&self, mut choices: Choices) -> Result<(Checker, Choices)> {
        let (mut scenarios, texts) = scenarios::load_with_texts(&self.specs)?;
        self.guards.add_to(&mut scenarios, &mut choices)?;
        if scenarios.is_empty() && !self.serving.is_on() {
            diagnose("no scenario was given and no guard is on, so nothing is checked");
        }
        let format: Box<dyn Format> = if self.json {
            Box::new(Json)
        } else {
            Box::new(Terminal::in_local_time())
        };
        let clock = self
            .clock
            .or_else(|| Clock::from_str(choices.clock.as_deref()?, true).ok());
        choices.clock =
            clock.and_then(|clock| Some(clock.to_possible_value()?.get_name().to_owned()));
        let clock = match clock {
            None => ClockChoice::AsTheGraph,
            Some(Clock::Wall) => ClockChoice::Wall,
            Some(Clock::Ros) => ClockChoice::Ros,
        };
        let files = self.reports.create()?;
        let draws = self.serving.is_on() || files.iter().any(|it| it.layout == Layout::Html);
        let allowed = choices.allowed.iter();
        let settings = Settings {
            clock,
            exceptions: allowed
                .map(|(name, glob)| (name.clone(), Glob::new(glob)))
                .collect(),
            memory: match (draws, files.is_empty()) {
                (true, _) => Memory::Steps,
                (false, false) => Memory::Alerts,
                (false, true) => Memory::Nothing,
            },
        };
        let roster = Roster::new(&scenarios, texts, settings)?;
        let reporting = (!files.is_empty()).then(|| Reporting::new(files, self.strict));
        let mut handlers = scenarios
            .iter()
            .flat_map(|it| &it.properties)
            .flat_map(|it| &it.handlers);
        let runs_programs = !self.no_exec && handlers.any(|handler| !handler.commands.is_empty());
        let executor = runs_programs
            .then(|| Executor::start(self.exec_timeout))
            .transpose();
        let checker = Checker::new(
            roster,
            Arc::new(move || Engine::with_clock(&scenarios, clock).ok()),
            format,
            io::stdout(),
            executor.context("can't start the thread for `exec`")?,
            reporting,
        );
        Ok((checker, choices))
    }

    pub fn has_console(&self) -> bool {
        self.serving.is_on()
    }

    /// Starts the console, if one is asked for.
    pub fn serve<'c>(&self, checker: &'c mut Checker, input: Input) -> Result<Option<Console<'c>>> {
        let settings = self.serving.listen(&self.specs, input)?;
        let console = settings.map(|it| Console::open(it, checker)).transpose();
        console.context("can't start the console")
    }

    /// Writes the summary and gives the exit status.
    pub fn finish(&self, checker: &mut Checker, stats: CaptureStats) -> Result<ExitCode> {
        let outcome = checker.finish(stats).context("can't write the results")?;
        Ok(match outcome {
            Outcome::Violated => ExitCode::from(VIOLATED),
            Outcome::Blind if self.strict => ExitCode::from(VIOLATED),
            Outcome::Blind | Outcome::Ok => ExitCode::SUCCESS,
        })
    }
}
