use std::sync::Arc;

use rosmon_event::{FieldId, FieldPath, Message, PathStep, TopicDemand, Value};

use crate::examples::words;
use crate::{Definition, DefinitionError, Encoding, Reader, TypeName};

const TIME: &str = "\n--MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec";

/// A line that starts with `--` and a label opens a section.
fn recorded(format: &str, type_name: &str, text: &str) -> Result<Definition, DefinitionError> {
    let text = ["MSG", "SRV", "IDL"]
        .iter()
        .fold(text.to_owned(), |text, label| {
            text.replace(
                &format!("--{label}"),
                &format!("{}\n{label}", "=".repeat(80)),
            )
        });
    Definition::parse_recorded(Encoding::Cdr, format, type_name, &text, None)
}

fn reader(text: &str, paths: &[&str]) -> Reader {
    let path = |text: &str| {
        text.split('.')
            .map(|it| PathStep::Field(it.to_owned()))
            .collect()
    };
    let demand = TopicDemand {
        fields: (paths.iter().enumerate())
            .map(|(id, text)| (FieldId(id), FieldPath(path(text))))
            .collect(),
        ..TopicDemand::default()
    };
    let definition = recorded("ros2msg", "p/msg/Root", text).unwrap();
    Reader::compile(Arc::new(definition), &demand)
}

#[test]
fn a_stamp_is_a_time_and_its_halves_have_the_names_of_both_generations() {
    let paths = [
        "stamp",
        "stamp.sec",
        "stamp.secs",
        "stamp.nanosec",
        "stamp.nsecs",
    ];
    let reader = reader(
        &format!("bool a\nbuiltin_interfaces/Time stamp{TIME}"),
        &paths,
    );
    let body = words(&[0x100, 1, -2_i32 as u32, 500]);
    let message = reader.message(16, &body);
    let expected = [
        Value::Nanos(-1_999_999_500),
        Value::Int(-2),
        Value::Int(-2),
        Value::Int(500),
        Value::Int(500),
    ];
    assert_eq!(
        [0, 1, 2, 3, 4].map(|id| message.field(FieldId(id))),
        expected
    );
}

#[test]
fn another_encapsulation_makes_each_field_unknown_and_asks_for_no_more_bytes() {
    let reader = reader("int32 a\nuint8[] rest", &["a"]);
    for (kind, cause) in [
        (3, "parameter list"),
        (7, "XCDR2"),
        (0x11, "XCDR2"),
        (0x80, "unknown"),
    ] {
        let body = words(&[kind << 8, 5, 0]);
        let message = reader.message(12, &body);
        assert!(matches!(message.field(FieldId(0)), Value::Unknown(why) if why.contains(cause)));
        assert!(
            message
                .write_json(&mut Vec::new())
                .unwrap_err()
                .contains(cause)
        );
        assert_eq!(reader.extent(&body), Ok(4));
    }
}

#[test]
fn a_constant_needs_no_byte_of_the_body() {
    let text = "bool ON = True\nbyte MASK=0x1F # five bits\nstring WORD=\"a \\\"b\\\"\"\nstring sum \"1+1=2\"";
    let reader = reader(text, &["ON", "MASK", "WORD"]);
    let expected = [Value::Bool(true), Value::Int(31), Value::Text(b"a \"b\"")];
    let message = reader.message(100, &[]);
    assert_eq!([0, 1, 2].map(|id| message.field(FieldId(id))), expected);
    assert_eq!(reader.prefix(), Some(0));
}

#[test]
fn a_text_as_windows_saves_it_is_the_same_type() {
    let idl = "// A point\n#include \"x.idl\"\nmodule p { module msg {\nstruct Root { long a, b[2]; };\n}; };\n";
    let cases = [
        ("ros2msg", "p/msg/Root", "int32 a\n\tint32[2]  b [1, 2]\n"),
        (
            "ros2msg",
            "p/srv/Root_Response",
            "bool c\n---\nint32 a\nint32[2] b\n",
        ),
        (
            "ros2msg",
            "p/srv/Root_Request",
            "--SRV: p/srv/Root\nint32 a\nint32[2] b\n---\n",
        ),
        ("ros2idl", "p/msg/Root", idl),
        (
            "ros2idl",
            "p/msg/Root",
            &format!("--IDL: p/msg/Root\n{idl}"),
        ),
    ];
    for (format, name, text) in cases {
        for text in [
            text.to_owned(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ] {
            assert_eq!(
                recorded(format, name, &text).unwrap().text(),
                "int32 a\nint32[2] b\n"
            );
        }
    }
}

#[test]
fn a_bad_definition_is_refused_with_its_cause() {
    let in_module = |text: &str| format!("module p {{ module msg {{\n{text} }}; }};");
    let cases = [
        ("ros2msg", "int32[0] a".to_owned(), "line 1 of p/msg/Root"),
        ("ros2msg", "time stamp".to_owned(), "only ROS 1 has"),
        (
            "ros2msg",
            "int8 a\nint8 a".to_owned(),
            "two fields called a",
        ),
        ("ros2msg", "Root[] inner".to_owned(), "contains itself"),
        ("ros2msg", "Other a".to_owned(), "p/msg/Other is missing"),
        ("ros2msg", "int64[4294967295] a".to_owned(), "4 GiB"),
        ("ros2msg", "---\n---\n---".to_owned(), "more lines of `---`"),
        (
            "ros2idl",
            in_module("struct Root { wchar a; };"),
            "line 2 of the IDL",
        ),
        (
            "ros2idl",
            in_module("struct Root { @optional long a; };"),
            "plain CDR",
        ),
        (
            "ros2idl",
            in_module("struct Root { long a"),
            "in place of `;`",
        ),
        ("ros2idl", "module a {".repeat(10_000), "three deep"),
        (
            "ros2idl",
            in_module(&format!("typedef {}", "sequence<".repeat(10_000))),
            "\"sequence\"",
        ),
        ("protobuf", String::new(), "can't read"),
    ];
    for (format, text, cause) in cases {
        let error = recorded(format, "p/msg/Root", &text)
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_name_from_the_wire_leads_only_to_its_own_files() {
    let files = |name| TypeName::parse(name).map(|it| it.files()).ok();
    assert_eq!(
        files("p/action/Go_SendGoal_Request").unwrap(),
        ["p/action/Go.action", "p/action/Go.idl"]
    );
    assert_eq!(files("p/Set_Request").unwrap()[0], "p/srv/Set.srv");
    for name in [
        "../msg/A",
        "p/../A",
        "p/msg/A/b",
        "/etc/passwd",
        "p/msg/",
        "A",
        "p/msg/é",
    ] {
        assert_eq!(files(name), None, "{name}");
    }
}
