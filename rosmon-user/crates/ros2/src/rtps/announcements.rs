//! What participants say of themselves, their endpoints and their nodes.

use std::fmt;
use std::net::SocketAddrV4;
use std::time::Duration;

use rosmon_event::Name;

use super::cursor::Cursor;
use super::guid::{EntityId, Guid, GuidPrefix};
use super::message::Data;
use super::parameters as id;

pub(super) const UDP_V4: u32 = 1;
/// Fast DDS adds its major version to the first, and Cyclone uses it for iceoryx.
const SHARED_MEMORY: std::ops::Range<u32> = 16..32;
/// Of each kind.
const MAX_LOCATORS: usize = 16;
/// ROS allows 255.
const MAX_NAME_BYTES: usize = 1024;
const DEFAULT_LEASE: Duration = Duration::from_secs(100);

pub const ANNOUNCES_PUBLICATIONS: u32 = 1 << 2;
pub const ANNOUNCES_SUBSCRIPTIONS: u32 = 1 << 4;

/// Where a participant or an endpoint receives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locators {
    pub udp: Vec<SocketAddrV4>,
    pub has_shared_memory: bool,
    pub has_other: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ParticipantData {
    pub prefix: GuidPrefix,
    pub domain: Option<u32>,
    pub lease: Duration,
    pub builtin_endpoints: u32,
    pub discovery: Locators,
    pub data: Locators,
    /// It belongs to a ROS client library, and so will list its nodes.
    pub is_ros: bool,
    pub is_secure: bool,
}

/// The policies that decide whether two endpoints match. In each, more offers or asks for more.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Qos {
    pub is_reliable: bool,
    /// Zero is volatile.
    pub durability: u32,
    pub liveliness: u32,
    /// These two are durations as on the wire, and less is stricter.
    pub lease: i64,
    pub deadline: i64,
    pub partitions: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct EndpointData {
    pub guid: Guid,
    pub topic: String,
    pub dds_type: String,
    pub type_hash: Option<String>,
    pub qos: Qos,
    /// Empty if they are its participant's.
    pub locators: Locators,
    /// Its writers may leave out the samples that it does not want.
    pub has_filter: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedNode {
    pub name: Name,
    pub endpoints: Vec<EntityId>,
}

impl Locators {
    fn add(&mut self, mut value: Cursor<'_>) -> Option<()> {
        match value.u32()? {
            UDP_V4 => {
                let port = u16::try_from(value.u32()?).ok()?;
                let [.., a, b, c, d] = value.array::<16>()?;
                if self.udp.len() < 2 * MAX_LOCATORS {
                    self.udp.push(SocketAddrV4::new([a, b, c, d].into(), port));
                }
            }
            kind if SHARED_MEMORY.contains(&kind) => self.has_shared_memory = true,
            _ => self.has_other = true,
        }
        Some(())
    }

    pub fn unicast(&self) -> impl Iterator<Item = SocketAddrV4> {
        (self.udp.iter().copied()).filter(|it| !it.ip().is_multicast())
    }
}

/// One `key=value;` of the user data.
fn setting(mut user_data: Cursor<'_>, key: &str) -> Option<String> {
    let text = user_data.string()?;
    let mut settings = text.split(';').filter_map(|it| it.split_once('='));
    let (_, value) = settings.find(|(own, _)| *own == key)?;
    (value.len() <= MAX_NAME_BYTES).then(|| value.to_owned())
}

fn name(value: &mut Cursor<'_>) -> Option<String> {
    value.string().filter(|it| it.len() <= MAX_NAME_BYTES)
}

/// The vendors write infinity differently.
fn duration(value: &mut Cursor<'_>) -> Option<i64> {
    let words = value.words()?;
    Some(match words >> 32 {
        0..0x7fff_ffff => words,
        _ => i64::MAX,
    })
}

/// Reads each parameter with `take`. `None` if the list or one of its values is malformed.
fn read_list<'a>(
    sample: &'a [u8],
    mut take: impl FnMut(u16, Cursor<'a>) -> Option<()>,
) -> Option<()> {
    let mut is_sound = true;
    id::read(&mut Cursor::of_sample(sample)?, |id, value| {
        is_sound &= take(id, value).is_some();
    })?;
    is_sound.then_some(())
}

impl ParticipantData {
    pub fn parse(sample: &[u8]) -> Option<Self> {
        let mut own = Self {
            lease: DEFAULT_LEASE,
            ..Self::default()
        };
        read_list(sample, |id, mut value| {
            match id {
                id::PARTICIPANT_GUID => own.prefix = value.prefix()?,
                id::DOMAIN => own.domain = Some(value.u32()?),
                id::LEASE => {
                    own.lease =
                        Duration::from_secs((duration(&mut value)? as u64).div_ceil(1 << 32))
                }
                id::BUILTIN_ENDPOINTS => own.builtin_endpoints = value.u32()?,
                id::DISCOVERY_UNICAST_LOCATOR | id::DISCOVERY_MULTICAST_LOCATOR => {
                    own.discovery.add(value)?
                }
                id::DATA_UNICAST_LOCATOR | id::DATA_MULTICAST_LOCATOR => own.data.add(value)?,
                id::USER_DATA => own.is_ros = setting(value, "enclave").is_some(),
                id::IDENTITY_TOKEN => own.is_secure = true,
                _ => {}
            }
            Some(())
        })?;
        (own.prefix != GuidPrefix::ANY).then_some(own)
    }
}

impl EndpointData {
    pub fn parse(sample: &[u8], is_writer: bool) -> Option<Self> {
        let mut own = Self::default();
        (own.qos.is_reliable, own.qos.lease, own.qos.deadline) = (is_writer, i64::MAX, i64::MAX);
        read_list(sample, |id, mut value| {
            let qos = &mut own.qos;
            match id {
                id::ENDPOINT_GUID => own.guid = value.guid()?,
                id::TOPIC => own.topic = name(&mut value)?,
                id::TYPE => own.dds_type = name(&mut value)?,
                id::USER_DATA => own.type_hash = setting(value, "typehash"),
                id::RELIABILITY => qos.is_reliable = value.u32()? == 2,
                id::DURABILITY => qos.durability = value.u32()?,
                id::LIVELINESS => {
                    (qos.liveliness, qos.lease) = (value.u32()?, duration(&mut value)?)
                }
                id::DEADLINE => qos.deadline = duration(&mut value)?,
                id::PARTITIONS => {
                    qos.partitions = value.sequence(name).filter(|it| it.len() <= 64)?
                }
                id::UNICAST_LOCATOR | id::MULTICAST_LOCATOR => own.locators.add(value)?,
                id::CONTENT_FILTER => own.has_filter = true,
                _ => {}
            }
            Some(())
        })?;
        (own.guid != Guid::default() && !own.topic.is_empty()).then_some(own)
    }
}

impl Qos {
    /// Whether a writer with these policies sends to this reader.
    pub fn serves(&self, reader: &Self) -> bool {
        self.shares_partition(reader) && self.shortfall(reader).is_none()
    }

    pub fn shares_partition(&self, other: &Self) -> bool {
        let is_default = |it: &Self| it.partitions.iter().all(String::is_empty);
        let is_pattern = |it: &String| it.contains(['*', '?', '[']);
        (is_default(self) && is_default(other))
            || (self.partitions.iter()).any(|it| is_pattern(it) || other.partitions.contains(it))
            || other.partitions.iter().any(is_pattern)
    }

    /// The first policy in which a writer with these offers less than the reader asks for.
    pub fn shortfall(&self, reader: &Self) -> Option<&'static str> {
        let policies = [
            ("reliability", self.is_reliable >= reader.is_reliable),
            ("durability", self.durability >= reader.durability),
            ("deadline", self.deadline <= reader.deadline),
            (
                "liveliness",
                self.liveliness >= reader.liveliness && self.lease <= reader.lease,
            ),
        ];
        policies
            .into_iter()
            .find(|(_, is_met)| !is_met)
            .map(|(name, _)| name)
    }
}

/// In ROS's words, as in `reliable, transient_local, deadline 0.1 s`.
impl fmt::Display for Qos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_reliable {
            "reliable"
        } else {
            "best_effort"
        })?;
        f.write_str(if self.durability > 0 {
            ", transient_local"
        } else {
            ""
        })?;
        for (name, span) in [("deadline", self.deadline), ("lease", self.lease)] {
            if span < i64::MAX {
                write!(
                    f,
                    ", {name} {} s",
                    (span as f64 / (1_u64 << 32) as f64) as f32
                )?;
            }
        }
        Ok(())
    }
}

/// The participant or endpoint that says goodbye. Fast DDS names it inline, and Cyclone in a key.
pub fn leaver(data: &Data<'_>) -> Option<Guid> {
    let mut guid = data.key_hash;
    read_list(data.bytes, |id, mut value| {
        if id == id::ENDPOINT_GUID || id == id::PARTICIPANT_GUID {
            guid = guid.or(value.guid());
        }
        Some(())
    });
    guid
}

/// A sample of `ros_discovery_info`. Its ids have 16 bytes, or 24 in Humble, under one type name.
pub fn parse_nodes(sample: &[u8], participant: GuidPrefix) -> Option<Vec<ListedNode>> {
    [0, 8].into_iter().find_map(|padding| {
        let mut cursor = Cursor::of_sample(sample)?;
        let own_entity = |cursor: &mut Cursor<'_>| {
            let guid = cursor.guid().filter(|it| it.prefix == participant)?;
            cursor.take(padding).and(Some(guid.entity))
        };
        own_entity(&mut cursor)?;
        let nodes = cursor.sequence(|cursor| {
            let (namespace, name) = (name(cursor)?, name(cursor)?);
            let (readers, writers) = (cursor.sequence(own_entity)?, cursor.sequence(own_entity)?);
            Some(ListedNode {
                name: Name::new(&format!("{}/{name}", namespace.trim_end_matches('/'))),
                endpoints: [readers, writers].concat(),
            })
        })?;
        (cursor.rest().len() < 4).then_some(nodes)
    })
}
