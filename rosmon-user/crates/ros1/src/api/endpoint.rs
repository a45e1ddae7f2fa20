//! The URIs of masters and nodes.

use std::net::IpAddr;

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

    /// Whether it names the caller's own host, wherever that is.
    pub fn is_loopback(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost")
            || self.host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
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

#[cfg(test)]
mod tests {
    use super::*;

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
}
