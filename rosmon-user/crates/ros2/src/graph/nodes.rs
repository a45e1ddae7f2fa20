//! The events of nodes and their registrations.
//!
//! ROS 2 lets two nodes share a name, and a node have two publishers on one topic. Rules know only
//! names, so an event comes with the first of each and after the last.

use std::collections::BTreeMap;
use std::sync::Arc;

use rosmon_event::{Actor, Departure, Event, EventKind, Key, Name, Origin};

use super::emitter::{Emitter, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Publisher,
    Subscriber,
    Server,
}

impl Role {
    /// The events of its start and its end.
    fn events(self) -> (EventKind, EventKind) {
        match self {
            Self::Publisher => (EventKind::Publish, EventKind::Unpublish),
            Self::Subscriber => (EventKind::Subscribe, EventKind::Unsubscribe),
            Self::Server => (EventKind::Advertise, EventKind::Unadvertise),
        }
    }
}

#[derive(Default)]
struct Node {
    /// Of each that has the name, the latest last.
    actors: Vec<Arc<Actor>>,
    /// Each with its type, and how many endpoints it has.
    registrations: BTreeMap<(Role, Name), (String, usize)>,
}

#[derive(Default)]
pub struct Nodes {
    live: BTreeMap<Name, Node>,
}

fn emit_start(
    who: (&Name, &Actor),
    (role, subject): &(Role, Name),
    datatype: &str,
    origin: Origin,
    emitter: &mut Emitter<'_>,
) {
    let details = [(Key::Datatype, text(datatype))];
    emitter.emit(Event {
        details: if *role == Role::Publisher {
            &details
        } else {
            &[]
        },
        ..emitter.event(role.events().0, who, Some(subject), origin)
    });
}

impl Node {
    fn describe(&self, name: &Name, origin: Origin, emitter: &mut Emitter<'_>) {
        if let Some(actor) = self.actors.last() {
            emitter.emit(emitter.event(EventKind::Register, (name, actor), None, origin));
            for (registration, (datatype, _)) in &self.registrations {
                emit_start((name, actor), registration, datatype, origin, emitter);
            }
        }
    }
}

impl Nodes {
    pub fn is_live(&self, name: &Name) -> bool {
        self.live.contains_key(name)
    }

    pub fn register(
        &mut self,
        name: &Name,
        actor: &Arc<Actor>,
        origin: Origin,
        emitter: &mut Emitter<'_>,
    ) {
        let node = self.live.entry(name.clone()).or_default();
        node.actors.push(actor.clone());
        if node.actors.len() == 1 {
            node.describe(name, origin, emitter);
        }
    }

    /// Its endpoints have been removed. Without a `reason` there is no event.
    pub fn unregister(
        &mut self,
        name: &Name,
        actor: &Arc<Actor>,
        reason: Option<Departure>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(node) = self.live.get_mut(name) else {
            return;
        };
        let own = node.actors.iter().position(|it| it == actor);
        node.actors.remove(own.unwrap_or(0));
        // A crash is news even if the node has been started again already.
        if reason == Some(Departure::Crashed) || (reason.is_some() && node.actors.is_empty()) {
            let event = emitter.event(EventKind::Unregister, (name, actor), None, Origin::Seen);
            emitter.emit(Event { reason, ..event });
            node.describe(name, Origin::Seen, emitter);
        }
        if node.actors.is_empty() {
            self.live.remove(name);
        }
    }

    pub fn add(
        &mut self,
        (name, actor): (&Name, &Actor),
        registration: (Role, Name),
        datatype: String,
        origin: Origin,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(node) = self.live.get_mut(name) else {
            return;
        };
        if !node.registrations.contains_key(&registration) {
            emit_start((name, actor), &registration, &datatype, origin, emitter);
        }
        node.registrations
            .entry(registration)
            .or_insert((datatype, 0))
            .1 += 1;
    }

    pub fn remove(
        &mut self,
        name: &Name,
        registration: &(Role, Name),
        emitter: &mut Emitter<'_>,
    ) -> Option<()> {
        let node = self.live.get_mut(name)?;
        let (_, count) = node.registrations.get_mut(registration)?;
        *count -= 1;
        if *count == 0 {
            node.registrations.remove(registration);
            let (role, subject) = registration;
            let who = (name, &**node.actors.last()?);
            emitter.emit(emitter.event(role.events().1, who, Some(subject), Origin::Seen));
        }
        Some(())
    }

    pub fn recap(&self, emitter: &mut Emitter<'_>) {
        for (name, node) in &self.live {
            node.describe(name, Origin::Recap, emitter);
        }
    }
}
