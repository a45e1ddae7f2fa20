//! The gap for an overflow of the ring, from where it may have begun until it is made up for.

use std::time::Duration;

use rosmon_event::{GapId, Scope, Time};

use super::Graph;

const REASON: &str = "packets were lost: rosmon fell behind and its ring overflowed";
/// Drops that are closer together than this are one overflow.
const CALM: Duration = Duration::from_secs(1);
/// A graph that keeps changing is always being surveyed. By then the first survey has ended.
const LONGEST_RECOVERY: Duration = Duration::from_secs(15);

pub struct Overflow {
    gap: GapId,
    /// No packet is known to have been dropped since.
    last_drop: Time,
}

impl Graph<'_> {
    /// The ring has dropped packets of any connection, between the last input and `until`. The
    /// kernel only counts them, so this must come before any input that may follow a drop.
    pub(super) fn note_overflow(&mut self, until: Time) {
        let gap = match self.overflow.take() {
            Some(overflow) => overflow.gap,
            None => self.outlet.open_gap(Scope::Everything, REASON.to_owned()),
        };
        self.overflow = Some(Overflow {
            gap,
            last_drop: until,
        });
        self.outlet.is_overflowing = true;
        self.taps.set_adrift();
        self.services_lost_packets();
        self.survey_all();
        self.lose_calls(REASON.to_owned());
    }

    /// Closes the gap once the links whose handshakes were dropped have been looked for.
    /// Says when to look again, if that may be before the next sweep.
    pub(super) fn review_overflow(&mut self) -> Time {
        let Some(Overflow { gap, last_drop }) = self.overflow else {
            return Time::MAX;
        };
        if self.outlet.now < last_drop + CALM {
            return last_drop + CALM;
        }
        let is_asking = self.master.is_asked()
            || !self.surveys.is_idle(self.outlet.now)
            || self.services.is_attaching();
        if is_asking && self.outlet.now < last_drop + LONGEST_RECOVERY {
            return Time::MAX;
        }
        (self.overflow, self.outlet.is_overflowing) = (None, false);
        for link in self.taps.links_mut() {
            link.state.tell_untold_trouble(&mut self.outlet);
        }
        self.outlet.close_gap(gap, true);
        self.registry.recap(&mut self.outlet);
        self.params.recap(&mut self.outlet);
        Time::MAX
    }
}
