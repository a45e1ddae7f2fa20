//! Every message equals what rosbag reads, in the same order on each topic.

use std::fs::File;

use rosmon_files::mcap::{Record, Records};
use serde_json::json;

use crate::rig::{Bag, Folder, expected, sample};

#[track_caller]
fn assert_reads(inputs: &str, like: &str) {
    let run = Folder::empty().events(inputs);
    assert_eq!((run.status, &*run.stderr), (0, ""), "{inputs}");
    assert!(run.messages() == expected(like), "{inputs} differs");
}

#[test]
fn bags_of_each_compression_and_order() {
    for name in ["none", "bz2", "lz4", "by_topic", "shuffled"] {
        assert_reads(&format!("$SAMPLES/{name}.bag"), name);
    }
}

#[test]
fn mcaps_of_each_compression_and_layout() {
    for name in ["none", "lz4", "zstd", "unchunked", "unindexed", "by_topic"] {
        assert_reads(&format!("$SAMPLES/{name}.mcap"), "none");
    }
}

#[test]
fn the_parts_of_a_split_bag_in_any_order() {
    let parts = [2, 0, 1].map(|number| format!("$SAMPLES/part_{number}.bag"));
    assert_reads(&parts.join(" --input "), "none");
}

#[test]
fn a_bag_that_was_never_closed_gives_all_that_reached_the_disk() {
    for name in ["none", "by_topic"] {
        let run = Folder::empty().events(&format!("$SAMPLES/{name}.bag.active"));
        assert!(
            run.status == 0 && run.messages() == expected(name),
            "{name} differs"
        );
        run.assert_says("was not closed by its recorder");
    }
    // The compressor held the last chunk.
    for name in ["bz2", "lz4"] {
        let run = Folder::empty().events(&format!("$SAMPLES/{name}.bag.active"));
        let (read, all) = (run.messages(), expected(name));
        assert!(
            read.iter()
                .all(|(topic, read)| all[topic].starts_with(read))
        );
        assert!(run.status == 0 && read.values().flatten().count() > 240);
        run.assert_says("is cut off at byte");
    }
}

#[test]
fn only_the_named_topics_are_printed_at_any_depth() {
    let run = Folder::empty().shell("rosmon events --topic '/arm/*' --input $SAMPLES/lz4.bag");

    let mut joints = expected("lz4");
    joints.retain(|topic, _| topic == "/arm/left/joints");
    assert!(run.messages() == joints);
    assert_eq!(run.records().len(), joints["/arm/left/joints"].len());
}

#[test]
fn chunks_that_all_overlap_are_sorted_beyond_the_memory_for_them() {
    // 60 MB, of which each chunk spans nearly the whole time.
    let mut bag = Bag::named("r.bag")
        .set("frame", 100_000)
        .set("chunk", 700_000)
        .set("compression", "lz4");
    for millis in (0..600).map(|step| step * 77 % 600) {
        bag = bag.with("/a", millis as f64, [millis]);
    }
    let folder = Folder::of([bag]);
    let rules =
        "ltl: [] a.point.x - prev(a.point.x) == 1\nltl: [] len(a.header.frame_id) == 100000";

    let run = folder.replay("r.bag", rules);
    run.assert_statuses(&["ok", "ok"]);
    assert_eq!(run.column("steps")[1], 600);

    let no_room = folder.shell("export TMPDIR=absent; rosmon replay r.bag s.rosmon");
    assert_eq!(no_room.status, 2);
    no_room.assert_says("TMPDIR");
}

#[test]
fn a_topic_in_another_encoding_costs_only_itself() {
    let run = Folder::empty().events("$SAMPLES/mixed.mcap");

    let mut others = expected("none");
    others.remove("/imu");
    assert!(run.messages() == others);
    run.assert_says("no definition for /imu: its messages are in protobuf");
}

#[test]
fn the_record_reader_gives_an_mcap_in_file_order() {
    for name in ["zstd.mcap", "unchunked.mcap"] {
        let mut records = Records::new(File::open(sample(name)).unwrap());
        let (mut sequences, mut topics, mut metadata) = (Vec::new(), 0, Vec::new());
        while let Some(record) = records.next_record().unwrap() {
            match record {
                Record::Message { sequence, .. } => sequences.push(sequence),
                Record::Channel { .. } => topics += 1,
                Record::Metadata { name, pairs } => metadata.push(json!([name, pairs.get("name")])),
                Record::Header { .. } | Record::Schema { .. } => {}
            }
        }
        assert_eq!(sequences, Vec::from_iter(0..300));
        assert_eq!((topics, metadata), (5, vec![json!(["robot", "sample"])]));
    }
}
