//! `--evidence`: the last seconds are held in memory, and saved around each episode.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rosmon_event::Time;
use rosmon_output::{Folder, Outputs, PRIVATE};
use rosmon_report::diagnose;
use rosmon_spec::Severity;

use super::entry::{Entry, Marker};
use super::journal::{Begin, EVIDENCE_SUFFIX, End, Rank};
use super::part::{MIN_FREE_BYTES, Part};
use super::quota::Quota;
use super::run_state::RunState;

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
    pub outputs: Outputs,
}

pub struct Opened {
    pub path: PathBuf,
    folder: Folder,
    settings: Settings,
}

pub struct Evidence {
    folder: Folder,
    before: Duration,
    quota_bytes: u64,
    quota: Quota,
    begin: Begin,
    /// Of the entries that are no longer held.
    run_state: RunState,
    held: VecDeque<Entry>,
    held_bytes: u64,
    now: Time,
    clock_offset: i64,
    open: Option<OpenFile>,
}

struct OpenFile {
    part: Part,
    name: OsString,
    rank: Rank,
    since: Time,
    until: Time,
}

impl Settings {
    pub fn open(self) -> Result<Opened> {
        let folder = Folder::create(&self.folder).and_then(|it| it.probe().map(|()| it));
        Ok(Opened {
            folder: folder
                .with_context(|| format!("can't use {} for evidence", self.folder.display()))?,
            path: self.folder.clone(),
            settings: self,
        })
    }
}

impl Evidence {
    pub fn new(
        Opened {
            folder, settings, ..
        }: Opened,
        begin: Begin,
        run_state: RunState,
    ) -> Self {
        Self {
            folder,
            before: settings.before,
            quota_bytes: settings.quota,
            quota: Quota::new(settings.quota, settings.outputs),
            begin: Begin {
                evidence: true,
                ..begin
            },
            run_state,
            held: VecDeque::new(),
            held_bytes: 0,
            now: Time::default(),
            clock_offset: 0,
            open: None,
        }
    }

    /// The entry is held whatever its size, since it may start an episode.
    pub fn take(&mut self, entry: Entry) -> Result<()> {
        let (now, before, quota) = (self.now, self.before, self.quota_bytes);
        let is_stale = |oldest: &Entry| oldest.time().is_none_or(|time| time < now - before);
        while let Some(oldest) = self.held.pop_front_if(|oldest| {
            is_stale(oldest) || self.held_bytes > MAX_HELD_BYTES.min(quota / 4)
        }) {
            self.held_bytes -= oldest.memory_size() as u64;
            self.run_state.take(&oldest);
        }
        self.now = entry.time().unwrap_or(now);
        if let Entry::Marker(Marker::ClockOffset(nanos)) = entry {
            self.clock_offset = nanos;
        }
        let is_over = |open: &OpenFile| self.now > open.until || open.part.is_past(quota / 2);
        let outcome = match self.open.as_ref().is_some_and(is_over) {
            true => self.close(),
            false => self.on_open_file(|part| part.write(&entry)),
        };
        self.held_bytes += entry.memory_size() as u64;
        self.held.push_back(entry);
        outcome
    }

    /// A graver episode gets a file of its own, since a file's rank is written at its start.
    pub fn episode(&mut self, property: &str, severity: Severity) -> Result<()> {
        if let Some(open) = &mut self.open
            && self.now.since(open.since) < LONGEST
            && severity <= open.rank.severity
        {
            open.until = self.now + AFTER;
            return Ok(());
        }
        let closed = self.close();
        let rank = self.quota.next_rank(severity, &self.folder);
        let (name, file) = self.create(property)?;
        let saved = self.write_history(file, rank);
        let part = saved.inspect_err(|_| drop(self.folder.remove(&name)))?;
        self.open = Some(OpenFile {
            part,
            name,
            rank,
            since: self.now,
            until: self.now + AFTER,
        });
        self.quota.enforce(&self.folder, Some(rank));
        closed
    }

    pub fn flush(&mut self) -> Result<()> {
        self.on_open_file(Part::flush)
    }

    pub fn close(&mut self) -> Result<()> {
        let Some(OpenFile { part, name, .. }) = self.open.take() else {
            return Ok(());
        };
        let (finished, path) = (part.finish(End::default()), self.folder.path_of(&name));
        self.quota.enforce(&self.folder, None);
        finished.with_context(|| format!("{} is cut short", path.display()))?;
        match self.folder.metadata(&name)? {
            Some(_) => diagnose(format_args!("evidence saved in {}", path.display())),
            None => diagnose("no evidence was kept, since graver episodes fill --evidence-quota"),
        }
        Ok(())
    }

    /// Drops the history, for the start of another run.
    pub fn start_over(&mut self, run_state: RunState) -> Result<()> {
        (self.run_state, self.held_bytes, self.clock_offset) = (run_state, 0, 0);
        self.held.clear();
        self.close()
    }

    /// Whether an episode could be saved now.
    pub fn probe(&self) -> Result<()> {
        let needed = MIN_FREE_BYTES + self.held_bytes / 2;
        ensure!(self.folder.free_bytes()? >= needed, "there is no room yet");
        Ok(self.folder.probe()?)
    }

    /// A part that has failed fails again as it is closed.
    fn on_open_file(&mut self, act: impl FnOnce(&mut Part) -> Result<()>) -> Result<()> {
        match self.open.as_mut().map(|open| act(&mut open.part)) {
            Some(Err(error)) => self.close().and(Err(error)),
            _ => Ok(()),
        }
    }

    fn write_history(&mut self, file: File, rank: Rank) -> Result<Part> {
        // No file goes on from another.
        self.begin.part += 2;
        self.begin.rank = Some(rank);
        let start = self.held.iter().find_map(Entry::time).unwrap_or(self.now);
        let mut part = Part::begin(file, &self.begin, &self.run_state.checkpoint(), start)?;
        self.held.iter().try_for_each(|entry| part.write(entry))?;
        part.flush()?;
        Ok(part)
    }

    /// A name that is taken, as by the very file that is being replayed, gets a number.
    fn create(&self, property: &str) -> io::Result<(OsString, File)> {
        let nanos = i128::from(self.now.as_nanos()) + i128::from(self.clock_offset);
        let time = jiff::Timestamp::from_nanosecond(nanos).unwrap_or_default();
        let time = time.strftime("%Y%m%dT%H%M%S%.6fZ");
        let safe = |letter: char| {
            if letter.is_alphanumeric() {
                letter
            } else {
                '_'
            }
        };
        let property: String = property.chars().take(MAX_NAME_CHARS).map(safe).collect();
        let mut copy = String::new();
        for number in 2.. {
            let name = OsString::from(format!("{time}{copy}-{property}{EVIDENCE_SUFFIX}"));
            match self.folder.create_new(&name, PRIVATE) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    copy = format!(".{number}")
                }
                created => return Ok((name, created?)),
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }
}
