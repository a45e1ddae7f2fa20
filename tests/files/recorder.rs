//! Bags from the real `rosbag record`, in a network namespace.

use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, output_of};
use serde_json::Value;

use crate::rig::{Folder, by_topic, rosbag};

#[test]
fn a_split_recording_gives_each_message_once_though_it_repeats_the_latched_one() {
    let (host, ros) = (Host::boot("robot").unwrap(), Ros::find().unwrap());
    let graph = Graph::on(&host, &ros);
    let _master = graph.start_master().unwrap();
    let node = Process::start(
        "surveyor",
        &mut graph.program("tests/nodes/surveyor.py").unwrap(),
    )
    .unwrap();
    node.await_text(Stream::Stdout, "up").unwrap();
    let mut record = graph.command("rosbag");
    record
        .args("record -O r --lz4 --split --duration 1 --repeat-latched /map /position".split(' '));
    let mut recorder = Process::start("rosbag", &mut record).unwrap();
    host.shell("timeout 60 sh -c 'until test -e r_2.bag; do sleep 0.05; done'")
        .unwrap();
    recorder.signal(Signal::INT).unwrap();
    recorder.await_exit().unwrap();
    let parts = [0, 1, 2].map(|number| {
        host.home()
            .join(format!("r_{number}.bag"))
            .display()
            .to_string()
    });

    let run = Folder::empty().events(&parts.join(" --input "));

    let read = parts
        .map(|part| output_of(rosbag().args(["read", &part])).unwrap())
        .join("\n");
    let read = serde_json::Deserializer::from_str(&read).into_iter::<Value>();
    let mut expected = by_topic(&read.map(Result::unwrap).collect::<Vec<_>>());
    assert!(expected["/map"].len() > 1 && expected["/position"][0].1 == "/surveyor");
    expected.get_mut("/map").unwrap().truncate(1);
    assert_eq!(run.messages(), expected);
    assert_eq!((run.status, &*run.stderr), (0, ""));
}
