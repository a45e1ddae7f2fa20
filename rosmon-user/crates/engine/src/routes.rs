//! What each kind of event does, worked out the first time that it is seen.

use hashbrown::HashTable;
use rosmon_event::{Event, EventKind, Name};

use crate::property::{Plan, RunningProperty};
use crate::slot::Slot;
use crate::variables::Variables;

/// Anonymous nodes bring new names for ever, so the cache starts over at this size.
const MAX_ROUTES: usize = 16_384;
/// And after so many nodes have left, whose routes would otherwise pile up for hours.
const MAX_DEPARTURES: usize = 32;

struct Key {
    kind: EventKind,
    node: Option<Name>,
    topic: Option<Name>,
    superseded: bool,
}

pub struct Route {
    pub updates: Vec<Slot>,
    /// The index of each property that it steps, and how.
    pub steps: Vec<(usize, Plan)>,
    /// Those of them whose margin is to be taken before the event changes it.
    pub sampled: Vec<usize>,
}

#[derive(Default)]
pub struct Routes {
    known: HashTable<(Key, Route)>,
    leads_from_receive: Option<bool>,
    departures: usize,
}

impl Key {
    #[inline]
    fn fits(&self, event: &Event<'_>) -> bool {
        (self.kind, self.superseded) == (event.kind, event.superseded)
            && self.topic.as_ref() == event.topic
            && self.node.as_ref() == event.node
    }
}

fn hash_of(kind: EventKind, node: Option<&Name>, topic: Option<&Name>) -> u64 {
    let [node, topic] = [node, topic].map(|name| name.map_or(0, Name::hash_code));
    (node.rotate_left(17) ^ topic).wrapping_add(kind as u64)
}

impl Routes {
    pub fn leads_from_receive(
        &mut self,
        properties: &[RunningProperty],
        variables: &Variables,
    ) -> bool {
        *self.leads_from_receive.get_or_insert_with(|| {
            let mut stepping = properties.iter().flat_map(|it| it.triggers().wanted());
            stepping.any(|(kind, _)| kind == EventKind::Receive)
                || variables.are_fed_by(EventKind::Receive)
        })
    }

    #[inline]
    pub fn of(
        &mut self,
        event: &Event<'_>,
        properties: &[RunningProperty],
        variables: &Variables,
    ) -> &Route {
        self.departures += usize::from(event.kind == EventKind::Unregister);
        if self.known.len() > MAX_ROUTES || self.departures > MAX_DEPARTURES {
            self.known.clear();
            self.departures = 0;
        }
        let hash = hash_of(event.kind, event.node, event.topic);
        match self.known.find_entry(hash, |(key, _)| key.fits(event)) {
            Ok(known) => &known.into_mut().1,
            Err(absent) => add(absent.into_table(), hash, event, properties, variables),
        }
    }
}

#[cold]
fn add<'a>(
    routes: &'a mut HashTable<(Key, Route)>,
    hash: u64,
    event: &Event<'_>,
    properties: &[RunningProperty],
    variables: &Variables,
) -> &'a Route {
    let key = Key {
        kind: event.kind,
        node: event.node.cloned(),
        topic: event.topic.cloned(),
        superseded: event.superseded,
    };
    let updates = variables.affected_by(event);
    let plans = (0..).zip(properties);
    let steps =
        plans.filter_map(|(index, property)| Some((index, property.plan(event, &updates)?)));
    let mut steps: Vec<_> = steps.collect();
    steps.shrink_to_fit();
    let stepped = steps.iter().map(|(index, _)| *index);
    let route = Route {
        sampled: stepped
            .filter(|&it| properties[it].needs_samples(variables))
            .collect(),
        steps,
        updates,
    };
    let rehash = |(key, _): &(Key, _)| hash_of(key.kind, key.node.as_ref(), key.topic.as_ref());
    &routes
        .insert_unique(hash, (key, route), rehash)
        .into_mut()
        .1
}

#[test]
fn the_routes_of_nodes_that_have_left_do_not_pile_up() {
    use rosmon_event::Time;

    let (mut routes, variables) = (Routes::default(), Variables::default());
    for number in 0..1000 {
        let node = Name::new(&format!("/anonymous_{number}"));
        for kind in [EventKind::Register, EventKind::Unregister] {
            let event = Event::new(Time::default(), kind, &node, None);
            routes.of(&event, &[], &variables);
        }
        assert!(routes.known.len() < 100);
    }
}
