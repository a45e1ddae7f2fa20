//! What a survey could not settle: connections that it could not place, and values that it did not learn.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{EventKind, GapId, Name, Scope, Time};
use rosmon_net::Flow;

use super::taps::Purpose;
use super::{Confirmed, Graph, Survey, SurveyedPublication, Unplaced, UnplacedKind};

/// A link that was busy a moment ago shows a message within this.
const VALUE_PATIENCE: Duration = Duration::from_millis(750);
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
}

impl Graph<'_> {
    /// `is_news` where its fields have not been read until now.
    pub(super) fn take_assurance(&mut self, publication: &SurveyedPublication, is_news: bool) {
        let (node, topic, assurance) = (
            &publication.node,
            &publication.topic,
            &publication.assurance,
        );
        if let (true, Ok(definition)) = (assurance.is_md5_confirmed, publication.definition.clone())
            && let Some(api) = self.registry.api_if_live(node)
        {
            let was_unlatched = self
                .types
                .confirmed(api, topic)
                .is_some_and(|it| !it.may_latch);
            let may_latch = !assurance.is_unlatched && !was_unlatched;
            self.types.confirm(
                api,
                topic,
                Confirmed {
                    definition,
                    may_latch,
                },
            );
        }
        if let Some(doubt) = assurance.doubt.clone().filter(|_| is_news) {
            self.outlet
                .report_missed(Scope::Fields(topic.clone()), doubt);
        }
        if assurance.is_value_awaited && is_news {
            let until = self.outlet.now + VALUE_PATIENCE;
            (self.surveys.doubts.awaited).push((until, node.clone(), topic.clone()));
        }
    }

    /// A full survey ends the doubts that it does not raise again. Its links have been taken up.
    pub(super) fn take_unplaced(&mut self, survey: &Survey, is_full: bool) {
        let is_unseen =
            |flow: &Flow| match self.taps.find(flow).map(|(id, _)| &self.taps[id].purpose) {
                Some(Purpose::Service(link)) => link.is_suspect(),
                purpose => purpose.is_none(),
            };
        let unplaced = survey
            .unplaced
            .iter()
            .filter(|it| it.flows.iter().any(is_unseen));
        let mut raised: BTreeMap<_, _> = unplaced
            .map(|it| (it.reason.clone(), self.scopes_of(it)))
            .collect();
        for found in survey.publications.iter().filter(|it| it.is_unlisted) {
            let (node, topic) = (&found.node, &found.topic);
            if !found.links.is_empty() && found.links.iter().all(|link| link.flow.is_err()) {
                let reason = format!(
                    "{topic} from {node} can't be seen: the master does not list it, and no link of it passes by"
                );
                raised.insert(reason, self.scopes_of_topic(topic));
            }
        }
        raised.retain(|_, scopes| !scopes.is_empty());
        let (doubts, outlet) = (&mut self.surveys.doubts, &mut self.outlet);
        if doubts.open.is_empty() {
            doubts.open_since = outlet.now;
        }
        for (_, gaps) in
            (doubts.open).extract_if(.., |reason, _| is_full && !raised.contains_key(reason))
        {
            gaps.into_iter().for_each(|gap| outlet.close_gap(gap, true));
        }
        for (reason, scopes) in raised {
            doubts.open.entry(reason).or_insert_with_key(|reason| {
                let open = |scope| outlet.open_gap(scope, reason.clone());
                scopes.into_iter().map(open).collect()
            });
        }
        let pause = outlet
            .now
            .since(doubts.open_since)
            .clamp(RETRY[0], RETRY[1]);
        doubts.retry =
            (!doubts.open.is_empty()).then(|| doubts.retry.unwrap_or(outlet.now + pause));
    }

    fn scopes_of(&self, unplaced: &Unplaced) -> Vec<Scope> {
        use EventKind::{Connect, Disconnect, Receive, Send};
        let kinds = match &unplaced.kind {
            UnplacedKind::Topic(topic) => return self.scopes_of_topic(topic),
            UnplacedKind::AnySubscriber => &[Connect, Disconnect][..],
            UnplacedKind::AnyTopic => &[Connect, Disconnect, Send, Receive],
        };
        let wanted = kinds.iter().filter(|&&kind| self.demand.wants(kind));
        wanted.map(|&kind| Scope::Kind(kind)).collect()
    }

    fn scopes_of_topic(&self, topic: &Name) -> Vec<Scope> {
        match self.types.demand(topic) {
            Some(_) => vec![Scope::Topic(topic.clone()), Scope::Kind(EventKind::Receive)],
            None => Vec::new(),
        }
    }

    /// Says when to look again.
    pub(super) fn review_survey_doubts(&mut self) -> Time {
        let now = self.outlet.now;
        if self
            .surveys
            .doubts
            .retry
            .take_if(|due| *due <= now)
            .is_some()
        {
            self.survey_all();
        }
        let mut awaited = std::mem::take(&mut self.surveys.doubts.awaited);
        awaited.retain(|(_, node, topic)| {
            let links = self.feeds.links_of(node, Some(topic));
            let mut links = links.filter_map(|id| self.taps[id].link()).peekable();
            links.peek().is_some() && links.all(|link| link.state.is_unproved)
        });
        for (_, _, topic) in awaited.extract_if(.., |(until, ..)| *until <= now) {
            self.surveys.ask_for_value(topic);
        }
        let poll = (!awaited.is_empty()).then_some(now + POLL_PERIOD);
        self.surveys.doubts.awaited = awaited;
        poll.or(self.surveys.doubts.retry).unwrap_or(Time::MAX)
    }
}
