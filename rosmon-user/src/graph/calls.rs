//! A connection to the master: each call paired with its reply.

use std::collections::VecDeque;

use super::Owner;
use crate::net::{Chunk, Side};
use crate::ros::api::{Change, MasterCall};
use crate::ros::http::{HttpError, HttpStream};
use crate::ros::xmlrpc::{self, Call};

/// Real clients wait for each reply.
const MAX_UNANSWERED: usize = 1024;

#[derive(Clone)]
pub struct OwnedCall {
    pub call: MasterCall,
    pub owner: Owner,
}

pub enum Heard {
    /// Its caller is best identified now, while it waits.
    Asked(MasterCall),
    Accepted(OwnedCall),
    /// A call may have taken effect unseen, and why.
    Unreadable(String),
}

struct Unanswered {
    is_multicall: bool,
    /// The calls that matter, each with its place among the replies.
    calls: Vec<(usize, OwnedCall)>,
}

pub struct CallChannel {
    requests: HttpStream,
    responses: HttpStream,
    unanswered: VecDeque<Unanswered>,
}

impl Default for CallChannel {
    fn default() -> Self {
        Self {
            requests: HttpStream::requests(),
            responses: HttpStream::responses(),
            unanswered: VecDeque::new(),
        }
    }
}

impl CallChannel {
    pub fn push(&mut self, from: Side, chunk: Chunk<'_>, heard: &mut Vec<Heard>) {
        let outcome = match (from, chunk) {
            (Side::Client, Chunk::Data { bytes, trimmed: 0 }) => self.read_requests(bytes, heard),
            (Side::Server, Chunk::Data { bytes, trimmed: 0 }) => self.read_responses(bytes, heard),
            (Side::Client, Chunk::End) => Ok(()),
            (Side::Server, Chunk::End) => match self.responses.finish() {
                Ok(Some(body)) => self.answer(&body, heard),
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
            heard.push(Heard::Unreadable(cause));
        }
    }

    pub fn unanswered_calls(&mut self) -> impl Iterator<Item = &mut OwnedCall> {
        self.unanswered
            .iter_mut()
            .flat_map(|request| &mut request.calls)
            .map(|(_, call)| call)
    }

    pub fn note_owner(&mut self, of_api: &str, owner: Owner) {
        for asked in self.unanswered_calls() {
            if matches!(&asked.call.change, Change::Register { api, .. } if api == of_api) {
                asked.owner = owner;
            }
        }
    }

    pub fn buffered(&self) -> usize {
        self.requests.buffered() + self.responses.buffered()
    }

    fn read_requests(&mut self, bytes: &[u8], heard: &mut Vec<Heard>) -> Result<(), String> {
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
            // Its reply will still come, so it keeps its place in the queue.
            let call = xmlrpc::parse_call(&body).unwrap_or_else(|error| {
                heard.push(Heard::Unreadable(error.to_string()));
                Call::default()
            });
            let inner = call.flatten();
            if inner.iter().any(Call::is_multicall) {
                heard.push(Heard::Unreadable(
                    "a multicall holds another multicall".to_owned(),
                ));
            }
            let parsed = inner.iter().map(MasterCall::parse).enumerate();
            let calls = parsed.filter_map(|(place, call)| {
                let call = call?;
                heard.push(Heard::Asked(call.clone()));
                Some((
                    place,
                    OwnedCall {
                        call,
                        owner: Owner::Genuine(None),
                    },
                ))
            });
            let calls = calls.collect();
            self.unanswered.push_back(Unanswered {
                is_multicall: call.is_multicall(),
                calls,
            });
        }
        Ok(())
    }

    fn read_responses(&mut self, bytes: &[u8], heard: &mut Vec<Heard>) -> Result<(), String> {
        self.responses.push(bytes);
        loop {
            match self.responses.next_body() {
                Ok(None) => return Ok(()),
                Ok(Some(body)) => self.answer(&body, heard)?,
                Err(HttpError::Status(_)) => drop(self.unanswered.pop_front()),
                // With no call waiting, it answers one that was reported already.
                Err(_) if self.unanswered.is_empty() => return Ok(()),
                Err(error) => return Err(error.to_string()),
            }
        }
    }

    /// Other replies, parameter values among them, are never parsed.
    fn answer(&mut self, body: &[u8], heard: &mut Vec<Heard>) -> Result<(), String> {
        let Some(request) = self.unanswered.pop_front().filter(|r| !r.calls.is_empty()) else {
            return Ok(());
        };
        let response = xmlrpc::parse_response(body).map_err(|error| error.to_string())?;
        let replies = response.flatten(request.is_multicall);
        for (place, asked) in request.calls {
            if matches!(replies.get(place), Some(Some(reply)) if asked.call.took_effect(reply)) {
                heard.push(Heard::Accepted(asked));
            }
        }
        Ok(())
    }
}
