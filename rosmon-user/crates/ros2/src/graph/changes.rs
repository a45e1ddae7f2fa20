//! Requests from other hosts that change a node: `node_call` events.
//!
//! They are told by their service's name, so no more is copied of them than their numbers.

use std::collections::BTreeMap;

use rosmon_event::{Event, EventKind, Key, Origin, UNKNOWN};

use super::emitter::{Emitter, text};
use super::endpoints::{Endpoint, Endpoints};
use super::links::Route;
use super::numbers::NumberSet;
use super::participants::{Participant, Participants};
use crate::rtps::names::Channel;
use crate::rtps::{Guid, Number};

const METHODS: [&str; 3] = [
    "set_parameters",
    "set_parameters_atomically",
    "change_state",
];

/// By client, the requests that have been told.
#[derive(Default)]
pub struct Changes(BTreeMap<Guid, NumberSet>);

fn method(client: &Endpoint) -> Option<&'static str> {
    let Channel::Requests(service) = &client.channel else {
        return None;
    };
    let (_, last) = service.as_str().rsplit_once('/')?;
    METHODS.into_iter().find(|it| *it == last)
}

impl Changes {
    pub fn are_wanted_of(
        client: &Endpoint,
        participants: &Participants,
        emitter: &Emitter<'_>,
    ) -> bool {
        let is_remote =
            (participants.all.get(&client.data.guid.prefix)).is_some_and(|it| !it.is_local);
        is_remote && method(client).is_some() && emitter.demand.wants(EventKind::NodeCall)
    }

    pub fn forget(&mut self, client: Guid) {
        self.0.remove(&client);
    }

    /// A packet with this request has passed.
    pub fn note_request(
        &mut self,
        (client, number): (&Endpoint, Number),
        endpoints: &Endpoints,
        participants: &Participants,
        emitter: &mut Emitter<'_>,
    ) -> Option<()> {
        let (method, guid) = (method(client)?, client.data.guid);
        let caller = participants
            .all
            .get(&guid.prefix)
            .filter(|it| !it.is_local)?;
        let mut servers = client.links.iter().filter(|it| it.route == Route::Udp);
        let (server, host) = servers.find_map(|link| {
            // In a capture no participant is known to be local.
            let is_apart = |it: &&Participant| {
                it.is_local
                    || (it.address != caller.address
                        && !it.address.is_loopback()
                        && !caller.address.is_loopback())
            };
            Some((
                endpoints.get(link.reader)?,
                participants.all.get(&link.reader.prefix).filter(is_apart)?,
            ))
        })?;
        if self.0.entry(guid).or_default().insert(number..=number) {
            let details = &[
                (Key::Method, text(method)),
                (
                    Key::Caller,
                    text(client.node.as_ref().map_or(UNKNOWN, |it| it.as_str())),
                ),
                (Key::Sender, text("remote")),
            ];
            let node = server.node.clone().unwrap_or_else(|| host.stand_in_name());
            let event = emitter.event(
                EventKind::NodeCall,
                (&node, &caller.actor),
                None,
                Origin::Seen,
            );
            emitter.emit(Event { details, ..event });
        }
        Some(())
    }
}
