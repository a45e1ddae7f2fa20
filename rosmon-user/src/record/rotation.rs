//! `--record`: one part after another, the oldest making room.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::entry::Entry;
use super::journal::{Begin, End};
use super::part::{Part, create_private};
use super::situation::Situation;
use crate::event::Time;

/// A part is full at this share of the size allowed.
const PARTS: u64 = 8;

pub struct Settings {
    pub path: PathBuf,
    /// Of all parts together.
    pub max_bytes: u64,
}

pub struct Rotation {
    settings: Settings,
    begin: Begin,
    situation: Situation,
    part: Part,
    /// The size of a part that holds only its checkpoint.
    overhead: u64,
    /// With their sizes, oldest first.
    finished: VecDeque<(PathBuf, u64)>,
}

impl Settings {
    /// `drive.mcap`, `drive.1.mcap` and so on.
    fn path_of(&self, part: u64) -> PathBuf {
        match (part, self.path.extension()) {
            (0, _) => self.path.clone(),
            (_, Some(extension)) => self
                .path
                .with_extension(part.to_string())
                .with_added_extension(extension),
            (_, None) => self.path.with_extension(part.to_string()),
        }
    }

    pub fn create(&self, part: u64) -> Result<File> {
        let path = self.path_of(part);
        create_private(&path).with_context(|| format!("can't create {}", path.display()))
    }
}

impl Rotation {
    pub fn start(
        settings: Settings,
        first: File,
        begin: Begin,
        situation: Situation,
        now: Time,
    ) -> Result<Self> {
        let part = Part::begin(first, &begin, &situation.checkpoint(), now)?;
        Ok(Self {
            settings,
            begin,
            situation,
            part,
            overhead: 0,
            finished: VecDeque::new(),
        })
    }

    pub fn take(&mut self, entry: &Entry) -> Result<()> {
        let full = (self.settings.max_bytes / PARTS).max(2 * self.overhead);
        if let Some(time) = entry.time().filter(|_| self.part.is_past(full)) {
            self.rotate(time)?;
        }
        self.situation.take(entry);
        self.part.write(entry)?;
        self.make_room();
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.part.flush()
    }

    pub fn finish(self, end: End) -> Result<()> {
        self.part.finish(end).map(drop)
    }

    fn rotate(&mut self, now: Time) -> Result<()> {
        let path = self.settings.path_of(self.begin.part);
        self.begin.part += 1;
        let file = self.settings.create(self.begin.part)?;
        let next = Part::begin(file, &self.begin, &self.situation.checkpoint(), now)?;
        self.overhead = next.size();
        let size = std::mem::replace(&mut self.part, next).finish(End::default())?;
        self.finished.push_back((path, size));
        Ok(())
    }

    /// Leaves room for the part under way to grow full.
    fn make_room(&mut self) {
        let under_way = self.part.size().max(self.settings.max_bytes / PARTS);
        while self.finished.iter().map(|(_, size)| size).sum::<u64>() + under_way
            > self.settings.max_bytes
            && let Some((path, _)) = self.finished.pop_front()
        {
            // Its owner may have taken it away already.
            let _ = fs::remove_file(path);
        }
    }
}
