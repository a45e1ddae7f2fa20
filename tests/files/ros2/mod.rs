//! ROS 2 bags, written by rosbags and by SQLite.

mod commands;
mod damage;
mod definitions;
mod services;
mod storage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rosmon_bed::{Ros2, in_checkout, output_of};
use serde_json::Value;

use crate::rig::{Folder, Messages, by_topic};

/// A file or a folder that `write_bags.py` writes.
fn bag(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ros2");
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).unwrap();
        let mut python = Command::new(Ros2::Peers.python().unwrap());
        python
            .arg("-B")
            .arg(in_checkout("tests/files/ros2/write_bags.py"));
        output_of(python.arg(&folder).arg(Ros2::Jazzy.prefix().join("share"))).unwrap();
        folder
    });
    FOLDER.join(name)
}

/// What was written to each bag but the faulty one.
fn healthy() -> &'static Messages {
    static MESSAGES: LazyLock<Messages> = LazyLock::new(|| {
        let written: Vec<Value> =
            serde_json::from_slice(&fs::read(bag("healthy.json")).unwrap()).unwrap();
        assert_eq!(written.len(), 853);
        by_topic(&written)
    });
    &MESSAGES
}

/// With copies of these bags, and of the cookbook as `specs`.
fn folder_with(bags: &[&str]) -> Folder {
    let folder = Folder::empty();
    let mut copy = Command::new("cp");
    copy.arg("-r").arg(in_checkout("specs"));
    output_of(
        copy.args(bags.iter().copied().map(bag))
            .arg(folder.path("")),
    )
    .unwrap();
    folder
}
