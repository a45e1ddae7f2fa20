//! The boundary between a protocol and the loops that feed it. Packets and answers go in;
//! events, gaps and requests come out.
#![forbid(unsafe_code)]

mod joined;

use std::sync::Arc;

use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::probe::Record;
use rosmon_event::{Calm, Demand, DemandChange, Observer, Time};
use rosmon_net::Segment;

pub use self::joined::{Both, Either, Joinable, Joined, Tap};

/// Turns one protocol's packets into observations, for the `Observer` that it was made with.
///
/// It does no I/O and reads no clock. Its inputs come in order of time. Whatever else it needs
/// to know or to have done, it requests.
pub trait Decoder {
    type Request;
    type Answer;

    /// A TCP segment that the kernel's filter has passed. If the filter could claim the
    /// connection only at this segment, `withheld` gives the bytes before it.
    fn segment(
        &mut self,
        time: Time,
        segment: &Segment<'_>,
        withheld: impl FnOnce() -> Option<FirstBytes>,
    );

    /// Any other packet that the filter has passed, from its IP header on.
    fn datagram(&mut self, time: Time, packet: &[u8]);

    /// A packet from a file, which no filter has seen. It may have been cut from `wire_length`.
    fn unfiltered_packet(&mut self, time: Time, packet: &[u8], wire_length: usize);

    /// A piece of a sample that a probe has copied inside its publisher.
    fn probed(&mut self, _time: Time, _record: &Record, _bytes: &[u8]) {}

    fn answer(&mut self, time: Time, answer: Self::Answer);

    /// All input up to `time` has been given. The decoder ends with an `Observation::Tick`.
    fn tick(&mut self, time: Time);

    /// When a tick would next have something to do.
    fn next_deadline(&self) -> Time;

    fn next_request(&mut self) -> Option<Self::Request>;

    /// A ring has dropped packets or samples between the last input and `until`.
    fn packets_lost(&mut self, until: Time);

    /// A file lacks packets here, for this reason.
    fn packets_missing(&mut self, reason: String);

    /// Unix time is now `offset` nanoseconds ahead of the input's.
    fn clock_stepped(&mut self, offset: i64);

    /// Comes right after a tick, once the decoder is `Ready`. Later messages must have their
    /// fields by the new demand. If there are newcomers, the decoder owes them an attach of their
    /// own, as `Observation::ForNewcomers`, and no other change comes until that has ended.
    fn set_demand(&mut self, change: DemandChange);

    /// Says which messages the kernel may leave to wait. Before this, and for `None`, each wakes
    /// the loop. It is `None` across each change of demand.
    fn set_calm(&mut self, _calm: Option<Arc<Calm>>) {}

    /// Whether events wait for an input that comes soon. A live run that is to end goes on for it.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Emits what was still waiting, and a gap for whatever stayed unseen.
    fn finish(self);
}

/// Does a decoder's I/O beside a file.
pub trait Responder {
    type Request;
    type Answer;
    type Decoder<'o>: Decoder<Request = Self::Request, Answer = Self::Answer>;

    /// Makes the decoder whose requests it can answer.
    fn decoder<'o>(&self, demand: Demand, observer: impl Observer + 'o) -> Self::Decoder<'o>;

    fn respond(&mut self, request: Self::Request) -> Option<Self::Answer>;

    /// Responds to all that the decoder has asked, before its next packet.
    #[inline]
    fn serve(&mut self, decoder: &mut Self::Decoder<'_>, now: Time) {
        while let Some(request) = decoder.next_request() {
            if let Some(answer) = self.respond(request) {
                decoder.answer(now, answer);
            }
        }
    }
}
