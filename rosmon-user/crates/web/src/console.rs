//! The console's side of the monitor loop: it watches what goes by, and runs the server's errands.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rosmon_event::{
    Demand, DemandChange, EventKind, Gap, GapIds, Glob, Issuer, Observation, Observer, Scope, Time,
};
use rosmon_monitor::{Checker, Consumer};
use rosmon_report::{ApiChange, CaptureStats};
use rosmon_topology::Inventory;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tempfile::TempPath;

use super::api::{Errand, Pulse, Site};
use super::hub::Hub;
use super::relay::{Relay, relay_record};
use super::server::Server;
use super::{Folder, Gate};

const MAX_WAITING_ERRANDS: usize = 128;
/// A file has no ticks, so errands are looked for after this many observations too.
const LOOK_PERIOD: u32 = 256;
/// After a round of errands, the loop has this many times as long to itself.
const REST: u32 = 9;
const LONGEST_ROUND: Duration = Duration::from_millis(5);
const IDLE_PERIOD: Duration = Duration::from_millis(50);
const RATE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Live,
    Files,
    /// It can be read only once.
    Stdin,
}

pub struct Settings {
    pub listener: TcpListener,
    pub gate: Gate,
    /// It is removed when the console stops.
    pub token_file: Option<TempPath>,
    pub folder: Option<Folder>,
    pub input: Input,
    /// Topics whose rates are measured.
    pub rated: Vec<Glob>,
    /// Topics whose messages go to the hub whole.
    pub whole: Vec<Glob>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Attaching,
    Live,
    Replaying,
    Finished,
}

pub struct Console<'c> {
    pub checker: &'c mut Checker,
    pub(super) inventory: Inventory,
    pub(super) relay: Relay,
    pub(super) stage: Stage,

    input: Input,
    /// The recording is being read again, for a new scenario alone.
    is_repeat: bool,
    demand: Demand,
    demand_changes: Receiver<DemandChange>,
    errands: Receiver<Errand>,
    pulse: Arc<Pulse>,
    until_look: u32,
    rests_until: Instant,
    changes: Receiver<ApiChange>,
    server: Server,
    _token_file: Option<TempPath>,
}

impl<'c> Console<'c> {
    /// Starts to serve. The server stops when the console is dropped.
    pub fn open(settings: Settings, checker: &'c mut Checker) -> io::Result<Self> {
        let mut own_demand = Inventory::demand();
        own_demand
            .events
            .retain(|(kind, _)| *kind != EventKind::Send);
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
        checker.listener = Some(Box::new(move |record| relay_record(record, &hub)));
        let (sender, errands) = mpsc::sync_channel(MAX_WAITING_ERRANDS);
        let hubs = [Arc::clone(&relay.hub), verdicts];
        let (log, changes) = mpsc::channel();
        let site = Site::new(
            settings.gate,
            settings.folder,
            settings.input,
            hubs,
            sender,
            log,
        );
        let (stage, window) = match settings.input {
            Input::Live => (Stage::Attaching, RATE_WINDOW),
            Input::Files | Input::Stdin => (Stage::Replaying, Duration::MAX),
        };
        Ok(Self {
            demand_changes: checker.demand_changes(),
            checker,
            inventory: Inventory::new(window),
            relay,
            stage,

            input: settings.input,
            is_repeat: false,
            demand,
            errands,
            pulse: Arc::clone(&site.pulse),
            until_look: 0,
            rests_until: Instant::now(),
            changes,
            server: Server::start(settings.listener, site)?,
            _token_file: settings.token_file,
        })
    }

    fn report_changes(&mut self) {
        for change in self.changes.try_iter() {
            self.checker.report_change(&change);
        }
    }

    fn run_errands(&mut self) {
        self.report_changes();
        self.until_look = LOOK_PERIOD;
        let start = Instant::now();
        self.pulse.beat(start);
        *self.pulse.failing_store.lock() = self.checker.health.failing.keys().next().copied();
        while start >= self.rests_until
            && let Ok(errand) = self.errands.try_recv()
        {
            errand(self);
            if start.elapsed() > LONGEST_ROUND {
                break;
            }
        }
        self.rests_until = self.rests_until.max(start + start.elapsed() * (REST + 1));
    }

    fn lose_sight(&mut self, reason: String) {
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
        self.server.catch_signals(&self.pulse)
    }

    /// Serves after the recording's end until a signal comes, and has `play` read it
    /// again for each scenario that is started.
    pub fn serve_on(&mut self, mut play: impl FnMut(&mut Self) -> anyhow::Result<()>) {
        self.is_repeat = true;
        while !self.pulse.is_stopping.load(Ordering::Relaxed) {
            self.stage = Stage::Finished;
            self.pulse.beat(Instant::now());
            self.report_changes();
            if let Ok(errand) = self.errands.recv_timeout(IDLE_PERIOD) {
                errand(self);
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
                    self.lose_sight(format!("{error:#}"));
                }
                self.checker.end_input(self.checker.losses);
            }
        }
    }
}

impl Observer for Console<'_> {
    fn observe(&mut self, observation: Observation<'_>) {
        // Before a tick, at which a scenario that was just proposed can then start.
        self.until_look = self.until_look.saturating_sub(1);
        if self.until_look == 0 || matches!(observation, Observation::Tick(_)) {
            self.run_errands();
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
            self.inventory.observe(observation);
        }
    }

    fn await_input(&mut self) {
        let (stdin, period) = (io::stdin(), Timespec::try_from(IDLE_PERIOD).ok());
        while self.input == Input::Stdin
            && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], period.as_ref()) == Ok(0)
        {
            self.run_errands();
        }
    }
}

impl Consumer for Console<'_> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        self.checker.output_closed() || self.pulse.is_stopping.load(Ordering::Relaxed)
    }

    fn checker(&mut self) -> Option<&mut Checker> {
        Some(self.checker)
    }

    fn start_over(&mut self) -> bool {
        self.checker.start_over()
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.checker.note_losses(stats);
    }
}
