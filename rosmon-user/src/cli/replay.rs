//! `rosmon replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::checking::Checking;
use super::guards::ByDefault;
use super::recording;
use crate::monitor::Consumer;
use crate::report::CaptureStats;

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines, as `rosmon events` prints them; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    checking: Checking,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut checker = arguments.checking.start(ByDefault::Off)?;
    recording::play(&arguments.file, &mut checker)?;
    let cut_short = checker.output_closed();
    let status = arguments
        .checking
        .finish(checker, CaptureStats::default())?;
    ensure!(
        !cut_short || status != ExitCode::SUCCESS,
        "the output was closed before the whole recording was checked"
    );
    Ok(status)
}
