//! How much a link carries, by the kernel's own counters. `ss -i` shows the same.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rosmon_net::Flow;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};
use tokio::time::{Instant, sleep};

/// A link with a longer pause than this counts as idle.
pub const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const POLL_PERIOD: Duration = Duration::from_millis(10);

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_INFO: u16 = 2;
const TCP_ESTABLISHED: u8 = 1;
/// Of `nlmsghdr`, and of the `inet_diag_req_v2` or `inet_diag_msg` behind it.
const HEADER: usize = 16;
const REQUEST: usize = HEADER + 56;
const REPLY: usize = HEADER + 72;

/// Offsets in `tcp_info` of the milliseconds since data last went one way, and of its bytes so far.
const SENT: (usize, usize) = (44, 120);
const RECEIVED: (usize, usize) = (52, 128);

pub struct Carried {
    idle: Duration,
    /// The header included.
    pub bytes: u64,
}

/// `link` is from the publisher to the subscriber, either of which may be the one on this host.
pub fn carried_by(link: Flow) -> Option<Carried> {
    let read = |socket, (idle, bytes): (usize, usize)| {
        let info = tcp_info(socket)?;
        let idle = u32::from_ne_bytes(*info.get(idle..)?.first_chunk()?);
        Some(Carried {
            idle: Duration::from_millis(idle.into()),
            bytes: u64::from_ne_bytes(*info.get(bytes..)?.first_chunk()?),
        })
    };
    read(link, SENT).or_else(|| read(link.reversed(), RECEIVED))
}

/// Waits until the link carries more, or has paused for too long.
pub async fn is_busy(link: Flow) -> bool {
    let Some(first) = carried_by(link) else {
        return false;
    };
    let end = Instant::now() + LONGEST_PAUSE.saturating_sub(first.idle);
    while Instant::now() < end {
        sleep(POLL_PERIOD).await;
        if carried_by(link).is_some_and(|now| now.bytes > first.bytes) {
            return true;
        }
    }
    false
}

fn tcp_info(socket: Flow) -> Option<Vec<u8>> {
    let (family, kind) = (AddressFamily::NETLINK, SocketType::DGRAM);
    let kernel = socket_with(family, kind, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG)).ok()?;
    send(&kernel, &request(socket), SendFlags::empty()).ok()?;
    let mut reply = [0; 2048];
    let (length, _) = recv(&kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;
    let half_at =
        |bytes: &[u8], at: usize| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    if half_at(&reply, 4)? != SOCK_DIAG_BY_FAMILY || reply[HEADER + 1] != TCP_ESTABLISHED {
        return None;
    }
    let mut attributes = reply.get(REPLY..length)?;
    loop {
        let length = usize::from(half_at(attributes, 0)?).max(4);
        if half_at(attributes, 2)? == INET_DIAG_INFO {
            return attributes.get(4..length).map(<[u8]>::to_vec);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

fn request(socket: Flow) -> Vec<u8> {
    let address = |end: SocketAddr| match end.ip() {
        IpAddr::V4(address) => [&address.octets()[..], &[0; 12]].concat(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    let family = match socket.source {
        SocketAddr::V4(_) => libc::AF_INET,
        SocketAddr::V6(_) => libc::AF_INET6,
    };
    let wanted = 1 << (INET_DIAG_INFO - 1);
    let (any_state, any_interface, any_cookie) = ([0xff; 4], [0; 4], [0xff; 8]);
    [
        &(REQUEST as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
        &[family as u8, libc::IPPROTO_TCP as u8, wanted, 0],
        &any_state,
        &socket.source.port().to_be_bytes(),
        &socket.destination.port().to_be_bytes(),
        &address(socket.source),
        &address(socket.destination),
        &any_interface,
        &any_cookie,
    ]
    .concat()
}
