//! The socket by which `rosmon mute` and its like reach a live run. It is abstract, so it needs no
//! folder, and the kernel says who has sent each order.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rosmon_capture::processes::abstract_sockets;
use rustix::net::sockopt::set_socket_passcred;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, SocketAddrAny, recvmsg, sendto,
};
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

/// The process id follows.
const NAME_START: &str = "rosmon/";
const POLL_PERIOD: Duration = Duration::from_millis(100);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 4096;
/// At each poll.
const MAX_ORDERS: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Mute {
        property: String,
        length: Duration,
    },
    Unmute {
        property: String,
    },
    /// Of all that were cut off, if none is named.
    Release {
        node: Option<String>,
    },
}

/// What was done, or why not.
pub type Answer = Result<String, String>;

pub struct Control {
    socket: UnixDatagram,
    next_poll: Instant,
}

pub struct Call {
    /// An error says why it is refused.
    pub order: Result<Order, String>,
    /// Who gave it.
    pub by: String,
    from: Option<SocketAddrAny>,
}

fn address(pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{NAME_START}{pid}"))
}

impl Control {
    pub fn open() -> io::Result<Self> {
        let socket = UnixDatagram::bind_addr(&address(std::process::id())?)?;
        set_socket_passcred(&socket, true)?;
        Ok(Self {
            socket,
            next_poll: Instant::now(),
        })
    }

    /// To be called on each tick.
    pub fn poll(&mut self) -> Vec<Call> {
        if Instant::now() < self.next_poll {
            return Vec::new();
        }
        self.next_poll = Instant::now() + POLL_PERIOD;
        std::iter::from_fn(|| self.receive())
            .take(MAX_ORDERS)
            .collect()
    }

    fn receive(&self) -> Option<Call> {
        let (mut bytes, mut space) = (
            [0; MAX_BYTES],
            [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))],
        );
        let mut extras = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let received = recvmsg(
            &self.socket,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut extras,
            flags,
        )
        .ok()?;
        let sender = extras.drain().find_map(|it| match it {
            RecvAncillaryMessage::ScmCredentials(sender) => Some(sender),
            _ => None,
        })?;
        let order = match sender.uid.is_root() || sender.uid == geteuid() {
            true => serde_json::from_slice(&bytes[..received.bytes.min(MAX_BYTES)])
                .map_err(|_| "that rosmon can't read the order; is it of another version?"),
            false => Err("only root may give that rosmon orders; use sudo"),
        };
        Some(Call {
            order: order.map_err(str::to_owned),
            by: format!(
                "process {} of user {}",
                sender.pid.as_raw_nonzero(),
                sender.uid.as_raw()
            ),
            from: received.address,
        })
    }

    pub fn answer(&self, call: &Call, answer: Answer) {
        let short = |text: String| text[..text.floor_char_boundary(MAX_BYTES / 8)].to_owned();
        if let (Some(caller), Ok(bytes)) = (
            &call.from,
            serde_json::to_vec(&answer.map(short).map_err(short)),
        ) {
            // A caller that has gone, or does not read, is not waited for.
            let _ = sendto(&self.socket, &bytes, SendFlags::DONTWAIT, caller);
        }
    }
}

/// The process ids of the live runs that were started in this network namespace.
pub fn running() -> Vec<u32> {
    abstract_sockets(NAME_START)
        .iter()
        .filter_map(|it| it.parse().ok())
        .collect()
}

pub fn give(order: &Order, pid: u32) -> Result<String> {
    let socket = UnixDatagram::unbound()?;
    // With this, the kernel gives the socket a name to be answered at.
    set_socket_passcred(&socket, true)?;
    socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
    socket.set_write_timeout(Some(ANSWER_TIMEOUT))?;
    socket
        .connect_addr(&address(pid)?)
        .with_context(|| format!("process {pid} is no `rosmon run` of this network namespace"))?;
    let mut bytes = [0; MAX_BYTES];
    let length = (socket
        .send(&serde_json::to_vec(order)?)
        .and_then(|_| socket.recv(&mut bytes)))
    .with_context(|| format!("the rosmon with process id {pid} does not answer"))?;
    serde_json::from_slice::<Answer>(&bytes[..length])?.map_err(|why| anyhow!(why))
}
