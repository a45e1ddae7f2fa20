//! What the graph offers so that it can share a loop with another protocol.

use rosmon_event::Observation;
use rosmon_protocol::Joinable;

use super::Graph;

impl Joinable for Graph<'_> {
    /// That takes a sign of ROS 2, and not only of DDS.
    fn has_found_graph(&self) -> bool {
        self.has_found_graph
    }

    fn describe(&self) -> String {
        match (self.has_found_graph, self.domains.watched) {
            (true, Some(domain)) => format!("ROS 2 (domain {domain})"),
            (true, None) => "ROS 2".to_owned(),
            (false, Some(domain)) => format!("ROS 2 nodes in domain {domain}"),
            (false, None) => "ROS 2 nodes".to_owned(),
        }
    }

    fn recap(&mut self) {
        self.nodes.recap(&mut self.emitter);
        if self.has_found_graph {
            self.params.recap(&mut self.emitter);
        }
    }

    fn hold_newcomers(&mut self) {
        self.holds_newcomers = true;
    }

    fn can_attach_newcomers(&self) -> bool {
        (self.newcomers.as_ref())
            .is_some_and(|(_, wait)| wait.end(self.is_fetching()) <= self.emitter.now)
    }

    /// Tells the properties that wait what an attach at this moment would.
    fn attach_newcomers(&mut self) {
        let now = self.emitter.now;
        (self.newcomers, self.emitter.is_for_newcomers) = (None, true);
        self.emitter.observe(Observation::Attaching);
        if self.has_found_graph {
            self.emitter.observe(Observation::JoinedLate(now));
        }
        self.recap();
        self.endpoints.recap(&self.participants, &mut self.emitter);
        self.emit_latched();
        self.emitter.observe(Observation::Ready(now));
        self.emitter.is_for_newcomers = false;
    }
}
