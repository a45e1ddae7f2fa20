//! Plays packet captures.

use std::cell::Cell;
use std::path::PathBuf;

use super::{Ending, stream, tell};
use crate::event::{Observation, Observer};
use crate::monitor::Consumer;
use crate::report::{CaptureStats, diagnose};
use crate::source::files::Input;
use crate::source::pcap::{Capture, Options};

/// Passes observations on, and notes when nobody reads the results any more.
struct Watchful<'a, C> {
    consumer: &'a mut C,
    is_closed: &'a Cell<bool>,
}

impl<C: Consumer> Observer for Watchful<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.consumer.observe(observation);
        self.is_closed.set(self.consumer.output_closed());
    }
}

/// One file after another, in the order given.
pub fn play(inputs: Vec<Input>, msg_paths: &[PathBuf], consumer: &mut impl Consumer) -> Ending {
    let (demand, is_closed) = (consumer.demand().clone(), Cell::new(false));
    let mut observer = Watchful {
        consumer,
        is_closed: &is_closed,
    };
    let options = Options {
        msg_paths,
        notify: |text| diagnose(text),
    };
    let mut capture = Capture::new(demand, options, &mut observer);
    let fault = inputs.into_iter().find_map(|input| {
        let name = input.name.clone();
        Some((
            name,
            capture.read(stream(input), || !is_closed.get()).err()?,
        ))
    });
    let packets_lost = capture.packets_lost;
    capture.finish(
        fault
            .as_ref()
            .map(|(name, damage)| format!("{name} is {damage}")),
    );
    consumer.note_losses(CaptureStats {
        packets_lost,
        bytes_copied: 0,
    });
    fault.map_or(Ending::Read, |(name, damage)| tell(&name, &damage))
}
