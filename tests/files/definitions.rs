//! Bags whose definitions are empty, incomplete or wrong.

use std::process::Command;

use rosmon_bed::output_of;
use serde_json::{Value, json};

use crate::rig::{Bag, Finished, Folder};

const RULE: &str = "ltl: [] a.point.x < 5";
/// With PointStamped's fields, and so its MD5.
const FIELDS: &str = "Header header\ngeometry_msgs/Point point\n";

fn folder(header: Value, padding: u64) -> Folder {
    let bag = Bag::named("r.bag")
        .header("/a", header)
        .set("padding", padding);
    Folder::of([bag.with("/a", 9.0, [0])])
}

fn replay(folder: &Folder) -> Finished {
    folder.replay("r.bag", RULE)
}

#[test]
fn an_empty_definition_comes_from_the_installed_files() {
    replay(&folder(json!({"message_definition": ""}), 0)).assert_statuses(&["violated"]);
}

#[test]
fn an_own_type_needs_the_right_file_under_msg_path() {
    let folder = folder(json!({"type": "own/Spot", "message_definition": ""}), 0);
    folder.write("ws/src/own/msg/Spot.msg", FIELDS);
    folder.write(
        "stale/own/msg/Spot.msg",
        "geometry_msgs/Point point\nHeader header\n",
    );

    let without = replay(&folder);
    without.assert_statuses(&["blind"]);
    without.assert_says("no .msg file for own/Spot was found (see --msg-path)");

    let stale = folder.replay("r.bag --msg-path stale", RULE);
    stale.assert_statuses(&["blind"]);
    stale.assert_says("do not match its MD5");

    folder
        .replay("r.bag --msg-path ws", RULE)
        .assert_statuses(&["violated"]);
    folder
        .events("r.bag --msg-path ws")
        .assert_says(r#""x":9.0"#);
    folder
        .shell("rosmon learn --input r.bag --topic a --msg-path ws")
        .assert_says("point.x");
    folder
        .shell("rosmon graph --input r.bag --msg-path ws")
        .assert_says("own/Spot");
    // A rule that reads no field needs none.
    folder
        .replay("r.bag", "ltl: [] not a.send")
        .assert_statuses(&["violated"]);
}

#[test]
fn the_types_that_a_definition_lacks_are_filled_in() {
    let run = replay(&folder(
        json!({"type": "own/Spot", "message_definition": FIELDS}),
        0,
    ));
    run.assert_statuses(&["violated"]);
    assert_eq!(run.stderr, "");
}

#[test]
fn a_definition_that_contradicts_its_md5_serves_only_where_it_fits() {
    let header = json!({"type": "geometry_msgs/Spot", "md5sum": "0".repeat(32)});

    let rules = format!("{RULE}\nltl: [] a.point.x < 10");
    let fitting = folder(header.clone(), 0).replay("r.bag", &rules);
    fitting.assert_statuses(&["violated", "blind"]);
    fitting.assert_says("does not match its MD5");

    replay(&folder(header, 8)).assert_statuses(&["blind"]);
}

#[test]
fn a_definition_that_gennodejs_indented_keeps_its_md5_and_its_string_constants() {
    let text = "string FRAME=map\nuint32 seq\ntime stamp\nstring frame\nfloat64[3] point\n";
    let md5 = "import genpy.dynamic, sys; \
        print(genpy.dynamic.generate_dynamic('own/Spot', sys.argv[1])['own/Spot']._md5sum, end='')";
    let md5 = output_of(Command::new("/usr/bin/python3").args(["-c", md5, text])).unwrap();
    let indented: String = text.split('\n').flat_map(|it| ["\n    ", it]).collect();
    let header = json!({"type": "own/Spot", "md5sum": md5, "message_definition": indented});
    let folder = folder(header, 0);

    let run = folder.replay(
        "r.bag",
        "ltl: [] a.point[0] < 5\nltl: [] a.frame != a.FRAME",
    );

    run.assert_statuses(&["violated", "ok"]);
    assert_eq!(run.stderr, "");
}
