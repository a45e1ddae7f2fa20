//! `rosmon events`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::recording;
use crate::event::Glob;
use crate::report::EventPrinter;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also print the sends, receives and messages of these topics; '*' is all
    #[arg(long = "topic", value_name = "GLOB")]
    topics: Vec<String>,
    /// Read JSON Lines from this file; `-` is standard input
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let topics = arguments.topics.iter().map(|topic| Glob::new(topic));
    let mut printer = EventPrinter::new(topics.collect(), io::stdout());
    recording::play(&arguments.input, &mut printer)?;
    printer.finish().context("can't write the events")?;
    Ok(ExitCode::SUCCESS)
}
