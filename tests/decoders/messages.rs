//! Random messages of every type against genpy and rclpy.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use rosmon_bed::Ros2;
use rosmon_event::{Column, FieldId, FieldPath, Message, PathStep, TopicDemand, Value};
use rosmon_files::msg_files::find_ros2;
use rosmon_msg::{Definition, Encoding, Fit, Reader};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::oracle::{python, records, ros2_python};

#[derive(Deserialize)]
struct Case {
    #[serde(rename = "type")]
    type_name: String,
    /// ROS 1 gives the text of a definition, and ROS 2 the hash.
    text: Option<String>,
    hash: Option<String>,
    #[serde(skip)]
    definition: OnceLock<Arc<Definition>>,
    body: Vec<u8>,
    /// How many of its bytes follow the last field.
    #[serde(default)]
    spare: u32,
    /// What ROS reads from `body`.
    value: Json,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let of_script = |mut script: std::process::Command| {
        let cases: Vec<_> = records(script.arg("1"));
        assert!(cases.len() > 300, "only {} messages", cases.len());
        cases
    };
    let scripts = [python("messages.py"), ros2_python("ros2_messages.py")];
    scripts.into_iter().flat_map(of_script).collect()
});

impl Case {
    fn definition(&self) -> Arc<Definition> {
        let (name, share) = (&self.type_name, Ros2::Jazzy.prefix().join("share"));
        let read = || match &self.text {
            Some(text) => Definition::parse(name, text).unwrap(),
            None => find_ros2(name, self.hash.as_deref(), &[share], None).unwrap(),
        };
        self.definition.get_or_init(|| Arc::new(read())).clone()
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
                    let part = |keys: [&str; 2]| keys.iter().find_map(|key| value[key].as_i64());
                    if let Some(bytes) = value["uuid"].as_array() {
                        let digits = bytes
                            .iter()
                            .map(|it| format!("{:02x}", it.as_u64().unwrap()));
                        leaves.push((FieldPath(path), json!(digits.collect::<String>())));
                    } else if let (Some(secs), Some(nsecs)) =
                        (part(["secs", "sec"]), part(["nsecs", "nanosec"]))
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
fn json_equals_what_ros_reads() {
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
fn every_field_is_what_ros_reads_and_needs_exactly_its_extent() {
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
fn every_element_and_length_in_a_column_is_what_ros_reads() {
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
        let used = len - case.spare;
        assert_eq!(definition.fit(used, body), Fit::Exact);
        if let Some(shorter) = used.checked_sub(1) {
            assert_eq!(definition.fit(shorter, body), Fit::Wrong);
        }
        let too_long = match definition.encoding() {
            Encoding::Ros1 => used + 1,
            // Only these can make ROS overestimate a length.
            Encoding::Cdr
                if ["[]", "[<=", "wstring"]
                    .iter()
                    .any(|it| definition.text().contains(it)) =>
            {
                used * 3
            }
            Encoding::Cdr => used + 4,
        };
        assert_eq!(definition.fit(too_long, body), Fit::Wrong);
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
