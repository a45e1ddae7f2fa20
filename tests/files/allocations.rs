//! Playing a message allocates nothing.

use rosmon_event::{
    Demand, EventKind, FieldId, FieldPath, Glob, Observation, Observer, PathStep, Value,
    WantedField,
};
use rosmon_files::playback::{PlaybackObserver, play};
use rosmon_files::{Input, Part};

use crate::rig::{Bag, Folder};

struct Sum(f64);

impl Observer for Sum {
    fn observe(&mut self, observation: Observation<'_>) {
        if let Observation::Event(event) = observation
            && let Some(Value::Float(x)) = event.message.map(|it| it.field(FieldId(0)))
        {
            self.0 += x;
        }
    }
}

impl PlaybackObserver for Sum {
    fn notice(&mut self, text: &str) {
        panic!("{text}");
    }

    fn report_progress(&mut self, _: u64, _: u64) -> bool {
        true
    }
}

#[test]
fn a_hundred_times_the_messages_take_no_more_allocations() {
    let bag = |name, count| {
        Bag::named(name)
            .set("chunk", count * 10)
            .with("/a", 1.0, 0..count)
    };
    let folder = Folder::of([bag("few.bag", 200), bag("many.bag", 20_000)]);
    let demand = Demand {
        fields: vec![WantedField {
            kind: EventKind::Send,
            topic: Glob::new("a"),
            path: FieldPath(
                ["point", "x"]
                    .map(|it| PathStep::Field(it.to_owned()))
                    .into(),
            ),
            needs_latched_value: false,
        }],
        ..Demand::default()
    };
    let allocations = |name, count| {
        let part = Part::open(
            Input::open(&folder.path(name)).unwrap(),
            &demand,
            &|_, _| {},
        );
        let (parts, mut sum) = ([part.unwrap()], Sum(0.0));
        let counted = allocation_counter::measure(|| drop(play(&parts, &demand, &[], &mut sum)));
        assert_eq!(sum.0, count);
        counted.count_total
    };

    let (few, many) = (
        allocations("few.bag", 200.0),
        allocations("many.bag", 20_000.0),
    );

    assert!(many < few + 20, "{few} for few, {many} for many");
}
