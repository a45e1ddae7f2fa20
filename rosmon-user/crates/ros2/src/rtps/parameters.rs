//! Parameter lists, which hold discovery data and a sample's inline QoS.

use super::cursor::Cursor;

pub const SENTINEL: u16 = 0x01;
pub const LEASE: u16 = 0x02;
pub const TOPIC: u16 = 0x05;
pub const TYPE: u16 = 0x07;
pub const DOMAIN: u16 = 0x0f;
pub const PROTOCOL_VERSION: u16 = 0x15;
pub const VENDOR: u16 = 0x16;
pub const RELIABILITY: u16 = 0x1a;
pub const LIVELINESS: u16 = 0x1b;
pub const DURABILITY: u16 = 0x1d;
pub const DEADLINE: u16 = 0x23;
pub const PARTITIONS: u16 = 0x29;
pub const USER_DATA: u16 = 0x2c;
pub const UNICAST_LOCATOR: u16 = 0x2f;
pub const MULTICAST_LOCATOR: u16 = 0x30;
pub const DATA_UNICAST_LOCATOR: u16 = 0x31;
pub const DISCOVERY_UNICAST_LOCATOR: u16 = 0x32;
pub const DISCOVERY_MULTICAST_LOCATOR: u16 = 0x33;
pub const CONTENT_FILTER: u16 = 0x35;
pub const DATA_MULTICAST_LOCATOR: u16 = 0x48;
pub const PARTICIPANT_GUID: u16 = 0x50;
pub const BUILTIN_ENDPOINTS: u16 = 0x58;
pub const ENDPOINT_GUID: u16 = 0x5a;
pub const ENTITY_NAME: u16 = 0x62;
pub const KEY_HASH: u16 = 0x70;
pub const STATUS: u16 = 0x71;
pub const RELATED_SAMPLE: u16 = 0x83;
pub const IDENTITY_TOKEN: u16 = 0x1001;
/// Fast DDS used this for `RELATED_SAMPLE` before that had a number.
pub const OLD_RELATED_SAMPLE: u16 = 0x800f;

/// Gives each id and value to `take`, and leaves the cursor after the list. `None` if it has no end.
pub fn read<'a>(list: &mut Cursor<'a>, mut take: impl FnMut(u16, Cursor<'a>)) -> Option<()> {
    loop {
        match (list.u16()?, list.u16()?) {
            (SENTINEL, _) => return Some(()),
            (id, length) => take(id, list.part(length.into())?),
        }
    }
}
