//! Cutting a service connection, after its headers, into requests and responses.
//!
//! A request is a length and a body. A response has a byte before its length: if
//! that is zero the call failed, and the body is the error's text.

use rosmon_common::cursor::MAX_MESSAGE;
use rosmon_net::{Chunk, Side};

/// The most that is kept of one request or response.
pub const MAX_KEPT: usize = 64 << 20;
pub const MAX_ERROR_TEXT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Request,
    Response,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FramingError {
    #[error("packets were lost")]
    Lost,
    #[error("two packets disagree on the same bytes")]
    Conflict,
    #[error("a malformed message claims {0} bytes, past ROS's limit of {MAX_MESSAGE}")]
    TooLong(u32),
}

pub trait Listener {
    /// How much of a request or response that starts with `known` is wanted, at least.
    fn wanted(&self, part: Part, known: &[u8]) -> usize;
    /// `known` is its start, or all of it.
    fn frame(&mut self, part: Part, length: u32, known: &[u8]);
    /// Nothing more is given until the start of a request.
    fn trouble(&mut self, trouble: FramingError);
}

#[derive(Default)]
pub struct Framer {
    requests: Half,
    responses: Half,
    /// While the boundaries are lost, who was the last to send.
    lost_after: Option<Side>,
}

#[derive(Default)]
struct Half {
    state: State,
    /// The part of a head or of a body that earlier segments brought.
    partial: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Head,
    Body {
        part: Part,
        length: u32,
        wanted: usize,
    },
    /// In a body of which no more is wanted.
    Passing { remaining: u64 },
}

/// Whether a server's segment could start with a response, and hold nothing else.
pub fn is_like_response(bytes: &[u8]) -> bool {
    let Some((&[ok, length @ ..], body)) = bytes.split_first_chunk::<5>() else {
        return false;
    };
    let length = u32::from_le_bytes(length);
    ok <= 1 && length <= MAX_MESSAGE && body.len() <= length as usize
}

impl Framer {
    pub fn push(&mut self, from: Side, chunk: Chunk<'_>, listener: &mut impl Listener) {
        // A client waits for each answer, so what it sends after one starts a request.
        if (self.lost_after, from) == (Some(Side::Server), Side::Client)
            && matches!(chunk, Chunk::Data { bytes: [_, ..], .. })
        {
            self.lost_after = None;
        }
        if let Some(last) = &mut self.lost_after {
            *last = from;
            return;
        }
        let half = match from {
            Side::Client => &mut self.requests,
            Side::Server => &mut self.responses,
        };
        let outcome = match chunk {
            Chunk::Data { bytes, trimmed } => half
                .cut(from, bytes, listener)
                .and_then(|()| half.pass(trimmed.into(), listener)),
            Chunk::Lost(count) => half.pass(count, listener),
            Chunk::Conflict => Err(FramingError::Conflict),
            Chunk::End => Ok(()),
        };
        if let Err(trouble) = outcome {
            *self = Self {
                lost_after: Some(from),
                ..Self::default()
            };
            listener.trouble(trouble);
        }
    }

    /// How much is yet to come of a body that has been given already.
    pub fn unwanted(&self, from: Side) -> u64 {
        let half = match from {
            Side::Client => &self.requests,
            Side::Server => &self.responses,
        };
        match half.state {
            State::Passing { remaining } => remaining,
            State::Head | State::Body { .. } => 0,
        }
    }

    pub fn buffered(&self) -> usize {
        self.requests.partial.len() + self.responses.partial.len()
    }
}

impl Half {
    fn cut(
        &mut self,
        from: Side,
        mut bytes: &[u8],
        listener: &mut impl Listener,
    ) -> Result<(), FramingError> {
        while !bytes.is_empty() {
            match self.state {
                State::Head => self.begin(from, &mut bytes, listener)?,
                State::Body { length, .. } => {
                    let room = (length as usize).min(MAX_KEPT) - self.partial.len();
                    self.partial.extend_from_slice(take(&mut bytes, room));
                    self.give_if_enough(listener);
                }
                State::Passing { remaining } => {
                    let passed = take(&mut bytes, remaining as usize);
                    self.pass_on(remaining - passed.len() as u64);
                }
            }
        }
        Ok(())
    }

    /// A body that lies in one segment is given from there, with no copy.
    fn begin(
        &mut self,
        from: Side,
        bytes: &mut &[u8],
        listener: &mut impl Listener,
    ) -> Result<(), FramingError> {
        let size = if from == Side::Client { 4 } else { 5 };
        let missing = size - self.partial.len();
        self.partial.extend_from_slice(take(bytes, missing));
        let (part, length) = match (from, &self.partial[..]) {
            (Side::Client, &[a, b, c, d]) => (Part::Request, [a, b, c, d]),
            (Side::Server, &[0, a, b, c, d]) => (Part::Error, [a, b, c, d]),
            (Side::Server, &[_, a, b, c, d]) => (Part::Response, [a, b, c, d]),
            _ => return Ok(()),
        };
        self.partial.clear();
        let length = u32::from_le_bytes(length);
        if length > MAX_MESSAGE {
            return Err(FramingError::TooLong(length));
        }
        if bytes.len() >= length as usize {
            listener.frame(part, length, take(bytes, length as usize));
        } else {
            let wanted = 0;
            self.state = State::Body {
                part,
                length,
                wanted,
            };
        }
        Ok(())
    }

    fn give_if_enough(&mut self, listener: &mut impl Listener) {
        let State::Body {
            part,
            length,
            wanted,
        } = &mut self.state
        else {
            return;
        };
        let (known, most) = (self.partial.len(), (*length as usize).min(MAX_KEPT));
        if known < most.min(*wanted) {
            return;
        }
        let needed = match part {
            Part::Error => MAX_ERROR_TEXT,
            _ => listener.wanted(*part, &self.partial),
        };
        if known < most.min(needed) {
            // Each look walks the body from its start.
            *wanted = needed.max(2 * known);
        } else {
            self.give(listener);
        }
    }

    fn give(&mut self, listener: &mut impl Listener) {
        if let State::Body { part, length, .. } = self.state {
            let known = std::mem::take(&mut self.partial);
            listener.frame(part, length, &known);
            self.pass_on(u64::from(length) - known.len() as u64);
        }
    }

    /// Steps over unseen bytes, if they all lie in the present body.
    fn pass(&mut self, count: u64, listener: &mut impl Listener) -> Result<(), FramingError> {
        if count == 0 {
            return Ok(());
        }
        self.give(listener);
        match self.state {
            State::Passing { remaining } if count <= remaining => {
                self.pass_on(remaining - count);
                Ok(())
            }
            _ => Err(FramingError::Lost),
        }
    }

    fn pass_on(&mut self, remaining: u64) {
        self.state = match remaining {
            0 => State::Head,
            _ => State::Passing { remaining },
        };
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    bytes.split_off(..most.min(bytes.len())).unwrap_or_default()
}

#[cfg(test)]
mod tests;
