//! The graph's side of the protocol boundary.

use rosmon_common::first_bytes::FirstBytes;
use rosmon_event::{DemandChange, Observation, Scope, Time};
use rosmon_net::Segment;
use rosmon_protocol::Decoder;

use super::{Fact, Graph, Request};

impl Decoder for Graph<'_> {
    type Request = Request;
    type Answer = Fact;

    fn segment(
        &mut self,
        time: Time,
        segment: &Segment<'_>,
        withheld: impl FnOnce() -> Option<FirstBytes>,
    ) {
        self.timed_segment(time, segment);
        if self.take_lack_of_first_bytes()
            && let Some(earlier) = withheld()
        {
            self.segment_after(time, &earlier, segment);
        }
    }

    fn datagram(&mut self, time: Time, packet: &[u8]) {
        self.other_packet(time, packet);
    }

    fn unfiltered_packet(&mut self, time: Time, packet: &[u8], wire_length: usize) {
        self.captured(time, packet, wire_length);
    }

    fn answer(&mut self, time: Time, answer: Fact) {
        self.fact(time, answer);
    }

    fn tick(&mut self, time: Time) {
        self.advance(time);
        self.outlet.observe(Observation::Tick(self.outlet.now));
    }

    fn next_deadline(&self) -> Time {
        self.next_review
    }

    #[inline]
    fn next_request(&mut self) -> Option<Request> {
        self.outlet.requests.pop_front()
    }

    fn packets_lost(&mut self, until: Time) {
        self.note_overflow(until);
    }

    fn packets_missing(&mut self, reason: String) {
        self.lose_sight(reason);
    }

    fn clock_stepped(&mut self, offset: i64) {
        self.outlet.observe(Observation::ClockOffset(offset));
        let reason = "the clock was stepped, or the machine was suspended";
        self.outlet
            .report_missed(Scope::Everything, reason.to_owned());
    }

    fn set_demand(&mut self, change: DemandChange) {
        self.change_demand(change);
    }

    fn finish(self) {
        self.end_input();
    }
}
