//! Answers beside a packet capture. Nobody can be asked anything, so the graph's requests get
//! what the file and the .msg folders can give.

use std::path::PathBuf;
use std::sync::Arc;

use rosmon_event::{Actor, Caller, Demand, Observer};
use rosmon_files::msg_files;
use rosmon_protocol::Responder;
use rosmon_ros1::graph::{Answer, Graph, Request, Searched, ServiceAnswer, ServiceRequest, Survey};

pub struct Captured<'a> {
    pub msg_paths: &'a [PathBuf],
    pub notify: fn(&str),
}

impl Responder for Captured<'_> {
    type Request = Request;
    type Answer = Answer;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, observer: impl Observer + 'o) -> Graph<'o> {
        Graph::offline(demand, observer)
    }

    fn respond(&mut self, request: Request) -> Option<Answer> {
        let msg_paths = self.msg_paths;
        Some(match request {
            Request::Identify { flow, .. } => {
                let actor = Arc::new(Actor {
                    peer: Some(flow.source.ip().to_string()),
                    process: None,
                });
                Answer::Caller {
                    flow,
                    caller: Caller {
                        actor,
                        is_rosmon: false,
                    },
                }
            }
            Request::Definition {
                topic, type_name, ..
            } => {
                let definition = Arc::new(msg_files::find(&type_name, msg_paths, None).ok()?);
                Answer::Definition { topic, definition }
            }
            Request::Complete { flow, sketch, .. } => Answer::Completed {
                flow,
                found: msg_files::fill_in(&sketch, msg_paths, None).map(Arc::new),
            },
            Request::Survey(_) => Answer::Survey(Survey {
                publications: Vec::new(),
                unplaced: Vec::new(),
                sockets: None,
            }),
            Request::Service(ServiceRequest::Start {
                flow,
                signature,
                search,
            }) => {
                let searched = search.map(|_| {
                    Searched::Done(msg_files::find_service(
                        &signature.type_name,
                        &signature.md5,
                        msg_paths,
                        None,
                    ))
                });
                Answer::Service(ServiceAnswer::Started {
                    flow,
                    signature,
                    searched,
                })
            }
            Request::Service(ServiceRequest::Locate { service, .. }) => {
                Answer::Service(ServiceAnswer::Located {
                    service,
                    is_here: true,
                })
            }
            Request::Service(ServiceRequest::Survey(_)) => {
                Answer::Service(ServiceAnswer::Surveyed(Ok(Vec::new())))
            }
            Request::Notice(text) => {
                (self.notify)(&text);
                return None;
            }
            _ => return None,
        })
    }
}
