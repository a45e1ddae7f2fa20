//! Cutting a publisher's stream into messages.

use rosmon_common::cursor::MAX_MESSAGE;
use rosmon_msg::{Definition, Fit};

use super::length_at;
use super::search::Search;

/// The most that is kept of one message.
const MAX_KEPT: usize = 256 << 20;

#[derive(Clone, Copy)]
pub struct Framing<'a> {
    /// Each message is checked against it.
    pub definition: Option<&'a Definition>,
    /// A message is given as soon as this much of it has come.
    pub wanted: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Framed<'a> {
    /// `known` is its start, or all of it.
    Message { length: u32, known: &'a [u8] },
    /// Messages may have been missed.
    FramingError(FramingError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FramingError {
    #[error("a malformed message: its {0} bytes do not fit the type")]
    Malformed(u32),
    #[error("packets were lost")]
    Lost,
    #[error("two packets disagree on the same bytes")]
    Conflict,
    #[error("the kernel filter lost its place among the messages")]
    Mistrimmed,
}

pub struct Framer {
    state: State,
    /// The part of a length or of a message that earlier segments brought.
    partial: Vec<u8>,
}

enum State {
    Length,
    Body {
        length: u32,
    },
    /// In a message of which no more is wanted.
    Passing {
        remaining: u64,
    },
    Searching(Search),
}

impl Framer {
    pub fn at_boundary() -> Self {
        Self {
            state: State::Length,
            partial: Vec::new(),
        }
    }

    pub fn in_mid_stream() -> Self {
        Self {
            state: State::Searching(Search::default()),
            partial: Vec::new(),
        }
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.state, State::Searching(_))
    }

    pub fn is_inside_message(&self) -> bool {
        match self.state {
            State::Length => !self.partial.is_empty(),
            State::Body { .. } | State::Passing { .. } => true,
            State::Searching(_) => false,
        }
    }

    /// How far off the next message is, once no more is wanted of the present one.
    pub fn distance_to_next(&self) -> Option<u64> {
        match self.state {
            State::Passing { remaining } => Some(remaining),
            _ => None,
        }
    }

    pub fn buffered(&self) -> usize {
        match &self.state {
            State::Searching(search) => search.buffered(),
            _ => self.partial.len(),
        }
    }

    /// Takes one segment: `bytes`, then `trimmed` bytes that were not copied.
    pub fn push(
        &mut self,
        bytes: &[u8],
        trimmed: u32,
        framing: Framing<'_>,
        emit: &mut impl FnMut(Framed<'_>),
    ) {
        match &mut self.state {
            State::Searching(search) => search.hold_segment(bytes),
            _ => self.cut(bytes, framing, emit),
        }
        if let State::Searching(search) = &mut self.state
            && let Some(found) = search.find(framing.definition, trimmed)
        {
            self.state = State::Length;
            self.cut(&found, framing, emit);
        }
        if trimmed == 0 {
            return;
        }
        if let State::Body { length } = self.state {
            emit(Framed::Message {
                length,
                known: &self.partial,
            });
        }
        if !self.pass(trimmed.into()) {
            self.lose_place(FramingError::Mistrimmed, emit);
        }
    }

    /// Takes a hole of `count` bytes. One within a message costs that message at most.
    pub fn lose(&mut self, count: u64, emit: &mut impl FnMut(Framed<'_>)) {
        let was_wanted = matches!(self.state, State::Body { .. });
        if !self.pass(count) {
            self.lose_place(FramingError::Lost, emit);
        } else if was_wanted {
            emit(Framed::FramingError(FramingError::Lost));
        }
    }

    pub fn lose_place(&mut self, trouble: FramingError, emit: &mut impl FnMut(Framed<'_>)) {
        *self = Self::in_mid_stream();
        emit(Framed::FramingError(trouble));
    }

    /// Steps over unseen bytes, if they all lie in the present message.
    fn pass(&mut self, count: u64) -> bool {
        let remaining = match self.state {
            State::Body { length } => u64::from(length) - self.partial.len() as u64,
            State::Passing { remaining } => remaining,
            State::Length | State::Searching(_) => 0,
        };
        remaining
            .checked_sub(count)
            .map(|remaining| self.pass_on(remaining))
            .is_some()
    }

    fn pass_on(&mut self, remaining: u64) {
        self.partial.clear();
        self.state = if remaining == 0 {
            State::Length
        } else {
            State::Passing { remaining }
        };
    }

    fn cut(&mut self, mut bytes: &[u8], framing: Framing<'_>, emit: &mut impl FnMut(Framed<'_>)) {
        while !bytes.is_empty() {
            let step = match self.state {
                State::Length => self.begin(&mut bytes, framing, emit),
                State::Body { length } => self.gather(length, &mut bytes, framing, emit),
                State::Passing { remaining } => {
                    let passed = take(&mut bytes, remaining as usize);
                    self.pass_on(remaining - passed.len() as u64);
                    Ok(())
                }
                State::Searching(_) => return,
            };
            if let Err(trouble) = step {
                self.partial.clear();
                self.state = State::Searching(Search::inside_segment(bytes));
                emit(Framed::FramingError(trouble));
            }
        }
    }

    /// A message that lies in one segment is given from there, with no copy.
    fn begin(
        &mut self,
        bytes: &mut &[u8],
        framing: Framing<'_>,
        emit: &mut impl FnMut(Framed<'_>),
    ) -> Result<(), FramingError> {
        let mut prefix = take(bytes, 4 - self.partial.len());
        // On a graph of many slow links the buffer is out of the cache, so it is left alone if it can be.
        if prefix.len() < 4 {
            self.partial.extend_from_slice(prefix);
            prefix = &self.partial;
        }
        let Some(length) = length_at(prefix, 0) else {
            return Ok(());
        };
        self.partial.clear();
        let known = &bytes[..bytes.len().min(length as usize)];
        framing.check(length, known)?;
        take(bytes, known.len());
        if known.len() >= framing.wanted_of(length) {
            emit(Framed::Message { length, known });
            self.pass_on(u64::from(length) - known.len() as u64);
        } else {
            self.partial.extend_from_slice(known);
            self.state = State::Body { length };
        }
        Ok(())
    }

    fn gather(
        &mut self,
        length: u32,
        bytes: &mut &[u8],
        framing: Framing<'_>,
        emit: &mut impl FnMut(Framed<'_>),
    ) -> Result<(), FramingError> {
        self.partial
            .extend_from_slice(take(bytes, length as usize - self.partial.len()));
        if self.partial.len() >= framing.wanted_of(length) {
            framing.check(length, &self.partial)?;
            emit(Framed::Message {
                length,
                known: &self.partial,
            });
            self.pass_on(u64::from(length) - self.partial.len() as u64);
        }
        Ok(())
    }
}

impl Framing<'_> {
    fn wanted_of(&self, length: u32) -> usize {
        self.wanted.min(MAX_KEPT).min(length as usize)
    }

    fn check(&self, length: u32, known: &[u8]) -> Result<(), FramingError> {
        let misfits = |definition: &Definition| matches!(definition.fit(length, known), Fit::Wrong);
        if length > MAX_MESSAGE || self.definition.is_some_and(misfits) {
            return Err(FramingError::Malformed(length));
        }
        Ok(())
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    let (taken, rest) = bytes.split_at(most.min(bytes.len()));
    *bytes = rest;
    taken
}
