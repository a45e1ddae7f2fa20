//! The thread that does all of the recorder's waiting on disks.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::entry::Entry;
use super::evidence::{self, Evidence};
use super::journal::{Begin, End};
use super::rotation::{self, Rotation};
use super::situation::Situation;
use crate::event::Time;
use crate::monitor::Twin;
use crate::report::diagnose;

/// With the time that an entry may take to get here, a kill loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(400);

pub enum Note {
    Entry(Entry),
    /// The last entry started an episode of this property.
    Episode(String),
    End(End),
}

pub struct Scribe {
    pub rotation: Option<(rotation::Settings, File)>,
    pub evidence: Option<evidence::Settings>,
    pub begin: Begin,
    pub twin: Option<Twin>,
    pub start: Time,
    /// The weight of the entries on their way here.
    pub backlog: Arc<AtomicUsize>,
}

struct Desk {
    rotation: Option<Rotation>,
    evidence: Option<Evidence>,
    path: String,
}

impl Scribe {
    pub fn run(self, notes: &Receiver<Vec<Note>>) {
        let situation = || Situation::new(self.twin.as_ref().and_then(|twin| twin()));
        let mut desk = Desk {
            rotation: None,
            evidence: self
                .evidence
                .map(|settings| Evidence::new(settings, self.begin.clone(), situation())),
            path: String::new(),
        };
        if let Some((settings, file)) = self.rotation {
            desk.path = settings.path.display().to_string();
            let started = Rotation::start(settings, file, self.begin, situation(), self.start);
            desk.rotation = started.inspect_err(|error| desk.complain(error)).ok();
        }
        let (mut end, mut flush_at) = (End::default(), None::<Instant>);
        loop {
            let patience = flush_at.map_or(Duration::MAX, |at| {
                at.saturating_duration_since(Instant::now())
            });
            let batch = match notes.recv_timeout(patience) {
                Ok(batch) => batch,
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => return desk.finish(end),
            };
            for note in batch {
                match note {
                    Note::Entry(entry) => {
                        self.backlog.fetch_sub(entry.weight(), Ordering::Relaxed);
                        desk.take(entry);
                    }
                    Note::Episode(property) => desk
                        .evidence
                        .iter_mut()
                        .for_each(|it| it.episode(&property)),
                    Note::End(stats) => end = stats,
                }
            }
            if *flush_at.get_or_insert(Instant::now() + FLUSH_PERIOD) <= Instant::now() {
                flush_at = None;
                desk.record(Rotation::flush);
                desk.evidence.iter_mut().for_each(Evidence::flush);
            }
        }
    }
}

impl Desk {
    fn take(&mut self, entry: Entry) {
        self.record(|rotation| rotation.take(&entry));
        if let Some(evidence) = &mut self.evidence {
            evidence.take(entry);
        }
    }

    fn record(&mut self, act: impl FnOnce(&mut Rotation) -> Result<()>) {
        if let Some(Err(error)) = self.rotation.as_mut().map(act) {
            self.complain(&error);
            self.rotation = None;
        }
    }

    fn finish(mut self, end: End) {
        if let Some(Err(error)) = self.rotation.take().map(|rotation| rotation.finish(end)) {
            self.complain(&error);
        }
        self.evidence.iter_mut().for_each(Evidence::close);
    }

    fn complain(&self, error: &anyhow::Error) {
        diagnose(format_args!(
            "RECORDING STOPPED: {}: {error:#}. Monitoring goes on",
            self.path
        ));
    }
}
