//! What a survey could not settle: connections that it could not place, and values that it did not learn.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{EventKind, GapId, Name, Scope, Time};
use rosmon_net::Flow;

use super::queue::SurveyQueue;
use crate::graph::connections::Connections;
use crate::graph::connections::entry::Purpose;
use crate::graph::emitter::Emitter;
use crate::graph::requests::{Survey, SurveyedPublication, UnplacedKind};
use crate::graph::topics::feeds::Feeds;

/// A link that was busy a moment ago shows a message within this.
const VALUE_TIMEOUT: Duration = Duration::from_millis(750);
const POLL_PERIOD: Duration = Duration::from_millis(20);
/// The nodes are asked again, ever more rarely.
const RETRY: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(60)];

#[derive(Default)]
pub struct SurveyDoubts {
    /// By reason.
    open: BTreeMap<String, Vec<GapId>>,
    open_since: Time,
    retry: Option<Time>,
    /// Until when, and the publisher and topic.
    awaited: Vec<(Time, Name, Name)>,
}

impl SurveyDoubts {
    pub fn awaits_values(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Of a publication whose fields have not been read until now.
    pub fn take_assurance(&mut self, found: &SurveyedPublication, emitter: &mut Emitter<'_>) {
        if let Some(doubt) = found.assurance.doubt.clone() {
            emitter.report_missed(Scope::Fields(found.topic.clone()), doubt);
        }
        if found.assurance.is_value_awaited {
            let until = emitter.now + VALUE_TIMEOUT;
            self.awaited
                .push((until, found.node.clone(), found.topic.clone()));
        }
    }

    /// A full survey ends the doubts that it does not raise again. Its links have been taken up.
    pub fn take_unplaced(
        &mut self,
        survey: &Survey,
        is_full: bool,
        connections: &Connections,
        emitter: &mut Emitter<'_>,
    ) {
        let is_unseen = |flow: &Flow| match connections
            .find(flow)
            .map(|(id, _)| &connections[id].purpose)
        {
            Some(Purpose::Service(link)) => link.is_unidentified(),
            purpose => purpose.is_none(),
        };
        let unplaced = survey
            .unplaced
            .iter()
            .filter(|it| it.flows.iter().any(is_unseen));
        let mut raised: BTreeMap<_, _> = unplaced
            .map(|it| (it.reason.clone(), scopes_of(&it.kind, emitter)))
            .collect();
        for found in survey.publications.iter().filter(|it| it.is_unlisted) {
            let (node, topic) = (&found.node, &found.topic);
            if !found.links.is_empty() && found.links.iter().all(|link| link.flow.is_err()) {
                let reason = format!(
                    "{topic} from {node} can't be seen: the master does not list it, and no link of it passes by"
                );
                raised.insert(
                    reason,
                    scopes_of(&UnplacedKind::Topic(topic.clone()), emitter),
                );
            }
        }
        raised.retain(|_, scopes| !scopes.is_empty());
        if self.open.is_empty() {
            self.open_since = emitter.now;
        }
        for (_, gaps) in
            (self.open).extract_if(.., |reason, _| is_full && !raised.contains_key(reason))
        {
            gaps.into_iter()
                .for_each(|gap| emitter.close_gap(gap, true));
        }
        for (reason, scopes) in raised {
            self.open.entry(reason).or_insert_with_key(|reason| {
                let open = |scope| emitter.open_gap(scope, reason.clone());
                scopes.into_iter().map(open).collect()
            });
        }
        let pause = emitter.now.since(self.open_since).clamp(RETRY[0], RETRY[1]);
        self.retry = (!self.open.is_empty()).then(|| self.retry.unwrap_or(emitter.now + pause));
    }

    /// Says when to look again.
    pub fn review(
        &mut self,
        queue: &mut SurveyQueue,
        feeds: &Feeds,
        connections: &Connections,
        emitter: &Emitter<'_>,
    ) -> Time {
        let now = emitter.now;
        if self.retry.take_if(|due| *due <= now).is_some() {
            queue.want_all(emitter);
        }
        self.awaited.retain(|(_, node, topic)| {
            let links = feeds.links_of(node, Some(topic));
            let mut links = links.filter_map(|id| connections.link(id)).peekable();
            links.peek().is_some() && links.all(|link| link.state.is_unproved)
        });
        for (_, _, topic) in self.awaited.extract_if(.., |(until, ..)| *until <= now) {
            queue.ask_for_value(topic);
        }
        let poll = self.awaits_values().then_some(now + POLL_PERIOD);
        poll.or(self.retry).unwrap_or(Time::MAX)
    }
}

fn scopes_of(unplaced: &UnplacedKind, emitter: &Emitter<'_>) -> Vec<Scope> {
    use EventKind::{Connect, Disconnect, Receive, Send};
    let kinds = match unplaced {
        UnplacedKind::Topic(topic) if emitter.watches(topic) => {
            return vec![Scope::Topic(topic.clone()), Scope::Kind(Receive)];
        }
        UnplacedKind::Topic(_) => &[][..],
        UnplacedKind::AnySubscriber => &[Connect, Disconnect],
        UnplacedKind::AnyTopic => &[Connect, Disconnect, Send, Receive],
    };
    let wanted = kinds.iter().filter(|&&kind| emitter.demand.wants(kind));
    wanted.map(|&kind| Scope::Kind(kind)).collect()
}
