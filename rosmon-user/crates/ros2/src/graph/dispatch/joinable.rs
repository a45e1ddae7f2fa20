//! What the graph offers so that it can share a loop with another protocol.

use rosmon_protocol::Joinable;

use super::Graph;

impl Joinable for Graph<'_> {
    fn has_found_graph(&self) -> bool {
        Graph::has_found_graph(self)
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
        Graph::recap(self);
    }

    fn hold_newcomers(&mut self) {
        Graph::hold_newcomers(self);
    }

    fn can_attach_newcomers(&self) -> bool {
        Graph::can_attach_newcomers(self)
    }

    fn attach_newcomers(&mut self) {
        Graph::attach_newcomers(self);
    }
}
