//! Plays rosmon's own recordings.

use std::io::Read;

use anyhow::{Result, anyhow, ensure};
use rosmon_files::Input;
use rosmon_monitor::Consumer;
use rosmon_record::{Choices, PartReader, Playback};

use super::{Ending, stream, tell};

/// The parts may be given in any order, and be of several runs.
pub fn play(
    inputs: Vec<Input>,
    choices: Option<&Choices>,
    consumer: &mut impl Consumer,
) -> Result<Ending> {
    let mut parts = Vec::new();
    for input in inputs {
        let (name, is_pipe) = (
            input.name.clone(),
            input.length.is_none() || input.is_stdin(),
        );
        let part =
            PartReader::open(stream(input)).map_err(|damage| anyhow!("{name} is {damage}"))?;
        if let Some(choices) = choices.filter(|_| is_pipe) {
            let flags = part.choices().flags_missing_from(choices);
            ensure!(
                flags.is_empty(),
                "{name} was recorded with {flags}, which a pipe shows too late to be a default; \
                 give that here too, or name the file"
            );
        }
        parts.push((name, part));
    }
    parts.sort_by_cached_key(|(_, part)| (part.run(), part.number()));
    for [(earlier_name, earlier), (name, part)] in parts.array_windows() {
        let stands_alone = earlier.is_evidence(earlier_name) || part.is_evidence(name);
        ensure!(
            !stands_alone && (earlier.run(), earlier.number()) < (part.run(), part.number()),
            "{name} does not go on from {earlier_name}: replay each alone"
        );
    }
    let (mut playback, mut ending) = (Playback::new(consumer), Ending::Read);
    let mut parts = parts.into_iter().peekable();
    while let Some(run) = parts.peek().map(|(_, part)| part.run()) {
        playback.begin_run(consumer);
        let own = std::iter::from_fn(|| parts.next_if(|(_, part)| part.run() == run));
        ending = ending.max(play_run(own.collect(), &mut playback, consumer));
    }
    consumer.note_losses(playback.stats);
    Ok(ending)
}

fn play_run(
    parts: Vec<(String, PartReader<impl Read>)>,
    playback: &mut Playback,
    consumer: &mut impl Consumer,
) -> Ending {
    let is_evidence = parts.iter().any(|(name, part)| part.is_evidence(name));
    let lacks_start = (parts.first().filter(|(_, part)| part.number() > 0))
        .map(|(name, _)| format!("the run began before {name}, in a part that was not given"));
    let (mut previous, mut ending) = (None::<(String, u64)>, Ending::Read);
    for (name, part) in parts {
        if let Some((earlier, _)) = previous.filter(|(_, number)| number + 1 < part.number()) {
            let reason =
                format!("a part between {earlier} and {name} was not given or not recorded");
            playback.skip(reason, consumer);
        }
        previous = Some((name.clone(), part.number()));
        if let Err(damage) = playback.play(part, consumer) {
            playback.skip(format!("{name} is {damage}"), consumer);
            ending = ending.max(tell(&name, &damage));
        }
    }
    let lacks_end = previous
        .filter(|_| !playback.has_run_ended)
        .map(|(name, _)| {
            format!("the run went on after {name}, in a part that was not given or not recorded")
        });
    // The checkpoint has the state at a missing start, though not the verdicts before it.
    // A gap there would wipe that state, so this one comes last too.
    if let Some(reason) = lacks_end.or(lacks_start).filter(|_| !is_evidence) {
        playback.skip(reason, consumer);
    }
    ending
}
