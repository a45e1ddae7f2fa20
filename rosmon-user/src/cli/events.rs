//! `rosmon events`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::recording;
use super::watching::Watching;
use crate::event::Glob;
use crate::report::EventPrinter;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also print the sends, receives and messages of these topics; '*' is all
    #[arg(long = "topic", value_name = "GLOB")]
    topics: Vec<String>,
    /// Read JSON Lines from this file, not the live graph; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "Watching")]
    input: Option<PathBuf>,
    #[command(flatten)]
    watching: Watching,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let topics = arguments.topics.iter().map(|topic| Glob::new(topic));
    let mut printer = EventPrinter::new(topics.collect(), io::stdout());
    match arguments.input {
        Some(file) => recording::play(&file, &mut printer)?,
        None => drop(arguments.watching.watch(&mut printer)?),
    }
    printer.finish().context("can't write the events")?;
    Ok(ExitCode::SUCCESS)
}
