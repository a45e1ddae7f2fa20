//! The responder on a live host. It hands each of the graph's requests to the part that answers it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rosmon_capture::exits::Exits;
use rosmon_capture::kernel::Kernel;
use rosmon_capture::processes::Sockets;
use rosmon_capture::resolver::CachedResolver;
use rosmon_capture::{BackgroundTasks, Clock, LiveCapture, LiveResponder, Ring, heap, hosts};
use rosmon_event::{Demand, Name, Observer, Time};
use rosmon_protocol::Responder;
use rosmon_ros1::graph::{Answer, Graph, Request, ServiceAnswer, ServiceRequest};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::api_checks::ApiChecks;
use crate::callers::Callers;
use crate::definitions::DefinitionSearches;
use crate::filter::FilterMaps;
use crate::graph_queries::GraphQueries;
use crate::options::{Options, Settings};
use crate::{link_poll, service_survey};

/// The ring is not part of it, since that lends out packets while requests are served.
pub struct Live {
    settings: Arc<Settings>,
    clock: Clock,
    kernel: Kernel,
    filter: FilterMaps,
    tasks: BackgroundTasks<Answer>,
    exits: Exits,
    callers: Callers,
    definitions: DefinitionSearches,
    queries: GraphQueries,
    api_checks: ApiChecks,
    /// A survey has left much freed memory behind.
    needs_heap_trim: bool,
}

impl Live {
    /// Nothing is captured before `start`, so that the filter can be told its topics first.
    pub fn open(
        LiveCapture { ring, mut kernel }: LiveCapture,
        options: Options,
    ) -> Result<(Self, Ring)> {
        heap::use_one_arena();
        let clock = Clock::start();
        let own_name = format!("rosmon_{}_{}", std::process::id(), clock.now().as_nanos());
        let settings = Arc::new(Settings {
            msg_paths: options.msg_paths,
            passive: options.passive,
            own_name: Name::new(&own_name),
            notify: options.notify,
        });
        let tasks = BackgroundTasks::start(clock, options.stops_on_hangup)?;
        let resolver = CachedResolver::new(tasks.runtime().handle().clone());
        let live = Self {
            filter: FilterMaps::take(&mut kernel)?,
            exits: Exits::new()?,
            callers: Callers::new(clock, resolver),
            definitions: DefinitionSearches::new(settings.clone()),
            queries: GraphQueries::new(options.master, settings.clone()),
            api_checks: ApiChecks::default(),
            needs_heap_trim: false,
            settings,
            clock,
            kernel,
            tasks,
        };
        Ok((live, ring))
    }

    fn respond_about_service(&mut self, request: ServiceRequest) -> Option<ServiceAnswer> {
        match request {
            ServiceRequest::WantOnly(names) => self.filter.want_only_services(names.as_deref()),
            ServiceRequest::Start {
                flow,
                signature,
                search,
            } => {
                let find = |it| self.definitions.find_service(&signature, it, &self.tasks);
                return Some(ServiceAnswer::Started {
                    flow,
                    searched: search.map(find),
                    signature,
                });
            }
            ServiceRequest::Locate { service, api } => {
                let is_here = self.callers.is_on_this_host(&api);
                return Some(ServiceAnswer::Located { service, is_here });
            }
            ServiceRequest::Survey(plan) => self.tasks.spawn(async move {
                let found = service_survey::run(plan).await;
                let found = found.map_err(|error| format!("{error:#}"));
                Some(Answer::Service(ServiceAnswer::Surveyed(found)))
            }),
        }
        None
    }
}

impl Responder for Live {
    type Request = Request;
    type Answer = Answer;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, observer: &'o mut dyn Observer) -> Graph<'o> {
        let own_name = self.settings.own_name.clone();
        Graph::new(demand, own_name, self.clock.now(), observer)
    }

    fn respond(&mut self, request: Request) -> Option<Answer> {
        let (kernel, tasks) = (&mut self.kernel, &self.tasks);
        match request {
            Request::SetMode(flow, mode) => kernel.set_mode(flow, mode),
            Request::Forget(flow) => kernel.forget(flow),
            Request::SetTopicMode(topic, mode) => self.filter.set_topic_mode(topic.as_ref(), mode),
            Request::NameInbox(inbox) => {
                let was_foreseen = self.filter.name_inbox(inbox);
                return (!was_foreseen && inbox.ip().is_unspecified())
                    .then(|| Answer::UnforeseenInbox(inbox.port()));
            }
            Request::ForgetInbox(inbox) => self.filter.forget_inbox(inbox),
            Request::Ownership { flow, api, time } => {
                let owner = self.callers.owner(flow, &api, time, kernel, tasks);
                return Some(Answer::Ownership { flow, api, owner });
            }
            Request::ProxyOwnership { flow, api, time } => {
                let owner = self.callers.owner_or_proxy(flow, &api, time, kernel, tasks);
                return Some(Answer::Ownership { flow, api, owner });
            }
            Request::Ends { flow, time, client } => {
                let ends = self.callers.ends(flow, time, client, kernel);
                return Some(Answer::Ends(flow, ends));
            }
            Request::Identify { flow, time } => {
                let caller = self.callers.identify(flow, time, kernel);
                return Some(Answer::Caller { flow, caller });
            }
            Request::LocalAddresses => {
                return Some(Answer::LocalAddresses(hosts::local_addresses()));
            }
            Request::Liveness(api) => self.api_checks.check(api, tasks),
            Request::WatchApi(api) => self.api_checks.watch(api, tasks),
            Request::WatchProcess(pid) => {
                if let Err(error) = self.exits.watch(pid) {
                    (self.settings.notify)(&format!(
                        "can't watch process {}, so its exit may go unnoticed: {error}",
                        pid.0
                    ));
                }
            }
            Request::PollLink(poll) => link_poll::start(poll, tasks),
            Request::ReadParams(names) => self.queries.read_params(names),
            Request::Snapshot(plan) => self.queries.snapshot(plan, tasks),
            Request::Survey(plan) => self.queries.survey(plan, tasks),
            Request::Definition {
                topic,
                type_name,
                publisher,
            } => (self.definitions).prefetch(topic, type_name, publisher, tasks),
            Request::Complete {
                flow,
                sketch,
                publisher,
            } => {
                let found = self.definitions.complete(sketch, publisher);
                return Some(Answer::Completed { flow, found });
            }
            Request::Service(request) => {
                return self.respond_about_service(request).map(Answer::Service);
            }
            Request::Now => return Some(Answer::Now(self.clock.now())),
            Request::Notice(text) => (self.settings.notify)(&text),
        }
        None
    }
}

impl LiveResponder for Live {
    /// Starts the ring before it asks the master, so that no change falls between the two.
    fn start(&mut self, ring: &Ring) -> Result<Vec<Answer>> {
        let read = || Sockets::read().context("can't list this host's sockets");
        // Before any call is captured, since its caller may be gone a moment later.
        let listeners = read()?.listener_holders();
        ring.start().context("can't start the capture")?;
        let mut master = (self.queries).first_snapshot(&read()?, &listeners, &self.tasks);
        self.callers.set_older_listeners(listeners);
        self.callers.describe_nodes(&mut master, &mut self.kernel);
        let addresses = Answer::LocalAddresses(hosts::local_addresses());
        Ok(vec![addresses, Answer::Master(master)])
    }

    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn collect(&mut self) -> Option<Time> {
        let ended = self.exits.take_ended();
        self.tasks.collect(ended.into_iter().map(Answer::Exited))
    }

    fn next_answer(&mut self, time: Time) -> Option<(Time, Answer)> {
        let (learned, mut answer) = self.tasks.next_answer(time)?;
        match &mut answer {
            Answer::Master(report) => self.callers.describe_nodes(report, &mut self.kernel),
            Answer::Survey(survey) => {
                self.needs_heap_trim = true;
                self.callers.identify_holders(survey, &self.kernel);
            }
            _ => {}
        }
        Some((learned, answer))
    }

    fn interrupted_at(&self) -> Option<Time> {
        self.tasks.interrupted_at()
    }

    fn wait(&mut self, ring: &Ring, longest: Duration) -> Result<()> {
        if std::mem::take(&mut self.needs_heap_trim) {
            heap::trim();
        }
        let mut sources = [
            PollFd::new(ring, PollFlags::IN),
            PollFd::new(&self.tasks, PollFlags::IN),
            PollFd::new(&self.exits, PollFlags::IN),
        ];
        match poll(&mut sources, Some(&Timespec::try_from(longest)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("can't wait for packets"),
        }
        if !sources[1].revents().is_empty() {
            self.tasks.clear_wakeup();
        }
        self.kernel.flush_log();
        Ok(())
    }
}
