//! The socket of one of rosmon's own participants, and what that calls itself.

use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddrV4, UdpSocket};

use anyhow::{Context, Result};
use rosmon_capture::hosts;
use rosmon_ros2::rtps::GuidPrefix;
use rustix::net::sockopt::{set_ip_multicast_if, set_socket_recv_buffer_size};
use rustix::rand::{GetRandomFlags, getrandom};

pub fn local_addresses() -> Vec<Ipv4Addr> {
    let addresses = hosts::local_addresses().into_iter();
    let v4 = addresses.filter_map(|address| match address {
        IpAddr::V4(address) => Some(address),
        IpAddr::V6(_) => None,
    });
    v4.collect()
}

/// Its first two bytes name the vendor, and zero is the standard's for an unknown one.
pub fn random_prefix() -> Result<GuidPrefix> {
    let mut prefix = GuidPrefix::default();
    // Early in a boot, the kernel may have to wait for entropy. The time and the id will do then.
    if getrandom(&mut prefix.0[2..], GetRandomFlags::NONBLOCK).is_err() {
        let now = std::time::UNIX_EPOCH
            .elapsed()
            .context("the clock is before 1970")?;
        prefix.0[2..6].copy_from_slice(&std::process::id().to_le_bytes());
        prefix.0[6..].copy_from_slice(&now.as_nanos().to_le_bytes()[..6]);
    }
    Ok(prefix)
}

pub struct ParticipantSocket {
    pub socket: UdpSocket,
    /// What is sent when it closes, and to whom.
    pub goodbye: (Vec<SocketAddrV4>, Vec<u8>),
}

impl ParticipantSocket {
    /// In the calling thread's network namespace, on a port that is none of DDS's own.
    pub fn open() -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            goodbye: Default::default(),
        })
    }

    /// For a participant whose replies are read from the capture.
    pub fn open_for_sending() -> io::Result<Self> {
        let own = Self::open()?;
        // The kernel drops what does not fit, and tells the sender nothing.
        set_socket_recv_buffer_size(&own.socket, 0)?;
        Ok(own)
    }

    pub fn port(&self) -> io::Result<u16> {
        Ok(self.socket.local_addr()?.port())
    }

    /// A datagram that can't be sent is as good as lost, which the protocol allows for.
    pub fn send(&self, to: SocketAddrV4, bytes: &[u8]) {
        if !to.ip().is_multicast() {
            let _ = self.socket.send_to(bytes, to);
            return;
        }
        for interface in interfaces_in(*to.ip()) {
            if set_ip_multicast_if(&self.socket, &interface).is_ok() {
                let _ = self.socket.send_to(bytes, to);
            }
        }
    }
}

impl Drop for ParticipantSocket {
    fn drop(&mut self) {
        let (peers, bytes) = &self.goodbye;
        peers.iter().for_each(|&peer| self.send(peer, bytes));
    }
}

/// An address of each interface on which a process of this host has joined the group. A robot that
/// keeps its discovery off a network does not have rosmon announce itself there.
fn interfaces_in(group: Ipv4Addr) -> Vec<Ipv4Addr> {
    let table = fs::read("/proc/net/igmp").unwrap_or_default();
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let address = |index| {
        let own = interfaces.iter().filter(|it| it.index == Some(index));
        own.map(if_addrs::Interface::ip)
            .find_map(|address| match address {
                IpAddr::V4(address) => Some(address),
                IpAddr::V6(_) => None,
            })
    };
    let members = members(&String::from_utf8_lossy(&table), group);
    members.into_iter().filter_map(address).collect()
}

/// The table has a line for each interface, which starts with its index. Its groups follow, indented.
fn members(table: &str, group: Ipv4Addr) -> Vec<u32> {
    let group = format!("{:08X}", u32::from_ne_bytes(group.octets()));
    let (mut interface, mut members) = (None, Vec::new());
    for line in table.lines() {
        let first = line.split_whitespace().next().unwrap_or_default();
        if !line.starts_with('\t') {
            interface = first.parse::<u32>().ok();
        } else if first == group {
            members.extend(interface);
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_interfaces_that_have_joined_the_group_are_listed() {
        let table = "Idx\tDevice    : Count Querier\tGroup    Users Timer\tReporter
1\tlo        :     2      V3
\t\t\t\t0100FFEF     2 0:00000000\t\t0
\t\t\t\t010000E0     1 0:00000000\t\t0
2\twlan0     :     1      V3
\t\t\t\t010000E0     1 0:00000000\t\t0
14\tenx0050b6a1b2c3:     2      V2
\t\t\t\t0100FFEF     1 0:00000000\t\t1
";
        assert_eq!(members(table, Ipv4Addr::new(239, 255, 0, 1)), [1, 14]);
    }
}
