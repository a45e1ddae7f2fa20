//! What carries ROS 1's links.

use rosmon_event::Transport;
use rosmon_net::Flow;

pub const TCPROS: Transport = Transport::named("tcpros");
pub const UDPROS: Transport = Transport::named("udpros");
pub const INTRAPROCESS: Transport = Transport::named("intraprocess");
pub const ALL: [Transport; 3] = [TCPROS, UDPROS, INTRAPROCESS];

pub fn of_flow(flow: Flow) -> Transport {
    if flow.is_of_datagrams() {
        UDPROS
    } else {
        TCPROS
    }
}
