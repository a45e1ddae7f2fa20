//! `.msg` and `.srv` definitions, and the reading of a message by one.
//! The input's parts are a type's name, its definition and a body.

use std::sync::Arc;

use rosmon_event::{Column, FieldId, Message, PathStep, TopicDemand, Value};
use rosmon_msg::{Definition, Fit, Reader, ServiceType};

use super::parts;
use crate::probe::{assert_json, field_path};

const MAX_PATHS: usize = 24;

pub fn run(input: &[u8]) {
    let [name, text, body] = parts(input);
    let (name, text) = (String::from_utf8_lossy(name), String::from_utf8_lossy(text));
    let load = |_: &str| Some("uint32 seq\ntime stamp\nstring frame_id".to_owned());
    if let Ok(service) = ServiceType::assemble(&name, &text, load) {
        read(service.response, body);
    }
    let completed = Definition::complete(&name, &text, load);
    if let Ok(definition) = Definition::parse(&name, &text) {
        if let Ok(completed) = completed {
            assert_eq!(completed.md5(), definition.md5());
        }
        read(Arc::new(definition), body);
    }
}

/// The first fields, each alone, as a column, by its last element and by its length.
fn demand_of(definition: &Arc<Definition>) -> TopicDemand {
    let blank = Reader::compile(definition.clone(), &TopicDemand::default());
    let listed = blank.message(0, &[]).field_paths(MAX_PATHS);
    let mut paths = Vec::new();
    for text in listed.expect("it has a definition") {
        for last in [
            None,
            Some(PathStep::Each),
            Some(PathStep::Index(2)),
            Some(PathStep::Length),
        ] {
            let mut path = match last {
                Some(PathStep::Each) => field_path(&text.replace("[0]", "[*]")),
                _ => field_path(&text),
            };
            path.0.extend(last);
            paths.push((FieldId(paths.len()), path));
        }
    }
    TopicDemand {
        fields: paths,
        ..TopicDemand::default()
    }
}

pub(super) fn read(definition: Arc<Definition>, body: &[u8]) {
    let demand = demand_of(&definition);
    let reader = Reader::compile(definition.clone(), &demand);
    let (length, start) = (body.len() as u32, &body[..body.len() / 2]);
    let (whole, cut) = (reader.message(length, body), reader.message(length, start));

    let (fit, mut json) = (definition.fit(length, body), Vec::new());
    assert!(!matches!(fit, Fit::Undecided { .. }), "all of it is known");
    match definition.fit(length, start) {
        Fit::Undecided { needs } => assert!(needs > start.len()),
        early if start.len() >= 4 => assert_eq!(early, fit),
        // CDR's encapsulation is not yet known.
        _ => {}
    }
    if whole.write_json(&mut json).is_ok() {
        // Bytes after the last field are passed over.
        assert!(
            (0..=length)
                .rev()
                .any(|end| definition.fit(end, body) == Fit::Exact)
        );
        assert_json(&json);
    }
    if fit == Fit::Exact {
        assert!(u64::from(length) >= definition.min_size());
        assert!(reader.extent(body).is_ok(), "its fields lie inside it");
    }
    reader.prefix();

    for (id, path) in &demand.fields {
        let mut column = Column::default();
        whole.read_column(*id, &mut column);
        assert!(column.is_sound(), "{path}");
        if path.0.contains(&PathStep::Each) {
            continue;
        }
        // A trimmed message gives the right value or none. As text, for the sake of NaN.
        let (value, early) = (whole.field(*id), cut.field(*id));
        if !matches!(early, Value::Unknown(_)) {
            assert_eq!(format!("{early:?}"), format!("{value:?}"), "{path}");
        }
    }
}
