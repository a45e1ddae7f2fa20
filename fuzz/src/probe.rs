//! A consumer that wants everything, and checks what each source promises.

use rosmon_event::{
    Column, Demand, Event, EventKind, FieldId, FieldPath, Glob, Observation, Observer, PathStep,
    Time, WantedField,
};
use rosmon_files::playback::PlaybackObserver;
use rosmon_monitor::Consumer;
use rosmon_report::write_event;
use serde::de::IgnoredAny;

/// Of the types in the seeds.
const FIELDS: [&str; 6] = [
    "data",
    "header.stamp",
    "linear.x",
    "point.x",
    "position[0]",
    "camera_info.D[*]",
];

pub struct Probe {
    demand: Demand,
    now: Time,
    /// The type, definition and body of each whole message, if they are to be kept.
    pub kept: Option<Vec<[Vec<u8>; 3]>>,
}

/// As `Message::field_paths` writes it, or with `[*]`.
pub fn field_path(text: &str) -> FieldPath {
    let step = |word: &str| match word {
        "0]" => PathStep::Index(0),
        "*]" => PathStep::Each,
        name => PathStep::Field(name.to_owned()),
    };
    FieldPath(text.split(['.', '[']).map(step).collect())
}

pub fn assert_json(text: &[u8]) {
    if let Err(error) = serde_json::from_slice::<IgnoredAny>(text) {
        panic!("{error}: {}", String::from_utf8_lossy(text));
    }
}

impl Probe {
    /// Where only fields are wanted, sources take other paths.
    pub fn new(wants_whole: bool) -> Self {
        let mut demand = Demand::of_kinds(EventKind::ALL);
        let kinds = EventKind::ALL.into_iter().filter(|it| it.has_message());
        for kind in kinds {
            demand
                .whole
                .extend(wants_whole.then(|| (kind, Glob::new("*"))));
            demand.fields.extend(FIELDS.map(|path| WantedField {
                kind,
                topic: Glob::new("*"),
                path: field_path(path),
                needs_latched_value: true,
            }));
        }
        Self {
            demand,
            now: Time::MIN,
            kept: None,
        }
    }

    fn read(&mut self, event: &Event<'_>) {
        let (mut json, mut line) = (Vec::new(), Vec::new());
        if let Some(message) = event.message {
            let fields = self.demand.fields.iter().enumerate();
            for (index, _) in fields.filter(|(_, it)| it.kind == event.kind) {
                message.read_column(FieldId(index), &mut Column::default());
            }
            let is_whole = message.write_json(&mut json).is_ok();
            assert_eq!(is_whole, !json.is_empty());
            if let (true, Some(kept), Some(it)) = (is_whole, &mut self.kept, message.encoded()) {
                kept.push([it.type_name.into(), it.definition.into(), it.known.into()]);
            }
        }
        write_event(event.time, event, &json, &mut line).expect("a vector has room");
        assert_json(&line);
    }
}

impl Observer for Probe {
    fn observe(&mut self, observation: Observation<'_>) {
        let time = match observation {
            Observation::Event(event) => {
                self.read(&event);
                event.time
            }
            Observation::GapOpened(time, _)
            | Observation::GapClosed { time, .. }
            | Observation::Tick(time)
            | Observation::JoinedLate(time)
            | Observation::Ready(time) => time,
            _ => return,
        };
        assert!(time >= self.now, "time went from {} to {time}", self.now);
        self.now = time;
    }
}

impl Consumer for Probe {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        false
    }
}

impl PlaybackObserver for Probe {
    fn notice(&mut self, _: &str) {}

    fn report_progress(&mut self, _: u64, _: u64) -> bool {
        true
    }
}
