//! A short life of two plain DDS programs, for where no capture of real ones is at hand.

use std::net::{Ipv4Addr, SocketAddrV4};

use etherparse::PacketBuilder;
use rosmon_ros2::rtps::builder::{Builder, Change, Writer};
use rosmon_ros2::rtps::{EntityId, GuidPrefix, Vendor, parameters as id};

const TALKER: GuidPrefix = GuidPrefix(*b"the talker's");
const LISTENER: GuidPrefix = GuidPrefix(*b"a listener's");
const WRITER: EntityId = EntityId([0, 0, 1, 3]);
const READER: EntityId = EntityId([0, 0, 1, 4]);
const PORT: u16 = 7410;

fn message(source: GuidPrefix, writer: EntityId) -> Builder {
    Builder::new(Vendor::CYCLONE, source, GuidPrefix::ANY).between(EntityId::ANY, writer)
}

fn participant(prefix: GuidPrefix) -> Builder {
    let locator = SocketAddrV4::new(Ipv4Addr::LOCALHOST, PORT);
    let guid = prefix.with(EntityId::PARTICIPANT);
    let sample = Writer::parameter_list()
        .parameter(id::PARTICIPANT_GUID, |it| it.guid(guid))
        .parameter(id::DOMAIN, |it| it.u32(0))
        .parameter(id::LEASE, |it| it.u32(10).u32(0))
        .parameter(id::BUILTIN_ENDPOINTS, |it| it.u32(0x3f))
        .parameter(id::DISCOVERY_UNICAST_LOCATOR, |it| it.locator(locator))
        .parameter(id::DATA_UNICAST_LOCATOR, |it| it.locator(locator))
        .sentinel()
        .finish();
    message(prefix, EntityId::PARTICIPANTS_WRITER).data(1, &Change::Value(sample))
}

fn endpoint(prefix: GuidPrefix, entity: EntityId, announcer: EntityId) -> Builder {
    let sample = Writer::parameter_list()
        .parameter(id::ENDPOINT_GUID, |it| it.guid(prefix.with(entity)))
        .parameter(id::TOPIC, |it| it.string("rt/chatter"))
        .parameter(id::TYPE, |it| it.string("std_msgs::msg::dds_::String_"))
        .parameter(id::RELIABILITY, |it| it.u32(2).words(0))
        .parameter(id::DURABILITY, |it| it.u32(1))
        .sentinel()
        .finish();
    let announcement = message(prefix, announcer).data(1, &Change::Value(sample));
    announcement.heartbeat(1..=1, 1)
}

/// From their IP headers on.
pub fn packets() -> Vec<Vec<u8>> {
    let word = Change::Value(Writer::sample().string("hello").finish());
    let say = |number| message(TALKER, WRITER).data(number, &word);
    let goodbye = Change::End(TALKER.with(EntityId::PARTICIPANT));
    let messages = [
        participant(TALKER),
        participant(LISTENER),
        endpoint(TALKER, WRITER, EntityId::PUBLICATIONS_WRITER),
        endpoint(LISTENER, READER, EntityId::SUBSCRIPTIONS_WRITER),
        say(1),
        say(3).heartbeat(1..=4, 1),
        say(2).gap(4),
        message(TALKER, EntityId::PARTICIPANTS_WRITER).data(2, &goodbye),
    ];
    let (address, mut packets) = (Ipv4Addr::LOCALHOST.octets(), Vec::new());
    for message in messages {
        let (udp, mut packet) = (PacketBuilder::ipv4(address, address, 64), Vec::new());
        let written = udp.udp(PORT, PORT).write(&mut packet, &message.finish());
        written.expect("a vector has room");
        packets.push(packet);
    }
    packets
}
