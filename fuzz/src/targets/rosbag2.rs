//! The folder of a ROS 2 bag. The input's parts are its metadata, a write-ahead log and a database.

use std::fs;

use anyhow::Result;
use rosmon_files::{Input, Part, playback};
use rosmon_monitor::Consumer;
use tempfile::TempDir;

use super::parts;
use crate::probe::Probe;

pub(crate) const METADATA: &[u8] = b"rosbag2_bagfile_information:
  version: 5
  topics_with_message_count: [{topic_metadata: &a {name: \"/a\\n\"}}, *a]
  relative_file_paths:
    - r.db3
";

thread_local! {
    static FOLDER: TempDir = TempDir::new().expect("room for a temporary folder");
}

pub fn run(input: &[u8]) {
    // An error is the right answer to most inputs.
    let _ = FOLDER.with(|folder| play(folder, input));
}

fn play(folder: &TempDir, input: &[u8]) -> Result<()> {
    let names = ["metadata.yaml", "r.db3-wal", "r.db3"];
    for (name, content) in names.into_iter().zip(parts::<3>(input)) {
        fs::write(folder.path().join(name), content).expect("room for the input");
    }
    let mut probe = Probe::new(input.len().is_multiple_of(2));
    let (inputs, demand) = (vec![Input::open(folder.path())?], probe.demand().clone());
    let parts = Part::open_all(inputs, &demand, &|_, _| {}, &|_| {})?;
    playback::play(&parts, &demand, &[], &mut probe).map(drop)
}
