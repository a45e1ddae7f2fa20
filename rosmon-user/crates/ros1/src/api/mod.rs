//! What the master's and the nodes' XML-RPC calls mean.

mod bus;
mod endpoint;
mod master;
mod node;

pub use bus::{BusRow, messages_sent};
pub use endpoint::Endpoint;
pub use master::{Change, MasterCall};
pub use node::NodeCall;
use rosmon_event::Name;

use super::xmlrpc::Value;

/// The caller id that the master gives.
pub const MASTER: &str = "/master";
pub const DEFAULT_MASTER_PORT: u16 = 11311;
/// The longest that a node has cause for lists its links, at some 500 bytes each.
pub const MAX_NODE_REPLY_BYTES: usize = 4 << 20;
pub const USE_SIM_TIME: &str = "/use_sim_time";
/// A longer name is kept, and shown, only this far.
const MAX_NAME: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Publisher,
    Subscriber,
    Service,
}

pub fn is_true(flag: &Value) -> bool {
    matches!(flag, Value::Bool(true) | Value::Int(1))
}

fn bounded(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME)]
}

/// A name as it comes from the wire.
pub fn wire_name(text: &str) -> Name {
    Name::new(bounded(text))
}

/// As the master resolves a name that `node` gives.
fn resolve(name: &str, node: &Name) -> Name {
    let node = node.as_str();
    let namespace = node
        .trim_end_matches('/')
        .rsplit_once('/')
        .map_or("", |(before, _)| before);
    let (base, rest) = match name.strip_prefix('~') {
        Some(private) => (node, private),
        None if name.starts_with('/') => ("", name),
        None => (namespace, name),
    };
    let parts = base
        .split('/')
        .chain(rest.split('/'))
        .filter(|part| !part.is_empty());
    Name::new(&parts.collect::<Vec<_>>().join("/"))
}

/// A list of nodes' API URIs, as the master gives it.
pub fn uris(list: &Value) -> Option<Vec<String>> {
    let uris = list.as_array()?.iter().filter_map(Value::as_str);
    Some(uris.map(|it| bounded(it).to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resolve_against_the_caller() {
        for (name, expected) in [
            ("scan", "/ns/scan"),
            ("~scan", "/ns/lidar/scan"),
            ("//a//b/", "/a/b"),
            ("~/x", "/ns/lidar/x"),
        ] {
            assert_eq!(resolve(name, &Name::new("/ns/lidar")).as_str(), expected);
        }
    }
}
