//! Updates a learner from each observation.

use rosmon_event::{
    CLOCK_TOPIC, Event, EventKind, FieldId, Gap, Key, Name, Observation, Observer, Origin, Scope,
    Time, Value,
};
use rosmon_spec::TF_TOPIC;
use rosmon_topology::{Role, cause, has_overlong_name, link_publisher, text_detail};

use super::learner::{Clock, Learner, MAX_REMEMBERED};
use super::names::generalised;
use super::ranges::why_unranged;
use super::rate_history::RateHistory;

const MAX_RANGED_TOPICS: usize = 1000;
const MAX_GAPS: usize = 20;

impl Learner {
    fn take(&mut self, event: &Event<'_>) {
        if has_overlong_name(event) {
            self.has_overflowed = true;
            return;
        }
        let now = self.now();
        match (event.kind, event.node, event.topic) {
            (EventKind::Send, _, Some(topic)) => self.take_message(event, topic),
            (EventKind::Publish, Some(node), Some(topic)) => {
                self.add_member(event, node, topic);
                self.starts += 1;
                let start = self.starts;
                if let Some(stream) = self.stream(node, topic) {
                    stream.start = start;
                }
            }
            (EventKind::Subscribe, Some(node), Some(topic)) => self.add_member(event, node, topic),
            (EventKind::Unpublish, Some(node), Some(topic)) => {
                if let Some(stream) = self.known_stream(node, topic) {
                    stream.rate_history.stop(now);
                }
            }
            (EventKind::Unregister, Some(node), _) => {
                let streams = self.streams.get_mut(node).into_iter().flatten();
                streams.for_each(|(_, stream)| stream.rate_history.stop(now));
            }
            (EventKind::Connect | EventKind::Disconnect, _, Some(topic)) => {
                let publisher = link_publisher(event);
                if let Some(stream) = publisher.and_then(|node| self.known_stream(&node, topic)) {
                    stream.unseen = text_detail(event, Key::Hidden).or(stream.unseen.take());
                    // It may have been the last link, and a file may have no gap to say so.
                    if event.kind == EventKind::Disconnect {
                        stream.rate_history.stop(now);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_member(&mut self, event: &Event<'_>, node: &Name, topic: &Name) {
        if self.members == MAX_REMEMBERED {
            self.has_overflowed = true;
            return;
        }
        let topic = self.topics.entry(generalised(topic.as_str())).or_default();
        topic.datatype = topic
            .datatype
            .take()
            .or_else(|| text_detail(event, Key::Datatype));
        let members = match Role::begun_by(event.kind) {
            Some(Role::Subscriber) => &mut topic.subscribers,
            _ => &mut topic.publishers,
        };
        self.members += usize::from(members.insert(generalised(node.as_str())));
    }

    fn take_message(&mut self, event: &Event<'_>, topic: &Name) {
        if let Clock::Simulated(latest) = &mut self.clock
            && topic.as_str() == CLOCK_TOPIC
            && let Some(Value::Nanos(nanos)) = event.message.map(|it| it.field(FieldId(0)))
        {
            *latest = Some(Time::from_nanos(nanos));
        }
        let anyone = self.anyone.clone();
        let node = anyone.as_ref().or(event.node);
        // A recording may have sends and no registrations.
        if let Some(node) = node
            && self.known_stream(node, topic).is_none()
        {
            self.add_member(event, node, topic);
        }
        let now = self.now();
        let (is_ranged, sender) = match node.and_then(|node| self.stream(node, topic)) {
            Some(stream) => {
                if let Some(now) = now.filter(|_| event.origin == Origin::Seen && !event.superseded)
                {
                    stream.rate_history.count(now);
                }
                (stream.is_ranged, stream.start)
            }
            None => (self.ranged.iter().any(|glob| glob.matches(topic)), 0),
        };
        let Some(message) = event.message.filter(|_| is_ranged) else {
            return;
        };
        if let Some(now) = now.filter(|_| topic.as_str() == TF_TOPIC) {
            let uptime = self.length();
            self.links.take(message, now, uptime, &mut self.json);
        }
        let topic = generalised(topic.as_str());
        if why_unranged(&topic).is_some() {
            self.contents.entry(topic).or_default();
        } else if self.contents.len() < MAX_RANGED_TOPICS || self.contents.contains_key(&topic) {
            let contents = self.contents.entry(topic).or_default();
            contents.take(message, sender, event.time, &mut self.json);
        } else {
            self.has_overflowed = true;
        }
    }

    fn open_gap(&mut self, gap: &Gap) {
        self.interrupt_rates(&gap.scope);
        match &gap.scope {
            _ if gap.is_quiet => {}
            Scope::Kind(EventKind::Publish) => self.anyone = Some(Name::new("anyone")),
            Scope::Publisher { node, topic } => {
                if let Some(stream) = self.known_stream(node, topic) {
                    stream.unseen = Some(cause(gap).to_owned());
                }
            }
            Scope::Everything | Scope::Calls if self.general_gaps.len() < MAX_GAPS => {
                self.general_gaps.insert(gap.reason.clone());
            }
            _ => {}
        }
    }

    /// No interval may span either end of a gap.
    fn interrupt_rates(&mut self, scope: &Scope) {
        match scope {
            Scope::Publisher { node, topic } => {
                if let Some(stream) = self.known_stream(node, topic) {
                    stream.rate_history.stop(None);
                }
            }
            Scope::Topic(topic) => {
                let streams = self.streams.values_mut().filter_map(|it| it.get_mut(topic));
                streams.for_each(|stream| stream.rate_history.stop(None));
            }
            Scope::Everything => self
                .all_streams()
                .for_each(|stream| stream.rate_history.stop(None)),
            _ => {}
        }
    }

    fn set_clock(&mut self, is_simulated: bool) {
        if is_simulated != matches!(self.clock, Clock::Simulated(_)) {
            self.clock = if is_simulated {
                Clock::Simulated(None)
            } else {
                Clock::Wall
            };
            self.all_streams()
                .for_each(|stream| stream.rate_history = RateHistory::default());
        }
    }
}

impl Observer for Learner {
    fn observe(&mut self, observation: Observation<'_>) {
        if let Some(closed) = self.source.follow(observation) {
            self.interrupt_rates(&closed.scope);
        }
        match observation {
            Observation::Event(event) if event.origin != Origin::Recap => {
                self.advance(event.time);
                self.take(&event);
            }
            Observation::Tick(time) => self.advance(time),
            Observation::Ready(time) => {
                // While it attached, messages went by unclaimed.
                self.all_streams()
                    .for_each(|stream| stream.rate_history = RateHistory::default());
                self.watched = Some((time, time));
            }
            Observation::SimulatedTime(is_simulated) => self.set_clock(is_simulated),
            Observation::GapOpened(_, gap) => self.open_gap(gap),
            _ => {}
        }
    }
}
