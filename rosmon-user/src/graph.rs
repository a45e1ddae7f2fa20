//! `rosmon graph`.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_output::Outputs;
use rosmon_report::Output;
use rosmon_topology::{Topology, dot, table};

use super::gathering::Gathering;

#[derive(clap::Args)]
#[command(mut_arg("duration", |duration| duration.default_value("2")))]
pub struct Arguments {
    /// Print one JSON object in place of the tables
    #[arg(long)]
    json: bool,
    /// Print Graphviz DOT in place of the tables
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// Also show the topics and services that every node has, such as /rosout, as --json always does
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    gathering: Gathering,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    // Rates cover the whole run.
    let mut topology = Topology::new(Duration::MAX);
    let ending =
        arguments
            .gathering
            .gather(Topology::demand(), Outputs::default(), &mut topology)?;
    let (mut view, mut output) = (topology.view(), Output::new(io::stdout()));
    if !arguments.all && !arguments.json {
        view.drop_logging();
    }
    output.write(|out| {
        if arguments.json {
            serde_json::to_writer(&mut *out, &view)?;
            writeln!(out)
        } else if arguments.dot {
            dot::write(&view, out)
        } else {
            table::write(&view, out)
        }
    });
    output.finish().context("can't write the graph")?;
    Ok(ending.status())
}
