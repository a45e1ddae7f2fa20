//! A change of demand while the graph is watched, and the late attach of those who asked for it.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::{Demand, DemandChange, EventKind, Name, Observation, Origin, Time};
use rosmon_msg::Decoding;

use super::Graph;
use super::link::Link;
use super::taps::Purpose;

/// Long enough for the packets that the filter trimmed by the old demand to have been read.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);
const BOUNDARY_WAIT: Duration = Duration::from_secs(2);
/// What has not answered by then is a gap.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Newcomers wait while the graph is surveyed for them. The others go on undisturbed.
pub struct Joining {
    demand: Demand,
    /// Of all, before they came.
    earlier: Arc<Demand>,
    since: Time,
    has_snapshot: bool,
}

impl Joining {
    /// Its definition and its latched value are then sought, even on links that are known.
    pub fn reads(&self, topic: &Name) -> bool {
        self.demand
            .for_topic(topic)
            .is_some_and(|it| it.needs_definition())
    }

    /// Until now, the filter has passed its connections over.
    pub fn is_first_to_want(&self, service: &Name) -> bool {
        let mut kinds = [EventKind::Call, EventKind::Reply].into_iter();
        kinds.all(|kind| self.earlier.of(kind, service).is_none())
    }
}

impl Graph<'_> {
    pub(super) fn change_demand(&mut self, DemandChange { demand, newcomers }: DemandChange) {
        let earlier = std::mem::replace(&mut self.demand, Arc::new(demand));
        self.outlet.is_joining = newcomers.is_some();
        self.types.set_demand(self.demand.clone(), &mut self.outlet);
        self.params
            .set_demand(self.demand.clone(), &mut self.outlet);
        self.redirect_services();
        self.redirect_links();
        self.review_soon();
        let Some(demand) = newcomers else { return };
        let topics = self.registry.topics();
        topics
            .filter(|it| demand.for_topic(it).is_some())
            .for_each(|it| self.coverage.reconsider(it));
        self.feeds.keep_latest(Some(demand.clone()));
        // Its answer comes behind every packet that the filter judged by the earlier demand.
        self.master.ask_for_snapshot(&mut self.outlet);
        let since = self.outlet.now;
        self.joining = Some(Joining {
            demand,
            earlier,
            since,
            has_snapshot: false,
        });
        self.cover_new_services();
    }

    /// Gives each watched link a reader for the new fields, or leaves it to the kernel.
    fn redirect_links(&mut self) {
        for id in self.taps.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            let Some(link) = self.taps[id].link_mut() else {
                continue;
            };
            let topic = &link.state.topic;
            if self.types.demand(topic).is_none() {
                if let Purpose::Link(link) =
                    std::mem::replace(&mut self.taps[id].purpose, Purpose::Skipped)
                {
                    let feed = &mut self.feeds[link.feed];
                    link.close(feed, &mut self.outlet);
                }
                self.skip(id);
                self.leave_datagrams(id);
            } else if let Decoding::Reader(reader) = link.decoding() {
                let definition = Ok(reader.definition().clone());
                let decoding = self.types.decoding(topic, definition, &mut self.outlet);
                link.reread(decoding, &mut self.feeds[link.feed], &mut self.outlet);
            }
        }
        let is_watched = |topic: &Name| self.types.demand(topic).is_some();
        self.coverage.keep_only(is_watched, &mut self.outlet);
    }

    /// Lets the newcomers in once all is ready for them, and says when to look again.
    pub(super) fn review_joining(&mut self) -> Time {
        if let Some(joining) = self.joining.as_mut().filter(|_| !self.master.is_asked())
            && !std::mem::replace(&mut joining.has_snapshot, true)
            && self.surveys.is_idle(self.outlet.now)
            && !self.surveys.has_ended_since(joining.since)
        {
            // The master is gone, so no snapshot has led to a survey. Its nodes' links go on.
            self.survey_all();
        }
        let Some(Joining { since, demand, .. }) = &self.joining else {
            return Time::MAX;
        };
        let waited = self.outlet.now.since(*since);
        let is_asking = self.master.is_asked()
            || !self.surveys.is_idle(self.outlet.now)
            || self.services.is_attaching();
        let is_unplaced = |link: &Link| {
            link.has_unplaced_bytes() && demand.for_topic(&link.state.topic).is_some()
        };
        if waited < SHORTEST_WAIT
            || (waited < LONGEST_WAIT && is_asking)
            || (waited < BOUNDARY_WAIT && self.taps.links().any(is_unplaced))
        {
            return self.outlet.now + SHORTEST_WAIT;
        }
        self.joining = None;
        self.outlet.is_joining = false;
        self.outlet.is_greeting = true;
        self.tell_all_afresh();
        self.outlet.is_greeting = false;
        Time::MAX
    }

    /// What an attach at this moment would tell.
    fn tell_all_afresh(&mut self) {
        let now = self.outlet.now;
        self.outlet.observe(Observation::Attaching);
        if self.master.has_found_graph() {
            self.outlet.observe(Observation::JoinedLate(now));
        }
        self.registry.recap(&mut self.outlet);
        self.params.recap(&mut self.outlet);
        self.recap_connections();
        // In the order in which they came, since a rule may read one topic at another's message.
        let mut links: Vec<_> = self.taps.links().collect();
        links.sort_by_key(|link| Some(self.feeds[link.feed].latest.as_ref()?.0));
        for link in links {
            let feed = &mut self.feeds[link.feed];
            if link.decoding().definition().is_some()
                && let Some((_, length, known)) = feed.latest.take()
            {
                feed.recap_registration_doubt(&mut self.outlet);
                feed.send(
                    length,
                    &known,
                    link.decoding(),
                    Origin::Initial,
                    &mut self.outlet,
                );
            }
        }
        self.feeds.keep_latest(None);
        self.outlet.observe(Observation::Ready(now));
    }
}
