//! Whether a host in a URI is this one.

use std::net::IpAddr;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::{name_service, namespace};

/// The monitor's loop waits this long for a name, at most.
const PATIENCE: Duration = Duration::from_millis(250);
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    /// This host, whoever says it.
    Here,
    /// Whichever host says it: `localhost`, or a host name that maps to loopback.
    Loopback,
    /// Another host, or a name that does not resolve.
    Elsewhere,
}

pub fn local_addresses() -> Vec<IpAddr> {
    if_addrs::get_if_addrs()
        .unwrap_or_default()
        .iter()
        .map(if_addrs::Interface::ip)
        .collect()
}

pub fn locality_of(addresses: &[IpAddr]) -> Locality {
    if addresses
        .iter()
        .any(|address| address.is_loopback() || address.is_unspecified())
    {
        Locality::Loopback
    } else if local_addresses()
        .iter()
        .any(|local| addresses.contains(local))
    {
        Locality::Here
    } else {
        Locality::Elsewhere
    }
}

/// As the watched graph's own programs would. It may block for as long as the resolver likes.
pub fn resolve(host: &str) -> Vec<IpAddr> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return vec![address.to_canonical()];
    }
    if let Some(found) = namespace::names().and_then(|names| names.resolve(host)) {
        return found;
    }
    let found = name_service::addresses_of(host);
    // ROS names a node after its host even where that name does not resolve.
    if found.is_empty() && rustix::system::uname().nodename().to_bytes() == host.as_bytes() {
        return vec![std::net::Ipv4Addr::LOCALHOST.into()];
    }
    found
}

/// Look-ups for the monitor's loop, which must not hang on a name from the wire.
#[derive(Default)]
pub struct Hosts {
    known: HashMap<String, (Instant, Vec<IpAddr>)>,
    lookup: Option<JoinHandle<()>>,
}

impl Hosts {
    pub fn locality(&mut self, host: &str) -> Locality {
        locality_of(&self.addresses(host))
    }

    /// None for a name that does not resolve in time.
    pub fn addresses(&mut self, host: &str) -> Vec<IpAddr> {
        if let Ok(address) = host.parse() {
            return vec![address];
        }
        if let Some((_, addresses)) = self
            .known
            .get(host)
            .filter(|(at, _)| at.elapsed() < REMEMBERED_FOR)
        {
            return addresses.clone();
        }
        if self
            .lookup
            .as_ref()
            .is_some_and(|earlier| !earlier.is_finished())
        {
            return Vec::new();
        }
        let ((sender, answer), name) = (mpsc::channel(), host.to_owned());
        self.lookup = thread::Builder::new()
            .spawn(move || drop(sender.send(resolve(&name))))
            .ok();
        let addresses = answer.recv_timeout(PATIENCE);
        self.lookup.take_if(|_| addresses.is_ok());
        let addresses = addresses.unwrap_or_default();
        if self.known.len() == MAX_REMEMBERED {
            self.known.clear();
        }
        self.known
            .insert(host.to_owned(), (Instant::now(), addresses.clone()));
        addresses
    }
}
