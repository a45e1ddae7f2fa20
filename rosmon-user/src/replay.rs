//! `rosmon replay`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rosmon_event::Observer;
use rosmon_files::{Format, Input};
use rosmon_monitor::{Actors, Checker, Consumer};
use rosmon_record::{Choices, PartReader, Recorder, Settings};
use rosmon_report::{CaptureStats, diagnose};
use rosmon_ros1_source::MASTER_VARIABLE;
use rosmon_ros2_source::DOMAIN_VARIABLE;

use super::VIOLATED;
use super::checking::{Checking, Started, Subject};
use super::keeping::Evidence;
use super::recording::{self, Ending, Reading};
use super::selection::Speaking;
use super::watching::{named_host, parse_domain, parse_folder, parse_master};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bag, a ROS 2 bag's folder, an MCAP, a .db3, a packet capture or JSON Lines; `-` is standard input. Its further parts may follow, among the scenarios
    file: PathBuf,
    /// A folder to search for the .msg files that the recording lacks; may be repeated
    #[arg(long = "msg-path", value_name = "DIR", value_parser = parse_folder)]
    msg_paths: Vec<PathBuf>,
    /// The ROS 2 domain in a packet capture [default: the first]
    #[arg(long, value_name = "N", value_parser = parse_domain)]
    domain: Option<u32>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    evidence: Evidence,
}

/// Of the run that rosmon recorded there. A pipe can't be read twice.
fn recorded_choices(path: &Path) -> Option<Choices> {
    let input = Input::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let input = Some(input).filter(|input| input.format == Format::OwnRecording)?;
    Some(
        PartReader::open(input.into_stream())
            .ok()?
            .choices()
            .clone(),
    )
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let mut files = vec![arguments.file];
    files.extend((arguments.checking.specs).extract_if(.., |path| Input::is_recording(path)));
    let defaults = recorded_choices(&files[0]).unwrap_or_default();
    let speaking = Speaking {
        msg_paths: arguments.msg_paths.clone(),
        ..Speaking::default()
    };
    let Started {
        mut checker,
        choices,
        outputs,
        ..
    } = (arguments.checking).start(defaults, Subject::Recording, &files, speaking)?;
    join_live_graph(&mut checker.actors)?;
    let kept = arguments.evidence.settings(choices, &outputs);
    let reading = Reading {
        msg_paths: &arguments.msg_paths,
        domain: arguments.domain,
    };
    let input = match arguments.checking.has_console() {
        true => console_input(&files)?,
        false => rosmon_web::Input::Files,
    };
    if let Some(mut console) = arguments.checking.serve(&mut checker, input)? {
        let (parts, msg_paths, domain) =
            (files.clone(), arguments.msg_paths.clone(), arguments.domain);
        console.try_by(move |trial| {
            let msg_paths = &msg_paths;
            recording::play(&parts, Reading { msg_paths, domain }, trial).map(drop)
        });
        console.await_input();
        let played = play(&files, reading, kept, &mut console)?;
        console.catch_signals()?;
        let status = conclude(&arguments.checking, console.checker, played)?;
        diagnose("the recording has ended; the console stays until Ctrl-C");
        console.serve_on(|console| recording::play(&files, reading, console).map(drop));
        return Ok(status);
    }
    let played = play(&files, reading, kept, &mut checker)?;
    conclude(&arguments.checking, &mut checker, played)
}

/// Only if a handler is to send something: to the master that the environment names, or else to its domain.
fn join_live_graph(actors: &mut Actors) -> Result<()> {
    if actors.unheard.is_empty() {
        return Ok(());
    }
    let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    let directions = &actors.node.directions;
    directions.set_host(named_host());
    match variable(MASTER_VARIABLE) {
        Some(uri) => directions.set_master(parse_master(&uri).context(MASTER_VARIABLE)?),
        None => directions.set_domain(
            variable(DOMAIN_VARIABLE)
                .map_or(Ok(0), |it| parse_domain(&it))
                .context(DOMAIN_VARIABLE)?,
            None,
        ),
    }
    actors.start_node();
    actors.await_links();
    Ok(())
}

fn console_input(files: &[PathBuf]) -> Result<rosmon_web::Input> {
    if files.iter().any(|file| file == "-") {
        return Ok(rosmon_web::Input::Stdin);
    }
    for file in files {
        ensure!(
            file.is_file() || file.is_dir() || !file.exists(),
            "--web may read {} again, so it must be a file; give a pipe as `-`",
            file.display()
        );
    }
    Ok(rosmon_web::Input::Files)
}

struct Played {
    ending: Ending,
    is_all_recorded: bool,
}

fn play(
    files: &[PathBuf],
    reading: Reading<'_>,
    kept: Settings,
    consumer: &mut impl Consumer,
) -> Result<Played> {
    let choices = kept.choices.clone();
    if !kept.keeps_anything() {
        return Ok(Played {
            ending: recording::play_under(files, reading, Some(&choices), consumer)?,
            is_all_recorded: true,
        });
    }
    let settings = Settings {
        may_wait: true,
        ..kept
    };
    let mut recorder = Recorder::start(settings, consumer)?;
    let ending = recording::play_under(files, reading, Some(&choices), &mut recorder);
    let is_all_recorded = recorder.finish(CaptureStats::default());
    Ok(Played {
        ending: ending?,
        is_all_recorded,
    })
}

fn conclude(checking: &Checking, checker: &mut Checker, played: Played) -> Result<ExitCode> {
    let (losses, cut_short) = (checker.losses, checker.output_closed());
    let status = checking.finish(checker, losses, played.is_all_recorded)?;
    if status == ExitCode::from(VIOLATED) {
        return Ok(status);
    }
    ensure!(
        !cut_short,
        "the output was closed before the whole recording was checked"
    );
    Ok(match played.ending {
        Ending::Read => status,
        Ending::Damaged => played.ending.status(),
    })
}
