//! The built-in guards.

use rosmon_event::Graphs;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../../specs/guards/", $name, ".rosmon")))),*]
    };
}

/// Each one's name and text, in the summary's order.
pub const GUARDS: [(&str, &str); 12] = embedded![
    "forged_registration",
    "forged_unregistration",
    "forged_master_call",
    "name_takeover",
    "service_takeover",
    "unregistered_link",
    "remote_shutdown",
    "node_crashed",
    "duplicate_node",
    "duplicate_server",
    "incompatible_link",
    "remote_change",
];

/// Where a guard has anything to check.
pub fn guarded_by(guard: &str) -> Graphs {
    match guard {
        "node_crashed" | super::GATE_GUARD => Graphs::Both,
        "duplicate_node" | "duplicate_server" | "incompatible_link" | "remote_change" => {
            Graphs::Ros2
        }
        _ => Graphs::Ros1,
    }
}
