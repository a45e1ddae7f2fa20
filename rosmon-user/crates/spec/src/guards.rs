//! The built-in guards.

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../../specs/guards/", $name, ".rosmon")))),*]
    };
}

/// Each one's name and text, in the summary's order.
pub const GUARDS: [(&str, &str); 8] = embedded![
    "forged_registration",
    "forged_unregistration",
    "forged_master_call",
    "name_takeover",
    "service_takeover",
    "unregistered_link",
    "remote_shutdown",
    "node_crashed",
];

/// The only one that has anything to check in a graph without a master.
pub const MASTERLESS_GUARD: &str = "node_crashed";
