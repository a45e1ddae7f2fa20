//! What a node says of its links.

use rosmon_event::Name;

use super::{Endpoint, Role, bounded};
use crate::xmlrpc::Value;

/// One link, as a node's `getBusInfo` lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusRow {
    /// The node's own number for it.
    pub id: Option<i64>,
    pub topic: Name,
    /// The answering node's own part in it.
    pub role: Role,
    /// A subscriber's name, or a publisher's API URI.
    pub peer: String,
    pub transport: String,
    /// The node's own port and its peer's.
    pub ports: Option<(u16, u16)>,
    /// Where a UDPROS link's datagrams go. Its subscriber gives no host.
    pub inbox: Option<Endpoint>,
}

impl BusRow {
    pub fn parse(row: &Value) -> Option<Self> {
        let text = |position: usize| row.as_array()?.get(position)?.as_str().map(bounded);
        Some(Self {
            id: row.as_array()?.first()?.as_int(),
            topic: Name::new(text(4)?),
            role: if text(2)? == "o" {
                Role::Publisher
            } else {
                Role::Subscriber
            },
            peer: text(1)?.to_owned(),
            transport: text(3)?.to_owned(),
            ports: text(6).and_then(ports),
            inbox: text(6).and_then(inbox),
        })
    }
}

/// How many messages a publisher has queued on a link, by its reply to `getBusStats`. roscpp
/// gives the statistics bare, without the usual code and text before them.
pub fn messages_sent(reply: &Value, link: i64) -> Option<u32> {
    let topics = reply.as_array()?.first()?.as_array()?;
    let links = topics
        .iter()
        .filter_map(|it| it.as_array()?.last()?.as_array());
    let mut links = links.flatten().filter_map(Value::as_array);
    let own = links.find(|it| it.first().and_then(Value::as_int) == Some(link))?;
    Some(own.get(3)?.as_int()? as u32)
}

/// From `TCPROS connection on port 41374 to [127.0.0.1:40623 on socket 6]`.
fn ports(info: &str) -> Option<(u16, u16)> {
    let (own, rest) = info
        .strip_prefix("TCPROS connection on port ")?
        .split_once(" to [")?;
    let (_, peer) = rest.split_once(" on socket")?.0.rsplit_once(':')?;
    Some((own.parse().ok()?, peer.parse().ok()?))
}

/// From `UDPROS connection on port 51202 to [robot:40623 on socket 9]`, or the
/// subscriber's `UDPROS connection on port 40623 to []`.
fn inbox(info: &str) -> Option<Endpoint> {
    let (own, rest) = info
        .strip_prefix("UDPROS connection on port ")?
        .split_once(" to [")?;
    let (host, port) = match rest.split_once(" on socket") {
        Some((peer, _)) => peer.rsplit_once(':')?,
        None => ("", own),
    };
    Some(Endpoint {
        host: host.to_owned(),
        port: port.parse().ok().filter(|&port| port != 0)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
