//! Cuts a byte stream into HTTP messages, however its bytes arrive.

use std::io::Read;
use std::mem;

use bytes::{Buf, BytesMut};
use flate2::bufread::GzDecoder;

use super::head::{Content, Direction, Framing};
use super::{HttpError, MAX_BODY_BYTES, MAX_HEAD_BYTES, MAX_REQUEST_EXPANSION};

#[derive(Debug)]
pub struct HttpStream {
    direction: Direction,
    state: State,
    /// Pushed, and not yet consumed.
    input: BytesMut,
    /// How much of `input` is known to hold no end of the head or line awaited.
    scanned: usize,
    body: Vec<u8>,
    content: Content,
    max_body: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// An unfinished head is parsed each time it doubles, which refuses junk
    /// early and still takes linear time.
    Head {
        parsed: usize,
    },
    Body {
        remaining: usize,
    },
    BodyUntilClose,
    ChunkSize,
    Chunk {
        remaining: usize,
    },
    ChunkEnd,
    Trailers {
        size: usize,
    },
    Complete,
    /// After an error, until a push starts like a message.
    Lost,
}

const BETWEEN_MESSAGES: State = State::Head { parsed: 0 };

impl HttpStream {
    pub fn requests() -> Self {
        Self::new(Direction::Requests)
    }

    pub fn responses() -> Self {
        Self::new(Direction::Responses)
    }

    fn new(direction: Direction) -> Self {
        Self {
            direction,
            state: BETWEEN_MESSAGES,
            input: BytesMut::new(),
            scanned: 0,
            body: Vec::new(),
            content: Content::Plain,
            max_body: MAX_BODY_BYTES,
        }
    }

    /// With a lower limit on a body, before decompression and after it.
    pub fn limited_to(self, max_body: usize) -> Self {
        Self { max_body, ..self }
    }

    /// Call `next_body` until it gives `None` before pushing again: it is what
    /// enforces the limits.
    pub fn push(&mut self, bytes: &[u8]) {
        if self.state == State::Lost {
            if !self.direction.starts_message(bytes) {
                return;
            }
            self.state = BETWEEN_MESSAGES;
        }
        self.input.extend_from_slice(bytes);
    }

    /// The next whole body, which is empty for a request that has none. Any
    /// error but `Status` drops all input until a push starts like a message.
    pub fn next_body(&mut self) -> Result<Option<Vec<u8>>, HttpError> {
        let outcome = self.advance();
        if matches!(&outcome, Err(error) if !matches!(error, HttpError::Status(_))) {
            self.reset();
            self.state = State::Lost;
        } else if self.input.is_empty() {
            self.input = BytesMut::new();
        }
        outcome
    }

    /// The connection has closed, and `next_body` has given `None`. Gives the
    /// body that the close ends, if there is one.
    pub fn finish(&mut self) -> Result<Option<Vec<u8>>, HttpError> {
        let outcome = match self.advance() {
            Ok(None) if self.state == State::BodyUntilClose => self.decode_body().map(Some),
            Ok(None) if self.state != State::Lost && !self.is_idle() => Err(HttpError::CutOff),
            outcome => outcome,
        };
        self.reset();
        outcome
    }

    /// Whether it stands between messages. After an error that is not known.
    pub fn is_idle(&self) -> bool {
        self.state == BETWEEN_MESSAGES && self.input.is_empty()
    }

    pub fn buffered(&self) -> usize {
        self.input.len() + self.body.len()
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.direction).limited_to(self.max_body);
    }

    fn advance(&mut self) -> Result<Option<Vec<u8>>, HttpError> {
        while let Some(next) = self.next_state()? {
            self.state = next;
            if next == State::Complete {
                self.state = BETWEEN_MESSAGES;
                return self.decode_body().map(Some);
            }
        }
        Ok(None)
    }

    /// `None` when the present state needs more input.
    fn next_state(&mut self) -> Result<Option<State>, HttpError> {
        Ok(match self.state {
            State::Head { parsed } => self.read_head(parsed)?,
            State::Body { remaining: 0 } => Some(State::Complete),
            State::Body { remaining } => self
                .read_body(remaining)
                .map(|remaining| State::Body { remaining }),
            State::BodyUntilClose => {
                self.check_room(self.input.len())?;
                self.read_body(self.input.len());
                None
            }
            State::ChunkSize => match self.read_line()? {
                Some(line) => Some(self.start_chunk(&line)?),
                None => None,
            },
            State::Chunk { remaining: 0 } => Some(State::ChunkEnd),
            State::Chunk { remaining } => self
                .read_body(remaining)
                .map(|remaining| State::Chunk { remaining }),
            State::ChunkEnd => match self.input[..] {
                [] | [b'\r'] => None,
                [b'\r', b'\n', ..] => {
                    self.input.advance(2);
                    Some(State::ChunkSize)
                }
                _ => return Err(HttpError::BadChunk),
            },
            State::Trailers { size } => match self.read_line()? {
                None => None,
                Some(line) if line.trim_ascii().is_empty() => Some(State::Complete),
                Some(line) if size + line.len() > MAX_HEAD_BYTES => {
                    return Err(HttpError::HeadTooLong);
                }
                Some(line) => Some(State::Trailers {
                    size: size + line.len(),
                }),
            },
            State::Complete | State::Lost => None,
        })
    }

    fn read_head(&mut self, parsed: usize) -> Result<Option<State>, HttpError> {
        // Some clients follow a body with a line end that its length omits.
        while let Some(b'\r' | b'\n') = self.input.first() {
            self.input.advance(1);
        }
        let bytes = &self.input[..self.input.len().min(MAX_HEAD_BYTES)];
        let fresh = &bytes[self.scanned.saturating_sub(2)..];
        let has_blank_line = memchr::memchr_iter(b'\n', fresh)
            .any(|at| matches!(fresh[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]));
        self.scanned = bytes.len();
        if !has_blank_line && bytes.len() <= (2 * parsed).min(MAX_HEAD_BYTES - 1) {
            return Ok(None);
        }
        let Some(head) = self.direction.parse_head(bytes)? else {
            if bytes.len() == MAX_HEAD_BYTES {
                return Err(HttpError::HeadTooLong);
            }
            let parsed = bytes.len();
            self.state = State::Head { parsed };
            return Ok(None);
        };
        self.input.advance(head.size);
        self.scanned = 0;
        let Some((framing, content)) = head.body else {
            return Ok(Some(BETWEEN_MESSAGES));
        };
        self.content = content;
        Ok(Some(match framing {
            Framing::Length(remaining) => {
                self.check_room(remaining)?;
                State::Body { remaining }
            }
            Framing::Chunked => State::ChunkSize,
            Framing::UntilClose => State::BodyUntilClose,
        }))
    }

    /// Moves up to `wanted` bytes to the body. Gives how many are still wanted,
    /// or `None` if there was no input.
    fn read_body(&mut self, wanted: usize) -> Option<usize> {
        let size = wanted.min(self.input.len());
        self.body.extend_from_slice(&self.input[..size]);
        self.input.advance(size);
        (size > 0).then_some(wanted - size)
    }

    fn read_line(&mut self) -> Result<Option<BytesMut>, HttpError> {
        let bytes = &self.input[..self.input.len().min(MAX_HEAD_BYTES)];
        match memchr::memchr(b'\n', &bytes[self.scanned..]) {
            Some(at) => {
                let size = mem::take(&mut self.scanned) + at + 1;
                Ok(Some(self.input.split_to(size)))
            }
            None if bytes.len() == MAX_HEAD_BYTES => Err(HttpError::BadChunk),
            None => {
                self.scanned = bytes.len();
                Ok(None)
            }
        }
    }

    fn start_chunk(&self, line: &[u8]) -> Result<State, HttpError> {
        match httparse::parse_chunk_size(line) {
            // httparse reads a missing size as zero.
            _ if !line.first().is_some_and(u8::is_ascii_hexdigit) => Err(HttpError::BadChunk),
            Ok(httparse::Status::Complete((_, 0))) => Ok(State::Trailers { size: 0 }),
            Ok(httparse::Status::Complete((_, size))) => {
                let remaining = usize::try_from(size).unwrap_or(usize::MAX);
                self.check_room(remaining)?;
                Ok(State::Chunk { remaining })
            }
            _ => Err(HttpError::BadChunk),
        }
    }

    fn check_room(&self, bytes: usize) -> Result<(), HttpError> {
        if bytes > self.max_body - self.body.len() {
            return Err(HttpError::BodyTooLong(self.max_body));
        }
        Ok(())
    }

    fn decode_body(&mut self) -> Result<Vec<u8>, HttpError> {
        let body = mem::take(&mut self.body);
        match self.content {
            Content::Plain => Ok(body),
            Content::Gzip => self.gunzip(&body),
            Content::Refusal(status) => Err(HttpError::Status(status)),
        }
    }

    fn gunzip(&self, mut compressed: &[u8]) -> Result<Vec<u8>, HttpError> {
        let (limit, excess) = match compressed.len().saturating_mul(MAX_REQUEST_EXPANSION) {
            limit if self.direction == Direction::Requests && limit < self.max_body => {
                (limit, HttpError::TooCompressed)
            }
            _ => (self.max_body, HttpError::BodyTooLong(self.max_body)),
        };
        let mut body = Vec::new();
        let outcome = GzDecoder::new(&mut compressed)
            .take(limit as u64 + 1)
            .read_to_end(&mut body);
        match outcome {
            Ok(size) if size > limit => Err(excess),
            Ok(_) if compressed.is_empty() => Ok(body),
            _ => Err(HttpError::BadGzip),
        }
    }
}
