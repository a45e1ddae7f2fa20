//! From a message's bytes to its verdicts, a steady stream allocates nothing.

use std::sync::Arc;

use rosmon::engine::{Engine, Status};
use rosmon::event::{Event, EventKind, Name, Observation, Observer, Time};
use rosmon::ros::msg::{Definition, Reader};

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
    let mut engine = Engine::new(&[rosmon::spec::parse(SCENARIO).unwrap()]).unwrap();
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
