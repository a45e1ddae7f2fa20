//! Inputs are told apart by content, and what can't be read is refused by name.

use std::fs;

use serde_json::json;

use crate::rig::{Bag, Folder, expected, sample};

#[test]
fn any_format_may_come_on_standard_input_or_under_any_name() {
    let folder = Folder::empty();
    let events = "rosmon events --topic '*' --input";
    for name in ["bz2.bag", "zstd.mcap"] {
        folder.write("misnamed.jsonl", fs::read(sample(name)).unwrap());
        for line in [
            format!("{events} misnamed.jsonl"),
            format!("{events} - < misnamed.jsonl"),
            format!("cat misnamed.jsonl | {events} -"),
            format!("{events} misnamed.jsonl | {events} -"),
        ] {
            assert!(
                folder.shell(&line).messages() == expected("none"),
                "{name}: {line}"
            );
        }
    }
}

#[test]
fn further_parts_may_stand_among_the_scenarios() {
    let line = |time, x| format!(r#"{{"time":{time},"message":{{"a":{{"x":{x}}}}}}}"#);
    let folder = Folder::empty();
    folder.write("one", line(1, 1)).write("two", line(2, 9));
    folder.write(
        "rule",
        "Source: topic: a  Property: ltl rises: [] a.x - prev(a.x) == 8",
    );

    let run = folder.replay("one rule two", "ltl: [] a.x < 5");

    run.assert_statuses(&["ok", "violated"]);
    assert_eq!(run.column("steps"), json!([1, 2]));
}

#[test]
fn what_is_not_a_ros_recording_is_refused_by_name() {
    let folder = Folder::of([Bag::named("secret.bag")
        .set("encrypted", true)
        .steady("/a", 0..3000)]);
    folder.write(
        "ros2/metadata.yaml",
        "rosbag2_bagfile_information:\n  version: 5\n",
    );
    folder
        .write("old.bag", "#ROSRECORD V1.2\n")
        .write("r.jsonl", "{}");
    let made = "/usr/bin/python3 -c 'import sqlite3; sqlite3.connect(\"r.db3\").execute(\"create table topics(id)\")'";
    assert_eq!(
        folder
            .shell(&format!("{made} && gzip < $SAMPLES/none.bag > r.gz"))
            .status,
        0
    );
    for (inputs, refusal) in [
        (
            "secret.bag",
            "secret.bag is encrypted, by rosbag/AesCbcEncryptor",
        ),
        ("ros2", "ros2 is a folder with no .db3 or .mcap file"),
        ("- < ros2/metadata.yaml", "describes a ROS 2 bag"),
        ("$SAMPLES/foreign.mcap", "their encoding is protobuf"),
        ("old.bag", "`rosbag fix`"),
        ("r.gz", "is compressed as a whole"),
        ("r.jsonl $SAMPLES/none.bag", "are of different formats"),
        ("r.jsonl ./r.jsonl", "is given twice"),
    ] {
        let run = folder.replay(inputs, "ltl: [] a.x < 5");
        assert_eq!((run.status, &*run.stdout), (2, ""), "{inputs}");
        run.assert_says(refusal);
    }
    let other = folder.events("r.db3");
    assert_eq!(other.status, 2);
    other.assert_says("it has no table `messages`, which a ROS 2 bag has");
}

#[test]
fn a_bag_without_messages_says_so() {
    let run = Folder::of([Bag::named("r.bag")]).replay("r.bag", "ltl: [] a.x < 5");
    run.assert_statuses(&["unchecked"]);
    assert_eq!(
        (run.status, &*run.stderr),
        (3, "rosmon: r.bag has no messages\n")
    );
}

#[test]
fn the_progress_bar_is_for_a_terminal_and_makes_way_for_alerts() {
    let folder = Folder::empty();
    let line = |time, x| format!("{{\"time\":{time},\"message\":{{\"a\":{{\"x\":{x}}}}}}}\n");
    folder
        .write("first", line(1, 9))
        .write("second", line(5, 1) + &line(9, 9) + "garbage\n");
    folder.write("s.rosmon", "Source: topic: a  Property: ltl: [] a.x < 5");
    // The pause stands for a long file, and begins once the first alert is out.
    let slow = "(cat first; until grep -q VIOLATION seen; do sleep 0.05; done; sleep 0.7)";
    folder.write(
        "run",
        format!("{slow} | \"$ROSMON\" replay - second s.rosmon"),
    );

    folder.shell("timeout 60 sh run > seen 2>&1");
    let plain = fs::read_to_string(folder.path("seen")).unwrap();
    folder
        .shell("TERM=xterm timeout 60 script -qfc 'stty cols 80 rows 24; sh run' /dev/null > seen");
    let terminal = fs::read_to_string(folder.path("seen")).unwrap();

    assert!(
        terminal.contains("reading [") && !plain.contains("reading"),
        "{terminal:?}"
    );
    let left_on_screen = terminal
        .split("\r\n")
        .map(|line| line.rsplit("\r\x1b[2K").next().unwrap());
    assert_eq!(
        Vec::from_iter(left_on_screen),
        Vec::from_iter(plain.split('\n'))
    );
}

#[test]
fn a_csv_table_is_named_as_one() {
    let folder = Folder::of([Bag::named("r.bag").steady("/a", 0..1000)]);
    let made = folder.shell("rostopic echo -p -b r.bag /a > rostopic.csv");
    assert_eq!(made.status, 0, "{made:?}");
    folder
        .write("excel.txt", "\u{feff}\"time\";\"x\"\r\n0,5;1\r\n1,5;2\r\n")
        .write("titled.tsv", "A drive\n\ntime\tx\n0\t1\n");

    for file in ["rostopic.csv", "excel.txt", "titled.tsv"] {
        for command in ["learn --input", "events --input", "replay --guards"] {
            let run = folder.shell(&format!("rosmon {command} {file}"));
            assert_eq!((run.status, run.stderr.lines().count()), (2, 1), "{run:?}");
            run.assert_says(&format!("{file} is a CSV table"));
        }
    }
}
