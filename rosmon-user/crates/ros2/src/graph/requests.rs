//! What the graph asks of its responder, and what it is told.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;

use rosmon_common::probe::Change;
use rosmon_common::sieve::Sieve;
use rosmon_event::{Caller, Pid};
use rosmon_msg::Definition;

pub use super::own::Contact;
use crate::rtps::{Guid, GuidPrefix};

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// `None` for the first that shows itself.
    pub domain: Option<u32>,
    /// Nothing may be sent.
    pub is_passive: bool,
    /// Of rosmon's own participant. It is random, since a peer remembers an earlier run's.
    pub own_prefix: GuidPrefix,
    /// This host's Fast DDS processes may be probed.
    pub has_probes: bool,
    /// Even secured ones, whose samples the probe sees before they are encrypted.
    pub reads_secured: bool,
}

/// How much of a writer's samples the kernel copies. A writer without a mode is copied in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriterMode {
    Skip,
    /// This many leading bytes of each sample, counting its encapsulation.
    Prefix(u32),
    Full,
}

/// A message type as a writer announces it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeId {
    /// As in `std_msgs/msg/String` or `std_srvs/srv/SetBool_Request`. It is text from the wire.
    pub name: String,
    /// As in `RIHS01_` and 64 digits. Humble and plain DDS programs send none.
    pub hash: Option<String>,
}

#[derive(Debug)]
pub enum Request {
    SetMode(Guid, WriterMode),
    /// Messages of many megabytes may have to be copied whole.
    ExpectBulk,
    /// Until the writer is forgotten, the probed samples that pass need not wake the loop.
    SetSieve(Guid, Option<Box<Sieve>>),
    Forget(Guid),
    /// Answered at once.
    LocalAddresses,
    /// Which process of this host has this participant. Answered at once.
    Identify {
        participant: GuidPrefix,
        /// The address that its packets come from.
        address: Ipv4Addr,
        /// It says that it receives on these UDP ports.
        ports: Vec<u16>,
    },
    WatchProcess(Pid),
    /// `process` is a local one that uses the type. The answer may come later, and must come.
    Definition {
        type_id: TypeId,
        process: Option<Pid>,
    },
    /// Has the process's Fast DDS probed, if it is not yet. The answer may never come.
    Probe(Pid),
    /// For the announcements in a probed process's memory.
    Recall(Pid),
    /// For rosmon's own participant. It is asked once, and answered at once. The replies are read
    /// from the capture, so whatever arrives at the socket can be thrown away.
    OpenSocket,
    /// From that socket. A datagram to a multicast group goes out on each interface that can take it.
    Send {
        to: SocketAddrV4,
        bytes: Vec<u8>,
    },
    /// The same, when the run ends. Each replaces the last.
    SendAtExit {
        to: Vec<SocketAddrV4>,
        bytes: Vec<u8>,
    },
    /// The domain and all its participants, for the node that handlers speak by. Each replaces the last.
    Peers(u32, Vec<Contact>),
    /// For stderr.
    Notice(String),
}

/// What ran in the watched domain when the capture started.
#[derive(Clone, Debug, Default)]
pub struct HostReport {
    pub local_addresses: Vec<Ipv4Addr>,
    /// `None` if no participant runs here.
    pub domain: Option<u32>,
    /// None of them has been chosen, so none is watched.
    pub has_several_domains: bool,
    pub processes: Vec<DdsProcess>,
    /// Those that run only in other domains.
    pub strangers: Vec<Pid>,
    /// Others in which something runs that is no robot, such as the `ros2` daemon.
    pub lesser_domains: Vec<u32>,
    /// Why some of this host's ROS 2 traffic can't be read, each with its fix, as for Zenoh.
    pub unreadable: Vec<String>,
}

/// A process that has a participant in the domain. It is a gap until that participant has answered.
#[derive(Clone, Debug)]
pub struct DdsProcess {
    pub pid: Option<Pid>,
    /// It runs a ROS client library.
    pub is_ros: bool,
    /// Those of its unicast UDP ports that take discovery data. Without any, it is asked by multicast.
    pub ports: Vec<u16>,
    /// It has this `ROS_DISCOVERY_SERVER`, and so answers no stranger.
    pub discovery_server: Option<String>,
    /// It runs Fast DDS, and keeps no secrets, so its announcements may be read from its memory.
    pub can_be_recalled: bool,
}

/// A process whose samples the probe shows from now on.
#[derive(Clone, Copy, Debug)]
pub struct Probed {
    /// rclcpp can pass a message within the process, without DDS.
    pub has_rclcpp: bool,
}

/// A sample of discovery data, from its writer's history.
#[derive(Debug)]
pub struct Recalled {
    pub change: Change,
    pub bytes: Vec<u8>,
}

#[derive(Debug)]
pub enum Answer {
    /// A live graph's first input.
    Host(HostReport),
    /// More of `HostReport::unreadable`, found later.
    Unreadable(String),
    /// That reason has ended.
    Readable(String),
    LocalAddresses(Vec<Ipv4Addr>),
    Identified {
        participant: GuidPrefix,
        caller: Caller,
    },
    Exited(Pid),
    /// The error says why there is none, and what to do.
    Definition {
        type_id: TypeId,
        found: Result<Arc<Definition>, String>,
    },
    Probed(Pid, Result<Probed, String>),
    /// No probe shows anything from now on, for this reason.
    ProbesLost(String),
    /// In no order.
    Recalled(Pid, Vec<Recalled>),
    /// Its port, or why there is none.
    Socket(Result<u16, String>),
}
