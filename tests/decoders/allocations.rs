//! From a message's bytes, or its packets, to its verdicts, a steady stream allocates nothing.

use std::sync::Arc;

use etherparse::PacketBuilder;
use rosmon_engine::{Engine, Status};
use rosmon_event::{Event, EventKind, Name, Observation, Observer, Time};
use rosmon_msg::{Definition, Reader};
use rosmon_protocol::Decoder;
use rosmon_ros1::graph::Graph;
use rosmon_ros1::tcpros::Header;

const SCENARIO: &str = r#"
Source: topic: t
Var:
    lift: t.position[index(t.name, "lift")] expires 1s
    first: t.name[0]
Property:
    ltl: [] all i, p in t.position: p <= max(t.position) and t.name[i] != "tilt"
    ltl: [] abs(lift - prev(lift)) <= t.LIMIT * dt(lift) and prev(first) == first
    ltl: [] avg(lift, 100ms) < t.LIMIT and rate(t, 100ms) > 50 and age(lift) <= 50ms
"#;

#[test]
fn arrays_strings_and_windows_reuse_their_buffers() {
    let mut engine = Engine::new(&[rosmon_spec::parse(SCENARIO).unwrap()]).unwrap();
    let (node, topic) = (Name::new("a"), Name::new("t"));
    let definition = Definition::parse("p/Joints", "int8 LIMIT=9\nstring[] name\nuint8[] position");
    let demand = engine.demand().for_topic(&topic).unwrap();
    let reader = Reader::compile(Arc::new(definition.unwrap()), &demand);
    let body = b"\x02\0\0\0\x03\0\0\0pan\x04\0\0\0lift\x02\0\0\0\x07\x05";
    let message = reader.message(body.len() as u32, body);
    let mut send = |serial: i64| {
        let time = Time::from_nanos(serial * 10_000_000);
        let event = Event::new(time, EventKind::Send, &node, Some(&topic));
        engine.observe(Observation::Event(Event {
            message: Some(&message),
            ..event
        }));
    };
    (0..1000).for_each(&mut send);

    let allocations = allocation_counter::measure(|| (1000..2000).for_each(&mut send));

    assert_eq!(allocations.count_total, 0);
    for summary in engine.finish() {
        assert!(
            summary.status == Status::Ok && summary.steps > 1990,
            "{summary:?}"
        );
    }
}

/// A subscriber's connection to a publisher, packet by packet.
struct Wire {
    /// The next sequence number of the subscriber, and of the publisher.
    next: [u32; 2],
    packet: Vec<u8>,
}

impl Wire {
    fn carry(&mut self, from: usize, payload: &[u8]) -> &[u8] {
        let (ports, to) = ([40_000, 50_000], 1 - from);
        let ip = PacketBuilder::ipv4([127, 0, 0, 1], [127, 0, 0, 1], 64);
        let tcp = ip
            .tcp(ports[from], ports[to], self.next[from], 512)
            .ack(self.next[to]);
        self.packet.clear();
        tcp.write(&mut self.packet, payload).unwrap();
        self.next[from] += payload.len() as u32;
        &self.packet
    }
}

#[test]
fn packets_become_verdicts_with_no_allocation() {
    let scenario = "Source: topic: t\nProperty:\n ltl: [] t.data < 9\n ltl: [] $n.receive(t) => <*>[0,1s] t.send";
    let mut engine = Engine::new(&[rosmon_spec::parse(scenario).unwrap()]).unwrap();
    let mut graph = Graph::offline(engine.demand().clone(), &mut engine);
    let mut wire = Wire {
        next: [1, 1],
        packet: Vec::new(),
    };
    let mut pass = |millis: i64, from, payload: &[u8]| {
        let (time, packet) = (
            Time::from_nanos(millis * 1_000_000),
            wire.carry(from, payload),
        );
        graph.unfiltered_packet(time, packet, packet.len());
        graph.tick(time);
        while graph.next_request().is_some() {}
    };
    let of = |node| {
        [
            ("callerid", node),
            ("topic", "/t"),
            ("md5sum", "*"),
            ("type", "p/T"),
            ("message_definition", "uint8 data"),
        ]
    };
    pass(0, 0, &Header::encode(&of("/listener")));
    pass(0, 1, &Header::encode(&of("/talker")));
    // One message and a half, the rest, and an acknowledgement.
    let mut exchange = |millis| {
        pass(millis, 1, &[1, 0, 0, 0, 7, 1, 0]);
        pass(millis, 1, &[0, 0, 8]);
        pass(millis, 0, &[]);
    };
    (1..3000).for_each(&mut exchange);

    let allocations = allocation_counter::measure(|| (3000..6000).for_each(&mut exchange));

    assert_eq!(allocations.count_total, 0);
    drop(graph);
    let summary = &engine.finish()[0];
    assert_eq!((summary.status, summary.steps), (Status::Ok, 2 * 5999));
}
