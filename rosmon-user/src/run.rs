//! `rosmon run`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rosmon_monitor::Service;
use rosmon_privileges::CapabilitySet;
use rosmon_record::Choices;
use rosmon_report::{Supervisor, spool_diagnostics};
use rosmon_spec::GUARDS;
use rosmon_web::{Console, Folder, Input};

use super::VIOLATED;
use super::checking::{Checking, Started, Subject};
use super::command::{Followed, Waiting};
use super::keeping::Evidence;
use super::reloading::Hangups;
use super::watching::Watching;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write records to the systemd journal, with priorities and fields, in place of stdout
    #[arg(long, conflicts_with = "json")]
    journal: bool,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    evidence: Evidence,
    /// Run this as the calling user once rosmon is ready, stop when it ends, and fail if it fails
    #[arg(last = true, value_name = "COMMAND", help_heading = None::<&str>)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        journal,
        checking,
        mut watching,
        evidence,
        command,
    } = arguments;
    let hangups = Hangups::catch().context("can't catch SIGHUP")?;
    let supervisor = Supervisor::of_this_process().context("can't use NOTIFY_SOCKET")?;
    let defaults = Choices {
        guards: GUARDS.map(|(name, _)| name.to_owned()).into(),
        ..Choices::default()
    };
    let Started {
        mut checker,
        choices,
        mut selection,
        mut outputs,
    } = checking.start(defaults, Subject::Graph { journal }, &[])?;
    let console = checking.listen(Input::Live)?;
    let folder = console.as_ref().and_then(|it| it.folder.as_ref());
    let for_console = folder.map_or(CapabilitySet::empty(), Folder::needed_capabilities);
    let kept = evidence.settings(choices, &outputs);
    let command = (!command.is_empty()).then(|| Waiting::start(&command, checking.json));
    let command = command.transpose().context("can't prepare the command")?;
    watching.setup.awaits_command = command.is_some();
    let mut attached = watching.attach(kept, &mut outputs, for_console)?;
    attached.options.is_service = supervisor.is_some();

    // Threads that start from here on have only the capabilities that were kept.
    spool_diagnostics().context("can't start the thread for stderr")?;
    let readings = hangups.answer_with(move || selection.read_again());
    let readings = readings.context("can't start the thread for SIGHUP")?;
    let service = checker.service.insert(Service::new(supervisor, readings));
    service.when_ready = command.as_ref().map(Waiting::starter);
    let command = command.map(Waiting::follow).transpose()?;
    let status = if let Some(settings) = console {
        let mut console =
            Console::open(settings, &mut checker).context("can't start the console")?;
        let (stats, is_all_recorded) = attached.watch(&mut console)?;
        checking.finish(console.checker, stats, is_all_recorded)
    } else {
        let (stats, is_all_recorded) = attached.watch(&mut checker)?;
        checking.finish(&mut checker, stats, is_all_recorded)
    };
    match command.map(Followed::has_failed).transpose()? {
        Some(true) => status.map(|_| ExitCode::from(VIOLATED)),
        _ => status,
    }
}
