//! Two protocols as one, for a loop that feeds a single decoder.

mod gaps;
mod merger;
mod responder;
#[cfg(test)]
mod tests;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::probe::Record;
use rosmon_event::{Calm, DemandChange, Observer, Time};
use rosmon_net::Segment;

use self::gaps::Loss;
pub use self::merger::Tap;
use self::merger::{Merger, Side};
pub use self::responder::Both;
use crate::Decoder;

/// Past this many turns, as in a long pause of a file, each decoder catches up by itself.
const MAX_TURNS: usize = 256;

/// What a decoder must offer to share a loop and an observer with another.
pub trait Joinable: Decoder {
    /// Whether its protocol is in use here. That never ends.
    fn has_found_graph(&self) -> bool;

    /// In a few words: the graph that it has found, or else what it waits for.
    fn describe(&self) -> String;

    /// Tells again what still holds, after a gap of the other decoder.
    fn recap(&mut self);

    /// From now on, it starts no run for newcomers by itself.
    fn hold_newcomers(&mut self);

    /// Whether newcomers wait, and it knows all that it must tell them.
    fn can_attach_newcomers(&self) -> bool;

    fn attach_newcomers(&mut self);
}

/// A request or an answer of one of the two.
#[derive(Debug)]
pub enum Either<A, B> {
    First(A),
    Second(B),
}

/// The first decoder is of ROS 1, and only it reads TCP. Only the second has probes.
pub struct Joined<'o, A, B> {
    first: A,
    second: B,
    merger: Rc<RefCell<Merger<dyn Observer + 'o>>>,
    notify: fn(&str),
    /// Which graphs the user was last told of.
    announced: Option<[bool; 2]>,
}

impl<'o, A: Joinable, B: Joinable> Joined<'o, A, B> {
    /// Each decoder is made with the tap that it is given. `notify` tells the user which graphs there are.
    pub fn new<O: Observer + 'o>(
        observer: O,
        notify: fn(&str),
        first: impl FnOnce(Tap<O>) -> A,
        second: impl FnOnce(Tap<O>) -> B,
    ) -> Self {
        let merger = Rc::new(RefCell::new(Merger::new(observer)));
        let mut first = first(Tap::new(Side::First, merger.clone()));
        let mut second = second(Tap::new(Side::Second, merger.clone()));
        first.hold_newcomers();
        second.hold_newcomers();
        Self {
            first,
            second,
            merger,
            notify,
            announced: None,
        }
    }

    /// For their own responders.
    pub fn decoders(&mut self) -> (&mut A, &mut B) {
        (&mut self.first, &mut self.second)
    }

    fn merger(&self) -> RefMut<'_, Merger<dyn Observer + 'o>> {
        self.merger.borrow_mut()
    }

    /// Before the first decoder takes an input, which also makes it do what is due by then.
    #[inline]
    fn catch_up_second(&mut self, time: Time) {
        if self.second.next_deadline() <= time {
            self.catch_up(time);
        }
    }

    /// Has both do what is due by `time`, in order of time.
    #[inline(never)]
    fn catch_up(&mut self, time: Time) {
        for _ in 0..MAX_TURNS {
            let (first, second) = (self.first.next_deadline(), self.second.next_deadline());
            if first.min(second) > time {
                return;
            } else if first <= second {
                self.first.tick(second.min(time));
            } else {
                self.second.tick(first.min(time));
            }
        }
        self.first.tick(time);
        self.second.tick(time);
    }

    /// Notes which graphs have been found, and tells the user of a change.
    #[inline]
    fn review_graphs(&mut self) {
        let found = [self.first.has_found_graph(), self.second.has_found_graph()];
        if self.announced != Some(found) {
            self.announce(found);
        }
    }

    #[inline(never)]
    fn announce(&mut self, found: [bool; 2]) {
        self.merger().note_graphs(found);
        let (is_live, is_any_ready) = {
            let merger = self.merger();
            (merger.is_live(), merger.is_any_ready())
        };
        let (first, second) = (&self.first, &self.second);
        let text = match found {
            [false, false] if !is_live => String::new(),
            [false, false] if !is_any_ready => return,
            [false, false] => format!(
                "no ROS graph yet: waiting for {}, or for {}",
                first.describe(),
                second.describe()
            ),
            // Its own decoder has said where a capture's master is.
            [true, false] if !is_live => String::new(),
            [true, false] => format!("found {}", first.describe()),
            [false, true] => format!("found {}", second.describe()),
            [true, true] => format!("found {} and {}", first.describe(), second.describe()),
        };
        self.announced = Some(found);
        if !text.is_empty() {
            (self.notify)(&text);
        }
    }

    /// Both decoders report the loss that `tell` gives them, and the observer gets one gap.
    fn share(&mut self, loss: Loss, tell: impl FnOnce(&mut A, &mut B)) {
        self.review_graphs();
        self.merger().begin_loss(loss);
        tell(&mut self.first, &mut self.second);
        self.merger().end_loss();
    }
}

impl<A: Joinable, B: Joinable> Decoder for Joined<'_, A, B> {
    type Request = Either<A::Request, B::Request>;
    type Answer = Either<A::Answer, B::Answer>;

    #[inline]
    fn segment(
        &mut self,
        time: Time,
        segment: &Segment<'_>,
        withheld: impl FnOnce() -> Option<FirstBytes>,
    ) {
        self.catch_up_second(time);
        self.first.segment(time, segment, withheld);
    }

    fn datagram(&mut self, time: Time, packet: &[u8]) {
        self.catch_up_second(time);
        self.first.datagram(time, packet);
        self.second.datagram(time, packet);
        self.review_graphs();
    }

    fn unfiltered_packet(&mut self, time: Time, packet: &[u8], wire_length: usize) {
        self.catch_up_second(time);
        self.first.unfiltered_packet(time, packet, wire_length);
        self.second.unfiltered_packet(time, packet, wire_length);
        self.review_graphs();
    }

    fn probed(&mut self, time: Time, record: &Record, bytes: &[u8]) {
        self.catch_up(time);
        self.second.probed(time, record, bytes);
        self.review_graphs();
    }

    fn answer(&mut self, time: Time, answer: Self::Answer) {
        self.catch_up(time);
        match answer {
            Either::First(answer) => self.first.answer(time, answer),
            Either::Second(answer) => self.second.answer(time, answer),
        }
        self.review_graphs();
    }

    fn tick(&mut self, time: Time) {
        self.catch_up_second(time);
        self.first.tick(time);
        self.second.tick(time);
        self.review_graphs();
        let [first_owes, second_owes] = self.merger().take_owed_recaps();
        if first_owes {
            self.first.recap();
        }
        if second_owes {
            self.second.recap();
        }
        if self.first.can_attach_newcomers() && self.second.can_attach_newcomers() {
            self.first.attach_newcomers();
            self.second.attach_newcomers();
        }
        self.merger().tick(time);
    }

    fn next_deadline(&self) -> Time {
        self.first.next_deadline().min(self.second.next_deadline())
    }

    fn next_request(&mut self) -> Option<Self::Request> {
        let first = self.first.next_request().map(Either::First);
        first.or_else(|| self.second.next_request().map(Either::Second))
    }

    fn packets_lost(&mut self, until: Time) {
        self.share(Loss::Overflow, |first, second| {
            first.packets_lost(until);
            second.packets_lost(until);
        });
    }

    fn packets_missing(&mut self, reason: String) {
        self.share(Loss::Instant, |first, second| {
            first.packets_missing(reason.clone());
            second.packets_missing(reason);
        });
    }

    fn clock_stepped(&mut self, offset: i64) {
        self.share(Loss::Instant, |first, second| {
            first.clock_stepped(offset);
            second.clock_stepped(offset);
        });
    }

    fn set_demand(&mut self, change: DemandChange) {
        self.first.set_demand(change.clone());
        self.second.set_demand(change);
    }

    fn set_calm(&mut self, calm: Option<Arc<Calm>>) {
        self.first.set_calm(calm.clone());
        self.second.set_calm(calm);
    }

    fn is_waiting(&self) -> bool {
        self.first.is_waiting() || self.second.is_waiting()
    }

    fn finish(mut self) {
        self.review_graphs();
        self.first.finish();
        self.second.finish();
        self.merger.borrow_mut().finish();
    }
}
