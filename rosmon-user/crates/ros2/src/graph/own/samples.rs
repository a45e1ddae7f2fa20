//! What rosmon's own participant announces.

use std::net::{Ipv4Addr, SocketAddrV4};

use crate::rtps::builder::{PROTOCOL_VERSION, Writer};
use crate::rtps::names::{NODES_TOPIC, NODES_TYPE};
use crate::rtps::{EntityId, Guid, GuidPrefix, Vendor, parameters as id};

/// It has none of the registered ids.
pub const VENDOR: Vendor = Vendor([0, 0]);
/// Peers forget a rosmon that was killed or frozen after this.
const LEASE_SECONDS: u32 = 10;
/// It announces and detects participants, publications and subscriptions.
const BUILTIN_ENDPOINTS: u32 = 0x3f;
/// Every node on rmw_cyclonedds logs a warning for an endpoint that has none.
const USER_DATA: &str = "monitor=rosmon;";
/// ROS takes a participant for one of its own by this.
const NODE_USER_DATA: &str = "enclave=/;";

/// One of rosmon's own readers or writers. Each is reliable, unless its peer is not.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub topic: &'a str,
    pub dds_type: &'a str,
    pub is_reliable: bool,
    pub is_durable: bool,
    pub type_hash: Option<&'a str>,
}

impl Wanted<'_> {
    /// Of `ros_discovery_info`.
    pub fn nodes() -> Self {
        Self {
            topic: NODES_TOPIC,
            dds_type: NODES_TYPE,
            is_reliable: true,
            is_durable: true,
            type_hash: None,
        }
    }
}

fn add_user_data<'w>(list: &'w mut Writer, text: &str) -> &'w mut Writer {
    list.parameter(id::USER_DATA, |it| {
        it.u32(text.len() as u32).bytes(text.as_bytes())
    })
}

pub fn participant(
    prefix: GuidPrefix,
    domain: u32,
    addresses: &[Ipv4Addr],
    port: u16,
    is_node: bool,
) -> Vec<u8> {
    let mut list = Writer::parameter_list();
    list.parameter(id::PROTOCOL_VERSION, |it| it.bytes(&PROTOCOL_VERSION))
        .parameter(id::VENDOR, |it| it.bytes(&VENDOR.0))
        .parameter(id::PARTICIPANT_GUID, |it| {
            it.guid(prefix.with(EntityId::PARTICIPANT))
        })
        .parameter(id::DOMAIN, |it| it.u32(domain))
        .parameter(id::LEASE, |it| it.u32(LEASE_SECONDS).u32(0))
        .parameter(id::BUILTIN_ENDPOINTS, |it| it.u32(BUILTIN_ENDPOINTS))
        .parameter(id::ENTITY_NAME, |it| it.string("rosmon"));
    if is_node {
        add_user_data(&mut list, NODE_USER_DATA);
    }
    for address in addresses {
        for id in [id::DISCOVERY_UNICAST_LOCATOR, id::DATA_UNICAST_LOCATOR] {
            list.parameter(id, |it| it.locator(SocketAddrV4::new(*address, port)));
        }
    }
    list.sentinel().finish()
}

pub fn endpoint(guid: Guid, wanted: Wanted<'_>) -> Vec<u8> {
    let hash = wanted.type_hash.map(|it| format!("typehash={it};"));
    let mut list = Writer::parameter_list();
    list.parameter(id::ENDPOINT_GUID, |it| it.guid(guid))
        .parameter(id::PARTICIPANT_GUID, |it| {
            it.guid(guid.prefix.with(EntityId::PARTICIPANT))
        })
        .parameter(id::TOPIC, |it| it.string(wanted.topic))
        .parameter(id::TYPE, |it| it.string(wanted.dds_type))
        .parameter(id::RELIABILITY, |it| {
            it.u32(1 + u32::from(wanted.is_reliable)).words(0)
        })
        .parameter(id::DURABILITY, |it| it.u32(wanted.is_durable.into()));
    add_user_data(&mut list, &(hash.unwrap_or_default() + USER_DATA))
        .sentinel()
        .finish()
}

#[test]
fn an_endpoint_has_user_data_in_the_form_that_ros_parses() {
    let wanted = Wanted {
        topic: "rt/estop",
        dds_type: "std_msgs::msg::dds_::Bool_",
        is_reliable: true,
        is_durable: true,
        type_hash: None,
    };
    let parameter = b"\x2c\0\x14\0\x0f\0\0\0monitor=rosmon;\0";
    let announcement = endpoint(Guid::default(), wanted);
    assert!(announcement.array_windows().any(|it| it == parameter));
}
