//! The responder on a live host. It hands each of the graph's requests to the part that answers it.

use std::sync::Arc;

use anyhow::{Context, Result};
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_capture::resolver::CachedResolver;
use rosmon_capture::{BackgroundTasks, Host, LiveResponder, Started, hosts};
use rosmon_event::{Demand, Name, Observer, Pid, Time};
use rosmon_gate::{Keeper, Wiring};
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::{
    Answer, GateNews, Graph, MasterReport, MasterState, Request, ServiceAnswer, ServiceRequest,
};

use crate::api_checks::ApiChecks;
use crate::callers::Callers;
use crate::definitions::DefinitionSearches;
use crate::filter::FilterMaps;
use crate::graph_queries::GraphQueries;
use crate::options::{Options, Settings};
use crate::{link_poll, service_survey};

pub struct Live {
    settings: Arc<Settings>,
    filter: FilterMaps,
    tasks: BackgroundTasks<Answer>,
    callers: Callers,
    definitions: DefinitionSearches,
    queries: GraphQueries,
    api_checks: ApiChecks,
    keeper: Option<Keeper>,
    on_master: Box<dyn Fn(Endpoint)>,
    /// From just before the capture until its start.
    listeners: ListenerHolders,
}

fn read_sockets() -> Result<Sockets> {
    Sockets::read().context("can't list this host's sockets")
}

impl Live {
    pub fn open(host: &mut Host, options: Options) -> Result<Self> {
        let clock = host.clock;
        let own_name = format!("rosmon_{}_{}", std::process::id(), clock.now().as_nanos());
        let settings = Arc::new(Settings {
            msg_paths: options.msg_paths,
            passive: options.passive,
            own_name: Name::new(&own_name),
            notify: options.notify,
        });
        let tasks = host.tasks();
        let resolver = CachedResolver::new(tasks.runtime().clone());
        Ok(Self {
            filter: FilterMaps::take(&mut host.kernel)?,
            callers: Callers::new(clock, resolver),
            definitions: DefinitionSearches::new(settings.clone()),
            queries: GraphQueries::new(options.master, settings.clone()),
            api_checks: ApiChecks::default(),
            keeper: options.keeper,
            on_master: options.on_master,
            listeners: ListenerHolders::default(),
            settings,
            tasks,
        })
    }

    fn review_report(&mut self, report: &mut MasterReport, host: &mut Host) {
        self.callers.describe_nodes(report, &mut host.kernel);
        if matches!(report.state, MasterState::Running(_)) {
            (self.on_master)(report.endpoint.clone());
        }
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

impl LiveResponder for Live {
    type Request = Request;
    type Answer = Answer;
    type Decoder<'o> = Graph<'o>;

    fn decoder<'o>(&self, demand: Demand, start: Time, observer: impl Observer + 'o) -> Graph<'o> {
        Graph::new(demand, self.settings.own_name.clone(), start, observer)
    }

    /// Before any call is captured, since its caller may be gone a moment later.
    fn prepare(&mut self) -> Result<()> {
        self.listeners = read_sockets()?.listener_holders();
        Ok(())
    }

    fn start(&mut self, host: &mut Host, _: bool) -> Result<Started<Answer>> {
        let listeners = std::mem::take(&mut self.listeners);
        let mut master = (self.queries).first_snapshot(&read_sockets()?, &listeners, &self.tasks);
        self.callers.set_older_listeners(listeners);
        self.review_report(&mut master, host);
        let addresses = Answer::LocalAddresses(hosts::local_addresses());
        Ok(Started {
            has_graph: master.was_named || !matches!(master.state, MasterState::Absent),
            answers: vec![addresses, Answer::Master(master)],
        })
    }

    fn respond(&mut self, request: Request, host: &mut Host) -> Option<Answer> {
        let (kernel, tasks) = (&mut host.kernel, &self.tasks);
        match request {
            Request::SetMode(flow, mode) => kernel.set_mode(flow, mode),
            Request::ExpectBulk => host.expects_bulk = true,
            Request::SetSieve(flow, sieve) => kernel.set_sieve(flow, sieve.as_deref()),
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
            Request::WatchProcess(pid) => host.watch_process(pid, self.settings.notify),
            Request::PollLink(poll) => link_poll::start(poll, tasks),
            Request::Judge(links) => {
                let wiring = || {
                    let answers = tasks.sender();
                    Wiring {
                        owners: kernel.owners.clone(),
                        tell: Box::new(move |news| answers.try_send(Answer::Gate(news))),
                    }
                };
                let error = self.keeper.as_mut()?.judge(links, wiring).err()?;
                return Some(Answer::Gate(GateNews::Lapsed(format!("{error:#}"))));
            }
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
            Request::Now => return Some(Answer::Now(host.clock.now())),
            Request::Notice(text) => (self.settings.notify)(&text),
        }
        None
    }

    fn collect(&mut self, ended: &[Pid]) {
        (self.tasks).collect(ended.iter().copied().map(Answer::Exited));
    }

    #[inline]
    fn next_answer_at(&self) -> Time {
        self.tasks.next_answer_at()
    }

    fn take_answer(&mut self, host: &mut Host) -> Option<Answer> {
        let mut answer = self.tasks.take_answer()?;
        match &mut answer {
            Answer::Master(report) => self.review_report(report, host),
            Answer::Survey(survey) => {
                host.needs_heap_trim = true;
                self.callers.identify_holders(survey, &host.kernel);
            }
            _ => {}
        }
        Some(answer)
    }
}
