//! Counts each call and reply once, though its client and its server may both tell of it.

use std::collections::VecDeque;
use std::time::Duration;

use rosmon_event::Time;
use rosmon_msg::ServiceEvent;

/// Older ones are forgotten, as all are where only one end tells.
const MAX_WAITING: usize = 1024;
/// How much earlier the recorder may get a receiver's event than the sender's.
const MAX_DISORDER: Duration = Duration::from_secs(2);

/// Of one service, through all the files.
#[derive(Default)]
pub struct Calls {
    /// Those that the other end has yet to tell of.
    unpaired: VecDeque<(Time, ServiceEvent)>,
    /// The requests that each end has yet to tell an answer to.
    unanswered: VecDeque<(Time, ServiceEvent)>,
    /// Only the server knows of every client.
    pub has_server_events: bool,
}

pub enum Step {
    Call,
    /// With the time since its call, if that was recorded.
    Reply(Option<Duration>),
}

impl Calls {
    /// `None` if the other end has told of it.
    pub fn take(&mut self, time: Time, event: ServiceEvent) -> Option<Step> {
        self.has_server_events |= event.is_by_server;
        let step = if event.is_response {
            let call = |it: &ServiceEvent| (it.is_by_server, it.client, it.number);
            let asked = remove(&mut self.unanswered, |_, it| call(it) == call(&event));
            Step::Reply(asked.map(|asked| time.since(asked)))
        } else {
            remember(&mut self.unanswered, time, event);
            Step::Call
        };
        // The ends may give a client different ids, so only the numbers can be compared.
        let is_its_twin = |told: Time, other: &ServiceEvent| {
            let is_senders = other.is_by_server == other.is_response;
            (other.number, other.is_response) == (event.number, event.is_response)
                && other.is_by_server != event.is_by_server
                && (is_senders || time.since(told) <= MAX_DISORDER)
        };
        if remove(&mut self.unpaired, is_its_twin).is_some() {
            return None;
        }
        remember(&mut self.unpaired, time, event);
        Some(step)
    }
}

fn remember(events: &mut VecDeque<(Time, ServiceEvent)>, time: Time, event: ServiceEvent) {
    if events.len() == MAX_WAITING {
        events.pop_front();
    }
    events.push_back((time, event));
}

/// Gives the time of the latest that fits.
fn remove(
    events: &mut VecDeque<(Time, ServiceEvent)>,
    fits: impl Fn(Time, &ServiceEvent) -> bool,
) -> Option<Time> {
    let position = events
        .iter()
        .rposition(|(time, event)| fits(*time, event))?;
    Some(events.remove(position)?.0)
}
