//! Each way that rosbag2 stores a drive gives the same messages.

use std::fs;

use super::{bag, folder_with, healthy};
use crate::rig::Folder;

#[test]
fn every_storage_schema_and_compression_gives_what_was_written() {
    let folders = ["sqlite", "mcap"]
        .map(|storage| ["none", "file", "message", "idl"].map(|it| format!("{storage}_{it}")));
    let others = [
        "mcap_storage",
        "schema_1.db3",
        "schema_2.db3",
        "schema_3.db3",
        "split",
        "split/metadata.yaml",
        "killed/killed_0.db3",
        "sqlite_file/*.zstd",
    ];
    for name in folders
        .as_flattened()
        .iter()
        .map(String::as_str)
        .chain(others)
    {
        let run = Folder::empty().events(&bag(name).display().to_string());
        assert_eq!((run.status, &*run.stderr), (0, ""), "{name}");
        assert!(run.messages() == *healthy(), "{name}");
    }
}

#[test]
fn a_file_counts_once_though_it_is_given_beside_its_metadata() {
    let run =
        folder_with(&["split"]).shell("rosmon replay split/* specs/speed_limit.rosmon --json");
    run.assert_statuses(&["ok"]);
    assert_eq!(run.column("steps")[0], 120);
}

#[test]
fn a_database_may_come_through_a_pipe() {
    let run = folder_with(&["schema_3.db3"])
        .shell("cat schema_3.db3 | rosmon events --topic '*' --input -");
    assert!(run.messages() == *healthy());
}

#[test]
fn a_killed_recorder_leaves_no_metadata_and_its_last_messages_in_the_log() {
    let folder = folder_with(&["killed"]);
    let run = folder.events("killed");
    run.assert_says("killed has no usable metadata.yaml");
    assert!(run.status == 0 && run.messages() == *healthy());

    fs::remove_file(folder.path("killed/killed_0.db3-wal")).unwrap();
    assert!(folder.events("killed").messages() != *healthy());
}

#[test]
fn metadata_as_an_editor_saves_it_lists_the_same_files() {
    let folder = folder_with(&["split"]);
    let text = fs::read_to_string(folder.path("split/metadata.yaml")).unwrap();
    let flow = "# Edited\nrosbag2_bagfile_information: {relative_file_paths: \
                [drive_2.db3, 'drive_0.db3', \"C:\\\\bags\\\\drive_1.db3\"]}";
    for text in [&format!("\u{feff}{}", text.replace('\n', "\r\n")), flow] {
        let run = folder.write("split/metadata.yaml", text).events("split");
        assert_eq!(run.stderr, "");
        assert!(run.messages() == *healthy(), "{text}");
    }
}

#[test]
fn the_first_message_of_a_transient_local_topic_is_initial() {
    let folder = Folder::empty();
    folder.write("s.rosmon", "Source: topic: estop, odom  Property: ltl: [] estop.send => event.initial  ltl: [] odom.send => !event.initial");
    for name in ["sqlite_none", "mcap_none", "schema_2.db3"] {
        let run = folder.shell(&format!(
            "rosmon replay {} s.rosmon --json",
            bag(name).display()
        ));
        run.assert_statuses(&["ok", "ok"]);
    }
}
