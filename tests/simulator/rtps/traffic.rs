//! The samples that the model's writers send to their readers, with losses and repairs.

use fastrand::Rng;
use rosmon_ros2::rtps::{EntityId, Guid, GuidPrefix, Number};

use super::discovery::{TOPIC_WRITER, is_reliable, reader};
use super::wire::{self, ETHERNET_PAYLOAD, LOOPBACK_PAYLOAD, Packet};
use crate::case::{Case, Cuts, MS, Micros};
use crate::world::{Link, Message, World};

/// From a loss to its repair.
const REPAIR_DELAY: Micros = 30 * MS;
/// How long rosmon waits for a sample that does not come, with and without a reliable reader.
const TIMEOUTS: [Micros; 2] = [10_000 * MS, 60 * MS];

/// A message's sequence number.
pub fn number(messages: &[Message], index: usize) -> Number {
    let earlier = messages[..=index].iter();
    earlier
        .filter(|it| it.publisher == messages[index].publisher)
        .count() as Number
}

struct Sender<'a> {
    link: &'a Link,
    packets: &'a mut Vec<Packet>,
}

impl Sender<'_> {
    /// Some writers name the reader, and others leave that to the address.
    fn destination(&self) -> Guid {
        match self.link.subscription.node {
            0 => GuidPrefix::ANY.with(EntityId::ANY),
            node => reader(node, self.link.subscription.topic),
        }
    }

    fn send(&mut self, time: Micros, datagram: &[u8]) {
        let most = match self.link.transport.cuts {
            Cuts::AtWrites => LOOPBACK_PAYLOAD,
            _ => ETHERNET_PAYLOAD,
        };
        let (id, to) = (
            self.packets.len() as u16,
            wire::address(self.link.subscription.node),
        );
        self.packets
            .extend(wire::packets(time, id, to, datagram, most));
    }

    fn heartbeat(&mut self, time: Micros, first: Number, last: Number) {
        let message = wire::message(self.link.publisher, self.destination(), TOPIC_WRITER);
        self.send(time, &message.heartbeat(first..=last, 1).finish());
    }

    fn sample(&mut self, time: Micros, number: Number, sample: &[u8], random: &mut Rng) {
        let (to, transport) = (self.destination(), self.link.transport);
        let size = match transport.cuts {
            Cuts::Random(_) => 1344,
            _ => 60_000,
        };
        let begin = || wire::message(self.link.publisher, to, TOPIC_WRITER);
        let mut datagrams = wire::data(begin, [to.entity, TOPIC_WRITER], number, sample, size);
        if transport.is_unruly {
            datagrams.extend_from_within(..random.usize(..=datagrams.len()));
            random.shuffle(&mut datagrams);
        }
        datagrams.iter().for_each(|it| self.send(time, it));
    }
}

fn write_link(case: &Case, link: &Link, messages: &mut [Message], packets: &mut Vec<Packet>) {
    let topic = &case.topics[link.subscription.topic];
    let mut random = Rng::with_seed(link.open.start as u64);
    let mut sender = Sender { link, packets };
    let own = (0..messages.len()).filter(|&index| messages[index].publisher == link.publisher);
    let (earlier, later): (Vec<_>, Vec<_>) =
        own.partition(|&index| messages[index].published < link.open.start);
    let replay = earlier.last().filter(|_| topic.is_latched).copied();
    let first = earlier.len() as Number + 1 - Number::from(replay.is_some());
    let opened = link.open.start + link.transport.lag;
    if is_reliable(link) && opened < link.open.end {
        sender.heartbeat(opened, first, earlier.len() as Number);
    }
    for index in replay.into_iter().chain(later) {
        let (number, message) = (number(messages, index), &mut messages[index]);
        let mut time = opened.max(message.published + link.transport.lag);
        let outage = link.stalls.iter().find(|it| it.contains(&time));
        if outage.is_some() || (link.transport.is_unruly && random.u8(..8) == 0) {
            time = match is_reliable(link) {
                true => outage.map_or(time, |it| it.end) + REPAIR_DELAY,
                false => link.open.end,
            };
            message.was_dropped |= time >= link.open.end;
        }
        if time < link.open.end {
            sender.sample(
                time,
                number,
                &wire::sample(topic, message.n, message.x),
                &mut random,
            );
            if is_reliable(link) && link.subscription.node == 1 {
                sender.heartbeat(time, first, number);
            }
            message.copies.push(time);
            message.copies.sort_unstable();
        }
    }
}

/// A sample is delivered only after the earlier ones, or once those have been given up.
fn note_waits(world: &mut World, topic: usize) {
    let (links, messages) = (&world.links, &mut world.messages[topic]);
    let mut blocked_until = 0;
    for index in 0..messages.len() {
        let Message {
            publisher,
            published,
            ..
        } = messages[index];
        let open = || {
            links
                .iter()
                .filter(|it| it.publisher == publisher && it.open.end > published - 100 * MS)
        };
        let next = messages[index + 1..].iter().filter_map(Message::sent).min();
        blocked_until = blocked_until.max(match messages[index].sent() {
            Some(sent) => sent,
            None if open().any(|it| it.open.start < published + 10 * MS) => {
                let timeout = TIMEOUTS[usize::from(!open().any(is_reliable))];
                next.map_or(0, |next| next.max(blocked_until) + timeout)
            }
            None => 0,
        });
        messages[index].delivered = messages[index].sent().map(|_| blocked_until);
    }
}

/// In order of time. Notes in each message when its copies passed.
pub fn traffic(case: &Case, world: &mut World) -> Vec<Packet> {
    let mut packets = Vec::new();
    for link in &world.links {
        write_link(
            case,
            link,
            &mut world.messages[link.subscription.topic],
            &mut packets,
        );
    }
    (0..world.messages.len()).for_each(|topic| note_waits(world, topic));
    packets.sort_by_key(|it| it.time);
    packets
}
