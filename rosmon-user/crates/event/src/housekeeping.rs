//! The topics that ROS itself uses, which say nothing about what a robot does.

pub const CLOCK_TOPIC: &str = "/clock";
pub const LOG_TOPIC: &str = "/rosout";

/// What ROS uses such a topic for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Housekeeping {
    /// Every node publishes its log here.
    Log,
    /// One node republishes all logs here.
    CollectedLog,
    /// Every node subscribes to it while time is simulated.
    Clock,
    /// Any subscriber may publish figures about its links here.
    Statistics,
    /// Every ROS 2 node publishes the changes of its parameters here.
    Parameters,
}

/// A checkpoint's fingerprint depends on their order.
const TOPICS: [(&str, Housekeeping); 5] = [
    (LOG_TOPIC, Housekeeping::Log),
    ("/rosout_agg", Housekeeping::CollectedLog),
    (CLOCK_TOPIC, Housekeeping::Clock),
    ("/statistics", Housekeeping::Statistics),
    ("/parameter_events", Housekeeping::Parameters),
];

impl Housekeeping {
    /// `None` for one of the robot's own topics.
    pub fn of(topic: &str) -> Option<Self> {
        let found = TOPICS.iter().find(|(name, _)| *name == topic);
        found.map(|(_, purpose)| *purpose)
    }

    pub fn topics(filter: fn(Self) -> bool) -> impl Iterator<Item = &'static str> {
        (TOPICS.into_iter()).filter_map(move |(name, purpose)| filter(purpose).then_some(name))
    }

    /// A fingerprint has only those that the first release knew, so that its checkpoints still match.
    pub fn is_in_fingerprints(self) -> bool {
        self != Self::Parameters
    }

    /// A picture of the graph leaves it out by default.
    pub fn is_log(self) -> bool {
        matches!(self, Self::Log | Self::CollectedLog | Self::Parameters)
    }

    pub fn any_node_publishes(self) -> bool {
        matches!(self, Self::Log | Self::Statistics | Self::Parameters)
    }

    pub fn any_node_uses(self) -> bool {
        self != Self::CollectedLog
    }
}
