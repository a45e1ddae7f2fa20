//! `rosmon run`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rosmon_gate::Gate;
use rosmon_monitor::control::Control;
use rosmon_monitor::{Diagnostics, Service};
use rosmon_privileges::CapabilitySet;
use rosmon_record::Choices;
use rosmon_report::{Supervisor, diagnose, spool_diagnostics};
use rosmon_spec::{GATE_GUARD, GUARDS};
use rosmon_web::{Console, Folder, Input};

use super::VIOLATED;
use super::checking::{Checking, Started, Subject};
use super::command::{Followed, Waiting};
use super::keeping::Evidence;
use super::reloading::Hangups;
use super::selection::Speaking;
use super::watching::{Watching, named_host};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write records to the systemd journal, with priorities and fields, in place of stdout
    #[arg(long, conflicts_with = "json")]
    journal: bool,
    /// Publish each property's state on /diagnostics, and a heartbeat on /rosmon/heartbeat
    #[arg(long, conflicts_with = "passive")]
    diagnostics: bool,
    /// Refuse the ROS 1 links that a scenario's `Gate:` or `cut` forbids, in place of only reporting them
    #[arg(long, conflicts_with = "passive")]
    enforce: bool,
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
        diagnostics,
        enforce,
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
    let diagnostics = diagnostics.then(Diagnostics::default);
    let speaking = Speaking {
        msg_paths: watching.setup.msg_paths.clone(),
        is_passive: watching.passive,
        diagnostics: diagnostics
            .iter()
            .flat_map(|it| [it.states.clone(), it.heartbeat.clone()])
            .collect(),
    };
    let Started {
        mut checker,
        choices,
        mut selection,
        protections,
        mut outputs,
    } = checking.start(defaults, Subject::Graph { journal }, &[], speaking)?;
    if enforce && !choices.guards.iter().any(|it| it == GATE_GUARD) {
        diagnose("warning: no scenario has a `Gate:` or a `cut`, so --enforce refuses nothing yet");
    }
    let gate = checker.actors.gate.insert(Gate::new(enforce)?).clone();
    gate.protect(protections);
    checker.diagnostics = diagnostics;
    // Before a container is entered, since `rosmon mute` is run outside it.
    checker.control = Control::open()
        .inspect_err(|error| diagnose(format_args!("`rosmon mute` can't reach this run: {error}")))
        .ok();
    let console = checking.listen(Input::Live)?;
    let folder = console.as_ref().and_then(|it| it.folder.as_ref());
    let for_console = folder.map_or(CapabilitySet::empty(), Folder::needed_capabilities);
    let kept = evidence.settings(choices, &outputs);
    let command = (!command.is_empty()).then(|| Waiting::start(&command, checking.json));
    let command = command.transpose().context("can't prepare the command")?;
    watching.setup.awaits_command = command.is_some();
    // rosmon's own variables are about the graph outside a container.
    let host = named_host().filter(|_| watching.setup.container().is_none());
    let mut attached = watching.attach(kept, &mut outputs, for_console, Some(gate))?;
    attached.options.directions = checker.actors.node.directions.clone();
    attached.options.directions.set_host(host);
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
