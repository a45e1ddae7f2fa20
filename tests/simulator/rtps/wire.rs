//! The bytes that the model's participants write, and the IP packets that carry them.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, LazyLock};

use rosmon_msg::{Definition, Encoding};
use rosmon_ros2::rtps::builder::{Builder, Change, Writer};
use rosmon_ros2::rtps::{EntityId, Guid, GuidPrefix, Number, Vendor};

use crate::case::{Micros, Topic};

const FIELDS: &str = "uint32 n\nint32 x\nuint8[] data\nint32 tail\n";
pub const ETHERNET_PAYLOAD: usize = 1480;
pub const LOOPBACK_PAYLOAD: usize = 65_512;
const UDP_HEADER: usize = 8;

/// An IP packet.
#[derive(Clone)]
pub struct Packet {
    pub time: Micros,
    pub bytes: Vec<u8>,
}

pub fn prefix(node: usize) -> GuidPrefix {
    GuidPrefix([1, 0x0f, 0, 0, node as u8, 0, 0, 0, 0, 0, 0, 0])
}

pub fn node_of(prefix: GuidPrefix) -> usize {
    prefix.0[4].into()
}

pub fn address(node: usize) -> SocketAddrV4 {
    SocketAddrV4::new(Ipv4Addr::LOCALHOST, 7410 + node as u16)
}

pub fn message(from: usize, to: Guid, writer: EntityId) -> Builder {
    Builder::new(Vendor::FAST_DDS, prefix(from), to.prefix).between(to.entity, writer)
}

pub fn type_name(topic: &Topic) -> [&'static str; 2] {
    match (topic.is_clock, topic.is_stamped) {
        (true, _) => [
            "rosgraph_msgs/msg/Clock",
            "rosgraph_msgs::msg::dds_::Clock_",
        ],
        (_, true) => ["model/msg/Framed", "model::msg::dds_::Framed_"],
        (_, false) => ["model/msg/Plain", "model::msg::dds_::Plain_"],
    }
}

pub fn definition(name: &str) -> Option<Arc<Definition>> {
    static ALL: LazyLock<[Arc<Definition>; 3]> = LazyLock::new(|| {
        let rule = "=".repeat(80);
        let clock = format!(
            "builtin_interfaces/Time clock\n{rule}\nMSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n"
        );
        [
            ("rosgraph_msgs/msg/Clock", clock),
            ("model/msg/Framed", format!("string frame\n{FIELDS}")),
            ("model/msg/Plain", FIELDS.to_owned()),
        ]
        .map(|(name, text)| {
            Arc::new(
                Definition::parse_recorded(Encoding::Cdr, "ros2msg", name, &text, None).unwrap(),
            )
        })
    });
    ALL.iter().find(|it| it.type_name() == name).cloned()
}

/// Its `tail` repeats its `x`. On /clock, `n` is the time in milliseconds.
pub fn sample(topic: &Topic, n: u32, x: i32) -> Vec<u8> {
    let mut sample = Writer::sample();
    if topic.is_clock {
        return sample.u32(n / 1000).u32(n % 1000 * 1_000_000).finish();
    }
    if topic.is_stamped {
        sample.string("odom");
    }
    sample.u32(n).u32(x as u32).u32(topic.size as u32);
    sample
        .bytes(&vec![n as u8; topic.size])
        .u32(x as u32)
        .finish()
}

/// One datagram for a sample in one piece, or one for each fragment.
pub fn data(
    begin: impl Fn() -> Builder,
    ids: [EntityId; 2],
    number: Number,
    sample: &[u8],
    fragment_size: usize,
) -> Vec<Vec<u8>> {
    if sample.len() <= fragment_size {
        return vec![
            begin()
                .data(number, &Change::Value(sample.to_vec()))
                .finish(),
        ];
    }
    let fragment = |(index, bytes): (usize, &[u8])| {
        let mut body = Writer::default();
        body.u16(0)
            .u16(28)
            .bytes(&ids[0].0)
            .bytes(&ids[1].0)
            .words(number);
        body.u32(index as u32 + 1)
            .u16(1)
            .u16(fragment_size as u16)
            .u32(sample.len() as u32);
        let body = body.bytes(bytes).finish();
        [
            &begin().finish(),
            &[0x16, 1][..],
            &(body.len() as u16).to_le_bytes(),
            &body,
        ]
        .concat()
    };
    sample
        .chunks(fragment_size)
        .enumerate()
        .map(fragment)
        .collect()
}

/// The datagram in IP packets with at most `most` bytes of payload.
pub fn packets(
    time: Micros,
    id: u16,
    to: SocketAddrV4,
    datagram: &[u8],
    most: usize,
) -> Vec<Packet> {
    let length = (UDP_HEADER + datagram.len()) as u16;
    let udp = [
        [50_000, to.port(), length, 0]
            .map(u16::to_be_bytes)
            .as_flattened(),
        datagram,
    ]
    .concat();
    let packet = |(index, payload): (usize, &[u8])| {
        let has_more = (index + 1) * most < udp.len();
        let place = (index * most / 8) as u16 | u16::from(has_more) << 13;
        let words = [0x4500, 20 + payload.len() as u16, id, place, 0x4011, 0].map(u16::to_be_bytes);
        let bytes = [
            words.as_flattened(),
            &Ipv4Addr::LOCALHOST.octets(),
            &to.ip().octets(),
            payload,
        ]
        .concat();
        Packet { time, bytes }
    };
    udp.chunks(most).enumerate().map(packet).collect()
}
