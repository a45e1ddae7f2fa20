//! What each observation teaches.

use rosmon_event::{
    CLOCK_TOPIC, Event, EventKind, FieldId, Gap, Key, Name, Observation, Observer, Origin, Scope,
    Time, Value,
};
use rosmon_topology::{cause, link_publisher, text};

use super::names::generalised;
use super::pace::Pace;
use super::{Clock, Learner, MAX_REMEMBERED};

const MAX_NAME_BYTES: usize = 1040;
const MAX_RANGED_TOPICS: usize = 1000;
const MAX_GAPS: usize = 20;

impl Learner {
    fn take(&mut self, event: &Event<'_>) {
        let mut names = [event.node, event.topic].into_iter().flatten();
        if names.any(|name| name.as_str().len() > MAX_NAME_BYTES) {
            self.has_overflowed = true;
            return;
        }
        let now = self.now();
        match (event.kind, event.node, event.topic) {
            (EventKind::Send, _, Some(topic)) => self.take_message(event, topic),
            (EventKind::Publish, Some(node), Some(topic)) => {
                self.enrol(event, node, topic);
                self.starts += 1;
                let start = self.starts;
                if let Some(stream) = self.stream(node, topic) {
                    stream.start = start;
                }
            }
            (EventKind::Subscribe, Some(node), Some(topic)) => self.enrol(event, node, topic),
            (EventKind::Unpublish, Some(node), Some(topic)) => {
                if let Some(stream) = self.known_stream(node, topic) {
                    stream.pace.stop(now);
                }
            }
            (EventKind::Unregister, Some(node), _) => {
                let streams = self.streams.get_mut(node).into_iter().flatten();
                streams.for_each(|(_, stream)| stream.pace.stop(now));
            }
            (EventKind::Connect | EventKind::Disconnect, _, Some(topic)) => {
                let publisher = link_publisher(event);
                if let Some(stream) = publisher.and_then(|node| self.known_stream(&node, topic)) {
                    stream.unseen = text(event, Key::Hidden).or(stream.unseen.take());
                    // It may have been the last link, and a file may have no gap to say so.
                    if event.kind == EventKind::Disconnect {
                        stream.pace.stop(now);
                    }
                }
            }
            _ => {}
        }
    }

    fn enrol(&mut self, event: &Event<'_>, node: &Name, topic: &Name) {
        if self.members == MAX_REMEMBERED {
            self.has_overflowed = true;
            return;
        }
        let topic = self.topics.entry(generalised(topic.as_str())).or_default();
        topic.datatype = topic.datatype.take().or_else(|| text(event, Key::Datatype));
        let members = match event.kind {
            EventKind::Subscribe => &mut topic.subscribers,
            _ => &mut topic.publishers,
        };
        self.members += usize::from(members.insert(generalised(node.as_str())));
    }

    fn take_message(&mut self, event: &Event<'_>, topic: &Name) {
        if let Clock::Simulated(told) = &mut self.clock
            && topic.as_str() == CLOCK_TOPIC
            && let Some(Value::Nanos(nanos)) = event.message.map(|it| it.field(FieldId(0)))
        {
            *told = Some(Time::from_nanos(nanos));
        }
        let anyone = self.anyone.clone();
        let node = anyone.as_ref().or(event.node);
        // A recording may have sends and no registrations.
        if let Some(node) = node
            && self.known_stream(node, topic).is_none()
        {
            self.enrol(event, node, topic);
        }
        let now = self.now();
        let (is_ranged, sender) = match node.and_then(|node| self.stream(node, topic)) {
            Some(stream) => {
                if let Some(now) = now.filter(|_| event.origin == Origin::Seen && !event.superseded)
                {
                    stream.pace.count(now);
                }
                (stream.is_ranged, stream.start)
            }
            None => (self.ranged.iter().any(|glob| glob.matches(topic)), 0),
        };
        let Some(message) = event.message.filter(|_| is_ranged) else {
            return;
        };
        let topic = generalised(topic.as_str());
        if self.contents.len() < MAX_RANGED_TOPICS || self.contents.contains_key(&topic) {
            let contents = self.contents.entry(topic).or_default();
            contents.take(message, sender, event.time, &mut self.json);
        } else {
            self.has_overflowed = true;
        }
    }

    fn open_gap(&mut self, gap: &Gap) {
        self.open_gaps.insert(gap.id, gap.scope.clone());
        self.lose_sight(&gap.scope);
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
    fn lose_sight(&mut self, scope: &Scope) {
        match scope {
            Scope::Publisher { node, topic } => {
                if let Some(stream) = self.known_stream(node, topic) {
                    stream.pace.stop(None);
                }
            }
            Scope::Topic(topic) => {
                let streams = self.streams.values_mut().filter_map(|it| it.get_mut(topic));
                streams.for_each(|stream| stream.pace.stop(None));
            }
            Scope::Everything => self.all_streams().for_each(|stream| stream.pace.stop(None)),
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
                .for_each(|stream| stream.pace = Pace::default());
        }
    }
}

impl Observer for Learner {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) if event.origin != Origin::Recap => {
                self.advance(event.time);
                self.take(&event);
            }
            Observation::Tick(time) => self.advance(time),
            Observation::Ready(time) => {
                // While it attached, messages went by unclaimed.
                self.all_streams()
                    .for_each(|stream| stream.pace = Pace::default());
                self.watched = Some((time, time));
            }
            Observation::SimulatedTime(is_simulated) => self.set_clock(is_simulated),
            Observation::GapOpened(_, gap) => self.open_gap(gap),
            Observation::GapClosed { id, .. } => {
                if let Some(scope) = self.open_gaps.remove(&id) {
                    self.lose_sight(&scope);
                }
            }
            _ => {}
        }
    }
}
