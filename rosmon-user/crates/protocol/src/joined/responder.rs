//! The responders of two protocols as one.

use rosmon_event::{Demand, Observer, Time};

use super::{Either, Joinable, Joined};
use crate::Responder;

pub struct Both<A, B> {
    pub first: A,
    pub second: B,
    /// Tells the user which graphs have been found.
    pub notify: fn(&str),
}

impl<A, B> Responder for Both<A, B>
where
    A: for<'o> Responder<Decoder<'o>: Joinable>,
    B: for<'o> Responder<Decoder<'o>: Joinable>,
{
    type Request = Either<A::Request, B::Request>;
    type Answer = Either<A::Answer, B::Answer>;
    type Decoder<'o> = Joined<'o, A::Decoder<'o>, B::Decoder<'o>>;

    fn decoder<'o>(&self, demand: Demand, observer: impl Observer + 'o) -> Self::Decoder<'o> {
        Joined::new(
            observer,
            self.notify,
            |tap| self.first.decoder(demand.clone(), tap),
            |tap| self.second.decoder(demand.clone(), tap),
        )
    }

    fn respond(&mut self, request: Self::Request) -> Option<Self::Answer> {
        match request {
            Either::First(request) => self.first.respond(request).map(Either::First),
            Either::Second(request) => self.second.respond(request).map(Either::Second),
        }
    }

    #[inline]
    fn serve(&mut self, decoder: &mut Self::Decoder<'_>, now: Time) {
        let (first, second) = decoder.decoders();
        self.first.serve(first, now);
        self.second.serve(second, now);
    }
}
