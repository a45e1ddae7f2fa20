//! Answers about who is behind a connection, from the kernel's records and /proc.

use std::sync::Arc;

use rosmon_capture::identity::Identities;
use rosmon_capture::kernel::Kernel;
use rosmon_capture::processes::ListenerHolders;
use rosmon_capture::resolver::CachedResolver;
use rosmon_capture::{BackgroundTasks, Clock};
use rosmon_event::{Caller, Pid, Time};
use rosmon_net::Flow;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::{Answer, LocalEnd, MasterReport, MasterState, NamedMaster, Owner, Survey};
use tokio::sync::Semaphore;

use crate::node_process;
use crate::ownership::{Call, Ownership, Verdict};

const MAX_PENDING_VERDICTS: usize = 1024;

pub struct Callers {
    clock: Clock,
    resolver: CachedResolver,
    identities: Identities,
    ownership: Ownership,
    pending_verdicts: Arc<Semaphore>,
}

impl Callers {
    pub fn new(clock: Clock, resolver: CachedResolver) -> Self {
        Self {
            clock,
            resolver,
            identities: Identities::default(),
            ownership: Ownership::default(),
            pending_verdicts: Arc::new(Semaphore::new(MAX_PENDING_VERDICTS)),
        }
    }

    /// The tracer knows only the listeners that were opened after it was loaded.
    pub fn set_older_listeners(&mut self, listeners: ListenerHolders) {
        self.ownership.older_listeners = listeners;
    }

    pub fn identify(&mut self, flow: Flow, time: Time, kernel: &Kernel) -> Caller {
        let at = self.clock.monotonic(time);
        self.identities.caller(flow, at, kernel)
    }

    pub fn is_on_this_host(&self, api: &str) -> bool {
        Endpoint::parse(api).is_some_and(|api| self.resolver.is_this_host(&api.host))
    }

    pub fn owner(
        &mut self,
        flow: Flow,
        api: &str,
        time: Time,
        kernel: &Kernel,
        tasks: &BackgroundTasks<Answer>,
    ) -> Owner {
        let at = self.clock.monotonic(time);
        let call = Call { flow, api, at };
        let (lookup, remote) = match self.ownership.judge(&call, kernel, &self.resolver) {
            Verdict::Now(owner) => return owner,
            Verdict::AfterLookup(lookup, remote) => (lookup, remote),
        };
        let Ok(permit) = self.pending_verdicts.clone().try_acquire_owned() else {
            return Owner::Unverified;
        };
        let api = api.to_owned();
        tasks.spawn(async move {
            let _permit = permit;
            let owner = remote.judge(&lookup.finish().await);
            Some(Answer::Ownership { flow, api, owner })
        });
        Owner::Pending(flow)
    }

    /// For a caller that may speak for nodes on other hosts.
    pub fn owner_or_proxy(
        &mut self,
        flow: Flow,
        api: &str,
        time: Time,
        kernel: &Kernel,
        tasks: &BackgroundTasks<Answer>,
    ) -> Owner {
        let is_elsewhere = Endpoint::parse(api).is_some() && !self.is_on_this_host(api);
        match self.owner(flow, api, time, kernel, tasks) {
            Owner::Forged if is_elsewhere => Owner::Proxy,
            owner => owner,
        }
    }

    /// The processes at the client's end and the server's, and the masters that they were started for.
    pub fn ends(
        &self,
        flow: Flow,
        time: Time,
        client: Option<Pid>,
        kernel: &Kernel,
    ) -> [LocalEnd; 2] {
        let at = self.clock.monotonic(time);
        let servers = (self.ownership).listener_holders(flow.destination.port(), at, kernel);
        [Vec::from_iter(client), servers].map(|pids| {
            let master = pids.first().and_then(|&pid| node_process::master_of(pid));
            let master = master.map(|master| NamedMaster {
                port: master.port,
                is_here: self.resolver.is_this_host(&master.host),
            });
            LocalEnd { pids, master }
        })
    }

    /// Adds each local node's executable and user to a snapshot.
    pub fn describe_nodes(&mut self, report: &mut MasterReport, kernel: &mut Kernel) {
        let MasterState::Running(snapshot) = &mut report.state else {
            return;
        };
        if let Some(owners) = &mut kernel.owners {
            let is_forwarded = snapshot.forwarded_to.is_some();
            owners.forwarded_port = is_forwarded.then_some(report.endpoint.port);
        }
        for node in &mut snapshot.nodes {
            if let Some(pid) = node.pid {
                Arc::make_mut(&mut node.actor).process = Some(self.identities.process(pid));
            }
        }
    }

    /// Adds who holds the other end of each link that its subscriber does not list.
    pub fn identify_holders(&mut self, survey: &mut Survey, kernel: &Kernel) {
        let now = self.clock.now();
        for link in survey.publications.iter_mut().flat_map(|it| &mut it.links) {
            if let (Ok(flow), Some(holder)) = (link.flow, &mut link.holder) {
                *holder = self.identify(flow.reversed(), now, kernel);
            }
        }
    }
}
