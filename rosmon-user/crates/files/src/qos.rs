//! The `offered_qos_profiles` that rosbag2 keeps for each topic: YAML, with an entry for each publisher.

/// Whether a publisher gives its last messages to a late subscriber, as a latched one does.
/// Older bags give a policy as its number.
pub fn is_transient_local(profiles: &str) -> bool {
    let values = profiles.split("durability:").skip(1);
    let mut words =
        values.filter_map(|value| value.trim_start().split([',', '}', ' ', '\r', '\n']).next());
    words.any(|word| matches!(word, "1" | "transient_local"))
}
