//! `--record`: one part after another, the oldest making room.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rosmon_event::Time;
use rosmon_output::Place;

use super::archive::Archive;
use super::entry::Entry;
use super::journal::{Begin, End};
use super::part::{MIN_FREE_BYTES, Part};
use super::run_state::RunState;

/// A part is full at this share of the size allowed.
const PARTS: u64 = 8;

pub struct Settings {
    pub path: PathBuf,
    pub place: Place,
    /// Of all parts together, those of earlier runs included.
    pub max_bytes: u64,
}

/// The first part, which is yet to be begun.
pub struct Opened {
    pub path: PathBuf,
    /// `None` for a pipe, which takes one part of any size.
    archive: Option<Archive>,
    first: File,
    max_bytes: u64,
}

impl Settings {
    pub fn open(self) -> Result<Opened> {
        let (archive, first) = match self.place {
            Place::Stream(stream) => (None, stream),
            Place::File { folder, name } => {
                Archive::open(folder, name).map(|(archive, first)| (Some(archive), first))?
            }
        };
        Ok(Opened {
            path: self.path,
            archive,
            first,
            max_bytes: self.max_bytes,
        })
    }
}

pub struct Rotation {
    archive: Option<Archive>,
    max_bytes: u64,
    begin: Begin,
    run_state: RunState,
    /// `None` from a failure until there is room again.
    part: Option<Part>,
    /// The size of a part that holds only its checkpoint.
    overhead: u64,
    now: Time,
}

impl Rotation {
    /// After an error too, it can be resumed.
    pub fn start(
        opened: Opened,
        begin: Begin,
        run_state: RunState,
        now: Time,
    ) -> (Self, Result<()>) {
        let mut rotation = Self {
            archive: opened.archive,
            max_bytes: opened.max_bytes,
            begin,
            run_state,
            part: None,
            overhead: 0,
            now,
        };
        rotation.make_room();
        let begun = rotation.begin_part(opened.first, 0);
        let outcome = begun.map(|part| rotation.part = Some(part));
        (rotation, outcome)
    }

    pub fn take(&mut self, entry: &Entry) -> Result<()> {
        let full = (self.max_bytes / PARTS).max(2 * self.overhead);
        let is_full =
            self.archive.is_some() && self.part.as_ref().is_some_and(|it| it.is_past(full));
        self.now = entry.time().unwrap_or(self.now);
        let rotated = match is_full && entry.time().is_some() {
            true => self.rotate(),
            false => Ok(()),
        };
        self.run_state.take(entry);
        let written = self.on_part(|part| rotated.and_then(|()| part.write(entry)));
        self.make_room();
        written
    }

    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.on_part(Part::flush);
        self.make_room();
        flushed
    }

    pub fn finish(&mut self, end: End) -> Result<()> {
        if let Some(part) = self.part.take() {
            self.make_room_for(part.finish(end)?);
        }
        Ok(())
    }

    /// Begins a new part after a failure. A number is left out, which tells a replay that a span is missing.
    pub fn resume(&mut self) -> Result<()> {
        let room = self.archive.as_ref().map(|it| it.folder.free_bytes());
        ensure!(
            room.transpose()? >= Some(MIN_FREE_BYTES + 2 * self.overhead),
            "there is no room yet"
        );
        self.part = Some(self.next_part(self.begin.part + 2)?);
        Ok(())
    }

    fn on_part(&mut self, act: impl FnOnce(&mut Part) -> Result<()>) -> Result<()> {
        let outcome = self.part.as_mut().map_or(Ok(()), act);
        if outcome.is_err() {
            self.part = None;
            self.archive
                .iter_mut()
                .for_each(|it| it.finish(self.begin.part));
        }
        outcome
    }

    /// A part that can't even be begun is not left behind.
    fn begin_part(&mut self, file: File, part: u64) -> Result<Part> {
        let begin = Begin {
            part,
            ..self.begin.clone()
        };
        let begun = Part::begin(file, &begin, &self.run_state.checkpoint(), self.now);
        match &begun {
            Ok(_) => self.begin = begin,
            Err(_) => self.archive.iter().for_each(|it| it.discard(part)),
        }
        begun
    }

    fn next_part(&mut self, part: u64) -> Result<Part> {
        let archive = self.archive.as_ref().context("a pipe takes one part")?;
        let next = self.begin_part(archive.create(part)?, part)?;
        self.overhead = next.size();
        Ok(next)
    }

    fn rotate(&mut self) -> Result<()> {
        let number = self.begin.part;
        let next = self.next_part(number + 1)?;
        let finished = self
            .part
            .replace(next)
            .map_or(Ok(()), |it| it.finish(End::default()).map(drop));
        self.archive.iter_mut().for_each(|it| it.finish(number));
        finished
    }

    /// Leaves room for the part under way to grow full.
    fn make_room(&mut self) {
        self.make_room_for(self.part.as_ref().map_or(0, Part::size));
    }

    fn make_room_for(&mut self, under_way: u64) {
        let rest = (self.max_bytes).saturating_sub(under_way.max(self.max_bytes / PARTS));
        self.archive.iter_mut().for_each(|it| it.shrink_to(rest));
    }
}
