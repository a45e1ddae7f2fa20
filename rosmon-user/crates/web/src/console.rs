//! The console's side of the monitor loop: it watches what goes by, and runs the server's tasks.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rosmon_event::{
    Demand, DemandChange, EventKind, Gap, GapIds, Glob, Issuer, Observation, Observer, Scope, Time,
};
use rosmon_monitor::{CalmReview, Checker, Consumer};
use rosmon_report::{ApiChange, CaptureStats, Record};
use rosmon_topology::Topology;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tempfile::TempPath;

use super::hub::Hub;
use super::loop_state::{LoopState, Stage};
use super::relay::{Relay, relay_record};
use super::review::Parser;
use super::server::Server;
use super::server_state::{Input, LoopStatus, ServerState, Task};
use super::trial::{Past, Trial};
use super::{AccessControl, Folder};

const MAX_WAITING_TASKS: usize = 128;
/// A file has no ticks, so tasks are looked for after this many observations too.
const POLL_INTERVAL: u32 = 256;
/// Tasks wake nobody, so the loop looks for them this often while a client is at work.
const TASK_PERIOD: Duration = Duration::from_millis(10);
const CLIENT_TIMEOUT: Duration = Duration::from_secs(3);
/// After a round of tasks, the loop has this many times as long to itself.
const PAUSE_FACTOR: u32 = 9;
const LONGEST_ROUND: Duration = Duration::from_millis(5);
const IDLE_PERIOD: Duration = Duration::from_millis(50);
const RATE_WINDOW: Duration = Duration::from_secs(5);

pub struct Settings {
    pub listener: TcpListener,
    pub access: AccessControl,
    /// It is removed when the console stops.
    pub token_file: Option<TempPath>,
    pub folder: Option<Folder>,
    /// Values for the constants of scenarios that come over HTTP.
    pub constants: Vec<(String, String)>,
    pub input: Input,
    /// Topics whose rates are measured.
    pub rated: Vec<Glob>,
    /// Topics whose messages go to the hub whole.
    pub whole: Vec<Glob>,
}

pub struct Console<'c> {
    pub checker: &'c mut Checker,
    topology: Topology,
    relay: Relay,
    past: Past,
    stage: Stage,

    input: Input,
    /// The recording is being read again, for a new scenario alone.
    is_repeat: bool,
    demand: Demand,
    demand_changes: Receiver<DemandChange>,
    tasks: Receiver<Task>,
    last_task: Option<Instant>,
    status: Arc<LoopStatus>,
    until_poll: u32,
    paused_until: Instant,
    changes: Receiver<ApiChange>,
    server: Server,
    _token_file: Option<TempPath>,
}

impl<'c> Console<'c> {
    /// Starts to serve. The server stops when the console is dropped.
    pub fn open(settings: Settings, checker: &'c mut Checker) -> io::Result<Self> {
        let mut own_demand = Topology::demand();
        own_demand
            .events
            .retain(|(kind, _)| *kind != EventKind::Send);
        // A recording's definitions are read only for topics whose messages are wanted.
        let is_live = settings.input == Input::Live;
        let described = settings.rated.iter().filter(|_| !is_live);
        own_demand
            .whole
            .extend(described.map(|glob| (EventKind::Send, glob.clone())));
        checker
            .engines
            .episodes
            .iter_mut()
            .for_each(|it| it.timeline.keeps_all = !is_live);
        let rated = settings.rated.into_iter();
        own_demand
            .events
            .extend(rated.map(|glob| (EventKind::Send, Some(glob.into()))));
        let whole = settings.whole.iter();
        own_demand
            .whole
            .extend(whole.map(|glob| (EventKind::Send, glob.clone())));
        let mut demand = checker.demand().clone();
        demand.append(&own_demand);
        checker.keep_wanted(&own_demand);

        let (mut relay, verdicts) = (Relay::default(), Arc::<Hub>::default());
        relay.whole = settings.whole;
        let hub = Arc::clone(&verdicts);
        let (sender, tasks) = mpsc::sync_channel(MAX_WAITING_TASKS);
        let hubs = [Arc::clone(&relay.hub), verdicts];
        let (log, changes) = mpsc::channel();
        let shared = ServerState::new(
            settings.access,
            Parser {
                folder: settings.folder,
                constants: settings.constants,
            },
            settings.input,
            hubs,
            sender,
            log,
        );
        let status = Arc::clone(&shared.status);
        checker.listener = Some(Box::new(move |record| {
            // Before the record is printed, so that /healthz never lags behind it.
            if let Record::Storage(_, change) = record {
                status.note_storage(change);
            }
            relay_record(record, &hub);
        }));
        let (stage, window) = match settings.input {
            Input::Live => (Stage::Attaching, RATE_WINDOW),
            Input::Files | Input::Stdin => (Stage::Replaying, Duration::MAX),
        };
        Ok(Self {
            demand_changes: checker.demand_changes(),
            checker,
            topology: Topology::new(window),
            relay,
            past: match is_live {
                true => Past::Recent(Box::default(), own_demand),
                false => Past::Nothing,
            },
            stage,

            input: settings.input,
            is_repeat: false,
            demand,
            tasks,
            last_task: None,
            status: Arc::clone(&shared.status),
            until_poll: 0,
            paused_until: Instant::now(),
            changes,
            server: Server::start(settings.listener, shared)?,
            _token_file: settings.token_file,
        })
    }

    /// `play` reads the recording on another thread, for a scenario that is only tried.
    pub fn try_by(
        &mut self,
        play: impl Fn(&mut Trial) -> anyhow::Result<()> + Send + Sync + 'static,
    ) {
        if self.input == Input::Files {
            self.past = Past::Recording(Arc::new(play));
        }
    }

    fn report_changes(&mut self) {
        for change in self.changes.try_iter() {
            self.checker.report_change(&change);
        }
    }

    fn run_task(&mut self, task: Task) {
        task(&mut LoopState {
            checker: self.checker,
            topology: &self.topology,
            relay: &self.relay,
            past: &mut self.past,
            stage: self.stage,
        });
    }

    fn run_tasks(&mut self) {
        self.report_changes();
        self.until_poll = POLL_INTERVAL;
        let start = Instant::now();
        self.status.mark_alive(start);
        while start >= self.paused_until
            && let Ok(task) = self.tasks.try_recv()
        {
            self.last_task = Some(start);
            self.run_task(task);
            if start.elapsed() > LONGEST_ROUND {
                break;
            }
        }
        self.paused_until = self
            .paused_until
            .max(start + start.elapsed() * (PAUSE_FACTOR + 1));
    }

    fn open_gap(&mut self, reason: String) {
        let gap = Gap {
            id: GapIds::new(Issuer::Console).issue(),
            scope: Scope::Everything,
            reason,
            is_quiet: false,
        };
        self.checker
            .observe(Observation::GapOpened(Time::default(), &gap));
    }

    /// From now on, SIGINT and SIGTERM end `serve_on` in good order.
    pub fn catch_signals(&self) -> io::Result<()> {
        self.server.catch_signals(&self.status)
    }

    /// Serves after the recording's end until a signal comes, and has `play` read it
    /// again for each scenario that is started.
    pub fn serve_on(&mut self, mut play: impl FnMut(&mut Self) -> anyhow::Result<()>) {
        self.is_repeat = true;
        while !self.status.is_stopping.load(Ordering::Relaxed) {
            self.stage = Stage::Finished;
            self.status.mark_alive(Instant::now());
            self.report_changes();
            if let Ok(task) = self.tasks.recv_timeout(IDLE_PERIOD) {
                self.run_task(task);
            }
            if let Some(change) = self
                .checker
                .engines
                .take_change()
                .filter(|it| it.newcomers.is_some())
            {
                (self.stage, self.demand) = (Stage::Replaying, change.demand);
                self.checker.engines.admit();
                self.checker.engines.conclude();
                if let Err(error) = play(self) {
                    self.open_gap(format!("{error:#}"));
                }
                self.checker.end_input(self.checker.losses);
            }
        }
    }
}

impl Observer for Console<'_> {
    fn observe(&mut self, observation: Observation<'_>) {
        // Before a tick, at which a scenario that was just proposed can then start.
        self.until_poll = self.until_poll.saturating_sub(1);
        if self.until_poll == 0 || matches!(observation, Observation::Tick(_)) {
            self.run_tasks();
        }
        self.checker.observe(observation);
        match observation {
            _ if self.is_repeat => {}
            Observation::Event(event) => {
                let time = self.checker.wall_time(event.time);
                self.relay.take(&event, time, self.checker.demand());
            }
            Observation::Ready(_) if self.input == Input::Live => self.stage = Stage::Live,
            Observation::ForNewcomers(_) => self.report_changes(),
            Observation::Tick(_) => {
                self.report_changes();
                if self.demand_changes.try_iter().last().is_some() {
                    self.relay.demand_changed();
                }
            }
            _ => {}
        }
        if !self.is_repeat {
            self.topology.observe(observation);
        }
        if let Past::Recent(recent, _) = &mut self.past {
            recent.take(observation);
        }
    }

    fn await_input(&mut self) {
        let (stdin, period) = (io::stdin(), Timespec::try_from(IDLE_PERIOD).ok());
        while self.input == Input::Stdin
            && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], period.as_ref()) == Ok(0)
        {
            self.run_tasks();
        }
    }
}

impl Consumer for Console<'_> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        self.checker.output_closed() || self.status.is_stopping.load(Ordering::Relaxed)
    }

    fn checker(&mut self) -> Option<&mut Checker> {
        Some(self.checker)
    }

    fn patience(&self) -> Duration {
        match self
            .last_task
            .is_some_and(|it| it.elapsed() < CLIENT_TIMEOUT)
        {
            true => self.checker.patience().min(TASK_PERIOD),
            false => self.checker.patience(),
        }
    }

    fn review_calm(&mut self) -> CalmReview {
        self.checker.review_calm()
    }

    fn start_over(&mut self) -> bool {
        self.checker.start_over()
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.checker.note_losses(stats);
    }
}
