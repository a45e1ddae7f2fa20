//! Which messages a recording may hold. The console watches every topic to measure its rate,
//! but a topic that no rule names must not be written to disk.

use rosmon_event::{Demand, Name, NameMap};

/// The table only saves work, and is emptied when it grows past this.
const MAX_TOPICS: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    /// That a message was sent, but not what it held.
    Event,
    Message,
}

pub struct TopicScope {
    demand: Demand,
    /// The demand is that of rules, and not of a count of all traffic.
    has_rules: bool,
    known: NameMap<Name, Keep>,
}

impl TopicScope {
    pub fn new(demand: Demand, has_rules: bool) -> Self {
        let known = NameMap::default();
        Self {
            demand,
            has_rules,
            known,
        }
    }

    pub fn set_demand(&mut self, demand: Demand) {
        *self = Self::new(demand, self.has_rules);
    }

    pub fn of(&mut self, topic: &Name) -> Keep {
        if let Some(keep) = self.known.get(topic) {
            return *keep;
        }
        let keep = match self.demand.for_topic(topic) {
            None => Keep::Nothing,
            Some(wanted) if self.has_rules || wanted.needs_definition() => Keep::Message,
            Some(_) => Keep::Event,
        };
        if self.known.len() == MAX_TOPICS {
            self.known.clear();
        }
        self.known.insert(topic.clone(), keep);
        keep
    }
}
