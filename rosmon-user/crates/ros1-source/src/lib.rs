//! The live source: a packet ring fed by the kernel filter, and the answers to
//! the graph's requests.
#![forbid(unsafe_code)]

mod captured;
mod completion;
pub mod doctor;
mod ends;
mod errands;
mod node_process;
mod ownership;
mod rpc;
mod services;
mod snapshot;
mod survey;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use captured::Captured;
pub use errands::Errands;
use rosmon_capture::LiveResponder;
use rosmon_capture::hosts::{Hosts, Locality};
use rosmon_capture::identity::Identities;
use rosmon_capture::kernel::Kernel;
use rosmon_capture::{Clock, Ring, Tap, heap, hosts, processes};
use rosmon_event::{Demand, Observer};
use rosmon_event::{Name, Time};
use rosmon_net::Flow;
use rosmon_protocol::Responder;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::{Fact, Graph, MasterReport, MasterState, Owner, Request};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use self::ownership::Ownership;

pub struct Options {
    /// As the user named it; else it is looked for.
    pub master: Option<Endpoint>,
    pub msg_paths: Vec<PathBuf>,
    /// Never connect to a publisher.
    pub passive: bool,
    /// SIGHUP ends the watching, as SIGINT and SIGTERM do.
    pub stops_on_hangup: bool,
    /// Tells the user something. The text may quote the wire.
    pub notify: fn(&str),
}

/// All of the live source but its ring, which lends packets while requests are served.
pub struct Live {
    pub clock: Clock,
    pub errands: Errands,
    /// The name by which rosmon introduces itself to nodes.
    pub own_name: Name,
    pub kernel: Kernel,
    completions: completion::Completions,
    hosts: Hosts,
    ownership: Ownership,
    identities: Identities,
    /// A survey has left much freed memory behind.
    is_heap_slack: bool,
    notify: fn(&str),
}

impl Live {
    /// Nothing is captured before `start`, so that the filter can be told its topics first.
    pub fn open(Tap { ring, kernel }: Tap, options: Options) -> Result<(Self, Ring)> {
        heap::share_among_threads();
        let (clock, notify) = (Clock::start(), options.notify);
        let own_name = Name::new(&format!(
            "rosmon_{}_{}",
            std::process::id(),
            clock.now().as_nanos()
        ));
        let errands = Errands::start(options, own_name.clone(), clock)?;
        let (hosts, ownership) = (Hosts::default(), Ownership::default());
        Ok((
            Self {
                clock,
                errands,
                own_name,
                kernel,
                completions: completion::Completions::default(),
                hosts,
                ownership,
                identities: Identities::default(),
                is_heap_slack: false,
                notify,
            },
            ring,
        ))
    }

    /// Adds what only the kernel's records can tell.
    fn with_processes(&mut self, mut fact: Fact) -> Fact {
        match &mut fact {
            Fact::Master(MasterReport {
                state: MasterState::Running(snapshot),
                endpoint,
                ..
            }) => {
                if let Some(owners) = &mut self.kernel.owners {
                    owners.forwarded_port = snapshot.forwarded_to.as_ref().map(|_| endpoint.port);
                }
                for node in &mut snapshot.nodes {
                    if let Some(pid) = node.pid {
                        Arc::make_mut(&mut node.actor).process =
                            Some(self.identities.process(pid, &self.kernel));
                    }
                }
            }
            Fact::Survey(survey) => {
                self.is_heap_slack = true;
                let now = self.clock.monotonic(self.clock.now());
                for link in survey.publications.iter_mut().flat_map(|it| &mut it.links) {
                    if let (Ok(flow), Some(holder)) = (link.flow, &mut link.holder) {
                        *holder = self.identities.caller(flow.reversed(), now, &self.kernel);
                    }
                }
            }
            _ => {}
        }
        fact
    }

    /// Does what the graph asks. A fact that is not returned comes later, from the errands.
    fn perform(&mut self, request: Request) -> Option<Fact> {
        match request {
            Request::SetMode(flow, mode) => self.kernel.set_mode(flow, mode),
            Request::NameInbox(inbox) => {
                let was_foreseen = self.kernel.name_inbox(inbox);
                return (!was_foreseen && inbox.ip().is_unspecified())
                    .then(|| Fact::UnforeseenInbox(inbox.port()));
            }
            Request::ForgetInbox(inbox) => self.kernel.forget_inbox(inbox),
            Request::Forget(flow) => self.kernel.forget(flow),
            Request::SetTopicMode(topic, mode) => self.kernel.set_topic_mode(topic.as_ref(), mode),
            Request::Ownership { flow, api, time } => return Some(self.judge(flow, api, time)),
            Request::ProxyOwnership { flow, api, time } => {
                let fact = self.judge(flow, api, time);
                return Some(match fact {
                    Fact::Ownership {
                        api,
                        owner: Owner::Forged,
                        ..
                    } if self.is_elsewhere(&api) => {
                        let owner = Owner::Proxy;
                        Fact::Ownership { flow, api, owner }
                    }
                    fact => fact,
                });
            }
            Request::Ends { flow, time, client } => {
                return Some(Fact::Ends(flow, ends::examine(self, flow, time, client)));
            }
            Request::LocalAddresses => return Some(Fact::LocalAddresses(hosts::local_addresses())),
            Request::Identify { flow, time } => {
                let caller = self
                    .identities
                    .caller(flow, self.clock.monotonic(time), &self.kernel);
                return Some(Fact::Caller { flow, caller });
            }
            Request::Liveness(api) => self.errands.check_liveness(api),
            Request::Vigil(api) => self.errands.keep_vigil(api),
            Request::ReadParams(names) => self.errands.params = names.into(),
            Request::Service(request) => return services::serve(self, request),
            Request::WatchProcess(pid) => {
                if let Err(error) = self.errands.exits.watch(pid) {
                    (self.notify)(&format!(
                        "can't watch process {}, so its exit may go unnoticed: {error}",
                        pid.0
                    ));
                }
            }
            Request::Snapshot(plan) => self.errands.snapshot(plan),
            Request::Definition {
                topic,
                type_name,
                publisher,
            } => {
                self.errands.find_definition(topic, type_name, publisher);
            }
            Request::Complete {
                flow,
                sketch,
                publisher,
            } => {
                let found = self.completions.search(sketch, publisher, &self.errands);
                return Some(Fact::Completed { flow, found });
            }
            Request::Survey(plan) => self.errands.survey(plan),
            Request::Now => return Some(Fact::Now(self.clock.now())),
            Request::Notice(text) => (self.notify)(&text),
        }
        None
    }

    fn judge(&mut self, flow: Flow, api: String, time: Time) -> Fact {
        let call = ownership::Call {
            flow,
            api: &api,
            at: self.clock.monotonic(time),
        };
        let owner = self.ownership.judge(&call, &self.kernel, &mut self.hosts);
        Fact::Ownership { flow, api, owner }
    }

    fn is_elsewhere(&mut self, api: &str) -> bool {
        Endpoint::parse(api).is_some_and(|it| self.hosts.locality(&it.host) == Locality::Elsewhere)
    }
}

impl Responder for Live {
    type Request = Request;
    type Answer = Fact;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, observer: &'o mut dyn Observer) -> Graph<'o> {
        Graph::new(demand, self.own_name.clone(), self.clock.now(), observer)
    }

    fn respond(&mut self, request: Request) -> Option<Fact> {
        self.perform(request)
    }
}

impl LiveResponder for Live {
    /// Starts the tap, and only then looks at the graph, so that nothing falls between the two.
    fn start(&mut self, ring: &Ring) -> Result<Vec<Fact>> {
        let read = || processes::Sockets::read().context("can't list this host's sockets");
        // Before any call is captured, since its caller may be gone a moment later.
        self.ownership.earlier_listeners = read()?.listener_holders();
        ring.start().context("can't start the capture")?;
        let sockets = read()?;
        let master = self
            .errands
            .first_snapshot(&sockets, &self.ownership.earlier_listeners);
        Ok(vec![
            Fact::LocalAddresses(hosts::local_addresses()),
            self.with_processes(Fact::Master(master)),
        ])
    }

    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn collect(&mut self) -> Option<Time> {
        self.errands.collect()
    }

    fn next_answer(&mut self, time: Time) -> Option<(Time, Fact)> {
        let (learned, fact) = self.errands.next_fact(time)?;
        Some((learned, self.with_processes(fact)))
    }

    fn interrupted_at(&self) -> Option<Time> {
        self.errands.interrupted_at()
    }

    fn wait(&mut self, ring: &Ring, longest: Duration) -> Result<()> {
        if std::mem::take(&mut self.is_heap_slack) {
            heap::give_back();
        }
        let mut sources = [
            PollFd::new(ring, PollFlags::IN),
            PollFd::new(self.errands.doorbell(), PollFlags::IN),
            PollFd::new(&self.errands.exits, PollFlags::IN),
        ];
        match poll(&mut sources, Some(&Timespec::try_from(longest)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("can't wait for packets"),
        }
        if !sources[1].revents().is_empty() {
            self.errands.answer_doorbell();
        }
        self.kernel.flush_log();
        Ok(())
    }
}
