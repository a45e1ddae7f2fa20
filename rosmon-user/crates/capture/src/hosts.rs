//! Whether an address is this host's.

use std::net::IpAddr;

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
