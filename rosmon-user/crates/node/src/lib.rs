//! rosmon's own node, in each graph that it finds. It runs on a thread of its own, which starts
//! only once something is to be sent, so the monitor's loop never waits for a peer.
#![forbid(unsafe_code)]

mod driver;
mod outlet;
mod reply;
mod ros1;
mod ros2;
mod voice;

use std::io;
use std::sync::{Arc, mpsc as std_mpsc};
use std::thread::{self, JoinHandle};
use std::time::UNIX_EPOCH;

use rosmon_event::{Content, Name};
use rosmon_ros1::api::Endpoint;
use rosmon_ros2::graph::Contact;
use rosmon_spec::{Scalar, Target};
use tokio::sync::{mpsc, watch};

pub use self::outlet::{Outlet, Outlets};

/// Every rosmon's node is called so, with its process id and a time.
const NAME_START: &str = "/rosmon_";
const MAX_QUEUED: usize = 4096;

type Order = (Arc<Target>, Content<Scalar>);

pub enum Report {
    /// Each outlet has its links, or has been waited for long enough.
    Settled,
    /// Why nobody would get what is sent there, or `None` once somebody would again.
    Standing(Arc<Target>, Option<String>),
    Failed(Arc<Target>, String),
}

#[derive(Clone, Default)]
struct Setting {
    outlets: Vec<Arc<Outlet>>,
    master: Option<Endpoint>,
    /// By which ROS 1 nodes reach this host, if the user has named it.
    host: Option<String>,
    /// With its participants, unless the node must find them.
    domain: Option<(u32, Option<Arc<[Contact]>>)>,
}

/// Tells the node where the graphs are.
#[derive(Clone, Default)]
pub struct Directions(watch::Sender<Setting>);

impl Directions {
    pub fn set_master(&self, master: Endpoint) {
        self.0.send_modify(|it| it.master = Some(master));
    }

    pub fn set_host(&self, host: Option<String>) {
        self.0.send_modify(|it| it.host = host);
    }

    pub fn set_domain(&self, domain: u32, peers: Option<Vec<Contact>>) {
        self.0
            .send_modify(|it| it.domain = Some((domain, peers.map(Arc::from))));
    }
}

struct Running {
    reports: std_mpsc::Receiver<Report>,
    thread: JoinHandle<()>,
}

pub struct Node {
    pub name: Name,
    pub directions: Directions,
    running: Option<Running>,
    /// Until it runs, the other end of the queue waits here.
    queue: (mpsc::Sender<Order>, Option<mpsc::Receiver<Order>>),
}

impl Default for Node {
    fn default() -> Self {
        let milliseconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let (sender, receiver) = mpsc::channel(MAX_QUEUED);
        Self {
            name: Name::new(&format!(
                "{NAME_START}{}_{milliseconds}",
                std::process::id()
            )),
            directions: Directions::default(),
            running: None,
            queue: (sender, Some(receiver)),
        }
    }
}

impl Node {
    /// Each takes the place of any that has its name.
    pub fn add(&self, outlets: &[Arc<Outlet>]) {
        self.directions.0.send_modify(|it| {
            it.outlets
                .retain(|old| !outlets.iter().any(|new| new.has_name_of(&old.target)));
            it.outlets.extend_from_slice(outlets);
        });
    }

    pub fn retain(&self, is_used: impl Fn(&Outlet) -> bool) {
        self.directions
            .0
            .send_modify(|it| it.outlets.retain(|it| is_used(it)));
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// In the calling thread's network namespace, and only if it has an outlet.
    pub fn start(&mut self) -> io::Result<()> {
        let setting = self.directions.0.subscribe();
        if setting.borrow().outlets.is_empty() || self.queue.1.is_none() {
            return Ok(());
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (orders, (sender, reports)) = (self.queue.1.take(), std_mpsc::channel());
        let (name, orders) = (self.name.clone(), orders.expect("it has not run yet"));
        let thread = thread::Builder::new()
            .name("node".to_owned())
            .spawn(move || {
                tokio::task::LocalSet::new()
                    .block_on(&runtime, driver::run(name, setting, orders, sender));
                // A name look-up that hangs must not hold up the exit.
                runtime.shutdown_background();
            })?;
        self.running = Some(Running { reports, thread });
        Ok(())
    }

    /// What is sent before the links stand waits for them. Says whether there was room for it.
    pub fn send(&self, target: Arc<Target>, content: Content<Scalar>) -> bool {
        self.queue.0.try_send((target, content)).is_ok()
    }

    pub fn next_report(&self) -> Option<Report> {
        self.running.as_ref()?.reports.try_recv().ok()
    }

    pub fn await_report(&self) -> Option<Report> {
        self.running.as_ref()?.reports.recv().ok()
    }

    /// Gives what is on its way a moment to arrive, and leaves the graphs.
    pub fn finish(self) -> Vec<Report> {
        drop(self.queue);
        let reports = self
            .running
            .map(|it| it.thread.join().map(|()| it.reports.try_iter().collect()));
        reports.and_then(Result::ok).unwrap_or_default()
    }
}
