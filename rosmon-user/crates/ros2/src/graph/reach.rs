//! Whether a writer is silent, or has only lost its way to readers that are all on other hosts.
//!
//! With the cable pulled, its packets end before the capture sees them. So when it pauses for longer
//! than usual, the readers' participants are asked for a sign of life.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::Time;

use super::doubts::{Doubt, Doubts, Subject};
use super::emitter::Emitter;
use super::participants::Participants;
use super::watches::Watches;
use crate::rtps::{Guid, GuidPrefix};

/// The bounds of a pause that counts as longer than usual.
const OVERDUE: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(2)];
/// A participant that can be reached has answered by then.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(50);

struct Way {
    readers: Vec<GuidPrefix>,
    last_packet: Time,
    /// The longest of its recent pauses.
    usual_pause: Duration,
    is_asked: bool,
    /// A reader has been heard during this pause, so the silence is the writer's own.
    is_open: bool,
}

impl Way {
    fn overdue_at(&self) -> Time {
        self.last_packet + (self.usual_pause * 5 / 4).clamp(OVERDUE[0], OVERDUE[1])
    }
}

#[derive(Default)]
pub struct Reach(BTreeMap<Guid, Way>);

impl Reach {
    /// `readers` is empty unless the writer is on this host, and all its visible readers are on others.
    pub fn follow(
        &mut self,
        writer: Guid,
        readers: Vec<GuidPrefix>,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) {
        if readers.is_empty() {
            if self.0.remove(&writer).is_some() {
                doubts.set(Subject::Reach(writer), None, emitter);
            }
            return;
        }
        let way = self.0.entry(writer).or_insert(Way {
            readers: Vec::new(),
            last_packet: emitter.now,
            usual_pause: Duration::ZERO,
            is_asked: false,
            is_open: false,
        });
        way.readers = readers;
        emitter.review_at(way.overdue_at());
    }

    #[inline]
    pub fn note_packet(&mut self, writer: Guid, doubts: &mut Doubts, emitter: &mut Emitter<'_>) {
        if let Some(way) = self.0.get_mut(&writer) {
            let pause = emitter.now.since(way.last_packet).min(OVERDUE[1]);
            (way.usual_pause, way.last_packet) = (pause.max(way.usual_pause * 7 / 8), emitter.now);
            way.is_open = false;
            if std::mem::take(&mut way.is_asked) {
                doubts.set(Subject::Reach(writer), None, emitter);
            }
            emitter.review_at(way.overdue_at());
        }
    }

    /// Says when to look again, and which participants to ask.
    pub fn review(
        &mut self,
        participants: &Participants,
        watches: &Watches,
        doubts: &mut Doubts,
        emitter: &mut Emitter<'_>,
    ) -> (Time, Vec<GuidPrefix>) {
        let (mut next, mut silent) = (Time::MAX, Vec::new());
        for (&writer, way) in self.0.iter_mut().filter(|(_, it)| !it.is_open) {
            let overdue = way.overdue_at();
            let is_heard = |it| {
                participants
                    .all
                    .get(it)
                    .is_some_and(|it| it.heard >= overdue)
            };
            if emitter.now < overdue {
                next = next.min(overdue);
            } else if way.readers.iter().any(is_heard) {
                way.is_open = true;
                doubts.set(Subject::Reach(writer), None, emitter);
            } else if let Some(watch) = watches.get(writer).filter(|_| !way.is_asked) {
                way.is_asked = true;
                silent.extend(&way.readers);
                let reason = format!(
                    "the subscribers of {} on other hosts do not answer",
                    watch.subject
                );
                let doubt = Doubt::quiet(ANSWER_TIMEOUT, watch.delay_scope(), reason);
                doubts.set(Subject::Reach(writer), Some(doubt), emitter);
            }
        }
        (next, silent)
    }
}
