//! What carries ROS 2's links.

use rosmon_event::Transport;

pub const UDP: Transport = Transport::named("udp");
pub const SHARED_MEMORY: Transport = Transport::named("shm");
pub const INTRAPROCESS: Transport = Transport::named("intraprocess");
/// Such as TCP or IPv6, which are not read.
pub const OTHER: Transport = Transport::named("other");
pub const ALL: [Transport; 4] = [UDP, SHARED_MEMORY, INTRAPROCESS, OTHER];
