//! Whether a caller on another host owns an API URI. That host's processes can't be told apart,
//! so the question is whether the URI leads to it.

use std::net::IpAddr;

use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::Owner;

pub struct RemoteCall {
    peer: IpAddr,
    /// The URI means the caller's own host to the caller, and leads to no process here.
    is_harmless_loopback: bool,
}

impl RemoteCall {
    /// `is_port_vacant` says that nothing listens on the URI's port here.
    pub fn new(peer: IpAddr, api: &Endpoint, is_port_vacant: bool) -> Self {
        Self {
            peer,
            is_harmless_loopback: api.is_loopback() && is_port_vacant,
        }
    }

    /// `addresses` are those of the URI's host.
    pub fn judge(&self, addresses: &[IpAddr]) -> Owner {
        if self.is_harmless_loopback || addresses.contains(&self.peer) {
            return Owner::Genuine(None);
        }
        match locality_of(addresses) {
            Locality::Here => Owner::Forged,
            // Two hosts may use the same port or the same name, and one host may have two addresses.
            Locality::Loopback | Locality::Elsewhere => Owner::Unverified,
        }
    }
}
