//! Feeds recordings to a command, each by the format that its content shows.

mod bags;
mod capture;
mod lines;
mod own;

use std::collections::HashSet;
use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use rosmon_files::{Damage, Format, Input};
use rosmon_monitor::Consumer;
use rosmon_record::Choices;
use rosmon_report::{diagnose, progress};

use super::{COULD_NOT_RUN, scenarios};

/// How far the recordings were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub enum Ending {
    /// To their end, though that may come too soon.
    Read,
    /// Up to some damage, or what was read could not all be recorded.
    Damaged,
}

impl Ending {
    pub fn status(self) -> ExitCode {
        match self {
            Self::Read => ExitCode::SUCCESS,
            Self::Damaged => ExitCode::from(COULD_NOT_RUN),
        }
    }
}

/// What the user has said about a recording that it may not say itself.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub msg_paths: &'a [PathBuf],
    /// Of a packet capture's ROS 2 domains.
    pub domain: Option<u32>,
}

/// Plays the parts of one recording. Stops early if the consumer's output closes.
pub fn play(
    paths: &[PathBuf],
    reading: Reading<'_>,
    consumer: &mut impl Consumer,
) -> Result<Ending> {
    play_under(paths, reading, None, consumer)
}

/// `choices` are those that verdicts are given under, which a recorded run's must be among.
pub fn play_under(
    paths: &[PathBuf],
    reading: Reading<'_>,
    choices: Option<&Choices>,
    consumer: &mut impl Consumer,
) -> Result<Ending> {
    let inputs = open(paths)?;
    let Some(first) = inputs.first() else {
        bail!("no recording was given");
    };
    ensure!(
        reading.domain.is_none() || first.format == Format::Capture,
        "--domain is for a live graph or a packet capture, and {} is neither",
        first.name
    );
    let ending = match first.format {
        Format::JsonLines => lines::play(inputs, consumer),
        Format::Bag | Format::Mcap | Format::Db3 | Format::Rosbag2 => {
            bags::play(inputs, reading.msg_paths, consumer)
        }
        Format::OwnRecording => own::play(inputs, choices, consumer),
        Format::Capture => Ok(capture::play(inputs, reading, consumer)),
    };
    progress::suspend(|| ending)
}

/// They are all of one kind.
fn open(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let kind = |input: &Input| match input.format {
        Format::Mcap | Format::Db3 | Format::Rosbag2 => Format::Bag,
        format => format,
    };
    let mut inputs: Vec<Input> = Vec::new();
    let mut seen = HashSet::new();
    for path in paths {
        let is_new = seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
        ensure!(is_new, "{} is given twice", path.display());
        ensure!(
            !scenarios::has_ending(path) || !path.is_file() || Input::is_recording(path),
            "{} is a scenario, not a recording; the order is `rosmon replay FILE SPEC`",
            path.display()
        );
        let input = Input::open(path)?;
        if let Some(first) = inputs.first().filter(|first| kind(first) != kind(&input)) {
            bail!(
                "{} and {} are of different formats, so they can't be parts of one recording",
                first.name,
                input.name
            );
        }
        inputs.push(input);
    }
    Ok(inputs)
}

/// The input from its first byte, with a progress bar.
fn stream(input: Input) -> impl Read + Send {
    let length = input.length;
    progress::Metered::new(input.into_stream(), length)
}

fn tell(name: &str, damage: &Damage) -> Ending {
    diagnose(format_args!("{name} is {damage}"));
    match damage.is_cut {
        true => Ending::Read,
        false => Ending::Damaged,
    }
}
