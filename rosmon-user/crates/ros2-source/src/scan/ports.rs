//! Which domains a DDS program is in, by its UDP ports.
//!
//! Such a program may have other sockets too, as a lidar's driver does. rosmon sends to the ports
//! that are named here, so a port is left out if in doubt.

use std::collections::BTreeSet;

use crate::domains::MAX_DOMAIN;
use crate::program::Vendor;

// The standard's mapping: a domain has two multicast ports, then two ports for each participant.
const FIRST_PORT: u16 = 7400;
const PORTS_PER_DOMAIN: u16 = 250;
const UNICAST_OFFSET: u16 = 10;
/// Linux hands out the ports from here up, so any program may have one by chance.
const FIRST_RANDOM_PORT: u16 = 32_768;
/// An Ouster lidar sends to this port and the next, which are also participant 46's in domain 0.
const OUSTER_PORT: u16 = 7502;

#[derive(Debug, PartialEq, Eq)]
pub struct Membership {
    pub domain: u32,
    /// Its unicast port for discovery. Without one, multicast reaches it.
    pub port: Option<u16>,
}

/// A port's domain, and its place among that domain's ports.
fn place(port: u16) -> Option<(u32, u16)> {
    let above = port.checked_sub(FIRST_PORT)?;
    let domain = u32::from(above / PORTS_PER_DOMAIN);
    (domain <= MAX_DOMAIN).then_some((domain, above % PORTS_PER_DOMAIN))
}

/// The domain and the first port of each pair that could be a participant's.
pub fn unicast_pairs(ports: &BTreeSet<u16>) -> impl Iterator<Item = (u32, u16)> {
    ports.iter().filter_map(|&port| {
        let (domain, offset) = place(port)?;
        let is_pair =
            offset >= UNICAST_OFFSET && offset % 2 == 0 && ports.contains(&port.checked_add(1)?);
        (is_pair && port != OUSTER_PORT).then_some((domain, port))
    })
}

pub fn multicast_ports(ports: &BTreeSet<u16>) -> impl Iterator<Item = (u32, u16)> {
    let multicast = |&port: &u16| Some((place(port).filter(|(_, offset)| *offset == 0)?.0, port));
    ports.iter().filter_map(multicast)
}

/// `expected` is the domain that its environment names. A program may choose another.
pub fn memberships(ports: &BTreeSet<u16>, vendor: Vendor, expected: u32) -> Vec<Membership> {
    let pair_in = |domain| unicast_pairs(ports).find(|(own, _)| *own == domain);
    let by_multicast = multicast_ports(ports).filter_map(|(domain, port)| {
        let pair = pair_in(domain);
        let is_sure = domain == expected || pair.is_some() || ports.contains(&(port + 1));
        // With multicast, Cyclone DDS may take random ports, and a pair is then some other code's.
        let port = pair
            .filter(|_| vendor != Vendor::Cyclone)
            .map(|(_, port)| port);
        is_sure.then_some(Membership { domain, port })
    });
    let by_multicast: Vec<_> = by_multicast.collect();
    if !by_multicast.is_empty() {
        return by_multicast;
    }
    let chosen = || unicast_pairs(ports).find(|(_, port)| *port < FIRST_RANDOM_PORT);
    let pair = pair_in(expected).or_else(chosen);
    Vec::from_iter(pair.map(|(domain, port)| Membership {
        domain,
        port: Some(port),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Vendor::{Cyclone, FastDds};

    fn found(ports: &[u16], vendor: Vendor, expected: u32) -> Vec<(u32, Option<u16>)> {
        let found = memberships(&ports.iter().copied().collect(), vendor, expected);
        found.iter().map(|it| (it.domain, it.port)).collect()
    }

    #[test]
    fn the_standard_ports_name_the_domain_whatever_the_environment_says() {
        assert_eq!(
            found(&[7400, 7412, 7413, 40001], FastDds, 0),
            [(0, Some(7412))]
        );
        assert_eq!(found(&[9150, 9160, 9161], FastDds, 0), [(7, Some(9160))]);
        assert_eq!(found(&[9162, 9163, 51234], Cyclone, 0), [(7, Some(9162))]);
        assert_eq!(
            found(&[65400, 65410, 65411], FastDds, 0),
            [(232, Some(65410))]
        );
        let bridge = [7400, 7410, 7411, 7650, 7660, 7661];
        assert_eq!(
            found(&bridge, FastDds, 0),
            [(0, Some(7410)), (1, Some(7660))]
        );
    }

    #[test]
    fn a_drivers_own_ports_get_nothing() {
        assert_eq!(
            found(&[7400, 7401, 7502, 7503, 45000], Cyclone, 0),
            [(0, None)]
        );
        assert_eq!(
            found(&[7400, 7401, 7600, 7601, 45000], Cyclone, 0),
            [(0, None)]
        );
        assert_eq!(
            found(&[7400, 7502, 7503, 7520, 7521], FastDds, 0),
            [(0, Some(7520))]
        );
        assert_eq!(
            found(&[2368, 8160, 8161, 9160, 9161], FastDds, 7),
            [(7, Some(9160))]
        );
    }

    #[test]
    fn a_random_port_makes_no_domain() {
        assert_eq!(found(&[7400, 7401, 40150], Cyclone, 0), [(0, None)]);
        assert_eq!(found(&[40160, 40161, 65535], FastDds, 0), []);
    }
}
