//! Random messages of every type against genpy.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use rosmon_event::{Column, FieldId, FieldPath, Message, PathStep, TopicDemand, Value};
use rosmon_msg::{Definition, Fit, Reader};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::oracle::{python, records};

#[derive(Deserialize)]
struct Case {
    #[serde(rename = "type")]
    type_name: String,
    text: String,
    body: Vec<u8>,
    /// What genpy reads from `body`.
    value: Json,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let cases = records(python("messages.py").arg("1"));
    assert!(cases.len() > 300, "only {} messages", cases.len());
    cases
});

impl Case {
    fn definition(&self) -> Arc<Definition> {
        Arc::new(Definition::parse(&self.type_name, &self.text).unwrap())
    }

    fn len(&self) -> u32 {
        self.body.len().try_into().unwrap()
    }

    /// Each path that names one value, with that value.
    fn leaves(&self) -> Vec<(FieldPath, Json)> {
        let mut leaves = Vec::new();
        let mut pending = vec![(Vec::new(), &self.value)];
        while let Some((path, value)) = pending.pop() {
            let then = |step| [path.clone(), vec![step]].concat();
            match value {
                Json::Array(elements) => pending.extend(
                    (0..)
                        .zip(elements)
                        .map(|(index, element)| (then(PathStep::Index(index)), element)),
                ),
                Json::Object(fields) => {
                    for (name, field) in fields {
                        pending.push((then(PathStep::Field(name.clone())), field));
                    }
                    if let (Some(secs), Some(nsecs)) =
                        (value["secs"].as_i64(), value["nsecs"].as_i64())
                    {
                        let nanos = secs * 1_000_000_000 + nsecs;
                        leaves.push((FieldPath(path), json!({ "nanos": nanos })));
                    }
                }
                _ => leaves.push((FieldPath(path), value.clone())),
            }
        }
        leaves
    }
}

fn reader_of(definition: &Arc<Definition>, path: &FieldPath) -> Reader {
    let demand = TopicDemand {
        fields: vec![(FieldId(0), path.clone())],
        ..TopicDemand::default()
    };
    Reader::compile(Arc::clone(definition), &demand)
}

/// As text, because that tells -0.0 from 0.0.
fn shown(value: Value<'_>) -> String {
    match value {
        Value::Bool(value) => json!(value),
        Value::Int(value) => json!(value),
        Value::Float(f64::INFINITY) => json!("Infinity"),
        Value::Float(f64::NEG_INFINITY) => json!("-Infinity"),
        Value::Float(value) if value.is_nan() => json!("NaN"),
        Value::Float(value) => json!(value),
        Value::Float32(value) => return shown(Value::Float(value.into())),
        Value::Nanos(nanos) => json!({ "nanos": nanos }),
        Value::Text(bytes) => json!(String::from_utf8_lossy(bytes)),
        Value::Unknown(cause) => json!({ "unknown": cause }),
    }
    .to_string()
}

#[test]
fn json_equals_what_genpy_reads() {
    for case in CASES.iter() {
        let reader = Reader::compile(case.definition(), &TopicDemand::default());
        let mut out = Vec::new();
        let message = reader.message(case.len(), &case.body);
        message.write_json(&mut out).unwrap();
        let written: Json = serde_json::from_slice(&out).unwrap();
        assert_eq!(written.to_string(), case.value.to_string());
    }
}

#[test]
fn every_field_equals_genpys_and_needs_exactly_its_extent() {
    for case in CASES.iter() {
        let definition = case.definition();
        for (path, expected) in case.leaves() {
            let place = format!("{path} of {}", case.type_name);
            let reader = reader_of(&definition, &path);
            let read = |known| shown(reader.message(case.len(), known).field(FieldId(0)));
            let end = reader.extent(&case.body).expect(&place);
            assert_eq!(read(&case.body[..end]), expected.to_string(), "{place}");

            let short = &case.body[..end - 1];
            assert_eq!(reader.extent(short), Err(end), "{place}");
            assert!(read(short).contains("prefix was too short"), "{place}");
            // No string here outgrows its allowance.
            let prefix = reader.prefix().unwrap_or(u32::MAX);
            assert!(prefix as usize >= end, "{place}");
        }
    }
}

/// Reads a path as a column, from no more bytes than its extent and its prefix allow.
fn column_of(case: &Case, definition: &Arc<Definition>, path: &FieldPath) -> Column {
    let (reader, mut column) = (reader_of(definition, path), Column::default());
    let end = reader.extent(&case.body).unwrap();
    assert!(
        reader.prefix().is_none_or(|prefix| prefix as usize >= end),
        "{path} of {}",
        case.type_name
    );
    reader
        .message(case.len(), &case.body[..end])
        .read_column(FieldId(0), &mut column);
    column
}

#[test]
fn every_element_and_length_in_a_column_equals_genpys() {
    let mut elements = 0;
    for case in CASES.iter() {
        let (definition, mut columns) = (case.definition(), HashMap::new());
        let mut read = |path: &[PathStep], indices: &[u32]| {
            let column = columns
                .entry(FieldPath(path.to_vec()))
                .or_insert_with_key(|path| column_of(case, &definition, path));
            shown(column.get(indices.iter().copied()).unwrap())
        };
        for (path, expected) in case.leaves() {
            let place = format!("{path} of {}", case.type_name);
            let (mut each, mut indices, mut value) = (Vec::new(), Vec::new(), &case.value);
            for step in path.0 {
                match step {
                    PathStep::Index(index) => {
                        let length = read(&[&each[..], &[PathStep::Length]].concat(), &indices);
                        assert_eq!(
                            length,
                            value.as_array().unwrap().len().to_string(),
                            "{place}"
                        );
                        value = &value[index as usize];
                        each.push(PathStep::Each);
                        indices.push(index);
                    }
                    PathStep::Field(ref name) => {
                        value = &value[name];
                        each.push(step);
                    }
                    PathStep::Each | PathStep::Length => unreachable!("a leaf names one value"),
                }
            }
            assert_eq!(read(&each, &indices), expected.to_string(), "{place}");
            elements += usize::from(!indices.is_empty());
        }
    }
    assert!(elements > 1000, "{elements}");
}

#[test]
fn a_body_fits_its_own_length_and_no_other() {
    for case in CASES.iter() {
        let (definition, len, body) = (case.definition(), case.len(), &case.body);
        let mut known = 0;
        while let Fit::Undecided { needs } = definition.fit(len, &body[..known]) {
            assert!(known < needs && needs <= body.len(), "{}", case.type_name);
            known = needs;
        }
        assert_eq!(definition.fit(len, &body[..known]), Fit::Exact);
        assert_eq!(definition.fit(len + 1, body), Fit::Wrong);
        if let Some((_, shorter)) = body.split_last() {
            assert_eq!(definition.fit(len - 1, shorter), Fit::Wrong);
        }
    }
}

#[test]
fn a_damaged_body_prints_exactly_when_it_fits() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in CASES.iter().filter(|case| !case.body.is_empty()) {
        let definition = case.definition();
        let path = random.choice(case.leaves()).unwrap_or_default().0;
        let reader = reader_of(&definition, &path);
        for _ in 0..50 {
            let mut body = case.body.clone();
            body[random.usize(..case.body.len())] = random.choice([0, 1, 2, 255]).unwrap();
            let message = reader.message(case.len(), &body);
            let mut out = b"kept".to_vec();
            match (
                definition.fit(case.len(), &body),
                message.write_json(&mut out),
            ) {
                (Fit::Exact, Ok(())) => drop(serde_json::from_slice::<Json>(&out[4..]).unwrap()),
                // A count of empty structs fits whatever it is.
                (Fit::Exact, Err(why)) => assert!(why.contains("limit"), "{why}"),
                // Spare bytes after the last field are ignored, as in ROS.
                (Fit::Wrong, Ok(())) => {
                    let fits = |end| definition.fit(end, &body[..end as usize]) == Fit::Exact;
                    assert!((0..case.len()).any(fits), "{}", case.type_name);
                }
                (Fit::Wrong, Err(_)) => assert_eq!(out, b"kept"),
                outcome => panic!("{outcome:?} for {}", case.type_name),
            }
            let known = &body[..random.usize(..=body.len())];
            if reader.extent(known).is_err() {
                let message = reader.message(case.len(), known);
                assert!(matches!(message.field(FieldId(0)), Value::Unknown(_)));
            }
        }
    }
}
