//! Which of two decoders' gaps the observer gets.
//!
//! A decoder that has found no graph can only doubt, as when it sees a TCP connection that may be a
//! ROS 1 link. The first decoder's doubts count unless the second has found the only graph. The
//! second's wait until it has found one, or until the input has ended with none at all.

use std::collections::BTreeMap;

use rosmon_event::{Gap, GapId, Observation, Observer, Scope, Time};

use super::merger::{Output, Side};

/// Of a decoder's gaps that have closed before it found a graph. The first ones say why.
const MAX_UNSETTLED: usize = 64;

/// Something that both decoders report by a gap in everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// Each closes its gap when it has recovered.
    Overflow,
    Instant,
}

/// The observer's one gap for a loss.
struct SharedGap {
    loss: Loss,
    id: GapId,
    /// The decoders' own gaps that are still open.
    parts: Vec<GapId>,
}

/// A gap of a decoder that has found no graph so far.
struct Doubt {
    gap: Gap,
    /// It has closed and hid something, which matters only if there was a graph to hide.
    was_missed: bool,
}

#[derive(Default)]
pub struct Gaps {
    found: [bool; 2],
    doubts: [BTreeMap<GapId, Doubt>; 2],
    /// The loss that the decoders are being told of.
    loss: Option<Loss>,
    shared: Vec<SharedGap>,
    /// The open gaps for a loss that have no part in the observer's.
    muted_parts: Vec<GapId>,
    /// The open gaps after which the properties need the state of both graphs again.
    general: Vec<GapId>,
    owes_recap: [bool; 2],
}

fn open<O: Observer + ?Sized>(output: &mut Output<O>, time: Time, gap: &Gap) {
    let time = output.advance(time);
    output.observer.observe(Observation::GapOpened(time, gap));
}

fn close<O: Observer + ?Sized>(output: &mut Output<O>, time: Time, id: GapId, missed: bool) {
    let time = output.advance(time);
    (output.observer).observe(Observation::GapClosed { time, id, missed });
}

impl Gaps {
    fn is_muted(&self, side: Side) -> bool {
        match side {
            Side::First => self.found == [false, true],
            Side::Second => !self.found[1],
        }
    }

    /// One more graph has been found.
    pub fn note_graphs<O: Observer + ?Sized>(&mut self, found: [bool; 2], output: &mut Output<O>) {
        let were_muted = Side::BOTH.map(|side| self.is_muted(side));
        self.found = found;
        for (side, was_muted) in Side::BOTH.into_iter().zip(were_muted) {
            if self.is_muted(side) {
                for &id in self.doubts[side as usize].keys().filter(|_| !was_muted) {
                    close(output, output.now, id, false);
                }
            } else {
                self.confirm_doubts(side, was_muted, output);
            }
        }
    }

    fn confirm_doubts<O: Observer + ?Sized>(
        &mut self,
        side: Side,
        was_muted: bool,
        output: &mut Output<O>,
    ) {
        for (id, doubt) in std::mem::take(&mut self.doubts[side as usize]) {
            if was_muted {
                open(output, output.now, &doubt.gap);
            }
            if doubt.was_missed {
                close(output, output.now, id, true);
            } else {
                self.note_if_general(&doubt.gap);
            }
        }
    }

    fn note_if_general(&mut self, gap: &Gap) {
        if matches!(gap.scope, Scope::Everything | Scope::Calls | Scope::Kind(_)) {
            self.general.push(gap.id);
        }
    }

    pub fn open<O: Observer + ?Sized>(
        &mut self,
        side: Side,
        time: Time,
        gap: &Gap,
        output: &mut Output<O>,
    ) {
        let (id, is_muted) = (gap.id, self.is_muted(side));
        if let Some(loss) = self.loss.filter(|_| gap.scope == Scope::Everything) {
            match self.shared.iter_mut().find(|it| it.loss == loss) {
                _ if is_muted => self.muted_parts.push(id),
                Some(shared) => shared.parts.push(id),
                None => {
                    let parts = vec![id];
                    self.shared.push(SharedGap { loss, id, parts });
                    open(output, time, gap);
                }
            }
            return;
        }
        if self.found[side as usize] {
            self.note_if_general(gap);
        } else {
            let (gap, was_missed) = (gap.clone(), false);
            self.doubts[side as usize].insert(id, Doubt { gap, was_missed });
        }
        if !is_muted {
            open(output, time, gap);
        }
    }

    pub fn close<O: Observer + ?Sized>(
        &mut self,
        side: Side,
        (time, id, missed): (Time, GapId, bool),
        output: &mut Output<O>,
    ) {
        let is_muted = self.is_muted(side);
        let doubts = &mut self.doubts[side as usize];
        let has_room = doubts.len() <= MAX_UNSETTLED;
        if let Some(shared) = self.shared.iter_mut().find(|it| it.parts.contains(&id)) {
            shared.parts.retain(|part| *part != id);
            if self.loss.is_none() && self.close_shared(time, output) {
                self.owe_recap(side.other());
            }
        } else if let Some(doubt) = doubts.get_mut(&id) {
            if missed && has_room {
                doubt.was_missed = true;
            } else if doubts.remove(&id).is_some() && !is_muted {
                close(output, time, id, false);
            }
        } else if self.muted_parts.extract_if(.., |it| *it == id).count() == 0 {
            close(output, time, id, missed);
            if let Some(position) = self.general.iter().position(|open| *open == id) {
                self.general.swap_remove(position);
                self.owe_recap(side.other());
            }
        }
    }

    /// Those that no decoder has open any more. Says whether there was one.
    fn close_shared<O: Observer + ?Sized>(&mut self, time: Time, output: &mut Output<O>) -> bool {
        let ended = self.shared.extract_if(.., |it| it.parts.is_empty());
        ended.map(|it| close(output, time, it.id, true)).count() > 0
    }

    fn owe_recap(&mut self, side: Side) {
        self.owes_recap[side as usize] |= self.found[side as usize];
    }

    pub fn take_owed_recaps(&mut self) -> [bool; 2] {
        std::mem::take(&mut self.owes_recap)
    }

    pub fn begin_loss(&mut self, loss: Loss) {
        self.loss = Some(loss);
    }

    pub fn end_loss<O: Observer + ?Sized>(&mut self, output: &mut Output<O>) {
        self.loss = None;
        self.close_shared(output.now, output);
    }

    /// The doubts stand where no graph was found at all, and so do those of a decoder that has
    /// held up the attach to the end.
    pub fn finish<O: Observer + ?Sized>(&mut self, late: Option<Side>, output: &mut Output<O>) {
        for side in Side::BOTH {
            if self.found == [false; 2] || late == Some(side) {
                self.confirm_doubts(side, self.is_muted(side), output);
            }
        }
    }
}
