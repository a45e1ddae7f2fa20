//! What the graph offers so that it can share a loop with another protocol.

use rosmon_event::Observation;
use rosmon_protocol::Joinable;

use super::Graph;

impl Joinable for Graph<'_> {
    /// A master that can't be asked counts, since it hides a graph.
    fn has_found_graph(&self) -> bool {
        self.master.has_found_graph()
            || self.master.is_unreachable()
            || self.capture.as_ref().is_some_and(|it| it.has_seen_link())
    }

    fn describe(&self) -> String {
        match self.master.expected_endpoint() {
            _ if self.has_found_graph() => "ROS 1".to_owned(),
            Some(endpoint) => format!("a ROS 1 master at {endpoint}"),
            None => "a ROS 1 master".to_owned(),
        }
    }

    fn recap(&mut self) {
        self.recap_state();
    }

    fn hold_newcomers(&mut self) {
        self.joining.is_held = true;
    }

    fn can_attach_newcomers(&self) -> bool {
        self.joining.is_surveyed()
    }

    /// Tells the newcomers what an attach at this moment would.
    fn attach_newcomers(&mut self) {
        let now = self.emitter.now;
        self.joining.end(&mut self.emitter);
        self.emitter.is_for_newcomers = true;
        self.emitter.observe(Observation::Attaching);
        if self.master.has_found_graph() {
            self.emitter.observe(Observation::JoinedLate(now));
        }
        self.recap_state();
        let Self {
            emitter,
            connections,
            registry,
            ..
        } = self;
        self.link_events.recap(connections, registry, emitter);
        self.topics.recap(connections, emitter);
        emitter.observe(Observation::Ready(now));
        emitter.is_for_newcomers = false;
    }
}
