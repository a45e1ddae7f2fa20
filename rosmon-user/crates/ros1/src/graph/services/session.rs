//! A service connection after its handshake.

use std::collections::VecDeque;
use std::sync::Arc;

use rosmon_common::flow::Mode;
use rosmon_event::{Actor, Event, EventKind, Key, Name, Observation, Time, Value};
use rosmon_msg::Decoding;
use rosmon_net::{Chunk, Flow, Side};

use super::codecs::Codec;
use super::gaps::ServiceGaps;
use crate::graph::emitter::Emitter;
use crate::graph::requests::{Request, Signature};
use crate::srv::{Framer, FramingError, Listener, MAX_ERROR_TEXT, Part};

/// ROS's own clients never have more than one.
const MAX_UNANSWERED: usize = 1024;
/// Less than this of a body is over before the filter could be told to skip it.
const WORTH_SKIPPING: u64 = 256 << 10;

pub struct Session {
    pub signature: Arc<Signature>,
    pub codec: Arc<Codec>,
    pub client: Name,
    server: Arc<Actor>,
    is_persistent: bool,
    framer: Framer,
    /// When each call that awaits its reply was made.
    unanswered: VecDeque<Time>,
    skipped: Option<Side>,
}

/// Turns the frames of one packet into the session's events.
struct FrameEmitter<'a, 'o> {
    session: &'a mut Session,
    caller: &'a Actor,
    gaps: &'a mut ServiceGaps,
    emitter: &'a mut Emitter<'o>,
}

impl Session {
    pub fn new(
        signature: Arc<Signature>,
        codec: Arc<Codec>,
        client: Name,
        server: Arc<Actor>,
        is_persistent: bool,
    ) -> Self {
        Self {
            signature,
            codec,
            client,
            server,
            is_persistent,
            framer: Framer::default(),
            unanswered: VecDeque::new(),
            skipped: None,
        }
    }

    pub fn push(
        &mut self,
        from: Side,
        chunk: Chunk<'_>,
        caller: &Actor,
        gaps: &mut ServiceGaps,
        emitter: &mut Emitter<'_>,
    ) {
        let mut framer = std::mem::take(&mut self.framer);
        let mut frames = FrameEmitter {
            session: self,
            caller,
            gaps,
            emitter,
        };
        framer.push(from, chunk, &mut frames);
        self.framer = framer;
    }

    /// Leaves the rest of a large body in the kernel, where no call is to follow it. The
    /// other end's acknowledgements are still copied, and would give away any bytes beyond it.
    pub fn update_mode(&mut self, flow: Flow, emitter: &mut Emitter<'_>) {
        let mut sides = [(Side::Server, flow.reversed()), (Side::Client, flow)].into_iter();
        let bulky = sides.find(|(side, _)| self.framer.unwanted(*side) >= WORTH_SKIPPING);
        if let Some((side, flow)) = bulky.filter(|_| !self.is_persistent)
            && self.skipped.replace(side) != Some(side)
        {
            emitter.request(Request::SetMode(flow.reversed(), Mode::FULL));
            emitter.request(Request::SetMode(flow, Mode::SKIP));
        }
    }

    pub fn buffered(&self) -> usize {
        self.framer.buffered()
    }

    fn decoding(&self, part: Part) -> Option<&Decoding> {
        match part {
            Part::Request => self.codec.request.as_ref(),
            Part::Response | Part::Error => self.codec.response.as_ref(),
        }
    }
}

impl Listener for FrameEmitter<'_, '_> {
    fn wanted(&self, part: Part, known: &[u8]) -> usize {
        let extent = self.session.decoding(part).map(|it| it.extent(known));
        extent.and_then(Result::err).unwrap_or(0)
    }

    fn frame(&mut self, part: Part, length: u32, known: &[u8]) {
        let (now, unanswered) = (self.emitter.now, &mut self.session.unanswered);
        let called_at = match part {
            Part::Request if unanswered.len() == MAX_UNANSWERED => {
                return self.open_gap(&format!("over {MAX_UNANSWERED} calls await a reply"));
            }
            Part::Request => {
                unanswered.push_back(now);
                self.gaps.close(self.emitter);
                now
            }
            _ if let Some(called_at) = unanswered.pop_front() => called_at,
            _ => return self.open_gap("a reply answers no call that was seen"),
        };
        let session = &*self.session;
        let Some(decoding) = session.decoding(part) else {
            return;
        };
        let (server, client) = (&session.signature.server, &session.client);
        let persistent = (Key::Persistent, Value::Bool(session.is_persistent));
        let duration = i64::try_from(now.since(called_at).as_nanos()).unwrap_or(i64::MAX);
        let of_call = [(Key::Server, text(server)), persistent];
        let of_reply = [
            (Key::Client, text(client)),
            persistent,
            (Key::Success, Value::Bool(part == Part::Response)),
            (Key::Duration, Value::Nanos(duration)),
            (
                Key::Error,
                Value::Text(&known[..known.len().min(MAX_ERROR_TEXT)]),
            ),
        ];
        let (kind, node, actor, details) = match part {
            Part::Request => (EventKind::Call, client, self.caller, &of_call[..]),
            Part::Response => (EventKind::Reply, server, &*session.server, &of_reply[..4]),
            Part::Error => (EventKind::Reply, server, &*session.server, &of_reply[..]),
        };
        let event = Event {
            details,
            actor: Some(actor),
            ..Event::new(now, kind, node, Some(&session.signature.service))
        };
        match part {
            Part::Error => self.emitter.observe(Observation::Event(event)),
            _ => decoding.with_message(length, known, |message| {
                let message = Some(message);
                (self.emitter).observe(Observation::Event(Event { message, ..event }));
            }),
        }
    }

    fn trouble(&mut self, trouble: FramingError) {
        self.session.unanswered.clear();
        self.open_gap(&trouble.to_string());
    }
}

impl FrameEmitter<'_, '_> {
    fn open_gap(&mut self, cause: &str) {
        let Session {
            signature, client, ..
        } = &*self.session;
        let cause = format!("between {client} and {}, {cause}", signature.server);
        let service = std::slice::from_ref(&signature.service);
        self.gaps.open(service, &cause, self.emitter);
    }
}

fn text(name: &Name) -> Value<'_> {
    Value::Text(name.as_str().as_bytes())
}
