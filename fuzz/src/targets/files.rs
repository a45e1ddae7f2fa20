//! A bag, an MCAP or a recording of rosmon's, told apart and played as `rosmon replay` does.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use rosmon_files::{Format, Input, Part, playback};
use rosmon_monitor::Consumer;
use rosmon_record::{PartReader, Playback};

use crate::probe::Probe;

thread_local! {
    static FILE: File = tempfile::tempfile().expect("room for a temporary file");
}

pub fn run(input: &[u8]) {
    // An error is the right answer to most inputs.
    let _ = play(input, &mut Probe::new(input.len().is_multiple_of(2)));
}

pub(crate) fn play(bytes: &[u8], probe: &mut Probe) -> Result<()> {
    let path = FILE.with(|file| {
        file.write_all_at(bytes, 0).expect("room for the input");
        file.set_len(bytes.len() as u64).expect("a plain file");
        format!("/proc/self/fd/{}", file.as_raw_fd())
    });
    let (input, demand) = (Input::open(Path::new(&path))?, probe.demand().clone());
    match input.format {
        Format::Bag | Format::Mcap | Format::Db3 => {
            let part = Part::open(input, &demand, &|_, _| {})?;
            playback::play(&[part], &demand, &[], probe)?;
        }
        Format::OwnRecording => {
            let part = PartReader::open(input.into_stream())?;
            Playback::new(probe).play(part, probe)?;
        }
        // These have targets of their own.
        Format::Capture | Format::JsonLines | Format::Rosbag2 => {}
    }
    Ok(())
}
