//! `rosmon graph`.

pub(super) mod gathering;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use self::gathering::Gathering;
use super::watching::Watching;
use crate::inventory::{Inventory, dot, table};
use crate::report::Output;

#[derive(clap::Args)]
#[command(mut_arg("duration", |duration| duration.default_value("2")))]
pub struct Arguments {
    /// Print one JSON object in place of the tables
    #[arg(long)]
    json: bool,
    /// Print Graphviz DOT in place of the tables
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// Read this recording, not the live graph; `-` is standard input; repeat it for the parts of one
    #[arg(long, value_name = "FILE", conflicts_with = "Watching")]
    input: Vec<PathBuf>,
    #[command(flatten)]
    watching: Watching,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let gathering = Gathering {
        demand: Inventory::demand(),
        // Rates cover the whole run.
        model: Inventory::new(Duration::MAX),
    };
    let (inventory, ending) = gathering.gather(&arguments.input, arguments.watching)?;
    let (view, mut output) = (inventory.view(), Output::new(io::stdout()));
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
