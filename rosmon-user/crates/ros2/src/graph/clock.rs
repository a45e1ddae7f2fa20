//! Whether time is simulated. Each node has its own `use_sim_time`, and subscribes to /clock just while that is set.

use std::collections::BTreeSet;

use rosmon_event::{CLOCK_TOPIC, EventKind, Name, Observation};

use super::emitter::Emitter;
use super::endpoints::Endpoints;
use super::participants::Participants;
use super::watches::Watches;

const CLOCK: &str = "rt/clock";

#[derive(Default)]
pub struct Clock {
    is_simulated: bool,
    /// A watched topic's publisher has had its say, and its end changes nothing.
    is_decided: bool,
    has_warned: bool,
}

impl Clock {
    /// The nodes whose messages the rules read decide, so a viewer with the wrong setting does not.
    pub fn review(
        &mut self,
        watches: &Watches,
        endpoints: &Endpoints,
        participants: &Participants,
        emitter: &mut Emitter<'_>,
    ) {
        let users: BTreeSet<&Name> = endpoints
            .on_topic(CLOCK)
            .filter_map(|it| it.node.as_ref())
            .collect();
        let publishers = watches.writers().filter_map(|(writer, watch)| {
            let participant = participants.all.get(&writer.prefix)?;
            let counts = watch.kind == EventKind::Send
                && watch.subject.as_str() != CLOCK_TOPIC
                && participant.was_known;
            endpoints.get(writer).filter(|_| counts)?.node.as_ref()
        });
        let (mut simulated, mut unsimulated) = (None, None);
        for node in publishers {
            *(if users.contains(node) {
                &mut simulated
            } else {
                &mut unsimulated
            }) = Some(node);
        }
        let has = |is_writer| {
            endpoints
                .on_topic(CLOCK)
                .any(|it| it.is_writer == is_writer)
        };
        let is_simulated = match (simulated, unsimulated) {
            (None, None) if self.is_decided => return,
            (None, None) => has(true) && has(false),
            (None, Some(_)) => false,
            // Without a subscriber, /clock can't be seen, and no node goes by it.
            (Some(_), _) => has(false),
        };
        self.is_decided |= simulated.or(unsimulated).is_some();
        if let Some((one, other)) = simulated
            .zip(unsimulated)
            .filter(|_| is_simulated && !std::mem::replace(&mut self.has_warned, true))
        {
            emitter.notify(format!(
                "rules go by /clock, as {one} does, though {other} does not use it"
            ));
        }
        if std::mem::replace(&mut self.is_simulated, is_simulated) != is_simulated {
            emitter.observe(Observation::SimulatedTime(is_simulated));
        }
    }
}
