//! rosmon reads messages as rospy does, from their definitions alone.

use rosmon_bed::{Process, Stream};
use serde_json::Value;

use crate::rig::{Events, Robot, Run};

/// Sends the samples of every_type.py. Returns them as its subscriber decoded them.
fn exchange_samples(robot: &Robot) -> (Vec<Value>, [Process; 2]) {
    let publisher = robot.launch("every_type.py", &["publisher"]);
    let subscriber = robot.launch("every_type.py", &["subscriber"]);
    let lines = subscriber.await_lines(Stream::Stdout, 3, |line| line.starts_with("got "));
    let parse = |line: &String| serde_json::from_str(&line["got ".len()..]).unwrap();
    let samples = lines.unwrap().iter().map(parse).collect();
    (samples, [publisher, subscriber])
}

#[test]
fn printed_messages_equal_rospys_for_every_type() {
    let robot = Robot::start();
    let rosmon = Events::start(&robot, &["/sample"]);

    let (samples, _nodes) = exchange_samples(&robot);

    let log = rosmon.stop();
    let printed = log.messages("/sample");
    assert_eq!(printed.len(), samples.len());
    for (printed, sample) in printed.into_iter().zip(&samples) {
        // Field by field first, for a failure that can be read.
        for (field, value) in sample.as_object().unwrap() {
            assert_eq!(&printed[field], value, "{field}");
        }
        assert_eq!(printed, sample);
    }
}

#[test]
fn variables_equal_rospys_fields_however_much_lies_before_them() {
    const FIELDS: [&str; 15] = [
        "header.frame_id",
        "one_byte",
        "one_char",
        "one_int8",
        "one_int16",
        "one_int32",
        "one_int64",
        "one_uint8",
        "one_uint16",
        "one_uint32",
        "one_uint64",
        "one_float32",
        "one_float64",
        "branch.tip.weight",
        "last",
    ];
    // Only the last sample violates this, so its alert shows that sample's values.
    let mut scenario = String::from("Source:\n    topic: sample\nVar:\n");
    let mut condition = String::from("sample_last == -2");
    for field in FIELDS {
        let variable = format!("sample_{}", field.replace('.', "_"));
        scenario += &format!("    {variable}: sample.{field}\n");
        condition += &format!(" and {variable} == {variable}");
    }
    scenario += &format!("Event:\n    third: {condition}\nProperty:\n    ltl shown: [] !third\n");
    let robot = Robot::start();
    let rosmon = Run::start(&robot, &scenario);

    let (samples, _nodes) = exchange_samples(&robot);

    let values = &rosmon.await_violation("shown")["values"];
    for field in FIELDS {
        let decoded = field
            .split('.')
            .fold(&samples[2], |value, name| &value[name]);
        let variable = format!("sample_{}", field.replace('.', "_"));
        assert_eq!(&values[variable], decoded, "{field}");
    }
    rosmon.stop().assert_checked("shown", 3, 1);
}
