use rosmon_event::{
    Demand, EventKind, FieldId, FieldPath, Glob, Name, Observation, Observer, Origin, PathStep,
    Time, WantedField,
};

use super::*;
use crate::emitter::Emitter;
use crate::part::Part;
use crate::run_state::Checkpoint;

struct FirstField(String);

impl Observer for FirstField {
    fn observe(&mut self, observation: Observation<'_>) {
        if let Observation::Event(event) = observation {
            self.0 = format!("{:?}", event.message.unwrap().field(FieldId(0)));
        }
    }
}

/// Records the first `known` bytes of a message whose field `a` is 7 in ROS 1, and reads that back.
fn recorded_value(encoding: &str, format: &str, known: usize) -> String {
    let schema = Schema {
        encoding: encoding.into(),
        name: "p/Pair".into(),
        format: format.into(),
        text: "uint8 a\nuint8 b".into(),
    };
    let event = OwnedEvent {
        time: Time::default(),
        kind: EventKind::Send,
        node: None,
        topic: Some(Name::new("t")),
        origin: Origin::Seen,
        reason: None,
        superseded: false,
        content: Some(Content::Encoded {
            schema: schema.into(),
            length: 2,
            known: vec![7; known],
        }),
        details: Vec::new(),
        actor: None,
    };
    let begin = Begin {
        version: VERSION,
        run: String::new(),
        part: 0,
        watched: Vec::new(),
        choices: Choices::default(),
        checkpoint: 0,
        evidence: false,
        rank: None,
    };
    let mut file = tempfile::tempfile().unwrap();
    let copy = file.try_clone().unwrap();
    let mut part = Part::begin(copy, &begin, &Checkpoint::default(), event.time).unwrap();
    part.write(&Entry::Event(event.into())).unwrap();
    part.finish(End::default()).unwrap();

    file.rewind().unwrap();
    let Some(Item::Entry(entry)) = PartReader::open(file).unwrap().next_item().unwrap() else {
        panic!("the event is missing");
    };
    let field = WantedField {
        kind: EventKind::Send,
        topic: Glob::new("t"),
        path: FieldPath(vec![PathStep::Field("a".to_owned())]),
        needs_latched_value: false,
    };
    let demand = Demand {
        fields: vec![field],
        ..Demand::default()
    };
    let mut value = FirstField(String::new());
    Emitter::new(demand).emit(&entry, &mut value);
    value.0
}

#[test]
fn a_message_in_an_unknown_encoding_is_never_read_as_ros_1() {
    for known in [1, 2] {
        assert_eq!(recorded_value("ros1", "ros1msg", known), "Int(7)");
        for (encoding, format, named) in [("wire9", "ros1msg", "wire9"), ("ros1", "idl9", "idl9")] {
            let value = recorded_value(encoding, format, known);
            assert!(
                value.starts_with("Unknown") && value.contains(named),
                "{value}"
            );
        }
    }
}
