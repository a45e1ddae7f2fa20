//! `rosmon events`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rosmon_event::{Demand, EventKind, Glob};
use rosmon_output::Outputs;
use rosmon_report::EventPrinter;

use super::watching::Watching;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also print the sends, receives and messages of these topics; '*' is all
    #[arg(long = "topic", value_name = "GLOB")]
    topics: Vec<String>,
    /// Also print the requests and responses of these services
    #[arg(long = "service", value_name = "GLOB")]
    services: Vec<String>,
    /// Also print the values of these parameters
    #[arg(long = "param", value_name = "GLOB")]
    params: Vec<String>,
    /// Print only events of these types
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', ignore_case = true, value_parser = PossibleValuesParser::new(EventKind::ALL.map(EventKind::as_str)).try_map(|name| EventKind::named(&name).ok_or("no such type")))]
    kinds: Vec<EventKind>,
    /// Read this recording, not the live graph; `-` is standard input; repeat it for the parts of one
    #[arg(long, value_name = "FILE", conflicts_with = "Watching")]
    input: Vec<PathBuf>,
    #[command(flatten)]
    watching: Watching,
}

impl Arguments {
    fn demand(&self) -> Demand {
        // Only a recording of a run with a gate has refusals.
        let is_usual = |kind: &EventKind| self.kinds.is_empty() && *kind != EventKind::Refuse;
        let is_printed = |kind: &EventKind| is_usual(kind) || self.kinds.contains(kind);
        let mut demand = Demand::of_kinds(
            EventKind::ALL
                .into_iter()
                .filter(|kind| is_printed(kind) && !kind.is_traffic()),
        );
        let named = [
            (EventKind::Send, &self.topics),
            (EventKind::Receive, &self.topics),
            (EventKind::Call, &self.services),
            (EventKind::Reply, &self.services),
            (EventKind::SetParam, &self.params),
        ];
        for (kind, globs) in named.into_iter().filter(|(kind, _)| is_printed(kind)) {
            for glob in globs.iter().map(|glob| Glob::new(glob)) {
                demand.events.push((kind, Some(glob.clone().into())));
                demand
                    .whole
                    .extend(kind.has_message().then_some((kind, glob)));
            }
        }
        demand
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut printer = EventPrinter::new(arguments.demand(), io::stdout());
    let ending =
        arguments
            .watching
            .watch_or_play(&arguments.input, Outputs::default(), &mut printer)?;
    printer.finish().context("can't write the events")?;
    Ok(ending.status())
}
