//! The time of a playback, and the gaps that open and close along it.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_event::{Gap, GapId, GapIds, Issuer, Name, NameMap, Observation, Observer, Scope, Time};

const INSTANT: Duration = Duration::from_nanos(1);

/// A span in which something could not be seen.
pub struct PlannedGap {
    pub scope: Scope,
    pub reason: String,
    /// It begins after the messages of this time or, without one, at once.
    pub after: Option<Time>,
    /// It ends before the messages of this time or, without one, never.
    pub until: Option<Time>,
    /// It covers only a recorder's start or stop, so a property can still end as `ok`.
    pub is_quiet: bool,
}

enum Change {
    /// With the topic whose next message closes it.
    Open(Gap, Option<Name>),
    Close {
        id: GapId,
        missed: bool,
    },
}

/// The first time whose messages come after a change; then openings before closings, so
/// that adjoining gaps join; then the order of planning.
type Due = (Option<Time>, bool, u64);

pub struct Timeline {
    now: Time,
    end: Time,
    changes: BTreeMap<Due, (Time, Change)>,
    /// No change is due before this.
    next: Time,
    preludes: NameMap<Name, GapId>,
    gap_ids: GapIds,
}

impl Timeline {
    pub fn new(start: Time, end: Time) -> Self {
        Self {
            now: start,
            end,
            changes: BTreeMap::new(),
            next: start,
            preludes: NameMap::default(),
            gap_ids: GapIds::new(Issuer::Source),
        }
    }

    pub fn end(&self) -> Time {
        self.end
    }

    /// No gap opens or closes before this.
    pub fn next_change(&self) -> Time {
        self.next
    }

    /// `ended_by` is a topic whose first message ends it early.
    pub fn plan(&mut self, planned: PlannedGap, ended_by: Option<&Name>) {
        let PlannedGap {
            scope,
            reason,
            after,
            until,
            is_quiet,
        } = planned;
        let (id, opens) = (self.gap_ids.issue(), after.map(|time| time + INSTANT));
        let gap = Gap {
            id,
            scope,
            reason,
            is_quiet,
        };
        let opening = (
            after.unwrap_or(self.now),
            Change::Open(gap, ended_by.cloned()),
        );
        self.changes.insert((opens, false, id.0), opening);
        if let Some(until) = until {
            let closing = Change::Close {
                id,
                missed: !is_quiet,
            };
            self.changes
                .insert((opens.max(Some(until)), true, id.0), (until, closing));
        }
        self.next = self.now;
    }

    pub fn begin(&mut self, observer: &mut impl Observer) {
        observer.observe(Observation::JoinedLate(self.now));
        self.make_changes(None, observer);
    }

    /// Moves on to a message's time, and gives that or, if it has passed, the present.
    pub fn advance(&mut self, time: Time, observer: &mut impl Observer) -> Time {
        if time >= self.next {
            self.make_changes(Some(time), observer);
        }
        self.now = self.now.max(time);
        self.now
    }

    /// A publisher's first message is about to be played.
    pub fn end_prelude(&mut self, topic: &Name, observer: &mut impl Observer) {
        if let Some(id) = self.preludes.remove(topic) {
            self.changes.retain(|(.., own), _| *own != id.0);
            observer.observe(Observation::GapClosed {
                time: self.now,
                id,
                missed: false,
            });
        }
    }

    /// Runs on to the last message in the files, wanted or not.
    pub fn finish(&mut self, observer: &mut impl Observer) {
        let end = self.end.max(self.now);
        self.make_changes(Some(end + INSTANT), observer);
        observer.observe(Observation::Tick(end.max(self.now)));
    }

    fn make_changes(&mut self, until: Option<Time>, observer: &mut impl Observer) {
        while let Some(first) = self.changes.first_entry().filter(|it| it.key().0 <= until) {
            let (time, change) = first.remove();
            self.now = self.now.max(time);
            match change {
                Change::Open(gap, ended_by) => {
                    self.preludes.extend(ended_by.map(|topic| (topic, gap.id)));
                    observer.observe(Observation::GapOpened(self.now, &gap));
                }
                Change::Close { id, missed } => {
                    self.preludes.retain(|_, open| *open != id);
                    observer.observe(Observation::GapClosed {
                        time: self.now,
                        id,
                        missed,
                    });
                }
            }
        }
        let next = self.changes.first_key_value().and_then(|(due, _)| due.0);
        self.next = next.unwrap_or(Time::MAX);
    }
}
