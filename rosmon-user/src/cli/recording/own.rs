//! Plays rosmon's own recordings.

use anyhow::{Result, anyhow, ensure};

use super::{Ending, stop_at, stream};
use crate::monitor::Consumer;
use crate::record::{PartReader, Playback};
use crate::source::files::Input;

/// The parts may be given in any order.
pub fn play(inputs: Vec<Input>, consumer: &mut impl Consumer) -> Result<Ending> {
    let mut parts = Vec::new();
    for input in inputs {
        let name = input.name.clone();
        let part =
            PartReader::open(stream(input)).map_err(|damage| anyhow!("{name} is {damage}"))?;
        parts.push((name, part));
    }
    parts.sort_by_key(|(_, part)| part.number());
    for [(earlier_name, earlier), (name, part)] in parts.array_windows() {
        ensure!(
            part.goes_on_from(earlier),
            "{name} does not go on from {earlier_name}: replay each alone"
        );
    }
    let mut playback = Playback::new(consumer);
    for (name, part) in parts {
        if let Err(damage) = playback.play(part, consumer) {
            return Ok(stop_at(
                &name,
                &damage,
                playback.now.unwrap_or_default(),
                consumer,
            ));
        }
    }
    consumer.note_losses(playback.stats);
    Ok(Ending::Read)
}
