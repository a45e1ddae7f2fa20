//! The wire, the filter and the participants' answers around the ROS 2 graph.

use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddrV4};

use rosmon_common::rtps::{self, WriterKey};
use rosmon_event::{Caller, Demand, Observer, Pid, Time};
use rosmon_protocol::Decoder;
use rosmon_ros2::graph::{Answer, DdsProcess, Graph, HostReport, Request, Settings, WriterMode};
use rosmon_ros2::rtps::builder::Change;
use rosmon_ros2::rtps::{Body, EntityId, Guid, GuidPrefix, Message, Number};

use super::discovery::{self, Announcement, LIST_WRITER, TOPIC_WRITER};
use super::traffic::number;
use super::wire::{self, LOOPBACK_PAYLOAD, Packet};
use crate::answers::actor;
use crate::case::{CLOCK, Case, MS, Micros};
use crate::run::{Delivery, Host};
use crate::world::{NEVER, World};

const OWN_PREFIX: GuidPrefix = GuidPrefix([7; 12]);
const OWN_ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 40_000);
const ANNOUNCERS: [EntityId; 3] = [
    EntityId::PUBLICATIONS_WRITER,
    EntityId::SUBSCRIPTIONS_WRITER,
    LIST_WRITER,
];
/// Of a participant's announcements of itself, and of its heartbeats to rosmon.
const PERIOD: Micros = 1000 * MS;
const HEADERS: usize = 28;

pub struct RtpsHost<'a> {
    case: &'a Case,
    world: &'a World,
    /// By node.
    announcements: Vec<Vec<Announcement>>,
    wire: VecDeque<Packet>,
    modes: HashMap<WriterKey, rtps::WriterMode>,
    /// By a datagram's IP id, how much of it the filter keeps.
    kept: HashMap<[u8; 2], usize>,
    /// The nodes that have heard of rosmon's participant.
    acquainted: Vec<usize>,
}

impl RtpsHost<'_> {
    fn send(&mut self, node: usize, time: Micros, to: SocketAddrV4, datagram: &[u8]) {
        if time >= self.case.attach && self.world.nodes[node].life.contains(&time) {
            let place = self.wire.partition_point(|it| it.time <= time);
            for packet in wire::packets(time, 0, to, datagram, LOOPBACK_PAYLOAD) {
                self.wire.insert(place, packet);
            }
        }
    }

    fn say_of_itself(&mut self, node: usize, time: Micros, change: &Change) {
        let anyone = GuidPrefix::ANY.with(EntityId::ANY);
        let message = wire::message(node, anyone, EntityId::PARTICIPANTS_WRITER).data(1, change);
        self.send(
            node,
            time,
            SocketAddrV4::new([239, 255, 0, 1].into(), 7400),
            &message.finish(),
        );
    }

    /// Sends one writer's announcements from number `first` on, as they stand at `time`, and a heartbeat.
    fn announce(
        &mut self,
        (node, writer): (usize, EntityId),
        first: Number,
        time: Micros,
        to: Option<usize>,
    ) {
        let own = self.announcements[node]
            .iter()
            .filter(|it| it.writer == writer && it.time <= time);
        let reader = to.map_or(OWN_PREFIX, wire::prefix).with(EntityId::ANY);
        let (mut message, mut last) = (wire::message(node, reader, writer), 0);
        for announcement in own {
            last += 1;
            if last >= first {
                message = message.data(last, &announcement.change);
            }
        }
        self.send(
            node,
            time,
            to.map_or(OWN_ADDRESS, wire::address),
            &message.heartbeat(1..=last, 1).finish(),
        );
    }

    /// Each announcement goes to this node, or to rosmon, as soon as it is made.
    fn announce_from(&mut self, node: usize, since: Micros, to: Option<usize>) {
        for writer in ANNOUNCERS {
            let own = self.announcements[node]
                .iter()
                .filter(|it| it.writer == writer);
            for (number, time) in (1..).zip(Vec::from_iter(own.map(|it| it.time))) {
                if time >= since {
                    self.announce((node, writer), number, time, to);
                }
            }
        }
    }

    fn send_latched(&mut self, node: usize, reader: Guid, time: Micros) {
        let mut message = wire::message(node, reader, TOPIC_WRITER);
        let mut last = 0;
        for (topic, messages) in self.world.messages[..CLOCK].iter().enumerate() {
            if let Some(index) = messages
                .iter()
                .rposition(|it| it.publisher == node && it.published <= time)
            {
                let sample = wire::sample(
                    &self.case.topics[topic],
                    messages[index].n,
                    messages[index].x,
                );
                last = number(messages, index);
                message = message.data(last, &Change::Value(sample));
            }
        }
        self.send(
            node,
            time,
            OWN_ADDRESS,
            &message.heartbeat(last.max(1)..=last, 1).finish(),
        );
    }

    /// The node's participant gets a datagram from rosmon's.
    fn receive(&mut self, node: usize, datagram: &[u8], now: Micros) {
        let then = now + self.case.latency;
        for submessage in Message::parse(datagram, datagram.len()).expect("rosmon sends RTPS") {
            let writer = submessage.writer.entity;
            match submessage.body {
                Body::Data(_)
                    if writer == EntityId::PARTICIPANTS_WRITER
                        && !self.acquainted.contains(&node) =>
                {
                    self.acquainted.push(node);
                    self.say_of_itself(node, then, &discovery::participant(node));
                    self.announce_from(node, then, None);
                    for time in (then..self.case.end).step_by(PERIOD as usize) {
                        ANNOUNCERS
                            .into_iter()
                            .for_each(|it| self.announce((node, it), Number::MAX, time, None));
                    }
                }
                Body::AckNack(_) if writer == TOPIC_WRITER => {
                    self.send_latched(node, submessage.reader, then)
                }
                Body::AckNack(asked) if asked.base == 0 || asked.numbers().next().is_some() => {
                    self.announce((node, writer), asked.base, then, None);
                }
                _ => {}
            }
        }
    }

    fn nodes_at(&self, time: Micros) -> impl Iterator<Item = usize> + use<'_> {
        (0..self.world.nodes.len()).filter(move |&node| {
            (self.world.nodes[node].life.start + 1..self.world.nodes[node].life.end).contains(&time)
        })
    }
}

impl<'a> Host<'a> for RtpsHost<'a> {
    type Graph = Graph<'a>;
    type Request = Request;
    type Answer = Answer;
    type Packet = Vec<u8>;

    fn new(case: &'a Case, world: &'a World) -> Self {
        let nodes = 0..world.nodes.len();
        let mut host = Self {
            case,
            world,
            announcements: nodes
                .clone()
                .map(|node| discovery::announcements(case, world, node))
                .collect(),
            wire: world
                .datagrams
                .iter()
                .filter(|it| it.time >= case.attach)
                .cloned()
                .collect(),
            modes: HashMap::new(),
            kept: HashMap::new(),
            acquainted: Vec::new(),
        };
        for node in nodes {
            let start = world.nodes[node].life.start;
            for time in (start..case.end).step_by(3 * PERIOD as usize) {
                host.say_of_itself(node, time, &discovery::participant(node));
            }
            host.announce_from(node, start, Some(usize::from(node == 0)));
            if let Some(time) = discovery::goodbye(case, world, node) {
                host.say_of_itself(
                    node,
                    time,
                    &Change::End(wire::prefix(node).with(EntityId::PARTICIPANT)),
                );
            }
        }
        host
    }

    fn graph(&self, demand: Demand, start: Time, observer: &'a mut dyn Observer) -> Graph<'a> {
        let settings = Settings {
            own_prefix: OWN_PREFIX,
            ..Settings::default()
        };
        Graph::new(demand, settings, start, observer)
    }

    fn first_answer(&mut self) -> (Micros, Answer) {
        let process = |node: usize| DdsProcess {
            pid: Some(Pid(self.world.nodes[node].pid)),
            is_ros: true,
            ports: vec![wire::address(node).port()],
            discovery_server: None,
            can_be_recalled: false,
        };
        let processes = Vec::from_iter(self.nodes_at(self.case.attach).map(process));
        let report = HostReport {
            local_addresses: vec![Ipv4Addr::LOCALHOST],
            domain: processes.first().map(|_| 0),
            processes,
            ..HostReport::default()
        };
        (self.case.attach + self.case.latency, Answer::Host(report))
    }

    fn next_packet_at(&mut self) -> Micros {
        self.wire.front().map_or(NEVER, |it| it.time)
    }

    fn capture(&mut self) -> Option<Vec<u8>> {
        let mut bytes = self.wire.pop_front()?.bytes;
        let word = |at: usize| usize::from(u16::from_be_bytes([bytes[at], bytes[at + 1]]));
        let (id, offset) = ([bytes[4], bytes[5]], word(6) % (1 << 13) * 8);
        if offset == 0 {
            let kept = rtps::keep(&&bytes[HEADERS..], word(24) as u32 - 8, |key| {
                self.modes.get(key).copied()
            });
            self.kept.insert(
                id,
                kept.filter(|it| *it > 0).map_or(0, |it| 8 + it as usize),
            );
        }
        bytes.truncate(
            20 + self
                .kept
                .get(&id)?
                .checked_sub(offset)
                .filter(|it| *it > 0)?,
        );
        Some(bytes)
    }

    fn give(&mut self, graph: &mut Graph<'a>, time: Time, packet: Vec<u8>) {
        graph.datagram(time, &packet);
    }

    fn answer(&mut self, request: Request, now: Micros) -> Option<Delivery<Answer>> {
        let nodes = &self.world.nodes;
        match request {
            Request::SetMode(writer, mode) => {
                let mode = match mode {
                    WriterMode::Skip => rtps::WriterMode::SKIP,
                    WriterMode::Prefix(length) => rtps::WriterMode::prefix(length),
                    WriterMode::Full => rtps::WriterMode::FULL,
                };
                self.modes.insert(WriterKey::new(writer.to_bytes()), mode);
            }
            Request::ExpectBulk | Request::SetSieve(..) => {}
            Request::Forget(writer) => _ = self.modes.remove(&WriterKey::new(writer.to_bytes())),
            Request::Identify { participant, .. } => {
                let caller = Caller {
                    actor: actor(&nodes[wire::node_of(participant)]),
                    ..Caller::default()
                };
                return Some(Delivery::Now(Answer::Identified {
                    participant,
                    caller,
                }));
            }
            Request::WatchProcess(pid) => {
                let end = nodes.iter().find(|it| it.pid == pid.0)?.life.end;
                return Some(Delivery::At(end.max(now), Answer::Exited(pid)));
            }
            Request::Definition { type_id, .. } => {
                let found = Ok(wire::definition(&type_id.name)?);
                return Some(Delivery::At(
                    now + self.case.latency / 4,
                    Answer::Definition { type_id, found },
                ));
            }
            Request::OpenSocket => {
                return Some(Delivery::Now(Answer::Socket(Ok(OWN_ADDRESS.port()))));
            }
            Request::Send { to, bytes } => {
                let is_reached =
                    |node: &usize| to.ip().is_multicast() || wire::address(*node) == to;
                for node in Vec::from_iter(self.nodes_at(now).filter(is_reached)) {
                    self.receive(node, &bytes, now);
                }
            }
            Request::Probe(_) | Request::Recall(_) => panic!("the model has no probes"),
            Request::LocalAddresses
            | Request::Peers(..)
            | Request::SendAtExit { .. }
            | Request::Notice(_) => {}
        }
        None
    }
}
