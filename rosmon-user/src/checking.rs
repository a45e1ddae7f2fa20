//! What the commands that check scenarios share.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rosmon_engine::{ClockChoice, Engine};
use rosmon_event::Glob;
use rosmon_monitor::engine_set::{Memory, ScenarioSet, Settings};
use rosmon_monitor::{Actors, Checker, EngineSet, Outcome, Reporting};
use rosmon_output::{Kind, Outputs};
use rosmon_record::Choices;
use rosmon_report::{CaptureStats, Executor, Format, Json, Printer, Terminal, diagnose};
use rosmon_spec::{Handler, Protection};
use rosmon_web::{self, Console, Input};

use super::constants::Constants;
use super::guards::Guards;
use super::keeping::UNRECORDED;
use super::reports::Reports;
use super::selection::{Selection, Speaking};
use super::serving::Serving;
use super::watching::parse_seconds;
use super::{INCONCLUSIVE, VIOLATED};

#[derive(clap::Args)]
pub struct Checking {
    /// Scenario files, or folders of .rosmon files
    #[arg(value_name = "SPEC")]
    pub specs: Vec<PathBuf>,
    /// Print JSON records, one a line, with the summary last
    #[arg(long)]
    pub json: bool,
    /// Exit with status 1 if any property is blind or unchecked, a guard included
    #[arg(long)]
    strict: bool,
    /// Count a rule whose premise never held as unchecked
    #[arg(long)]
    require_trigger: bool,
    #[command(flatten)]
    constants: Constants,
    #[command(flatten)]
    guards: Guards,
    /// Judge by this clock [default: ros while a live graph has /use_sim_time set, else wall]
    #[arg(long, value_enum)]
    clock: Option<Clock>,
    /// Kill an `exec` handler after this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    exec_timeout: Duration,
    /// Run `exec` handlers as this user [default: nobody if rosmon is root, else its own]
    #[arg(long, value_name = "USER")]
    exec_user: Option<String>,
    /// Run the handlers' `exec`, `publish` and `call` in a replay too, where they could command a live robot
    #[arg(long, overrides_with = "no_exec")]
    exec: bool,
    /// Run no handler's `exec`, `publish`, `call` or `cut`, even on a live graph
    #[arg(long, overrides_with = "exec")]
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

/// What is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Recording,
    Graph { journal: bool },
}

pub struct Started {
    pub checker: Checker,
    /// The defaults, as the flags have changed them.
    pub choices: Choices,
    pub selection: Selection,
    pub protections: Vec<Protection>,
    pub outputs: Outputs,
}

impl Checking {
    /// Loads the scenarios into a checker. `recordings` are its other inputs.
    pub fn start(
        &self,
        defaults: Choices,
        subject: Subject,
        recordings: &[PathBuf],
        speaking: Speaking,
    ) -> Result<Started> {
        let is_live = subject != Subject::Recording;
        let mut selection = Selection {
            specs: self.specs.clone(),
            guards: self.guards.clone(),
            constants: self.constants.clone(),
            defaults,
            is_live,
            runs_handlers: self.exec || !self.no_exec && is_live,
            speaking,
            handlers: None,
        };
        let (set, mut choices) = selection.read()?;
        if set.scenarios.is_empty() && !self.serving.is_on() {
            diagnose("no scenario was given and no guard is on, so nothing is checked");
        }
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
        let mut outputs = Outputs::reading(selection.files()?.iter().chain(recordings));
        let files = self.reports.claim(&mut outputs)?;
        let draws = self.serving.is_on() || files.iter().any(|it| it.kind == Kind::Report);
        let allowed = choices.allowed.iter();
        let settings = Settings {
            clock,
            requires_trigger: self.require_trigger,
            exceptions: allowed
                .map(|(name, glob)| (name.clone(), Glob::new(glob)))
                .collect(),
            memory: match (draws, files.is_empty()) {
                (true, _) => Memory::Steps,
                (false, false) => Memory::Alerts,
                (false, true) => Memory::Nothing,
            },
        };
        let engines = EngineSet::new(&set, settings)?;
        let reporting = (!files.is_empty()).then(|| Reporting::new(files, self.strict));
        let mut actors = Actors::default();
        actors.runs_handlers = selection.runs_handlers;
        actors.executor = self.start_executor(&set, &mut selection)?;
        actors.prepare(&set);
        let protections = set.protections();
        let checker = Checker::new(
            engines,
            Arc::new(move || Engine::with_clock(&set.scenarios, clock).ok()),
            self.printer(subject).context("can't write the results")?,
            actors,
            reporting,
        );
        Ok(Started {
            checker,
            choices,
            selection,
            protections,
            outputs,
        })
    }

    /// A reload may bring the first handler, when rosmon can no longer change users.
    fn start_executor(
        &self,
        set: &ScenarioSet,
        selection: &mut Selection,
    ) -> Result<Option<Executor>> {
        let may_reload = selection.is_live && !selection.specs.is_empty();
        let programs = set.programs();
        let runs_handlers = selection.runs_handlers;
        let handlers = set
            .scenarios
            .iter()
            .flat_map(|it| &it.properties)
            .flat_map(|it| &it.handlers);
        let unrun = handlers
            .filter_map(Handler::outward_action)
            .find(|it| *it != "cut");
        if let Some(action) = unrun.filter(|_| !runs_handlers && !self.no_exec) {
            diagnose(format_args!(
                "a replay runs no `{action}` handler unless --exec is given"
            ));
        }
        if !runs_handlers || !may_reload && programs.is_empty() {
            return Ok(None);
        }
        match Executor::start(self.exec_timeout, self.exec_user.as_deref(), programs) {
            Ok((executor, check)) => {
                selection.handlers = Some(Ok(check));
                Ok(Some(executor))
            }
            Err(error) if self.exec_user.is_some() => {
                Err(error.context("can't run `exec` handlers"))
            }
            Err(error) => {
                selection.handlers = Some(Err(format!("{error:#}")));
                selection.ensure_runnable(set).map(|()| None)
            }
        }
    }

    fn printer(&self, subject: Subject) -> std::io::Result<Printer> {
        let format: Arc<dyn Format> = match self.json {
            true => Arc::new(Json),
            false => Arc::new(Terminal::in_local_time()),
        };
        match subject {
            Subject::Recording => Ok(Printer::direct(format)),
            Subject::Graph { journal: false } => Printer::spooled(format),
            Subject::Graph { journal: true } => Printer::journal(),
        }
    }

    pub fn has_console(&self) -> bool {
        self.serving.is_on()
    }

    /// Opens the console's port, if one is asked for.
    pub fn listen(&self, input: Input) -> Result<Option<rosmon_web::Settings>> {
        self.serving.listen(&self.specs, &self.constants.set, input)
    }

    /// Starts the console, if one is asked for.
    pub fn serve<'c>(&self, checker: &'c mut Checker, input: Input) -> Result<Option<Console<'c>>> {
        let settings = self.listen(input)?;
        let console = settings.map(|it| Console::open(it, checker)).transpose();
        console.context("can't start the console")
    }

    /// Writes the summary and gives the exit status.
    pub fn finish(
        &self,
        checker: &mut Checker,
        stats: CaptureStats,
        is_all_recorded: bool,
    ) -> Result<ExitCode> {
        let outcome = checker.finish(stats, self.strict)?;
        ensure!(is_all_recorded, UNRECORDED);
        Ok(match outcome {
            Outcome::Violated => ExitCode::from(VIOLATED),
            Outcome::Inconclusive if self.strict => ExitCode::from(VIOLATED),
            Outcome::Inconclusive => ExitCode::from(INCONCLUSIVE),
            Outcome::Ok => ExitCode::SUCCESS,
        })
    }
}
