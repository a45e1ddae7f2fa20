//! Plays packet captures.

use std::cell::Cell;

use rosmon_event::{CLOCK_TOPIC, EventKind, Gap, GapIds, Issuer, Observation, Observer, Scope};
use rosmon_files::Input;
use rosmon_files::pcap::Capture;
use rosmon_monitor::Consumer;
use rosmon_report::CaptureStats;

use super::{Ending, Reading, stream, tell};
use crate::protocols;

/// Passes observations on, doubts the clock where it must, and notes when nobody reads the results any more.
struct Watchful<'a, C> {
    consumer: &'a mut C,
    is_closed: &'a Cell<bool>,
    /// The capture has shown whether time is simulated, or the doubt has been told.
    is_clock_settled: bool,
}

impl<C: Consumer> Watchful<'_, C> {
    fn follow_clock(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::SimulatedTime(_) => self.is_clock_settled = true,
            Observation::Event(event)
                if event.kind == EventKind::Send
                    && event
                        .topic
                        .is_some_and(|topic| topic.as_str() == CLOCK_TOPIC) =>
            {
                self.is_clock_settled = true;
                let gap = Gap {
                    id: GapIds::new(Issuer::PacketFile).issue(),
                    scope: Scope::Time,
                    reason: "/clock is published, but the capture does not show whether \
                             /use_sim_time is set; give --clock ros or --clock wall"
                        .to_owned(),
                    is_quiet: false,
                };
                self.consumer
                    .observe(Observation::GapOpened(event.time, &gap));
            }
            _ => {}
        }
    }
}

impl<C: Consumer> Observer for Watchful<'_, C> {
    fn observe(&mut self, observation: Observation<'_>) {
        if !self.is_clock_settled {
            self.follow_clock(observation);
        }
        self.consumer.observe(observation);
        self.is_closed.set(self.consumer.output_closed());
    }
}

/// One file after another, in the order given.
pub fn play(inputs: Vec<Input>, reading: Reading<'_>, consumer: &mut impl Consumer) -> Ending {
    let (demand, is_closed) = (consumer.demand().clone(), Cell::new(false));
    let mut observer = Watchful {
        consumer,
        is_closed: &is_closed,
        is_clock_settled: false,
    };
    let responder = protocols::for_capture(reading.msg_paths, reading.domain);
    let mut capture = Capture::new(responder, demand, protocols::notify, &mut observer);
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
