//! A publisher drops a UDPROS link when a write fails, and nothing on the wire shows that.
//! So it is asked about each link that has fallen silent.

use std::time::Duration;

use rosmon_event::{Scope, Time};
use rosmon_net::Flow;

use super::DatagramLink;
use crate::graph::{Graph, SurveyedPublication};

const SILENCE: Duration = Duration::from_secs(1);
/// Between two questions about one link. It grows with the silence.
const PAUSE: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];

impl Graph<'_> {
    pub(super) fn question_silent_links(&mut self) {
        let now = self.outlet.now;
        for link in self.datagrams.all_mut().filter(|link| link.is_watched) {
            let silence = now.since(self.taps[link.id].last_active);
            if silence >= SILENCE && now >= link.next_question && self.offline.is_none() {
                link.next_question = now + silence.clamp(PAUSE[0], PAUSE[1]);
                self.surveys.want([link.topic.clone()]);
            }
        }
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
        let dropped = links
            .filter(is_dropped)
            .map(|link| (link.id, link.subscriber.node.clone()));
        for (id, subscriber) in dropped.collect::<Vec<_>>() {
            let reason =
                format!("{topic} from {node}: it has dropped its UDPROS link to {subscriber}");
            let (node, topic) = (node.clone(), topic.clone());
            self.outlet
                .report_missed(Scope::Publisher { node, topic }, reason);
            self.close(id);
        }
    }
}
