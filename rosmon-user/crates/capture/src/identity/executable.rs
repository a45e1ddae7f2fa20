//! Whether a process runs rosmon's own executable: that very file, or one with the same contents.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use rustix::fs::{Mode, OFlags};
use rustix::time::{ClockId, clock_gettime};

use crate::TimeBudget;
use crate::process_info::{Executable, OWN_EXECUTABLE, ProcessInfo};
use crate::worker::Worker;

const MAX_REMEMBERED: usize = 256;

pub struct OwnExecutable {
    size: u64,
    /// Whether each file of our size has our contents, by when it was last changed.
    compared: HashMap<(Executable, i128), bool>,
    /// The other file may lie on a mount that hangs.
    worker: Worker,
}

impl Default for OwnExecutable {
    fn default() -> Self {
        Self {
            size: fs::metadata(OWN_EXECUTABLE).map_or(0, |own| own.size()),
            compared: HashMap::default(),
            worker: Worker::new(TimeBudget::new(Duration::from_secs(5), 10)),
        }
    }
}

impl OwnExecutable {
    /// `at` is when the process was seen, in monotonic nanoseconds.
    pub fn is_run_by(&mut self, process: &ProcessInfo, at: u64) -> bool {
        match process.file {
            Some(Executable::Own) => true,
            Some(file @ Executable::Other { size, .. }) if size == self.size => {
                // The link also leads into a container, and the path also outlives the process.
                let link = process
                    .pid
                    .map(|pid| PathBuf::from(format!("/proc/{}/exe", pid.0)));
                let mut paths = link.iter().chain(&process.exe);
                paths.any(|path| self.is_copy(path, file, at).unwrap_or(false))
            }
            _ => false,
        }
    }

    /// The path is a stranger's, so it counts only if it leads to the file that ran, unchanged since.
    fn is_copy(&mut self, path: &Path, ran: Executable, at: u64) -> Option<bool> {
        let path = path.to_owned();
        let (handle, found) = self.worker.run_now(move || {
            // Whatever else lies there by now is never opened.
            let handle = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            let handle = File::from(handle.ok()?);
            handle.metadata().ok().map(|found| (handle, found))
        })??;
        if !found.is_file() || !ran.may_be(&found) || changed_at(&found) > unix_nanos(at) {
            return Some(false);
        }
        let key = (Executable::other(&found), changed_at(&found));
        if let Some(&is_same) = self.compared.get(&key) {
            return Some(is_same);
        }
        let compare = move || {
            let contents = File::open(format!("/proc/self/fd/{}", handle.as_raw_fd()))?;
            have_same_contents(contents, File::open(OWN_EXECUTABLE)?, found.size())
        };
        let is_same = self.worker.run_now(compare)?.ok()?;
        if self.compared.len() == MAX_REMEMBERED {
            self.compared.clear();
        }
        self.compared.insert(key, is_same);
        Some(is_same)
    }
}

fn nanos(seconds: i64, fraction: i64) -> i128 {
    i128::from(seconds) * 1_000_000_000 + i128::from(fraction)
}

fn changed_at(file: &Metadata) -> i128 {
    nanos(file.ctime(), file.ctime_nsec())
}

fn unix_nanos(monotonic: u64) -> i128 {
    let [unix, steady] = [ClockId::Realtime, ClockId::Monotonic]
        .map(clock_gettime)
        .map(|now| nanos(now.tv_sec, now.tv_nsec));
    unix - steady + i128::from(monotonic)
}

fn have_same_contents(mut one: File, mut other: File, size: u64) -> io::Result<bool> {
    const PIECE: usize = 64 << 10;
    let (mut ones, mut others) = (vec![0; PIECE], vec![0; PIECE]);
    for done in (0..size).step_by(PIECE) {
        let length = (size - done).min(PIECE as u64) as usize;
        one.read_exact(&mut ones[..length])?;
        other.read_exact(&mut others[..length])?;
        if ones != others {
            return Ok(false);
        }
    }
    Ok(true)
}
