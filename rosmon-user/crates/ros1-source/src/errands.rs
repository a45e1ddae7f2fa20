//! Work that may wait on another program. It runs on tokio, off the monitor's
//! loop, and each result comes back stamped, to take its place among the packets.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use rosmon_capture::exits::Exits;
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_capture::{Clock, blocking};
use rosmon_event::Pid;
use rosmon_event::{Name, NameSet, Time};
use rosmon_files::msg_files;
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::{Fact, MasterReport, SnapshotPlan, SurveyPlan};
use rustix::event::{EventfdFlags, eventfd};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Options, snapshot, survey};

/// However much goes wrong, the graph is asked no more often than this.
const PACE: Duration = Duration::from_millis(500);
const MAX_QUEUED_FACTS: usize = 1024;
const MAX_FILE_SEARCHES: usize = 256;
const MAX_LIVENESS_CHECKS: usize = 256;
/// Before each look. A dying process closes its sockets one by one, and its API may be the last.
const VIGIL_PAUSES_MILLISECONDS: [u64; 3] = [0, 100, 900];

pub struct Settings {
    pub msg_paths: Vec<PathBuf>,
    pub passive: bool,
    pub own_name: Name,
    pub notify: fn(&str),
}

pub struct Errands {
    /// Taken only on the way out.
    runtime: Option<Runtime>,
    pub settings: Arc<Settings>,
    named_master: Option<Endpoint>,
    courier: Courier,
    facts: mpsc::Receiver<(Time, Fact)>,
    arrived: VecDeque<(Time, Fact)>,
    interrupted: Arc<OnceLock<Time>>,
    pub exits: Exits,
    /// Those that each snapshot reads.
    pub params: Arc<[Name]>,
    file_searches: Arc<Semaphore>,
    liveness_checks: Arc<Semaphore>,
    vigils: Arc<Semaphore>,
    next_snapshot: Instant,
    next_survey: Instant,
}

/// Carries a result back, and wakes the loop.
#[derive(Clone)]
struct Courier {
    clock: Clock,
    facts: mpsc::Sender<(Time, Fact)>,
    doorbell: Arc<OwnedFd>,
}

impl Courier {
    async fn deliver(&self, fact: Fact) {
        if self.facts.send((self.clock.now(), fact)).await.is_ok() {
            self.ring();
        }
    }

    fn ring(&self) {
        // It fails only when it is ringing already.
        let _ = rustix::io::write(&self.doorbell, &1_u64.to_ne_bytes());
    }
}

/// When the next of a kind of errand may start.
fn take_turn(next: &mut Instant) -> Instant {
    let turn = Instant::now().max(*next);
    *next = turn + PACE;
    turn
}

impl Errands {
    pub fn start(options: Options, own_name: Name, clock: Clock) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(blocking::MAX_THREADS)
            .thread_keep_alive(PACE)
            .enable_all()
            .build()?;
        let (sender, facts) = mpsc::channel(MAX_QUEUED_FACTS);
        let doorbell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let Options {
            master,
            msg_paths,
            passive,
            notify,
            stops_on_hangup,
        } = options;
        let errands = Self {
            runtime: Some(runtime),
            settings: Arc::new(Settings {
                msg_paths,
                passive,
                own_name,
                notify,
            }),
            named_master: master,
            courier: Courier {
                clock,
                facts: sender,
                doorbell,
            },
            facts,
            arrived: VecDeque::new(),
            interrupted: Arc::default(),
            exits: Exits::new()?,
            file_searches: Arc::new(Semaphore::new(MAX_FILE_SEARCHES)),
            liveness_checks: Arc::new(Semaphore::new(MAX_LIVENESS_CHECKS)),
            vigils: Arc::new(Semaphore::new(MAX_LIVENESS_CHECKS)),
            params: Arc::default(),
            next_snapshot: Instant::now(),
            next_survey: Instant::now(),
        };
        errands.await_signals(stops_on_hangup)?;
        Ok(errands)
    }

    fn runtime(&self) -> &Runtime {
        self.runtime
            .as_ref()
            .expect("the runtime lives until the drop")
    }

    fn await_signals(&self, stops_on_hangup: bool) -> Result<()> {
        let _inside = self.runtime().enter();
        let hangup = stops_on_hangup.then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()]
            .into_iter()
            .chain(hangup)
        {
            let (mut signals, courier, interrupted) = (
                signal(kind)?,
                self.courier.clone(),
                self.interrupted.clone(),
            );
            tokio::spawn(async move {
                signals.recv().await;
                interrupted.get_or_init(|| courier.clock.now());
                courier.ring();
            });
        }
        Ok(())
    }

    /// When SIGINT or SIGTERM came.
    pub fn interrupted_at(&self) -> Option<Time> {
        self.interrupted.get().copied()
    }

    pub fn doorbell(&self) -> &OwnedFd {
        &self.courier.doorbell
    }

    pub fn answer_doorbell(&mut self) {
        let _ = rustix::io::read(self.doorbell(), &mut [0; 8]);
    }

    /// Takes in the facts that have come, and says when the first of them was learned.
    pub fn collect(&mut self) -> Option<Time> {
        self.arrived
            .extend(std::iter::from_fn(|| self.facts.try_recv().ok()));
        let (ended, now) = (self.exits.take_ended(), self.courier.clock.now());
        self.arrived
            .extend(ended.into_iter().map(|pid| (now, Fact::Exited(pid))));
        self.arrived.front().map(|(time, _)| *time)
    }

    /// The next collected fact, if it was learned by `time`.
    pub fn next_fact(&mut self, time: Time) -> Option<(Time, Fact)> {
        self.arrived.pop_front_if(|(learned, _)| *learned <= time)
    }

    pub fn first_snapshot(&self, sockets: &Sockets, holders: &ListenerHolders) -> MasterReport {
        let endpoint = self
            .named_master
            .clone()
            .unwrap_or_else(|| snapshot::locate_master(sockets, holders));
        let plan = SnapshotPlan {
            endpoint,
            known_apis: NameSet::default(),
            was_forwarded: false,
        };
        self.runtime().block_on(snapshot::take(
            plan,
            &self.params,
            self.named_master.is_some(),
            &self.settings.own_name,
        ))
    }

    /// Dropped when too many wait, which counts as no answer.
    pub fn check_liveness(&self, api: String) {
        let turn = self.liveness_checks.clone().try_acquire_owned();
        self.spawn(async move {
            let _turn = turn.ok()?;
            let is_alive = snapshot::is_listening(&Endpoint::parse(&api)?).await?;
            Some(Fact::Liveness { api, is_alive })
        });
    }

    pub fn keep_vigil(&self, api: String) {
        let turn = self.vigils.clone().try_acquire_owned();
        self.spawn(async move {
            let (_turn, endpoint) = (turn.ok()?, Endpoint::parse(&api)?);
            for pause in VIGIL_PAUSES_MILLISECONDS {
                sleep(Duration::from_millis(pause)).await;
                if snapshot::is_listening(&endpoint).await == Some(false) {
                    let is_alive = false;
                    return Some(Fact::Liveness { api, is_alive });
                }
            }
            None
        });
    }

    pub fn snapshot(&mut self, plan: SnapshotPlan) {
        let (turn, params) = (take_turn(&mut self.next_snapshot), self.params.clone());
        let (was_named, own_name) = (self.named_master.is_some(), self.settings.own_name.clone());
        self.spawn(async move {
            sleep_until(turn).await;
            let report = snapshot::take(plan, &params, was_named, &own_name).await;
            Some(Fact::Master(report))
        });
    }

    pub fn survey(&mut self, plan: SurveyPlan) {
        let (turn, settings) = (take_turn(&mut self.next_survey), self.settings.clone());
        self.spawn(async move {
            sleep_until(turn).await;
            Some(Fact::Survey(survey::run(plan, settings).await))
        });
    }

    /// Only a head start on the handshake, so it is dropped when too many wait.
    pub fn find_definition(&self, topic: Name, type_name: String, publisher: Option<Pid>) {
        let (turn, settings) = (
            self.file_searches.clone().try_acquire_owned(),
            self.settings.clone(),
        );
        self.spawn(async move {
            let _turn = turn.ok()?;
            let found = blocking::search(move || {
                msg_files::find(&type_name, &settings.msg_paths, publisher)
            });
            Some(Fact::Definition {
                topic,
                definition: Arc::new(found.await.ok()?),
            })
        });
    }

    pub fn spawn(&self, errand: impl Future<Output = Option<Fact>> + Send + 'static) {
        let courier = self.courier.clone();
        self.runtime().spawn(async move {
            if let Some(fact) = errand.await {
                courier.deliver(fact).await;
            }
        });
    }
}

impl Drop for Errands {
    /// A name look-up that hangs must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
