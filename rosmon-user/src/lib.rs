//! The command line.
#![forbid(unsafe_code)]

mod against;
mod check;
mod checking;
mod command;
mod constants;
mod doctor;
mod events;
mod gathering;
mod graph;
mod guards;
mod keeping;
mod launching;
mod learn;
mod manual;
mod ordering;
mod protocols;
mod recording;
mod reloading;
mod replay;
mod reports;
mod run;
mod scenarios;
mod selection;
mod serving;
mod token;
mod watching;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use rosmon_capture::{heap, name_service};
use rosmon_engine::limit_instance_memory;
use rosmon_report::{diagnose, finish_diagnostics, run_handlers};
use rosmon_ros2_source::probe;
use rustix::process::{Resource, getrlimit};

const VIOLATED: u8 = 1;
const COULD_NOT_RUN: u8 = 2;
const INCONCLUSIVE: u8 = 3;

/// A runtime monitor that watches a running ROS 1 or ROS 2 graph from the kernel
#[derive(Parser)]
#[command(
    name = "rosmon",
    version,
    after_help = "Exit status: 0 checked, with no violation; 1 violations; 2 could not run; \
                  3 inconclusive, since a property is blind or unchecked (1 with --strict)."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check the built-in guards and your scenarios against the live graph; needs root
    Run(run::Arguments),
    /// Print events as JSON Lines, from the live graph or a file
    Events(events::Arguments),
    /// Check scenarios against a recording; needs no root
    Replay(replay::Arguments),
    /// Explain scenarios, show how each rule can be violated, and run their tests
    Check(check::Arguments),
    /// Show the nodes, topics, rates and processes, and which links rosmon can see
    Graph(graph::Arguments),
    /// Watch a healthy run, and draft a scenario from it
    Learn(learn::Arguments),
    /// Say whether rosmon can run here and, if not, how to fix it
    Doctor(doctor::Arguments),
    /// Hold back one property's alerts and handlers in a live run, for a while
    Mute(ordering::Mute),
    /// End a mute before its time
    Unmute(ordering::Unmute),
    /// Let a sender that the gate has cut off in again
    Release(ordering::Release),
    /// What `run` and `replay` start for their `exec` handlers
    #[command(hide = true)]
    RunHandlers {
        #[arg(value_parser = watching::parse_seconds)]
        timeout: Duration,
        user: Option<String>,
        /// It fails at once unless it can run these
        #[arg(long = "program", allow_hyphen_values = true)]
        programs: Vec<String>,
    },
    /// What a live run starts to attach its probes
    #[command(hide = true, name = probe::COMMAND)]
    AttachProbes { ring_bytes: u32 },
    /// What `run -- COMMAND` starts for its command
    #[command(hide = true, name = command::keeper::COMMAND)]
    RunForCaller { words: Vec<OsString> },
    /// Print a script that makes a shell complete rosmon's commands and flags
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

pub fn main() -> ExitCode {
    heap::use_one_arena();
    name_service::load_no_modules();
    protocols::declare();
    for resource in [Resource::As, Resource::Data] {
        let bytes = getrlimit(resource).current.unwrap_or(u64::MAX);
        limit_instance_memory((bytes / 4) as usize);
    }
    let words = launching::without_additions(std::env::args_os().collect());
    let result = match Arguments::parse_from(words).command {
        Command::Run(arguments) => run::run(arguments),
        Command::Events(arguments) => events::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Graph(arguments) => graph::run(arguments),
        Command::Learn(arguments) => learn::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Mute(arguments) => ordering::mute(arguments),
        Command::Unmute(arguments) => ordering::unmute(arguments),
        Command::Release(arguments) => ordering::release(arguments),
        Command::RunHandlers {
            timeout,
            user,
            programs,
        } => run_handlers(timeout, user.as_deref(), &programs).map(|()| ExitCode::SUCCESS),
        Command::AttachProbes { ring_bytes } => {
            probe::attacher::run(ring_bytes).map(|()| ExitCode::SUCCESS)
        }
        Command::RunForCaller { words } => command::keeper::run(&words).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => manual::print_completions(shell),
        Command::ManPages { folder } => manual::write_man_pages(&folder),
    };
    let status = result.unwrap_or_else(|error| {
        diagnose(format_args!("{error:#}"));
        ExitCode::from(COULD_NOT_RUN)
    });
    finish_diagnostics();
    status
}
