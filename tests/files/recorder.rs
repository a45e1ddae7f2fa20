//! Bags from the real `rosbag record`, in a network namespace.

use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, in_checkout, output_of};
use serde_json::Value;

use crate::rig::{Folder, by_topic, mcap_writer, rosbag};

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

#[test]
fn a_rewritten_bag_does_not_vouch_for_its_senders() {
    let (host, ros) = (Host::boot("robot").unwrap(), Ros::find().unwrap());
    let graph = Graph::on(&host, &ros);
    let _master = graph.start_master().unwrap();
    let mut record = graph.tool("rosbag", "record");
    let mut recorder = Process::start(
        "rosbag",
        record.args(["-O", "r.bag", "/cmd_vel", "/rosout"]),
    )
    .unwrap();
    let _drivers = ["twist_mux", "teleop"].map(|name| {
        let mut program = graph.program("tests/nodes/driver.py").unwrap();
        let driver = Process::start(name, program.arg(name)).unwrap();
        driver.await_lines(Stream::Stdout, 25, |_| true).unwrap();
        driver
    });
    recorder.signal(Signal::INT).unwrap();
    recorder.await_exit().unwrap();
    for copy in ["compressed.bag", "reindexed.bag"] {
        std::fs::copy(host.home().join("r.bag"), host.home().join(copy)).unwrap();
    }
    for arguments in [
        "filter r.bag filtered.bag True",
        "compress -q compressed.bag",
        "reindex -q reindexed.bag",
    ] {
        output_of(graph.command("rosbag").args(arguments.split(' '))).unwrap();
    }
    // The program behind `rosbag decrypt` copies a bag with the recorder's own C++ writer.
    for (from, to) in [("r.bag", "copied.bag"), ("filtered.bag", "refiltered.bag")] {
        let arguments = [from, "-q", "-o", to, "-p", "rosbag/NoEncryptor"];
        output_of(graph.tool("rosbag", "encrypt").args(arguments)).unwrap();
    }
    for bag in ["r", "filtered"].map(|it| host.home().join(it)) {
        let [bag, read, mcap] = ["bag", "jsonl", "mcap"].map(|it| bag.with_extension(it));
        std::fs::write(&read, output_of(rosbag().arg("read").arg(bag)).unwrap()).unwrap();
        output_of(mcap_writer().args([read, mcap])).unwrap();
    }
    let (folder, rule) = (Folder::empty(), in_checkout("specs/only_commander.rosmon"));
    folder.write(
        "more.rosmon",
        "Source: topic: cmd_vel  node: twist_mux
         Property: ltl slow: [] cmd_vel.x < 2
                   ltl forward: [] twist_mux.send(cmd_vel) => cmd_vel.x > 0",
    );
    let (home, rule) = (host.home().display(), rule.display());

    for (bag, senders, named) in [
        ("r.bag", "violated", "ok"),
        ("reindexed.bag", "violated", "ok"),
        ("copied.bag", "violated", "ok"),
        ("r.mcap", "violated", "ok"),
        ("filtered.bag", "blind", "blind"),
        ("compressed.bag", "blind", "blind"),
        ("refiltered.bag", "blind", "blind"),
        ("filtered.mcap", "blind", "blind"),
    ] {
        let check = |input: &str| format!("rosmon replay {input} {rule} more.rosmon --json");
        let bag = format!("{home}/{bag}");
        let through_events = format!("rosmon events --topic '*' --input {bag} | {}", check("-"));
        for line in [check(&bag), through_events] {
            let run = folder.shell(&line);
            assert!(!run.stderr.contains("index"), "{run:?}");
            run.assert_statuses(&[senders, "ok", named]);
            assert_eq!(run.stdout.contains("`rosbag filter`"), senders == "blind");
        }
    }
}
