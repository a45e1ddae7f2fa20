//! An XML-RPC connection: each call paired with its reply.

use std::collections::VecDeque;

use rosmon_net::{Chunk, Side};

use crate::http::{HttpError, HttpStream};
use crate::xmlrpc::{self, Call, Reply};

/// Real clients wait for each reply.
const MAX_UNANSWERED: usize = 1024;

/// What is kept of a call until its reply.
pub trait TrackedCall: Sized {
    fn parse(call: Call) -> Option<Self>;

    /// Whether it is a loss not to know how it was answered.
    fn needs_reply(&self) -> bool;
}

pub enum CallEvent<Q> {
    /// Calls have joined the unanswered ones. Their caller is best identified now, while it waits.
    Asked,
    /// With no reply if it was a fault, or can't be read.
    Answered(Q, Option<Reply>),
    /// A call may have taken effect unseen, and why.
    Unreadable(String),
}

struct Unanswered<Q> {
    is_multicall: bool,
    /// Each with its place among the replies.
    calls: Vec<(usize, Q)>,
}

pub struct CallChannel<Q> {
    requests: HttpStream,
    responses: HttpStream,
    unanswered: VecDeque<Unanswered<Q>>,
}

impl<Q> Default for CallChannel<Q> {
    fn default() -> Self {
        Self {
            requests: HttpStream::requests(),
            responses: HttpStream::responses(),
            unanswered: VecDeque::new(),
        }
    }
}

impl<Q: TrackedCall> CallChannel<Q> {
    pub fn with_replies_up_to(bytes: usize) -> Self {
        Self {
            responses: HttpStream::responses().limited_to(bytes),
            ..Self::default()
        }
    }

    pub fn push(&mut self, from: Side, chunk: Chunk<'_>, events: &mut Vec<CallEvent<Q>>) {
        let outcome = match (from, chunk) {
            (Side::Client, Chunk::Data { bytes, trimmed: 0 }) => self.read_requests(bytes, events),
            (Side::Server, Chunk::Data { bytes, trimmed: 0 }) => self.read_responses(bytes, events),
            (Side::Client, Chunk::End) => Ok(()),
            (Side::Server, Chunk::End) => match self.responses.finish() {
                Ok(Some(body)) => self.answer(&body, events),
                _ => Ok(()),
            },
            (_, Chunk::Conflict) => Err("two packets disagree on the same bytes".to_owned()),
            (_, Chunk::Data { .. } | Chunk::Lost(_)) => Err("packets were lost".to_owned()),
        };
        if let Err(cause) = outcome {
            self.unanswered.clear();
            if !matches!(chunk, Chunk::Data { trimmed: 0, .. }) {
                self.requests.reset();
                self.responses.reset();
            }
            events.push(CallEvent::Unreadable(cause));
        }
    }

    pub fn unanswered_calls(&mut self) -> impl Iterator<Item = &mut Q> {
        self.unanswered
            .iter_mut()
            .flat_map(|request| &mut request.calls)
            .map(|(_, call)| call)
    }

    pub fn latest_request(&self) -> &[(usize, Q)] {
        self.unanswered.back().map_or(&[], |request| &request.calls)
    }

    pub fn swap_latest_request(&mut self, calls: &mut Vec<(usize, Q)>) {
        if let Some(request) = self.unanswered.back_mut() {
            std::mem::swap(&mut request.calls, calls);
        }
    }

    /// Takes out a call whose outcome is known by other means.
    pub fn withdraw(&mut self, is_it: impl Fn(&Q) -> bool) -> Option<Q> {
        self.unanswered.iter_mut().find_map(|request| {
            let position = request.calls.iter().position(|(_, call)| is_it(call))?;
            Some(request.calls.remove(position).1)
        })
    }

    pub fn into_unanswered(self) -> impl Iterator<Item = Q> {
        let calls = self
            .unanswered
            .into_iter()
            .flat_map(|request| request.calls);
        calls.map(|(_, call)| call)
    }

    pub fn buffered(&self) -> usize {
        self.requests.buffered() + self.responses.buffered()
    }

    fn read_requests(
        &mut self,
        bytes: &[u8],
        events: &mut Vec<CallEvent<Q>>,
    ) -> Result<(), String> {
        self.requests.push(bytes);
        while let Some(body) = self
            .requests
            .next_body()
            .map_err(|error| error.to_string())?
        {
            if self.unanswered.len() == MAX_UNANSWERED {
                self.requests.reset();
                return Err(format!("more than {MAX_UNANSWERED} calls await a reply"));
            }
            let (is_multicall, inner) = match xmlrpc::parse_call(&body) {
                Ok(call) => (call.is_multicall(), call.flatten()),
                // Its reply will still come, so it keeps its place in the queue.
                Err(error) => {
                    events.push(CallEvent::Unreadable(error.to_string()));
                    (false, Vec::new())
                }
            };
            if inner.iter().any(Call::is_multicall) {
                events.push(CallEvent::Unreadable(
                    "a multicall holds another multicall".to_owned(),
                ));
            }
            let calls = inner.into_iter().enumerate();
            let calls = calls.filter_map(|(place, call)| Some((place, Q::parse(call)?)));
            self.unanswered.push_back(Unanswered {
                is_multicall,
                calls: calls.collect(),
            });
            events.push(CallEvent::Asked);
        }
        Ok(())
    }

    fn read_responses(
        &mut self,
        bytes: &[u8],
        events: &mut Vec<CallEvent<Q>>,
    ) -> Result<(), String> {
        self.responses.push(bytes);
        loop {
            match self.responses.next_body() {
                Ok(None) => return Ok(()),
                Ok(Some(body)) => self.answer(&body, events)?,
                Err(HttpError::Status(_)) => drop(self.unanswered.pop_front()),
                // With no call waiting, it answers one that was reported already.
                Err(_) if self.unanswered.is_empty() => return Ok(()),
                Err(error) => return Err(error.to_string()),
            }
        }
    }

    fn answer(&mut self, body: &[u8], events: &mut Vec<CallEvent<Q>>) -> Result<(), String> {
        let Some(request) = self.unanswered.pop_front().filter(|r| !r.calls.is_empty()) else {
            return Ok(());
        };
        let mut replies = match xmlrpc::parse_response(body) {
            Ok(response) => response.flatten(request.is_multicall),
            Err(error) if request.calls.iter().any(|(_, call)| call.needs_reply()) => {
                return Err(error.to_string());
            }
            Err(_) => Vec::new(),
        };
        for (place, asked) in request.calls {
            events.push(CallEvent::Answered(
                asked,
                replies.get_mut(place).and_then(Option::take),
            ));
        }
        Ok(())
    }
}
