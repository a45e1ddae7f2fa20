//! `rosmon replay`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::checking::Checking;

use super::keeping::Evidence;
use super::recording;
use super::watching::parse_folder;
use crate::monitor::Consumer;
use crate::record::{Choices, PartReader, Recorder, Settings};
use crate::report::CaptureStats;
use crate::source::files::{Format, Input};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bag, an MCAP, a packet capture or JSON Lines; `-` is standard input. Its further parts may follow, among the scenarios
    file: PathBuf,
    /// A folder to search for the .msg files that the recording lacks; may be repeated
    #[arg(long = "msg-path", value_name = "DIR", value_parser = parse_folder)]
    msg_paths: Vec<PathBuf>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    evidence: Evidence,
}

/// Of the run that rosmon recorded there. A pipe can't be read twice.
fn recorded_choices(path: &Path) -> Option<Choices> {
    let input = Input::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let input = Some(input).filter(|input| input.format == Format::OwnRecording)?;
    Some(PartReader::open(input.into_stream()).ok()?.into_choices())
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let mut files = vec![arguments.file];
    files.extend((arguments.checking.specs).extract_if(.., |path| Input::is_recording(path)));
    let (mut checker, choices) = arguments
        .checking
        .start(recorded_choices(&files[0]).unwrap_or_default())?;
    let ending = match arguments.evidence.settings(choices) {
        kept if !kept.keeps_anything() => {
            recording::play(&files, &arguments.msg_paths, &mut checker)
        }
        kept => {
            let settings = Settings {
                may_wait: true,
                ..kept
            };
            let mut recorder = Recorder::start(settings, &mut checker)?;
            let ending = recording::play(&files, &arguments.msg_paths, &mut recorder);
            recorder.finish(CaptureStats::default());
            ending
        }
    }?;
    let losses = checker.recorded_losses;
    let cut_short = checker.output_closed();
    let status = arguments.checking.finish(checker, losses)?;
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
