//! Plays the bags of ROS 1 and ROS 2, and other programs' MCAPs.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_event::{Observation, Observer, Rows};
use rosmon_files::playback::{self, PlaybackObserver};
use rosmon_files::{Input, Part};
use rosmon_monitor::Consumer;
use rosmon_report::{diagnose, progress};

use super::{Ending, tell};

struct WithProgress<'a, C>(&'a mut C);

impl<C: Consumer> Observer for WithProgress<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.0.observe(observation);
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        self.0.skim(rows)
    }
}

impl<C: Consumer> PlaybackObserver for WithProgress<'_, C> {
    fn notice(&mut self, text: &str) {
        diagnose(text);
    }

    fn report_progress(&mut self, done: u64, total: u64) -> bool {
        progress::show("reading", done, total);
        !self.0.output_closed()
    }
}

/// All together, in time order.
pub fn play(
    inputs: Vec<Input>,
    msg_paths: &[PathBuf],
    consumer: &mut impl Consumer,
) -> Result<Ending> {
    let demand = consumer.demand().clone();
    let indexing = |done, total| progress::show("indexing", done, total);
    let parts = Part::open_all(inputs, &demand, &indexing, &|text| diagnose(text))?;
    let damage = playback::play(&parts, &demand, msg_paths, &mut WithProgress(consumer))?;
    let mut ending = Ending::Read;
    for (part, damage) in parts.iter().zip(&damage) {
        let name = &part.name;
        match (damage, part.warning()) {
            (Some(damage), _) => ending = ending.max(tell(name, damage)),
            (None, Some(warning)) => diagnose(format_args!("{name} {warning}")),
            (None, None) if !part.has_messages() => {
                diagnose(format_args!("{name} has no messages"))
            }
            (None, None) => {}
        }
    }
    let is_unreadable = damage.iter().any(Option::is_some) && !parts.iter().any(Part::has_messages);
    Ok(if is_unreadable {
        Ending::Damaged
    } else {
        ending
    })
}
