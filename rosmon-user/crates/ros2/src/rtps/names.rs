//! ROS 2's names, from those that DDS has for them.

use rosmon_event::Name;

pub const NODES_TOPIC: &str = "ros_discovery_info";
pub const NODES_TYPE: &str = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";

/// What a DDS topic carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    Topic(Name),
    Requests(Name),
    Replies(Name),
    /// Each participant's list of its nodes.
    Nodes,
    /// Nothing that ROS knows.
    Other,
}

impl Channel {
    pub fn of(topic: &str) -> Self {
        let between = |prefix, suffix| {
            let name = topic.strip_prefix(prefix)?.strip_suffix(suffix)?;
            (!name.is_empty()).then(|| Name::new(name))
        };
        (between("rt/", "").map(Self::Topic))
            .or_else(|| between("rq/", "Request").map(Self::Requests))
            .or_else(|| between("rr/", "Reply").map(Self::Replies))
            .or_else(|| (topic == NODES_TOPIC).then_some(Self::Nodes))
            .unwrap_or(Self::Other)
    }

    /// Of the topic or the service.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Topic(name) | Self::Requests(name) | Self::Replies(name) => Some(name),
            Self::Nodes | Self::Other => None,
        }
    }
}

/// The other way from `ros_type`.
pub fn dds_type(ros_type: &str) -> String {
    let (scope, name) = ros_type.rsplit_once('/').unwrap_or_default();
    format!("{}::dds_::{name}_", scope.replace('/', "::"))
}

/// `std_msgs::msg::dds_::String_` is `std_msgs/msg/String`.
pub fn ros_type(dds_type: &str) -> String {
    match dds_type.rsplit_once("::dds_::") {
        Some((scope, name)) => {
            let name = name.strip_suffix('_').unwrap_or(name);
            format!("{}/{name}", scope.replace("::", "/"))
        }
        None => dds_type.replace("::", "/"),
    }
}
