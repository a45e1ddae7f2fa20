//! What the live loop needs of a protocol, and of two at once.

use anyhow::Result;
use rosmon_event::{Demand, Observer, Pid, Time};
use rosmon_protocol::{Both, Decoder, Either, Joinable, Joined};

use crate::Host;

/// Does a decoder's I/O on a live host, where it steers the kernel's filter and has background tasks.
///
/// It runs on the packet thread, so once started it must not wait for a peer or a disk. Only where
/// the very next packets need an answer may it wait while another thread computes.
pub trait LiveResponder {
    type Request;
    type Answer;
    type Decoder<'o>: Decoder<Request = Self::Request, Answer = Self::Answer>;

    /// Makes the decoder whose requests it can answer.
    fn decoder<'o>(
        &self,
        demand: Demand,
        start: Time,
        observer: impl Observer + 'o,
    ) -> Self::Decoder<'o>;

    /// Comes just before the capture starts.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// Comes once the capture runs, so that no change falls between that and its look at the host.
    /// `has_other_graph` if another protocol has found one already.
    fn start(&mut self, host: &mut Host, has_other_graph: bool) -> Result<Started<Self::Answer>>;

    fn respond(&mut self, request: Self::Request, host: &mut Host) -> Option<Self::Answer>;

    /// Responds to all that the decoder has asked, before its next packet.
    #[inline]
    fn serve(&mut self, decoder: &mut Self::Decoder<'_>, now: Time, host: &mut Host) {
        while let Some(request) = decoder.next_request() {
            if let Some(answer) = self.respond(request, host) {
                decoder.answer(now, answer);
            }
        }
    }

    /// Takes in what the background tasks have found, and the watched processes that have `ended`.
    fn collect(&mut self, ended: &[Pid]);

    /// When the first collected answer was learned. `Time::MAX` if there is none.
    fn next_answer_at(&self) -> Time;

    fn take_answer(&mut self, host: &mut Host) -> Option<Self::Answer>;
}

pub struct Started<A> {
    /// Those that the decoder needs before any packet.
    pub answers: Vec<A>,
    pub has_graph: bool,
}

impl<A, B> LiveResponder for Both<A, B>
where
    A: for<'o> LiveResponder<Decoder<'o>: Joinable>,
    B: for<'o> LiveResponder<Decoder<'o>: Joinable>,
{
    type Request = Either<A::Request, B::Request>;
    type Answer = Either<A::Answer, B::Answer>;
    type Decoder<'o> = Joined<'o, A::Decoder<'o>, B::Decoder<'o>>;

    fn decoder<'o>(
        &self,
        demand: Demand,
        start: Time,
        observer: impl Observer + 'o,
    ) -> Self::Decoder<'o> {
        Joined::new(
            observer,
            self.notify,
            |tap| self.first.decoder(demand.clone(), start, tap),
            |tap| self.second.decoder(demand.clone(), start, tap),
        )
    }

    fn prepare(&mut self) -> Result<()> {
        self.first.prepare()?;
        self.second.prepare()
    }

    fn start(&mut self, host: &mut Host, has_other_graph: bool) -> Result<Started<Self::Answer>> {
        let first = self.first.start(host, has_other_graph)?;
        let second = (self.second).start(host, has_other_graph || first.has_graph)?;
        let answers = (first.answers.into_iter().map(Either::First))
            .chain(second.answers.into_iter().map(Either::Second));
        Ok(Started {
            answers: answers.collect(),
            has_graph: first.has_graph || second.has_graph,
        })
    }

    fn respond(&mut self, request: Self::Request, host: &mut Host) -> Option<Self::Answer> {
        match request {
            Either::First(request) => self.first.respond(request, host).map(Either::First),
            Either::Second(request) => self.second.respond(request, host).map(Either::Second),
        }
    }

    #[inline]
    fn serve(&mut self, decoder: &mut Self::Decoder<'_>, now: Time, host: &mut Host) {
        let (first, second) = decoder.decoders();
        self.first.serve(first, now, host);
        self.second.serve(second, now, host);
    }

    fn collect(&mut self, ended: &[Pid]) {
        self.first.collect(ended);
        self.second.collect(ended);
    }

    #[inline]
    fn next_answer_at(&self) -> Time {
        (self.first.next_answer_at()).min(self.second.next_answer_at())
    }

    fn take_answer(&mut self, host: &mut Host) -> Option<Self::Answer> {
        if self.first.next_answer_at() <= self.second.next_answer_at() {
            self.first.take_answer(host).map(Either::First)
        } else {
            self.second.take_answer(host).map(Either::Second)
        }
    }
}
