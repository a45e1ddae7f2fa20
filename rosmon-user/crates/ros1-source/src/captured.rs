//! Packet captures, fed to the same graph as the live tap. Nobody can be asked
//! anything, so the graph's requests get what the file and the .msg folders can give.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rosmon_event::Caller;
use rosmon_event::{Actor, Demand, Observer, Time};
use rosmon_files::Damage;
use rosmon_files::msg_files;
use rosmon_files::pcap::{self, Captured};
use rosmon_ros1::graph::{Fact, Graph, Request, Searched, ServiceFact, ServiceRequest, Survey};

/// Results are flushed on ticks.
const PACKETS_PER_TICK: u64 = 256;

pub struct Options<'a> {
    pub msg_paths: &'a [PathBuf],
    pub notify: fn(&str),
}

/// One capture, which may be in several files.
pub struct Capture<'a, 'o> {
    graph: Graph<'o>,
    options: Options<'a>,
    packets: u64,
    has_noted_cut: bool,
    /// The type of a link whose frames were passed over, though they may hold IP packets.
    foreign_link: Option<i32>,
    pub packets_lost: u64,
}

impl<'a, 'o> Capture<'a, 'o> {
    pub fn new(demand: Demand, options: Options<'a>, observer: &'o mut dyn Observer) -> Self {
        Self {
            graph: Graph::offline(demand, observer),
            options,
            packets: 0,
            has_noted_cut: false,
            foreign_link: None,
            packets_lost: 0,
        }
    }

    /// Reads on while `is_wanted`.
    pub fn read(&mut self, input: impl Read, is_wanted: impl Fn() -> bool) -> Result<(), Damage> {
        pcap::read(input, |captured| {
            match captured {
                Captured::Packet {
                    time,
                    bytes,
                    wire_length,
                } => self.take_packet(time, bytes, wire_length),
                Captured::Dropped(count) => {
                    self.packets_lost = self.packets_lost.saturating_add(count);
                    self.graph.lose_sight(format!(
                        "the program that captured it dropped {count} packets"
                    ));
                }
                Captured::Foreign(link) => self.foreign_link = Some(link),
            }
            is_wanted()
        })
    }

    /// `damage` says why the capture ended early.
    pub fn finish(mut self, damage: Option<String>) {
        let unread = self.foreign_link.map(|link| {
            format!("the capture has packets of the link type {link}, which rosmon can't read")
        });
        (damage.into_iter().chain(unread)).for_each(|reason| self.graph.lose_sight(reason));
        self.graph.finish();
    }

    fn take_packet(&mut self, time: Time, bytes: &[u8], wire_length: usize) {
        if bytes.len() < wire_length && !std::mem::replace(&mut self.has_noted_cut, true) {
            (self.options.notify)(
                "the capture has a short snap length: what it cut off is unknown",
            );
        }
        self.graph.captured(time, bytes, wire_length);
        if self.packets.is_multiple_of(PACKETS_PER_TICK) {
            self.graph.tick(time);
        }
        self.packets += 1;
        while let Some(request) = self.graph.next_request() {
            if let Some(fact) = self.answer(request) {
                self.graph.fact(time, fact);
            }
        }
    }

    fn answer(&self, request: Request) -> Option<Fact> {
        let msg_paths = self.options.msg_paths;
        Some(match request {
            Request::Identify { flow, .. } => {
                let actor = Arc::new(Actor {
                    peer: Some(flow.source.ip().to_string()),
                    process: None,
                });
                Fact::Caller {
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
                Fact::Definition { topic, definition }
            }
            Request::Complete { flow, sketch, .. } => Fact::Completed {
                flow,
                found: msg_files::fill_in(&sketch, msg_paths, None).map(Arc::new),
            },
            Request::Survey(_) => Fact::Survey(Survey {
                publications: Vec::new(),
                unplaced: Vec::new(),
                sockets: None,
            }),
            Request::Service(ServiceRequest::Start {
                flow,
                signature,
                search,
            }) => {
                let searched = search.map(|_| Searched {
                    found: Some(msg_files::find_service(
                        &signature.type_name,
                        &signature.md5,
                        msg_paths,
                        None,
                    )),
                    waited: Duration::ZERO,
                });
                Fact::Service(ServiceFact::Started {
                    flow,
                    signature,
                    searched,
                })
            }
            Request::Service(ServiceRequest::Locate { service, .. }) => {
                Fact::Service(ServiceFact::Located {
                    service,
                    is_here: true,
                })
            }
            Request::Service(ServiceRequest::Survey(_)) => {
                Fact::Service(ServiceFact::Surveyed(Ok(Vec::new())))
            }
            Request::Notice(text) => {
                (self.options.notify)(&text);
                return None;
            }
            _ => return None,
        })
    }
}
