//! Asking a publisher about its UDPROS links, and ending those that it has dropped.

use rosmon_event::{Scope, Time};
use rosmon_net::Flow;

use super::DatagramLink;
use crate::graph::taps::TapId;
use crate::graph::{Graph, LinkPoll, LinkStatus, Request, SurveyedPublication};
use crate::udpros::Loss;

impl Graph<'_> {
    /// Says when to look again.
    pub(in crate::graph) fn poll_publishers(&mut self) -> Time {
        let (now, mut next) = (self.outlet.now, Time::MAX);
        let is_live = self.offline.is_none();
        for link in self
            .datagrams
            .all_mut()
            .filter(|it| it.is_watched && is_live)
        {
            if link.polling.next_poll() <= now {
                link.polling.note_poll(link.reassembler.count(), now);
                let poll = |api: &str| LinkPoll {
                    flow: self.taps[link.id].flow.reversed(),
                    api: api.to_owned(),
                    topic: link.topic.clone(),
                    wants_count: link.polling.is_remote(),
                };
                let api = self.registry.api_if_live(&link.publisher.node);
                match api.map(poll) {
                    Some(poll) => self.outlet.request(Request::PollLink(poll)),
                    // Only a full survey finds a publisher that the master does not list.
                    None => self.surveys.want_all(),
                }
            }
            next = next.min(link.polling.next_poll());
        }
        next
    }

    pub(in crate::graph) fn take_link_status(
        &mut self,
        flow: Flow,
        status: LinkStatus,
    ) -> Option<()> {
        let (id, _) = self.taps.find(&flow)?;
        let link = self.datagrams.find(flow.destination.port(), id)?;
        let sent = match status {
            LinkStatus::Open { sent } => sent,
            _ => None,
        };
        let is_missing = link.polling.take_answer(sent, link.reassembler.count());
        let is_between_messages = !link.awaits_fragments && !link.reassembler.is_inside_message();
        let state = &mut self.taps[id].link_mut()?.state;
        match status {
            LinkStatus::Dropped if !link.polling.has_resumed() => self.drop_link(id),
            LinkStatus::PublisherGone => self.surveys.want([link.topic.clone()]),
            _ if is_missing => {
                link.lacks_last_messages = true;
                state.lose_sight(&Loss::Lost.to_string(), &mut self.outlet);
            }
            // The publisher has sent nothing more, so its silence counts again.
            LinkStatus::Open { sent: Some(_) }
                if is_between_messages && std::mem::take(&mut link.lacks_last_messages) =>
            {
                state.regain_sight(&mut self.outlet)
            }
            _ => {}
        }
        Some(())
    }

    fn drop_link(&mut self, id: TapId) {
        let tap = &self.taps[id];
        if let Some(link) = self.datagrams.find(tap.flow.source.port(), id) {
            let (node, topic) = (link.publisher.node.clone(), link.topic.clone());
            let subscriber = &link.subscriber.node;
            let reason =
                format!("{topic} from {node}: it has dropped its UDPROS link to {subscriber}");
            (self.outlet).report_missed(Scope::Publisher { node, topic }, reason);
        }
        self.close(id);
    }

    /// Ends the links that the publisher, asked at `since` or later, no longer lists.
    pub(in crate::graph) fn close_dropped_links(
        &mut self,
        found: &SurveyedPublication,
        since: Time,
    ) {
        let flows: Result<Vec<_>, _> = found.links.iter().map(|link| link.flow).collect();
        let (Ok(listed), None) = (flows, &found.failure) else {
            return;
        };
        let (node, topic) = (&found.node, &found.topic);
        let is_dropped = |link: &&DatagramLink| {
            let tap = &self.taps[link.id];
            let is_it = |flow: &Flow| {
                flow.is_of_datagrams() && flow.destination.port() == tap.flow.source.port()
            };
            (&link.publisher.node, &link.topic) == (node, topic)
                && tap.last_active < since
                && !listed.iter().any(is_it)
        };
        let links = self.datagrams.links.values().flatten();
        let dropped: Vec<_> = links.filter(is_dropped).map(|link| link.id).collect();
        dropped.into_iter().for_each(|id| self.drop_link(id));
    }
}
