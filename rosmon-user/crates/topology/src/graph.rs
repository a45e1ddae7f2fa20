//! The nodes, registrations and links that exist now, kept up to date from events.

use std::collections::BTreeMap;

use rosmon_event::{Event, EventKind, Key, NAMELESS, Name, Value};

use super::limits::{entry_within_limit, has_overlong_name};
use super::links::{Links, link_publisher};
use super::registrations::{Registrations, Role};

/// Its user attaches data of its own to each node (`N`), registration (`R`) and link (`L`).
#[derive(Default)]
pub struct Graph<N = (), R = (), L = ()> {
    nodes: BTreeMap<Name, N>,
    /// One for each `Role`.
    registrations: [Registrations<R>; 3],
    links: Links<L>,
    omitted: u64,
}

/// The entry that an event made or renewed, or the node that it removed.
pub enum Change<'a, N, R, L> {
    Node(&'a mut N),
    Registration(&'a mut R),
    Link(&'a mut L),
    NodeLeft {
        node: Option<N>,
        registrations: BTreeMap<(Role, Name), R>,
    },
}

impl<N: Default, R: Default, L: Default> Graph<N, R, L> {
    /// Messages change nothing. An event without a node is ignored.
    pub fn apply(&mut self, event: &Event<'_>) -> Option<Change<'_, N, R, L>> {
        let node = event.node?;
        if has_overlong_name(event) {
            self.omitted += 1;
            return None;
        }
        let ends = |topic: &Name| {
            let publisher = link_publisher(event).unwrap_or_else(|| Name::new(NAMELESS));
            (publisher, topic.clone(), node.clone())
        };
        let added = match (event.kind, event.topic) {
            (EventKind::Register, _) => {
                entry_within_limit(&mut self.nodes, node.clone()).map(Change::Node)
            }
            (EventKind::Unregister, _) => return Some(self.remove_node(node)),
            (kind, Some(subject)) if let Some(role) = Role::begun_by(kind) => {
                let table = &mut self.registrations[role as usize];
                // A service has one server.
                let server = (role == Role::Server).then(|| table.nodes_on(subject).next());
                if let Some(earlier) = server.flatten().filter(|it| *it != node).cloned() {
                    table.remove(&earlier, subject);
                }
                table.entry(node, subject).map(|entry| {
                    entry.is_announced = true;
                    Change::Registration(&mut entry.data)
                })
            }
            (kind, Some(subject)) if let Some(role) = Role::ended_by(kind) => {
                self.remove_registration(role, node, subject);
                return None;
            }
            // rosmon's own brief handshake is no part of the robot.
            _ if event.detail(Key::Monitor) == Some(Value::Bool(true)) => return None,
            (EventKind::Connect, Some(topic)) => {
                self.links.open(ends(topic), event).map(Change::Link)
            }
            (EventKind::Disconnect, Some(topic)) => {
                self.links.close(ends(topic));
                let table = &mut self.registrations[Role::Subscriber as usize];
                if table
                    .get_mut(node, topic)
                    .is_some_and(|it| !it.is_announced)
                {
                    table.remove(node, topic);
                }
                return None;
            }
            _ => return None,
        };
        self.omitted += u64::from(added.is_none());
        added
    }

    /// Adds a registration that only traffic shows. `None` if there is no room for it.
    pub fn infer(&mut self, role: Role, node: &Name, topic: &Name) -> Option<&mut R> {
        let entry = self.registrations[role as usize].entry(node, topic);
        self.omitted += u64::from(entry.is_none());
        entry.map(|it| &mut it.data)
    }

    fn remove_node(&mut self, node: &Name) -> Change<'_, N, R, L> {
        let mut registrations = BTreeMap::new();
        for role in Role::ALL {
            for subject in self.registrations[role as usize].subjects_of(node) {
                let data = self.remove_registration(role, node, &subject);
                registrations.extend(data.map(|it| ((role, subject), it)));
            }
        }
        let node = self.nodes.remove(node);
        Change::NodeLeft {
            node,
            registrations,
        }
    }

    /// A hidden link ends with the registration at either of its ends.
    fn remove_registration(&mut self, role: Role, node: &Name, subject: &Name) -> Option<R> {
        match role {
            Role::Publisher => self.links.remove_hidden_from(node, subject),
            Role::Subscriber => self.links.remove_hidden_to(node, subject),
            Role::Server => {}
        }
        self.registrations[role as usize].remove(node, subject)
    }

    pub fn nodes(&self) -> &BTreeMap<Name, N> {
        &self.nodes
    }

    pub fn registrations(&self, role: Role) -> &Registrations<R> {
        &self.registrations[role as usize]
    }

    pub fn links(&self) -> &Links<L> {
        &self.links
    }

    /// How many entries were refused, past a limit.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    pub(super) fn publication_mut(&mut self, node: &Name, topic: &Name) -> Option<&mut R> {
        let found = self.registrations[Role::Publisher as usize].get_mut(node, topic);
        found.map(|it| &mut it.data)
    }

    pub(super) fn publications_mut(&mut self) -> impl Iterator<Item = &mut R> {
        self.registrations[Role::Publisher as usize].data_mut()
    }
}

#[cfg(test)]
mod tests {
    use rosmon_event::{Details, Time};

    use super::*;

    const FROM_CAMERA: (Key, Value<'_>) = (Key::Publisher, Value::Text(b"/camera"));

    fn apply(graph: &mut Graph, node: &str, kind: EventKind, details: Details<'_>) {
        let (node, subject) = (Name::new(node), Name::new("x"));
        let event = Event::new(
            Time::default(),
            kind,
            &node,
            kind.has_topic().then_some(&subject),
        );
        graph.apply(&Event { details, ..event });
    }

    fn nodes(graph: &Graph, role: Role) -> Vec<String> {
        let subject = Name::new("x");
        let nodes = graph.registrations(role).nodes_on(&subject);
        nodes.map(Name::to_string).collect()
    }

    #[test]
    fn a_service_stays_with_its_latest_server_when_the_earlier_one_leaves() {
        let graph = &mut Graph::default();
        apply(graph, "old", EventKind::Advertise, &[]);
        apply(graph, "new", EventKind::Advertise, &[]);
        assert_eq!(nodes(graph, Role::Server), ["/new"]);
        apply(graph, "old", EventKind::Unadvertise, &[]);
        apply(graph, "old", EventKind::Unregister, &[]);
        assert_eq!(nodes(graph, Role::Server), ["/new"]);
    }

    #[test]
    fn only_a_hidden_link_ends_with_its_publisher() {
        let graph = &mut Graph::default();
        apply(graph, "camera", EventKind::Publish, &[]);
        apply(graph, "near", EventKind::Connect, &[FROM_CAMERA]);
        let hidden = (Key::Hidden, Value::Text(b"between other hosts"));
        apply(graph, "far", EventKind::Connect, &[FROM_CAMERA, hidden]);
        apply(graph, "camera", EventKind::Unregister, &[]);
        let left: Vec<_> = graph
            .links()
            .iter()
            .map(|(ends, ())| ends.2.as_str())
            .collect();
        assert_eq!(left, ["/near"]);
    }

    #[test]
    fn only_an_inferred_subscription_ends_with_its_link() {
        let graph = &mut Graph::default();
        apply(graph, "viewer", EventKind::Subscribe, &[]);
        for node in ["viewer", "intruder"] {
            graph.infer(Role::Subscriber, &Name::new(node), &Name::new("x"));
        }
        assert_eq!(nodes(graph, Role::Subscriber), ["/intruder", "/viewer"]);
        for node in ["viewer", "intruder"] {
            apply(graph, node, EventKind::Disconnect, &[FROM_CAMERA]);
        }
        assert_eq!(nodes(graph, Role::Subscriber), ["/viewer"]);
    }
}
