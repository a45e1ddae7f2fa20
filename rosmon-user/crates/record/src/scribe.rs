//! The thread that does all of the recorder's waiting on disks.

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
use super::situation::Situation;

/// With the time that an entry may take to get here, a kill loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(400);

pub enum Note {
    Entry(Entry),
    /// The last entry started an episode of this property.
    Episode(String, Severity),
    /// What follows is of another run.
    NextRun,
    End(End),
}

pub struct Scribe {
    pub rotation: Option<rotation::Opened>,
    pub evidence: Option<evidence::Opened>,
    pub begin: Begin,
    pub new_engine: Option<EngineFactory>,
    pub start: Time,
    /// The weight of the entries on their way here.
    pub backlog: Arc<AtomicUsize>,
    pub changes: Sender<Storage>,
}

/// A recording or an evidence folder, and whether it can be written.
struct Tended<T> {
    writer: T,
    store: Store,
    path: String,
    is_failing: bool,
    changes: Sender<Storage>,
}

impl<T> Tended<T> {
    fn attempt(&mut self, act: impl FnOnce(&mut T) -> Result<()>) {
        if let Err(error) = act(&mut self.writer)
            && !std::mem::replace(&mut self.is_failing, true)
        {
            let (reason, store) = (format!("{}: {error:#}", self.path), self.store);
            let loud = store.as_str().to_uppercase();
            diagnose(format_args!("{loud} STOPPED: {reason}. Monitoring goes on"));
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

impl Scribe {
    fn tend<T>(&self, writer: T, store: Store, path: &std::path::Path) -> Tended<T> {
        Tended {
            writer,
            store,
            path: path.display().to_string(),
            is_failing: false,
            changes: self.changes.clone(),
        }
    }

    fn situation(&self) -> Situation {
        Situation::new(self.new_engine.as_ref().and_then(|new_engine| new_engine()))
    }

    pub fn run(mut self, notes: &Receiver<Vec<Note>>) {
        let mut evidence = self.evidence.take().map(|opened| {
            let path = opened.path.clone();
            let evidence = Evidence::new(opened, self.begin.clone(), self.situation());
            self.tend(evidence, Store::Evidence, &path)
        });
        let mut recording = self.rotation.take().map(|opened| {
            let (path, begin) = (opened.path.clone(), self.begin.clone());
            let (rotation, begun) = Rotation::start(opened, begin, self.situation(), self.start);
            let mut tended = self.tend(rotation, Store::Recording, &path);
            tended.attempt(|_| begun);
            tended
        });
        let (mut end, mut flush_at) = (End::default(), None::<Instant>);
        loop {
            let patience = flush_at.map_or(Duration::MAX, |at| {
                at.saturating_duration_since(Instant::now())
            });
            let batch = match notes.recv_timeout(patience) {
                Ok(batch) => batch,
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => break,
            };
            for note in batch {
                if let Note::Entry(entry) = &note {
                    self.backlog.fetch_sub(entry.weight(), Ordering::Relaxed);
                    (recording.iter_mut()).for_each(|it| it.attempt(|it| it.take(entry)));
                }
                match (note, &mut evidence) {
                    (Note::End(stats), _) => end = stats,
                    (Note::Entry(entry), Some(it)) => it.attempt(|it| it.take(entry)),
                    (Note::Episode(property, severity), Some(it)) => {
                        it.attempt(|it| it.episode(&property, severity));
                    }
                    (Note::NextRun, Some(it)) => it.attempt(|it| it.start_over(self.situation())),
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
