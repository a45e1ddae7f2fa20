//! The thread that writes the recorder's files, so that the monitor never waits for a disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use rosmon_event::Time;
use rosmon_monitor::EngineFactory;
use rosmon_report::{Storage, Store, diagnose};
use rosmon_spec::Severity;

use super::entry::Entry;
use super::evidence::{self, Evidence};
use super::journal::{Begin, End};
use super::rotation::{self, Rotation};
use super::run_state::RunState;

/// With the time that an entry may take to get here, a kill loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(400);

pub enum Command {
    Entry(Entry),
    /// The last entry started an episode of this property.
    Episode(String, Severity),
    /// What follows is of another run.
    NextRun,
    End(End),
}

pub struct Writer {
    pub rotation: Option<rotation::Opened>,
    pub evidence: Option<evidence::Opened>,
    pub begin: Begin,
    pub new_engine: Option<EngineFactory>,
    pub start: Time,
    /// The memory taken by the entries that are queued for this thread.
    pub backlog: Arc<AtomicUsize>,
    pub changes: Sender<Storage>,
}

/// A recording or an evidence folder, and whether it can be written.
struct Destination<T> {
    writer: T,
    store: Store,
    path: String,
    is_failing: bool,
    changes: Sender<Storage>,
}

impl<T> Destination<T> {
    fn attempt(&mut self, act: impl FnOnce(&mut T) -> Result<()>) {
        if let Err(error) = act(&mut self.writer)
            && !std::mem::replace(&mut self.is_failing, true)
        {
            let (reason, store) = (format!("{}: {error:#}", self.path), self.store);
            let label = store.as_str().to_uppercase();
            diagnose(format_args!(
                "{label} STOPPED: {reason}. Monitoring goes on"
            ));
            let fault = Some(reason);
            let _ = self.changes.send(Storage { store, fault });
        }
    }

    fn retry(&mut self, resume: impl FnOnce(&mut T) -> Result<()>) {
        if self.is_failing && resume(&mut self.writer).is_ok() {
            let (store, fault) = (self.store, None);
            self.is_failing = false;
            diagnose(format_args!(
                "the {} goes on in {}",
                store.as_str(),
                self.path
            ));
            let _ = self.changes.send(Storage { store, fault });
        }
    }
}

impl Writer {
    fn destination<T>(&self, writer: T, store: Store, path: &std::path::Path) -> Destination<T> {
        Destination {
            writer,
            store,
            path: path.display().to_string(),
            is_failing: false,
            changes: self.changes.clone(),
        }
    }

    fn run_state(&self) -> RunState {
        RunState::new(self.new_engine.as_ref().and_then(|new_engine| new_engine()))
    }

    pub fn run(mut self, commands: &Receiver<Vec<Command>>) {
        let mut evidence = self.evidence.take().map(|opened| {
            let path = opened.path.clone();
            let evidence = Evidence::new(opened, self.begin.clone(), self.run_state());
            self.destination(evidence, Store::Evidence, &path)
        });
        let mut recording = self.rotation.take().map(|opened| {
            let (path, begin) = (opened.path.clone(), self.begin.clone());
            let (rotation, begun) = Rotation::start(opened, begin, self.run_state(), self.start);
            let mut tended = self.destination(rotation, Store::Recording, &path);
            tended.attempt(|_| begun);
            tended
        });
        let (mut end, mut flush_at) = (End::default(), None::<Instant>);
        loop {
            let timeout = flush_at.map_or(Duration::MAX, |at| {
                at.saturating_duration_since(Instant::now())
            });
            let batch = match commands.recv_timeout(timeout) {
                Ok(batch) => batch,
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => break,
            };
            for note in batch {
                if let Command::Entry(entry) = &note {
                    self.backlog
                        .fetch_sub(entry.memory_size(), Ordering::Relaxed);
                    (recording.iter_mut()).for_each(|it| it.attempt(|it| it.take(entry)));
                }
                match (note, &mut evidence) {
                    (Command::End(stats), _) => end = stats,
                    (Command::Entry(entry), Some(it)) => it.attempt(|it| it.take(entry)),
                    (Command::Episode(property, severity), Some(it)) => {
                        it.attempt(|it| it.episode(&property, severity));
                    }
                    (Command::NextRun, Some(it)) => {
                        it.attempt(|it| it.start_over(self.run_state()))
                    }
                    (_, None) => {}
                }
            }
            if *flush_at.get_or_insert(Instant::now() + FLUSH_PERIOD) <= Instant::now() {
                flush_at = None;
                if let Some(recording) = &mut recording {
                    recording.retry(Rotation::resume);
                    recording.attempt(Rotation::flush);
                }
                if let Some(evidence) = &mut evidence {
                    evidence.retry(|it| it.probe());
                    evidence.attempt(Evidence::flush);
                }
            }
        }
        (recording.iter_mut()).for_each(|it| it.attempt(|it| it.finish(end)));
        (evidence.iter_mut()).for_each(|it| it.attempt(Evidence::close));
    }
}
