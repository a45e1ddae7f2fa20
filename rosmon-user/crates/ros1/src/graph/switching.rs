//! Following another local master, where the user has named none.

use std::net::SocketAddr;

use rosmon_event::{GapId, Name, NameMap, Scope};

use super::taps::Purpose;
use super::{Graph, Request};

/// The watched topics of a graph that was left. Each is a gap until the new graph has it too,
/// or its silence would be counted from the old graph's last message.
#[derive(Default)]
pub struct LeftTopics(NameMap<Name, GapId>);

impl Graph<'_> {
    pub(super) fn follow_master(&mut self, server: SocketAddr) {
        // Its connections were passed over if anything on them could not be read.
        let skipped = self.taps.iter().filter(|(_, tap)| {
            matches!(tap.purpose, Purpose::Skipped) && tap.flow.destination.port() == server.port()
        });
        for id in skipped.map(|(id, _)| id).collect::<Vec<_>>() {
            self.close(id);
        }
        self.other_graphs.forget_callers();
        if self.master.has_left_orphans() {
            return self.master.adopt(server, &mut self.outlet);
        }
        let reason = self.master.leave_for(server, &mut self.outlet);
        self.outlet.request(Request::Notice(reason.clone()));
        for topic in self.registry.topics() {
            if self.types.demand(topic).is_some() {
                let reason = format!("{reason}, where nothing has published {topic} yet");
                let gap = || self.outlet.open_gap(Scope::Topic(topic.clone()), reason);
                self.left_topics.0.entry(topic.clone()).or_insert_with(gap);
            }
        }
        self.leave_graph();
    }

    fn leave_graph(&mut self) {
        let old = self.taps.iter().filter(|(_, tap)| {
            tap.ends.is_some() || matches!(tap.purpose, Purpose::Link(_) | Purpose::Service(_))
        });
        for id in old.map(|(id, _)| id).collect::<Vec<_>>() {
            // Nothing has disconnected.
            self.taps[id].ends = None;
            self.close(id);
        }
        self.hidden_links.clear();
        self.finish_suspicions();
        self.drop_doubts();
        self.params.forget_values();
        self.registry.clear(&mut self.outlet);
        self.follow_consequences();
    }

    pub(super) fn note_topic_returned(&mut self, topic: &Name) {
        if !self.left_topics.0.is_empty()
            && self.registry.live_publishers(topic).next().is_some()
            && let Some(gap) = self.left_topics.0.remove(topic)
        {
            self.outlet.close_gap(gap, false);
        }
    }
}
