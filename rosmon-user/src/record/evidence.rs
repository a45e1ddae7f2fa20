//! `--evidence`: the last seconds are held in memory, and saved around each episode.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::entry::{Entry, Mark};
use super::journal::{Begin, End};
use super::part::{Part, create_private, give_to_user};
use super::situation::Situation;
use crate::event::Time;
use crate::report::diagnose;

pub const ENDING: &str = ".evidence.mcap";
const MAX_HELD_BYTES: u64 = 32 << 20;
const AFTER: Duration = Duration::from_secs(2);
/// Episodes that follow one another closely share a file, for this long at most.
const LONGEST: Duration = Duration::from_secs(30);
const MAX_NAME_CHARS: usize = 48;

pub struct Settings {
    pub folder: PathBuf,
    pub before: Duration,
    /// Of all the folder's evidence together.
    pub quota: u64,
}

pub struct Evidence {
    settings: Settings,
    begin: Begin,
    /// Of the entries that are no longer held.
    situation: Situation,
    held: VecDeque<Entry>,
    held_bytes: u64,
    now: Time,
    clock_offset: i64,
    open: Option<OpenFile>,
}

struct OpenFile {
    part: Part,
    path: PathBuf,
    since: Time,
    until: Time,
}

impl Settings {
    pub fn prepare(&self) -> Result<()> {
        let folder = &self.folder;
        let describe = || format!("can't use {} for evidence", folder.display());
        if !folder.exists() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .with_context(describe)?;
            let _ = File::open(folder).and_then(|folder| give_to_user(&folder));
        }
        fs::read_dir(folder).with_context(describe)?;
        rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).with_context(describe)
    }
}

impl Evidence {
    pub fn new(settings: Settings, begin: Begin, situation: Situation) -> Self {
        Self {
            settings,
            begin: Begin {
                evidence: true,
                ..begin
            },
            situation,
            held: VecDeque::new(),
            held_bytes: 0,
            now: Time::default(),
            clock_offset: 0,
            open: None,
        }
    }

    /// An episode that this entry starts is told next, so it is held whatever its size.
    pub fn take(&mut self, entry: Entry) {
        let (now, Settings { before, quota, .. }) = (self.now, &self.settings);
        let is_stale = |oldest: &Entry| oldest.time().is_none_or(|time| time < now - *before);
        while let Some(oldest) = self.held.pop_front_if(|oldest| {
            is_stale(oldest) || self.held_bytes > MAX_HELD_BYTES.min(quota / 4)
        }) {
            self.held_bytes -= oldest.weight() as u64;
            self.situation.take(&oldest);
        }
        self.now = entry.time().unwrap_or(now);
        if let Entry::Mark(Mark::ClockOffset(nanos)) = entry {
            self.clock_offset = nanos;
        }
        if self
            .open
            .as_ref()
            .is_some_and(|open| self.now > open.until || open.part.is_past(quota / 2))
        {
            self.close();
        }
        self.on_open_file(|part| part.write(&entry));
        self.held_bytes += entry.weight() as u64;
        self.held.push_back(entry);
    }

    pub fn episode(&mut self, property: &str) {
        if let Some(open) = &mut self.open
            && self.now.since(open.since) < LONGEST
        {
            open.until = self.now + AFTER;
            return;
        }
        self.close();
        let path = self.path_for(property);
        match self.save_the_past(&path) {
            Ok(part) => {
                self.open = Some(OpenFile {
                    part,
                    path,
                    since: self.now,
                    until: self.now + AFTER,
                })
            }
            Err(error) => diagnose(format_args!(
                "can't save evidence in {}: {error:#}",
                path.display()
            )),
        }
        self.keep_to_quota();
    }

    pub fn flush(&mut self) {
        self.on_open_file(Part::flush);
    }

    pub fn close(&mut self) {
        if let Some(OpenFile { part, path, .. }) = self.open.take() {
            match part.finish(End::default()) {
                Ok(_) => diagnose(format_args!("evidence saved in {}", path.display())),
                Err(error) => diagnose(format_args!(
                    "the evidence in {} is cut short: {error:#}",
                    path.display()
                )),
            }
            self.keep_to_quota();
        }
    }

    fn on_open_file(&mut self, act: impl FnOnce(&mut Part) -> Result<()>) {
        if self
            .open
            .as_mut()
            .is_some_and(|open| act(&mut open.part).is_err())
        {
            self.close();
        }
    }

    fn save_the_past(&mut self, path: &std::path::Path) -> Result<Part> {
        // No file goes on from another.
        self.begin.part += 2;
        let start = self.held.iter().find_map(Entry::time).unwrap_or(self.now);
        let mut part = Part::begin(
            create_private(path)?,
            &self.begin,
            &self.situation.checkpoint(),
            start,
        )?;
        self.held.iter().try_for_each(|entry| part.write(entry))?;
        part.flush()?;
        Ok(part)
    }

    fn path_for(&self, property: &str) -> PathBuf {
        let nanos = i128::from(self.now.as_nanos()) + i128::from(self.clock_offset);
        let time = jiff::Timestamp::from_nanosecond(nanos).unwrap_or_default();
        let safe = |letter: char| {
            if letter.is_alphanumeric() {
                letter
            } else {
                '_'
            }
        };
        let name: String = property.chars().take(MAX_NAME_CHARS).map(safe).collect();
        self.settings.folder.join(format!(
            "{}-{name}{ENDING}",
            time.strftime("%Y%m%dT%H%M%S%.6fZ")
        ))
    }

    /// The oldest files go, also those of earlier runs, but never the newest.
    fn keep_to_quota(&self) {
        let entries = fs::read_dir(&self.settings.folder)
            .into_iter()
            .flatten()
            .flatten();
        let own = entries.filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .ends_with(ENDING.as_bytes())
        });
        let mut files: Vec<_> = own
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, entry.path(), metadata.len()))
            })
            .collect();
        files.sort();
        let mut total: u64 = files.iter().map(|(.., size)| size).sum();
        files.pop();
        for (_, path, size) in files {
            let is_open = self.open.as_ref().is_some_and(|open| open.path == path);
            if total > self.settings.quota && !is_open && fs::remove_file(path).is_ok() {
                total -= size;
            }
        }
    }
}
