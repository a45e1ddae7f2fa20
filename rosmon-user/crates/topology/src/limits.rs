//! The limits that let a picture of the graph be kept for ever.

use std::collections::BTreeMap;

use rosmon_event::{Event, Key, Name, UNKNOWN, Value};

/// Of each kind: nodes, publications, subscriptions, services and links.
pub const MAX_ENTRIES: usize = 100_000;
/// The wire's names are cut at 1,024 bytes, and may then gain a slash and a mark.
const MAX_TEXT_BYTES: usize = 1040;

/// `None` if it is new and the table is full.
pub fn entry_within_limit<K: Ord, V: Default>(
    table: &mut BTreeMap<K, V>,
    key: K,
) -> Option<&mut V> {
    (table.len() < MAX_ENTRIES || table.contains_key(&key)).then(|| table.entry(key).or_default())
}

pub fn has_overlong_name(event: &Event<'_>) -> bool {
    let mut names = [event.node, event.topic].into_iter().flatten();
    names.any(|name| name.as_str().len() > MAX_TEXT_BYTES)
}

/// A detail that is known and is text, cut to the limit.
pub fn text_detail(event: &Event<'_>, key: Key) -> Option<String> {
    match event.detail(key)? {
        Value::Text(bytes) if bytes != UNKNOWN.as_bytes() => {
            Some(String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_TEXT_BYTES)]).into_owned())
        }
        _ => None,
    }
}

/// Sorts before every other name.
pub fn first_name() -> Name {
    Name::new("/")
}
