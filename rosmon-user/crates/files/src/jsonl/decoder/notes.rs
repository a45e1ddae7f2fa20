//! Turns a line's `coverage` back into the observations that `rosmon events` made.

use rosmon_event::{Note, NoteTime, Observation, Observer, Printed, Scope, Time, Visibility};

use super::LineDecoder;
use crate::jsonl::gaps::{Cause, MAX_OPEN_GAPS};
use crate::jsonl::line::{LineError, without_position};
use crate::jsonl::outline::Json;
use crate::jsonl::unprinted::Unprinted;

const BETWEEN_RUNS: &str = "nothing was watched between two runs of `rosmon events`";

impl LineDecoder {
    /// `line_time` is that of their line, which comes after them.
    #[cold]
    pub(super) fn take_notes(
        &mut self,
        json: Json<'_>,
        line_time: Option<Time>,
        observer: &mut dyn Observer,
    ) -> Result<(), LineError> {
        let notes: Vec<Note<'_>> = serde_json::from_str(json.text())
            .map_err(|error| LineError::Coverage(without_position(&error)))?;
        // The gaps for what a run left out open at its first time, after its other notes.
        let mut has_new_run = false;
        for note in notes {
            has_new_run |= matches!(note, Note::Printed(_));
            self.take_note(note, observer)?;
        }
        if has_new_run && let Some(unprinted) = &self.unprinted {
            let now = self.time.or(line_time.map(|it| self.steady(it)));
            for gap in unprinted.throughout(&self.demand) {
                (self.gaps).open_unprinted(gap, now.unwrap_or_default(), observer);
            }
        }
        Ok(())
    }

    fn begin_run(&mut self, printed: Printed, observer: &mut dyn Observer) {
        if let Some(now) = self.time {
            self.is_later_run = true;
            self.interrupt(BETWEEN_RUNS.to_owned(), observer);
            self.gaps.close_run(now, observer);
            if std::mem::take(&mut self.clock_offset) != 0 {
                observer.observe(Observation::ClockOffset(0));
            }
        }
        self.unprinted = Some(Unprinted::new(printed));
        self.unknown_actor = Visibility::MESSAGES.unknown_actor(&self.demand);
    }

    fn take_note(&mut self, note: Note<'_>, observer: &mut dyn Observer) -> Result<(), LineError> {
        match note {
            Note::Printed(printed) => self.begin_run(printed, observer),
            Note::GapOpened { .. } if self.gaps.count() >= MAX_OPEN_GAPS => {
                let cause = format!("it passes the limit of {MAX_OPEN_GAPS} open gaps");
                return Err(LineError::Coverage(cause));
            }
            Note::GapOpened {
                time,
                id,
                scope,
                reason,
                quiet,
            } => {
                let (gap, time) = ((scope.scope(), reason.into_owned()), self.advance(time));
                self.gaps.open(Cause::Noted(id), gap, quiet, time, observer);
            }
            Note::GapClosed { time, id, missed } => {
                let time = self.advance(time);
                self.gaps.close(Cause::Noted(id), missed, time, observer);
            }
            // Only the first run is an attach. To the consumer, a later one ends a gap.
            Note::JoinedLate(_) if self.is_later_run => {}
            Note::Attaching {} if self.is_later_run => {
                let gap = (Scope::Everything, BETWEEN_RUNS.to_owned());
                let now = self.time.unwrap_or_default();
                self.gaps.open(Cause::Attaching, gap, false, now, observer);
            }
            Note::Ready(time) if self.is_later_run => {
                let time = self.advance(time);
                self.gaps.close(Cause::Attaching, true, time, observer);
            }
            Note::JoinedLate(time) => observer.observe(Observation::JoinedLate(self.advance(time))),
            Note::Attaching {} => observer.observe(Observation::Attaching),
            Note::Ready(time) => observer.observe(Observation::Ready(self.advance(time))),
            Note::Graphs(graphs) => observer.observe(Observation::Graphs(graphs)),
            Note::SimulatedTime(is_on) => observer.observe(Observation::SimulatedTime(is_on)),
            Note::ClockOffset(nanos) => {
                self.clock_offset = nanos;
                observer.observe(Observation::ClockOffset(nanos));
            }
        }
        Ok(())
    }

    fn advance(&mut self, NoteTime(stated): NoteTime) -> Time {
        let stated = self.steady(stated);
        *self
            .time
            .insert(self.time.map_or(stated, |now| now.max(stated)))
    }
}
