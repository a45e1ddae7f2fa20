//! What each kind of event does, worked out the first time that it is seen.

use super::property::{Plan, RunningProperty};
use super::variables::{Slot, Variables};
use crate::event::{Event, EventKind, Name, NameMap};

/// Anonymous nodes bring new names for ever, so the cache starts over at this size.
const MAX_ROUTES: usize = 16_384;

#[derive(PartialEq, Eq, Hash)]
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
}

#[derive(Default)]
pub struct Routes(NameMap<Key, Route>);

impl Routes {
    pub fn of(
        &mut self,
        event: &Event<'_>,
        properties: &[RunningProperty],
        variables: &Variables,
    ) -> &Route {
        if self.0.len() > MAX_ROUTES {
            self.0.clear();
        }
        let key = Key {
            kind: event.kind,
            node: event.node.cloned(),
            topic: event.topic.cloned(),
            superseded: event.superseded,
        };
        self.0.entry(key).or_insert_with(|| {
            let updates = variables.affected_by(event);
            let plans = (0..).zip(properties);
            let steps = plans
                .filter_map(|(index, property)| Some((index, property.plan(event, &updates)?)));
            Route {
                steps: steps.collect(),
                updates,
            }
        })
    }
}
