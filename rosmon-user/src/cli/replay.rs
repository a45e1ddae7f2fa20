//! `rosmon replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::checking::Checking;
use super::guards::ByDefault;
use super::recording;
use super::watching::parse_folder;
use crate::monitor::Consumer;
use crate::report::CaptureStats;
use crate::source::files::Input;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bag, an MCAP, a packet capture or JSON Lines; `-` is standard input. Its further parts may follow, among the scenarios
    file: PathBuf,
    /// A folder to search for the .msg files that the recording lacks; may be repeated
    #[arg(long = "msg-path", value_name = "DIR", value_parser = parse_folder)]
    msg_paths: Vec<PathBuf>,
    #[command(flatten)]
    checking: Checking,
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let mut files = vec![arguments.file];
    files.extend((arguments.checking.specs).extract_if(.., |path| Input::is_recording(path)));
    let mut checker = arguments.checking.start(ByDefault::Off)?;
    let ending = recording::play(&files, &arguments.msg_paths, &mut checker)?;
    let cut_short = checker.output_closed();
    let status = arguments
        .checking
        .finish(checker, CaptureStats::default())?;
    ensure!(
        !cut_short || status != ExitCode::SUCCESS,
        "the output was closed before the whole recording was checked"
    );
    Ok(if status == ExitCode::SUCCESS {
        ending.status()
    } else {
        status
    })
}
