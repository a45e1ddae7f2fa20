//! Whether the nodes can be asked about their links, as a late attach must.

use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::doctor::Check;
use rosmon_capture::hosts::{Locality, locality_of};
use rosmon_capture::resolver::resolve;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::Snapshot;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::rpc;

const MAX_PARALLEL_CALLS: usize = 128;
/// No node is asked later than this after the first.
const OVERALL_TIMEOUT: Duration = Duration::from_secs(20);

enum Outcome {
    Answers(Locality),
    Unresolved(String),
    Silent(String),
    NotAsked,
}

pub async fn examine(snapshot: Option<&Snapshot>) -> [Check; 2] {
    let unchecked = |why| ["node names", "nodes"].map(|name| Check::unchecked(name, why));
    let nodes = match snapshot {
        None => return unchecked("needs the master"),
        Some(snapshot) if snapshot.nodes.is_empty() => return unchecked("there is no node yet"),
        Some(snapshot) => &snapshot.nodes,
    };
    let (mut calls, permits) = (JoinSet::new(), Arc::new(Semaphore::new(MAX_PARALLEL_CALLS)));
    let started = Instant::now();
    for node in nodes {
        let (name, api, permits) = (node.name.clone(), node.api.clone(), permits.clone());
        calls.spawn(async move {
            let _permit = permits.acquire().await;
            if started.elapsed() > OVERALL_TIMEOUT {
                return (name, Outcome::NotAsked);
            }
            (name, ask(&api).await)
        });
    }
    let mut outcomes = calls.join_all().await;
    outcomes.sort_by(|a, b| a.0.cmp(&b.0));
    let mut tally = Tally {
        all: nodes.len(),
        ..Tally::default()
    };
    for (node, outcome) in outcomes {
        match outcome {
            Outcome::Answers(Locality::Elsewhere) => tally.elsewhere += 1,
            Outcome::Answers(_) => tally.here += 1,
            Outcome::Unresolved(host) => tally.unresolved.push(format!("{node}: {host}")),
            Outcome::Silent(cause) => tally.silent.push(format!("{node}: {cause}")),
            Outcome::NotAsked => tally.not_asked += 1,
        }
    }
    [tally.names(), tally.answers()]
}

async fn ask(api: &str) -> Outcome {
    let Some(api) = Endpoint::parse(api) else {
        return Outcome::Silent("its URI has no host and port".to_owned());
    };
    let addresses = resolve(&api.host).await;
    if addresses.is_empty() {
        return Outcome::Unresolved(api.host);
    }
    match rpc::bus_info(&api, &rpc::Budget::default()).await {
        Ok(_) => Outcome::Answers(locality_of(&addresses)),
        Err(error) if rpc::was_refused(&error) => {
            Outcome::Silent(format!("nothing listens at {api}"))
        }
        Err(error) => Outcome::Silent(format!("{api}: {error:#}")),
    }
}

#[derive(Default)]
struct Tally {
    all: usize,
    here: usize,
    elsewhere: usize,
    not_asked: usize,
    unresolved: Vec<String>,
    silent: Vec<String>,
}

impl Tally {
    fn names(&self) -> Check {
        let resolved = self.all - self.unresolved.len() - self.not_asked;
        let detail = format!("{resolved} of {} are on hosts that resolve", self.all);
        if !self.unresolved.is_empty() {
            let fix = "add those hosts to /etc/hosts, or set ROS_IP for their nodes";
            Check::warning("node names", detail, fix).listing(self.unresolved.clone())
        } else if self.not_asked > 0 {
            Check::unchecked("node names", format!("{detail}; time ran out for the rest"))
        } else {
            Check::ok("node names", detail)
        }
    }

    fn answers(&self) -> Check {
        let answered = self.here + self.elsewhere;
        let mut detail = format!("{answered} of {} answer", self.all);
        if self.elsewhere > 0 {
            let count = self.elsewhere;
            detail += &format!(", {count} from other hosts, whose links to each other are unseen");
        }
        if !self.silent.is_empty() {
            let fix = "`rosnode cleanup` drops dead nodes; restart one that hangs, or let it through the firewall";
            Check::warning("nodes", detail, fix).listing(self.silent.clone())
        } else if answered < self.all {
            Check::unchecked("nodes", format!("{detail}; the rest could not be asked"))
        } else {
            Check::ok("nodes", detail)
        }
    }
}
