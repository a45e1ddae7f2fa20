use rosmon_event::{FieldPath, PathStep};

use super::super::examples::{IMAGE, image_start, nested, parse, words};
use super::*;

/// In a path, a number between dots is an index, `*` each element and `#` the length.
/// Each path's id is its position.
fn reader(text: &str, paths: &[&str]) -> Reader {
    let step = |step: &str| {
        let index = step.parse().map(PathStep::Index);
        index.unwrap_or_else(|_| match step {
            "*" => PathStep::Each,
            "#" => PathStep::Length,
            _ => PathStep::Field(step.to_owned()),
        })
    };
    let paths = paths.iter().enumerate().rev();
    let demand = TopicDemand {
        fields: paths
            .map(|(id, path)| (FieldId(id), FieldPath(path.split('.').map(step).collect())))
            .collect(),
        ..TopicDemand::default()
    };
    Reader::compile(Arc::new(parse(text).unwrap()), &demand)
}

fn json(text: &str, body: &[u8]) -> Result<String, String> {
    let (reader, mut out) = (reader(text, &[]), Vec::new());
    let outcome = reader.message(body.len() as u32, body).write_json(&mut out);
    assert_eq!(out.is_empty(), outcome.is_err());
    outcome.map(|()| String::from_utf8(out).unwrap())
}

#[test]
fn leading_fields_are_read_from_a_prefix() {
    let reader = reader(
        IMAGE,
        &["width", "header.stamp", "header.frame_id", "data.0"],
    );
    let start = image_start(1000);
    let message = reader.message(start.len() as u32 + 1000, &start);
    let expected = [
        Value::Int(1280),
        Value::Nanos(12_000_000_500),
        Value::Text(b"cam"),
        Value::Unknown("the copied prefix was too short"),
        Value::Unknown("the field was not asked of this topic"),
    ];
    assert_eq!(
        [0, 1, 2, 3, 4].map(|id| message.field(FieldId(id))),
        expected
    );
    let error = message.write_json(&mut Vec::new()).unwrap_err();
    assert_eq!(error, "only 44 of the message's 1044 bytes were copied");
}

#[test]
fn a_prefix_is_offered_only_where_it_can_save_something() {
    let cases: [(&str, &[&str], _); 18] = [
        (IMAGE, &[], Some(0)),
        (IMAGE, &["absent"], Some(0)),
        (IMAGE, &["header.stamp.secs"], Some(8)),
        (IMAGE, &["header.frame_id"], Some(272)),
        (IMAGE, &["width", "header.seq"], Some(280)),
        ("float32[] ranges", &["ranges.9"], Some(44)),
        ("string[2] names", &["names.0"], Some(260)),
        ("string[2] names", &["names.1"], None),
        ("float32[] ranges\nint8[] b", &["ranges.*"], None),
        ("float32[] ranges", &["ranges.#"], Some(4)),
        ("float32[9] a\nint8[] b", &["a.*"], Some(36)),
        ("int8[] a\nint8[9] b", &["b.#"], Some(0)),
        ("int8 ON=1\nint8 a\nint8[] b", &["ON", "a"], Some(1)),
        ("int8[] a\nA b\n--A\nint8 ON=1", &["b.ON"], Some(0)),
        ("string a\nint8 b\nint8 c", &["b"], None),
        ("int8[] a\nint8 b\nint8[] c", &["b"], None),
        ("A[] a\n--A\nint8 b\nint8[] c", &["a.0.b"], Some(5)),
        ("A[] a\n--A\nint8 b\nint8[] c", &["a.0.b", "a.1.b"], None),
    ];
    for (text, paths, expected) in cases {
        assert_eq!(
            reader(text, paths).prefix(),
            expected,
            "{paths:?} of {text}"
        );
    }
}

#[test]
fn the_extent_is_where_the_last_wanted_field_ends() {
    let (start, mut reader) = (image_start(2), reader(IMAGE, &["width", "header.seq"]));
    assert_eq!(reader.extent(&start), Ok(27));
    assert_eq!(reader.extent(&start[..20]), Err(27));
    assert_eq!(reader.extent(&start[..5]), Err(16));
    reader.whole = true;
    assert_eq!(reader.prefix(), None);
    assert_eq!(reader.extent(&start), Err(46));
    assert_eq!(reader.extent(&[&start[..], b"ab"].concat()), Ok(46));
}

#[test]
fn a_path_that_names_no_value_says_why() {
    let text = "V linear\ntime stamp\nV[2] pair\n--V\nfloat64 x\nfloat64 y";
    for (path, why) in [
        (
            "liner.x",
            "p/Root has no field `liner` (did you mean `linear`?); its fields are linear, stamp, pair",
        ),
        (
            "linear.X",
            "p/V has no field `X` (did you mean `x`?); its fields are x, y",
        ),
        ("linear.w", "p/V has no field `w`; its fields are x, y"),
        (
            "stamp.nsec",
            "`stamp` has no field `nsec` (did you mean `nsecs`?); its fields are secs, nsecs",
        ),
        (
            "linear",
            "it is a whole p/V, not one value; its fields are x, y",
        ),
        ("pair", "it is an array; name one element, as in `pair[0]`"),
        (
            "pair.x",
            "`pair` is an array; name one element, as in `pair[0].x`",
        ),
        ("pair.2.x", "`pair` has only 2 elements"),
        ("linear.0", "`linear` is not an array"),
        ("linear.x.y", "`linear.x` is a single value, with no fields"),
    ] {
        let reader = reader(text, &[path]);
        let problems: Vec<_> = reader.problems().collect();
        assert_eq!(problems[0].split_once(" of p/Root: ").unwrap().1, why);
        let message = reader.message(56, &[0; 56]);
        assert_eq!(message.field(FieldId(0)), Value::Unknown(problems[0]));
    }
}

#[test]
fn an_index_never_reads_past_its_array() {
    let reader = reader("uint32[] a\nuint32 b", &["a.1"]);
    for (count, cause) in [
        (1, "index 1 is past the end of `a`"),
        (2, "the message does not match its definition"),
    ] {
        let body = words(&[count, 5, 6]);
        let message = reader.message(12, &body);
        assert_eq!(message.field(FieldId(0)), Value::Unknown(cause));
    }
}

#[test]
fn a_constant_is_read_from_the_type_that_the_path_reaches() {
    let text = "string NAME=rover\nfloat32 STEP=0.1\nA[] parts\n--A\nint8 OFF=-1\nint8 state";
    let reader = reader(text, &["NAME", "STEP", "parts.OFF", "parts.7.OFF"]);
    let message = reader.message(4, &[0; 4]);
    let expected = [
        Value::Text(b"rover"),
        Value::Float32(0.1),
        Value::Int(-1),
        Value::Int(-1),
    ];
    assert_eq!([0, 1, 2, 3].map(|id| message.field(FieldId(id))), expected);
}

#[test]
fn a_column_that_cannot_be_read_whole_is_unknown() {
    for (text, path, len, body, why) in [
        (
            "int32[] a",
            "a.*",
            12,
            words(&[2, 5]),
            "the copied prefix was too short",
        ),
        (
            "int32[] a",
            "a.*",
            8,
            words(&[2, 5]),
            "the message does not match its definition",
        ),
        (
            "int8[] a",
            "a.*",
            u32::MAX,
            words(&[1 << 30]),
            "it has more than the limit of 4194304 elements",
        ),
    ] {
        let (reader, mut column) = (reader(text, &[path]), Column::default());
        reader
            .message(len, &body)
            .read_column(FieldId(0), &mut column);
        assert_eq!(column.get([0].into_iter()), Ok(Value::Unknown(why)));
    }
}

#[test]
fn json_keeps_the_order_of_the_definition() {
    let body = words(&[0.1_f32.to_bits(), f32::NAN.to_bits(), u32::MAX, 2, 0]);
    assert_eq!(
        json("float32[2] z\nduration d\nuint8[] a", &body).unwrap(),
        r#"{"z":[0.10000000149011612,"NaN"],"d":{"secs":-1,"nsecs":2},"a":[]}"#
    );
}

#[test]
fn three_megabytes_of_bytes_print_as_numbers() {
    let data: Vec<u8> = (0..=255).cycle().take(3_000_000).collect();
    let written = json("uint8[] data", &[&words(&[3_000_000])[..], &data].concat());
    let expected = format!("{{\"data\":{}}}", serde_json::to_string(&data).unwrap());
    assert!(written.unwrap() == expected);
}

#[test]
fn a_tiny_message_cannot_print_without_end() {
    for (text, body) in [
        ("Empty[] many\n--Empty".to_owned(), words(&[u32::MAX])),
        (nested(60, "T a\nT b", ""), vec![]),
        (nested(60, "T[1000] a", ""), vec![]),
    ] {
        assert!(json(&text, &body).unwrap_err().contains("limit"));
    }
}

/// The reader says what each field holds. The sieve must agree on whether that is in the band, and
/// the places on what it is.
#[test]
fn a_sieve_passes_just_the_messages_whose_field_is_in_its_band() {
    use std::ops::Bound::{Excluded, Included, Unbounded};
    use std::ops::RangeBounds;

    use rosmon_event::Band;

    const TYPES: [&str; 11] = [
        "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
        "float32", "float64",
    ];
    const LEVELS: [f64; 9] = [-300.0, -2.0, -0.7, 0.0, 0.1, 0.7, 1.0, 2.5, 70_000.0];
    let (mut random, mut passed) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..4000 {
        let is_cdr = random.bool();
        let (mut text, mut body) = (String::new(), vec![0, 1, 0, 0]);
        let mut put = |bytes: &[u8], alignment: usize| {
            while is_cdr && !(body.len() - 4).is_multiple_of(alignment) {
                body.push(0xee);
            }
            body.extend(bytes);
        };
        let (fields, mut strings) = (random.usize(1..6), 0);
        for field in 0..fields {
            if field + 1 < fields && random.u8(..3) == 0 {
                let length = random.usize(1..12);
                put(&(length as u32).to_le_bytes(), 4);
                put(&vec![0; length], 1);
                (text, strings) = (text + &format!("string f{field}\n"), strings + 1);
                continue;
            }
            let name = TYPES[random.usize(..TYPES.len())];
            let level = [
                LEVELS[random.usize(..LEVELS.len())],
                -0.0,
                f64::NAN,
                f64::INFINITY,
            ][random.usize(..20).saturating_sub(16)];
            let bytes = match name {
                "bool" => vec![random.u8(..2)],
                "float32" => (level as f32).to_le_bytes().into(),
                "float64" => level.to_le_bytes().into(),
                _ => {
                    let bits: usize = name
                        .trim_start_matches(char::is_alphabetic)
                        .parse()
                        .unwrap();
                    (level as i64).to_le_bytes()[..bits / 8].into()
                }
            };
            put(&bytes, bytes.len());
            text += &format!("{name} f{field}\n");
        }
        let definition = match is_cdr {
            true => Definition::parse_recorded(Encoding::Cdr, "ros2msg", "p/msg/T", &text, None),
            false => parse(&text),
        };
        let demand = TopicDemand {
            fields: vec![(
                FieldId(0),
                FieldPath(vec![PathStep::Field(format!("f{}", fields - 1))]),
            )],
            ..TopicDemand::default()
        };
        let reader = Reader::compile(Arc::new(definition.unwrap()), &demand);
        let [low, high] = [(); 2].map(|()| {
            let level = LEVELS[random.usize(..LEVELS.len())];
            [Unbounded, Included(level), Excluded(level)][random.usize(..3)]
        });
        let mut calm = Calm::default();
        calm.confine(FieldId(0), Band { low, high });
        let known = &body[if is_cdr { 0 } else { 4 }..];
        let value = match reader.message(known.len() as u32, known).field(FieldId(0)) {
            Value::Bool(flag) => flag.into(),
            Value::Int(whole) => whole as f64,
            Value::Float(float) => float,
            Value::Float32(float) => rosmon_event::float32::decimal(float),
            other => panic!("{other:?} in {text}"),
        };
        let mut cells = Vec::new();
        let is_read = reader.places(known).is_some_and(|places| {
            assert!(!places.read(&known[1..], |_, _| {}));
            places.read(known, |_, cell| cells.push(cell.value()))
        });
        let message = reader.message(known.len() as u32, known);
        let field = message.field(FieldId(0));
        let has_cell = strings == 0 && rosmon_event::Cell::of(field).is_some();
        assert_eq!(is_read, has_cell, "{text}");
        let at_places = Vec::from_iter(has_cell.then_some(field));
        assert_eq!(format!("{cells:?}"), format!("{at_places:?}"), "{text}");
        let passes = reader.sieve(&calm).is_some_and(|it| it.passes(&&body[..]));
        let expected = !value.is_nan() && (low, high).contains(&value) && strings <= 2;
        assert_eq!(
            passes, expected,
            "{value} in {low:?} to {high:?}, {body:?} of\n{text}"
        );
        passed += usize::from(passes);
        assert!(
            !reader
                .sieve(&calm)
                .is_some_and(|it| it.passes(&&body[..body.len() - 1]))
        );
    }
    assert!(passed > 1000, "{passed}");
}

#[test]
fn only_whole_messages_with_an_array_of_bytes_are_bulk() {
    let cases = [
        (IMAGE, "width", false),
        (IMAGE, "data.*", true),
        ("int8[] cells\nbool is_dense", "is_dense", true),
        (
            "string name\nfloat32[] ranges\nuint8[16] id",
            "ranges.*",
            false,
        ),
    ];
    for (text, path, is_bulk) in cases {
        assert_eq!(reader(text, &[path]).needs_bulk(), is_bulk, "{path}");
    }
}
