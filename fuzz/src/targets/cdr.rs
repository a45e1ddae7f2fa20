//! ROS 2's definitions in either language, and the reading of CDR by one.
//! The input's parts are a type's name, its definition and a body.

use std::sync::Arc;

use rosmon_msg::{
    Definition, Encoding, Fit, InterfaceText, ServiceEvent, ServiceEventType, TypeName,
};

use super::{messages, parts};

/// A name, a definition and a body of each kind.
pub(crate) const SEEDS: [[&[u8]; 3]; 3] = [
    [
        b"p/msg/A",
        b"string S=\"a\"\nbool b true\nwstring<=3 w\nfloat64[<=2] f\nTime[2] t\n",
        b"\0\x01\0\0\x01\0\0\0\x01\0\0\0a\0\0\0\0\0\0\0\x01\0\0\0\x02\0\0\0\x03\0\0\0\x04\0\0\0",
    ],
    [
        b"p/msg/A",
        b"#include \"a.idl\"\nmodule p { module msg { typedef uint8 u[16]; module A_Constants { const long N = -1; };
          /* c */ struct U { u uuid; }; @verbatim (text=\"(\") struct A { sequence<p::msg::U, 2> a; string<4> s; }; }; };",
        b"\0\0\0\0\0\0\0\x010123456789abcdef\0\0\0\x02a\0",
    ],
    [
        b"p/srv/A_Event",
        b"float64 a\nstring[] s\n---\nbool ok\n=====\nMSG: service_msgs/ServiceEventInfo\nuint8 a\nTime b\nchar[16] c\nint64 d",
        b"\0\x01\0\0\x01\0\0\0secsnano0123456789abcdef\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0float64!\0\0\0\0\0\0\0\0",
    ],
];

pub fn run(input: &[u8]) {
    let [name, text, body] = parts(input);
    let (name, text) = (String::from_utf8_lossy(name), String::from_utf8_lossy(text));
    let Ok(type_name) = TypeName::parse(&name) else {
        return;
    };
    let load = |_: &TypeName| Some(InterfaceText::Msg("int32 sec\nuint32 nanosec".to_owned()));
    ServiceEvent::parse(body);
    for format in ["ros2msg", "ros2idl"] {
        let Ok(definition) = Definition::complete_ros2(&type_name, format, &text, load) else {
            continue;
        };
        // A recording keeps this text, which must read the same.
        let again =
            Definition::parse_recorded(Encoding::Cdr, "ros2msg", &name, definition.text(), None);
        let (length, again) = (body.len() as u32, again.expect("its own text"));
        assert_eq!(again.fit(length, body), definition.fit(length, body));
        if let Some(event_type) = ServiceEventType::of(&definition) {
            extract(&event_type, body);
        }
        messages::read(Arc::new(definition), body);
    }
}

fn extract(event_type: &ServiceEventType, body: &[u8]) {
    for (is_response, half) in [(false, &event_type.request), (true, &event_type.response)] {
        let mut alone = Vec::new();
        if event_type.extract(body, is_response, &mut alone).is_ok() {
            assert_eq!(half.fit(alone.len() as u32, &alone), Fit::Exact);
        }
    }
}
