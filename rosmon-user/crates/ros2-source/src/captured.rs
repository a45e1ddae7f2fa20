//! Answers beside a packet capture. Nobody can be asked anything, so the graph's requests get what
//! the built-in types and the .msg folders can give.

use std::path::PathBuf;
use std::sync::Arc;

use rosmon_event::{Demand, Observer};
use rosmon_files::msg_files;
use rosmon_protocol::Responder;
use rosmon_ros2::graph::{Answer, Graph, Request, Settings};

use crate::holders::only_address;

pub struct Captured<'a> {
    pub msg_paths: &'a [PathBuf],
    /// `None` for the first that shows itself.
    pub domain: Option<u32>,
    pub notify: fn(&str),
}

impl Responder for Captured<'_> {
    type Request = Request;
    type Answer = Answer;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, observer: impl Observer + 'o) -> Graph<'o> {
        let settings = Settings {
            domain: self.domain,
            is_passive: true,
            ..Settings::default()
        };
        Graph::offline(demand, settings, observer)
    }

    fn respond(&mut self, request: Request) -> Option<Answer> {
        match request {
            Request::Identify {
                participant,
                address,
                ..
            } => Some(Answer::Identified {
                participant,
                caller: only_address(address),
            }),
            Request::Definition { type_id, .. } => {
                let found = msg_files::find_ros2(
                    &type_id.name,
                    type_id.hash.as_deref(),
                    self.msg_paths,
                    None,
                );
                let found = found.map(Arc::new);
                Some(Answer::Definition { type_id, found })
            }
            Request::Notice(text) => {
                (self.notify)(&text);
                None
            }
            _ => None,
        }
    }
}
