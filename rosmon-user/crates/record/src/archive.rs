//! The files of one `--record` name: this run's parts, and the earlier runs that are kept beside them.
//!
//! A run writes `drive.mcap`, `drive.1.mcap` and so on. The next run renames these to
//! `drive.run1.mcap`, `drive.run1.1.mcap`, and the one after it takes `run2`. So the names
//! alone give the order, whatever the clock said.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rosmon_output::{Folder, PRIVATE};

use super::reader::{Header, read_header};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Archive {
    pub folder: Folder,
    /// Of this run's first part.
    name: PathBuf,
    /// With their sizes, oldest first.
    finished: VecDeque<(OsString, u64)>,
    finished_bytes: u64,
}

/// The number of an earlier run, if it is one, and of the part.
type Position = (Option<u64>, u64);

fn number(text: &str) -> Option<u64> {
    text.parse()
        .ok()
        .filter(|it: &u64| it.to_string() == text && *it < u64::MAX / 2)
}

impl Archive {
    fn name_of(&self, (run, part): Position) -> OsString {
        let mut name = self.name.file_stem().unwrap_or_default().to_owned();
        name.extend(run.map(|run| OsString::from(format!(".run{run}"))));
        name.extend((part > 0).then(|| OsString::from(format!(".{part}"))));
        name.extend(
            self.name
                .extension()
                .into_iter()
                .flat_map(|it| [OsStr::new("."), it]),
        );
        name
    }

    fn position_of(&self, name: &OsStr) -> Option<Position> {
        let stem = self.name.file_stem()?.as_encoded_bytes();
        let rest = String::from_utf8_lossy(name.as_encoded_bytes().strip_prefix(stem)?);
        let mut words = rest.split('.').skip(1).peekable();
        let run = words.next_if(|it| it.starts_with("run"));
        let run = run.and_then(|it| number(&it["run".len()..]));
        let part = words.next().and_then(number).unwrap_or(0);
        let mut positions = [(run, part), (run, 0), (None, 0)].into_iter();
        positions.find(|it| self.name_of(*it) == name)
    }

    /// Sets the earlier runs aside, and gives the first part of a new one. An error leaves all as it was.
    pub fn open(folder: Folder, name: OsString) -> Result<(Self, File)> {
        let mut archive = Self {
            folder,
            name: name.into(),
            finished: VecDeque::new(),
            finished_bytes: 0,
        };
        // Against a second rosmon that starts at the same moment. Anyone can hold this lock, so the wait is short.
        let (turn, since) = (archive.folder.as_file()?, Instant::now());
        while matches!(turn.try_lock(), Err(TryLockError::WouldBlock))
            && since.elapsed() < LOCK_TIMEOUT
        {
            std::thread::sleep(LOCK_TIMEOUT / 100);
        }
        let (mut kept, mut latest, mut next_run) = (Vec::new(), Vec::new(), 1);
        for (name, metadata) in archive.folder.files()? {
            let Some(position @ (run, part)) = archive.position_of(&name) else {
                continue;
            };
            next_run = next_run.max(run.map_or(0, |it| it + 1));
            match (run, archive.inspect(&name, metadata.len())) {
                (Some(_), Ok(_)) => kept.push((position, metadata.len())),
                (Some(_), Err(_)) => {}
                (None, id) => latest.push((metadata.modified()?, part, id?, metadata.len())),
            }
        }
        // A rosmon that overwrote in place may have left the parts of several runs.
        latest.sort();
        let mut runs = Vec::new();
        for (_, part, id, size) in latest {
            let name = archive.name_of((None, part));
            if size == 0 {
                archive.folder.remove(&name)?;
                continue;
            }
            let known = runs.iter().position(|it| *it == id).unwrap_or(runs.len());
            runs.extend((known == runs.len()).then_some(id));
            let position = (Some(next_run + known as u64), part);
            archive.folder.rename(&name, &archive.name_of(position))?;
            kept.push((position, size));
        }
        kept.sort_unstable();
        for (position, size) in kept {
            archive.add(archive.name_of(position), size);
        }
        let first = archive.create(0)?;
        Ok((archive, first))
    }

    /// The id of its run, if that can be read. An error says why it must be left alone.
    fn inspect(&self, name: &OsStr, size: u64) -> Result<Option<String>> {
        let path = self.folder.path_of(name);
        let file = self.folder.read(name);
        let file = file.with_context(|| format!("can't read {}", path.display()))?;
        ensure!(
            !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)),
            "another rosmon is recording to {}; give --record another name",
            path.display()
        );
        match read_header(file) {
            Header::Whole(begin) if !begin.is_evidence(&name.to_string_lossy()) => {
                Ok(Some(begin.run))
            }
            Header::Damaged => Ok(None),
            Header::Foreign if size == 0 => Ok(None),
            Header::Whole(_) | Header::Foreign => bail!(
                "{} is no recording of rosmon's, so it is not overwritten; give --record another name",
                path.display()
            ),
        }
    }

    /// It is locked for as long as it is open.
    pub fn create(&self, part: u64) -> Result<File> {
        let name = self.name_of((None, part));
        let file = self.folder.create_new(&name, PRIVATE);
        let file =
            file.with_context(|| format!("can't create {}", self.folder.path_of(&name).display()))?;
        let _ = file.try_lock();
        Ok(file)
    }

    pub fn discard(&self, part: u64) {
        let _ = self.folder.remove(&self.name_of((None, part)));
    }

    /// One of this run's has been closed.
    pub fn finish(&mut self, part: u64) {
        let name = self.name_of((None, part));
        if let Ok(Some(metadata)) = self.folder.metadata(&name) {
            self.add(name, metadata.len());
        }
    }

    fn add(&mut self, name: OsString, size: u64) {
        self.finished.push_back((name, size));
        self.finished_bytes += size;
    }

    /// Deletes the oldest, until the rest take no more than this.
    pub fn shrink_to(&mut self, bytes: u64) {
        while self.finished_bytes > bytes
            && let Some((name, size)) = self.finished.pop_front()
        {
            self.finished_bytes -= size;
            // Its owner may have taken it away already.
            let _ = self.folder.remove(&name);
        }
    }
}
