//! The maps that tell the kernel's filter which topics, services and UDPROS ports to copy.

use std::net::SocketAddrV4;

use anyhow::Result;
use aya::maps::{HashMap, MapData};
use rosmon_capture::kernel::Kernel;
use rosmon_common::datagram::Inbox;
use rosmon_common::flow::Mode;
use rosmon_common::opening::TopicKey;
use rosmon_event::Name;

pub struct FilterMaps {
    topics: HashMap<MapData, TopicKey, Mode>,
    /// The UDPROS ports that rosmon has named, and those that the filter saw offered.
    named: HashMap<MapData, Inbox, u8>,
    offered: HashMap<MapData, Inbox, u8>,
}

fn inbox_key(inbox: SocketAddrV4) -> Inbox {
    Inbox {
        address: u32::from_ne_bytes(inbox.ip().octets()),
        port: inbox.port().into(),
    }
}

impl FilterMaps {
    pub fn take(kernel: &mut Kernel) -> Result<Self> {
        Ok(Self {
            topics: kernel.take_map("TOPICS")?,
            named: kernel.take_map("NAMED")?,
            offered: kernel.take_map("OFFERED")?,
        })
    }

    /// Whether the filter has been copying its datagrams on its own.
    pub fn name_inbox(&mut self, inbox: SocketAddrV4) -> bool {
        let key = inbox_key(inbox);
        self.named.insert(key, 0, 0).is_ok() && self.offered.get(&key, 0).is_ok()
    }

    pub fn forget_inbox(&mut self, inbox: SocketAddrV4) {
        let key = inbox_key(inbox);
        let _ = (self.named.remove(&key), self.offered.remove(&key));
    }

    /// A topic that finds no room, or whose name is too long, starts out copied whole.
    pub fn set_topic_mode(&mut self, topic: Option<&Name>, mode: Mode) {
        if let Some(key) = TopicKey::new(topic.map_or("/", Name::as_str).as_bytes()) {
            let _ = self.topics.insert(key, mode, 0);
        }
    }

    /// The filter then takes up no connection of any other service. `None` is all.
    pub fn want_only_services(&mut self, services: Option<&[Name]>) {
        let mut set = |name: &str, mode| {
            let Some(mut key) = TopicKey::new(name.as_bytes()) else {
                return true;
            };
            key.0[0] = TopicKey::SERVICE;
            self.topics.insert(key, mode, 0).is_ok()
        };
        let are_all_named = services.is_some_and(|named| {
            named
                .iter()
                .all(|service| set(service.as_str(), Mode::FULL))
        });
        set(
            "/",
            if are_all_named {
                Mode::SKIP
            } else {
                Mode::FULL
            },
        );
    }
}
