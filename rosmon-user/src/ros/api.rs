//! What the master's and the nodes' XML-RPC calls mean.

use super::xmlrpc::{Call, Reply, Value};
use crate::event::Name;

pub const DEFAULT_MASTER_PORT: u16 = 11311;
pub const USE_SIM_TIME: &str = "/use_sim_time";
/// A longer name is kept, and shown, only this far.
const MAX_NAME: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Publisher,
    Subscriber,
    Service,
}

/// A call that can change who the master knows, or whose time counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MasterCall {
    pub node: Name,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Register {
        role: Role,
        key: Name,
        api: String,
        type_name: Option<String>,
    },
    Unregister {
        role: Role,
        key: Name,
    },
    /// `subscribeParam` registers no topic or service, but does take the name.
    TakeName {
        api: String,
    },
    /// `/use_sim_time` is set, or deleted.
    SimulateTime(bool),
}

impl MasterCall {
    pub fn parse(call: &Call) -> Option<Self> {
        let text = |position: usize| call.params.get(position)?.as_str().map(bounded);
        let node = Name::new(text(0)?);
        let key = || Some(resolve(text(1)?, &node));
        let register = |role| {
            let type_name = text(2)
                .filter(|_| role == Role::Publisher)
                .map(str::to_owned);
            Some(Change::Register {
                role,
                key: key()?,
                api: text(3)?.to_owned(),
                type_name,
            })
        };
        let unregister = |role| Some(Change::Unregister { role, key: key()? });
        let change = match call.method.as_str() {
            "registerPublisher" => register(Role::Publisher)?,
            "registerSubscriber" => register(Role::Subscriber)?,
            "registerService" => register(Role::Service)?,
            "unregisterPublisher" => unregister(Role::Publisher)?,
            "unregisterSubscriber" => unregister(Role::Subscriber)?,
            "unregisterService" => unregister(Role::Service)?,
            "setParam" => Change::SimulateTime(match (key()?.as_str(), call.params.get(2)?) {
                (USE_SIM_TIME, value) => is_true(value),
                ("/", all) => all.member(&USE_SIM_TIME[1..]).is_some_and(is_true),
                _ => return None,
            }),
            "deleteParam" if key()?.as_str() == USE_SIM_TIME => Change::SimulateTime(false),
            "subscribeParam" => Change::TakeName {
                api: text(1)?.to_owned(),
            },
            _ => return None,
        };
        Some(Self { node, change })
    }

    /// An unregistration that removed nothing still succeeds, with a count of 0.
    pub fn took_effect(&self, reply: &Reply) -> bool {
        let is_void =
            matches!(self.change, Change::Unregister { .. }) && reply.value == Value::Int(0);
        reply.code == 1 && !is_void
    }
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

/// Where an XML-RPC server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    /// roscpp writes an IPv6 address without its brackets, which URL parsers refuse.
    pub fn parse(uri: &str) -> Option<Self> {
        let authority = uri
            .trim()
            .split_once("://")
            .map_or(uri, |(_, rest)| rest)
            .split('/')
            .next()?;
        let (host, port) = authority.rsplit_once(':')?;
        let host = host.trim_start_matches('[').trim_end_matches(']');
        (!host.is_empty()).then_some(Self {
            host: host.to_owned(),
            port: port.parse().ok()?,
        })
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

/// One link, as a node's `getBusInfo` lists it.
#[derive(Debug, PartialEq, Eq)]
pub struct BusRow {
    pub topic: Name,
    /// The answering node's own part in it.
    pub role: Role,
    /// A subscriber's name, or a publisher's API URI.
    pub peer: String,
    pub transport: String,
    /// The node's own port and its peer's.
    pub ports: Option<(u16, u16)>,
}

impl BusRow {
    pub fn parse(row: &Value) -> Option<Self> {
        let text = |position: usize| row.as_array()?.get(position)?.as_str().map(bounded);
        Some(Self {
            topic: Name::new(text(4)?),
            role: if text(2)? == "o" {
                Role::Publisher
            } else {
                Role::Subscriber
            },
            peer: text(1)?.to_owned(),
            transport: text(3)?.to_owned(),
            ports: text(6).and_then(ports),
        })
    }
}

/// From `TCPROS connection on port 41374 to [127.0.0.1:40623 on socket 6]`.
fn ports(info: &str) -> Option<(u16, u16)> {
    let (own, rest) = info
        .strip_prefix("TCPROS connection on port ")?
        .split_once(" to [")?;
    let (_, peer) = rest.split_once(" on socket")?.0.rsplit_once(':')?;
    Some((own.parse().ok()?, peer.parse().ok()?))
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

    #[test]
    fn uris_of_each_client_library_give_their_host_and_port() {
        for (uri, host) in [
            ("http://robot:4242/", "robot"),
            ("http://[::1]:4242", "::1"),
            ("http://fd00::1:4242/", "fd00::1"),
            ("robot:4242", "robot"),
        ] {
            assert_eq!(
                Endpoint::parse(uri),
                Some(Endpoint {
                    host: host.into(),
                    port: 4242
                })
            );
        }
        assert_eq!(Endpoint::parse("http://robot/"), None);
    }

    #[test]
    fn an_unconnected_row_has_no_ports() {
        let info = "TCPROS connection on port 41374 to [::1:40623 on socket 6]";
        assert_eq!(ports(info), Some((41374, 40623)));
        assert_eq!(
            ports("TCPROS connection on port None to [None:None on socket None]"),
            None
        );
    }
}
