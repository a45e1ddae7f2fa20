//! Asking a publisher about its UDPROS links, and ending those that it has dropped.

use rosmon_event::{Scope, Time};
use rosmon_net::Flow;

use super::Datagrams;
use super::link::DatagramLink;
use crate::graph::connections::Connections;
use crate::graph::emitter::Emitter;
use crate::graph::link_id::LinkId;
use crate::graph::registry::Registry;
use crate::graph::requests::{LinkPoll, LinkStatus, Request, SurveyedPublication};
use crate::graph::surveys::queue::SurveyQueue;
use crate::udpros::Loss;

impl Datagrams {
    /// Says when to look again.
    pub fn poll(
        &mut self,
        registry: &Registry,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) -> Time {
        let (mut next, can_ask) = (Time::MAX, emitter.visibility.processes);
        for link in self.all_mut().filter(|it| it.is_watched && can_ask) {
            if link.polling.next_poll() <= emitter.now {
                link.polling
                    .note_poll(link.reassembler.count(), emitter.now);
                match registry.api_if_live(&link.publisher.node) {
                    Some(api) => emitter.request(Request::PollLink(LinkPoll {
                        link: link.id,
                        api: api.to_owned(),
                        topic: link.topic.clone(),
                        port: link.flow.source.port(),
                        wants_count: link.polling.is_remote(),
                    })),
                    // Only a full survey finds a publisher that the master does not list.
                    None => surveys.want_all(emitter),
                }
            }
            next = next.min(link.polling.next_poll());
        }
        next
    }

    pub fn take_status(
        &mut self,
        id: LinkId,
        status: LinkStatus,
        connections: &mut Connections,
        surveys: &mut SurveyQueue,
        emitter: &mut Emitter<'_>,
    ) -> Option<()> {
        let link = self.find(connections.get(id)?.flow.source.port(), id)?;
        let sent = match status {
            LinkStatus::Open { sent } => sent,
            _ => None,
        };
        let is_missing = link.polling.take_answer(sent, link.reassembler.count());
        let state = &mut connections.link_mut(id)?.state;
        match status {
            LinkStatus::Dropped if !link.polling.has_resumed() => {
                close_dropped(link, connections, emitter)
            }
            LinkStatus::PublisherGone => surveys.want(link.topic.clone()),
            _ if is_missing => {
                link.lacks_last_messages = true;
                state.open_gap(&Loss::Lost.to_string(), emitter);
            }
            // The publisher has sent nothing more, so its silence counts again.
            _ if sent.is_some() && link.lacks_last_messages && !link.is_inside_message() => {
                link.lacks_last_messages = false;
                state.close_gap(emitter);
            }
            _ => {}
        }
        Some(())
    }

    /// Ends the links that the publisher, asked at `since` or later, no longer lists.
    pub fn close_dropped(
        &self,
        found: &SurveyedPublication,
        since: Time,
        connections: &mut Connections,
        emitter: &mut Emitter<'_>,
    ) {
        let flows: Result<Vec<_>, _> = found.links.iter().map(|link| link.flow).collect();
        let (Ok(listed), None) = (flows, &found.failure) else {
            return;
        };
        for link in self.links.values().flatten() {
            let is_it = |flow: &Flow| {
                flow.is_of_datagrams() && flow.destination.port() == link.flow.source.port()
            };
            if (&link.publisher.node, &link.topic) == (&found.node, &found.topic)
                && connections
                    .get(link.id)
                    .is_some_and(|it| it.last_active < since)
                && !listed.iter().any(is_it)
            {
                close_dropped(link, connections, emitter);
            }
        }
    }
}

fn close_dropped(link: &DatagramLink, connections: &mut Connections, emitter: &mut Emitter<'_>) {
    let (node, topic) = (link.publisher.node.clone(), link.topic.clone());
    let subscriber = &link.subscriber.node;
    let reason = format!("{topic} from {node}: it has dropped its UDPROS link to {subscriber}");
    emitter.report_missed(Scope::Publisher { node, topic }, reason);
    connections.close(link.id, emitter);
}
