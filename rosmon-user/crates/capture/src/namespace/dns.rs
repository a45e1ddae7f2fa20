//! Asking a container's name servers, which alone know names such as Docker Compose's services.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};
use std::time::{Duration, Instant};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, TYPE};

const PORT: u16 = 53;
const MAX_SERVERS: usize = 3;
const MAX_DOMAINS: usize = 6;
const MAX_ADDRESSES: usize = 16;
const QUERY_TIMEOUT: Duration = Duration::from_millis(700);
/// No query for a name starts later than this after the first.
const NAME_TIMEOUT: Duration = Duration::from_millis(1200);

/// What a resolv.conf says.
pub struct NameServers {
    addresses: Vec<IpAddr>,
    domains: Vec<String>,
    /// A name with this many dots is tried as it stands before the domains are added.
    dots: usize,
}

impl NameServers {
    pub fn parse(text: &str) -> Self {
        let (mut addresses, mut domains, mut dots) = (Vec::new(), Vec::new(), 1);
        for line in text.lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some("nameserver") => {
                    addresses.extend(words.next().and_then(|word| word.parse::<IpAddr>().ok()));
                }
                Some("search" | "domain") => {
                    domains = words.take(MAX_DOMAINS).map(str::to_owned).collect();
                }
                Some("options") => {
                    let given = words.find_map(|word| word.strip_prefix("ndots:")?.parse().ok());
                    dots = given.unwrap_or(dots);
                }
                _ => {}
            }
        }
        addresses.truncate(MAX_SERVERS);
        if addresses.is_empty() {
            addresses.push(Ipv4Addr::LOCALHOST.into());
        }
        Self {
            addresses,
            domains,
            dots,
        }
    }

    pub fn resolve(&self, host: &str) -> Vec<IpAddr> {
        let started = Instant::now();
        let ask_servers = |name: &str, kind| {
            let servers = self.addresses.iter();
            servers
                .take_while(|_| started.elapsed() < NAME_TIMEOUT)
                .find_map(|&server| ask(server, name, kind))
                .filter(|addresses| !addresses.is_empty())
        };
        self.candidates(host)
            .iter()
            .find_map(|name| ask_servers(name, TYPE::A).or_else(|| ask_servers(name, TYPE::AAAA)))
            .unwrap_or_default()
    }

    fn candidates(&self, host: &str) -> Vec<String> {
        if let Some(absolute) = host.strip_suffix('.') {
            return vec![absolute.to_owned()];
        }
        let domains = self.domains.iter();
        let mut names: Vec<_> = domains.map(|domain| format!("{host}.{domain}")).collect();
        let is_first = host.matches('.').count() >= self.dots;
        names.insert(if is_first { 0 } else { names.len() }, host.to_owned());
        names
    }
}

/// `None` if the server gave no answer.
fn ask(server: IpAddr, name: &str, kind: TYPE) -> Option<Vec<IpAddr>> {
    let mut query = Packet::new_query(RandomState::new().hash_one(name) as u16);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let question = Question::new(Name::new(name).ok()?, kind.into(), CLASS::IN.into(), false);
    query.questions.push(question);
    let any: IpAddr = match server {
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect((server, PORT)).ok()?;
    socket.set_read_timeout(Some(QUERY_TIMEOUT)).ok()?;
    socket.send(&query.build_bytes_vec().ok()?).ok()?;
    let mut buffer = [0; 1500];
    let length = socket.recv(&mut buffer).ok()?;
    let reply = Packet::parse(&buffer[..length]).ok()?;
    let addresses = reply.answers.iter().filter_map(|it| match &it.rdata {
        RData::A(record) => Some(IpAddr::V4(record.address.into())),
        RData::AAAA(record) => Some(IpAddr::V6(record.address.into()).to_canonical()),
        _ => None,
    });
    (reply.id() == query.id()).then(|| addresses.take(MAX_ADDRESSES).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_tried_in_the_order_that_resolv_conf_gives() {
        let usual = NameServers::parse("domain old\nsearch lab lan\n# search other\n");
        assert_eq!(usual.candidates("arm"), ["arm.lab", "arm.lan", "arm"]);
        assert_eq!(usual.candidates("a.b"), ["a.b", "a.b.lab", "a.b.lan"]);
        assert_eq!(usual.candidates("arm."), ["arm"]);

        let docker = NameServers::parse("search lan\noptions edns0 ndots:0\n");
        assert_eq!(docker.candidates("arm"), ["arm", "arm.lan"]);
    }
}
