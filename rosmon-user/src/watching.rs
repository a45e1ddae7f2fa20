//! What the commands that watch a live graph share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rosmon_capture::namespace::{Container, Entered};
use rosmon_capture::{Host, LARGE_RING_BYTES, LiveCapture};
use rosmon_event::Pid;
use rosmon_gate::{Gate, Keeper};
use rosmon_monitor::{Checker, Consumer, watch};
use rosmon_node::Directions;
use rosmon_output::Outputs;
use rosmon_privileges::CapabilitySet;
use rosmon_record::{Recorder, Settings};
use rosmon_report::{CaptureStats, diagnose};
use rosmon_ros1::api::{DEFAULT_MASTER_PORT, Endpoint};
use rosmon_ros1_source::MASTER_VARIABLE;
use rosmon_ros2_source::probe::Attacher;
use rosmon_ros2_source::{DOMAIN_VARIABLE, Environment, MAX_DOMAIN, NamedDomain};
use rustix::process::{Signal, getpid, kill_process};

use super::keeping::{Recording, UNRECORDED};
use super::protocols::{self, Options, notify};
use super::recording::{self, Ending, Reading};

#[derive(clap::Args)]
#[command(next_help_heading = "Live graph")]
// clap leaves the group of a struct empty once it flattens another.
#[group(args = ["duration", "master", "netns", "pid", "ring_size", "passive", "no_probes", "probe_secured", "debug_bpf", "record", "record_full"])]
pub struct Watching {
    /// Stop this long after the attach is complete
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub setup: Setup,
    /// Never connect to a ROS 1 publisher or send to a ROS 2 graph, even if rules go blind for it
    #[arg(long)]
    pub passive: bool,
    /// Never probe Fast DDS or read a node's memory, even if rules go blind for it
    #[arg(long)]
    no_probes: bool,
    /// Let the probe read the messages of secured (SROS2) nodes, before they are encrypted
    #[arg(long, conflicts_with = "no_probes")]
    probe_secured: bool,
    /// Log each of the kernel filter's copies on stderr (needs Linux 5.8)
    #[arg(long)]
    debug_bpf: bool,
    #[command(flatten)]
    recording: Recording,
}

/// The flags that decide whether a graph can be watched.
#[derive(clap::Args)]
pub struct Setup {
    /// The master's URI [default: ROS_MASTER_URI, else the one that runs on this host]
    #[arg(long, value_name = "URI", value_parser = parse_master)]
    master: Option<Endpoint>,
    /// The ROS 2 domain [default: ROS_DOMAIN_ID, else the one that is active; in a capture, the first]
    #[arg(long, value_name = "N", value_parser = parse_domain)]
    domain: Option<u32>,
    /// A folder to search for .msg files; may be repeated
    #[arg(long = "msg-path", value_name = "DIR", value_parser = parse_folder)]
    pub msg_paths: Vec<PathBuf>,
    /// Watch the graph in this network namespace, such as /run/netns/NAME
    #[arg(long, value_name = "PATH", conflicts_with = "pid")]
    netns: Option<PathBuf>,
    /// Watch the graph in this process's container, with its ROS_MASTER_URI and ROS_DOMAIN_ID
    #[arg(long, value_name = "PID", value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pid: Option<u32>,
    /// Give the packet ring this size from the start [default: 8, and 128 once the traffic needs it]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=2048))]
    ring_size: Option<u16>,
    /// A command is to be run, which may start a master on any port, as rostest does.
    #[arg(skip)]
    pub awaits_command: bool,
}

pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.context("expected a number of seconds, such as 30 or 0.5")
}

/// By which ROS 1 nodes reach this host, as they would be told it themselves.
pub fn named_host() -> Option<String> {
    ["ROS_HOSTNAME", "ROS_IP"]
        .into_iter()
        .find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()))
}

pub fn parse_master(uri: &str) -> Result<Endpoint> {
    Endpoint::parse(uri).context("expected a host and a port, such as http://localhost:11311")
}

pub fn parse_domain(text: &str) -> Result<u32> {
    let domain = text.parse().ok().filter(|domain| *domain <= MAX_DOMAIN);
    domain.with_context(|| format!("expected a domain from 0 to {MAX_DOMAIN}"))
}

pub fn parse_folder(text: &str) -> Result<PathBuf> {
    Some(PathBuf::from(text))
        .filter(|path| path.is_dir())
        .context("there is no such folder")
}

impl Setup {
    pub fn container(&self) -> Option<Container> {
        let by_path = self.netns.clone().map(Container::Netns);
        by_path.or(self.pid.map(Container::Pid))
    }

    fn given_ring_bytes(&self) -> Option<usize> {
        self.ring_size.map(|it| usize::from(it) << 20)
    }

    /// At its largest.
    pub fn ring_bytes(&self) -> usize {
        self.given_ring_bytes().unwrap_or(LARGE_RING_BYTES)
    }

    /// The master, unless it is to be looked for, and what names it.
    pub fn named_master(&self, entered: Option<&Entered>) -> Result<Option<(Endpoint, String)>> {
        if let Some(master) = &self.master {
            return Ok(Some((master.clone(), "--master".to_owned())));
        }
        // rosmon's own variable is about the graph outside.
        let uri = match entered {
            Some(entered) => entered.value.clone(),
            None => std::env::var(MASTER_VARIABLE).ok(),
        };
        let Some(uri) = uri.filter(|uri| !uri.is_empty()) else {
            return Ok(None);
        };
        let variable = self.describe_variable(MASTER_VARIABLE);
        let master = parse_master(&uri).with_context(|| format!("{variable} is {uri}"))?;
        // A sourced workspace sets this, and the search prefers it anyway.
        let is_usual = master.is_loopback() && master.port == DEFAULT_MASTER_PORT;
        Ok(Some((master, variable)).filter(|_| !(is_usual && self.awaits_command)))
    }

    /// The domain, unless it is to be looked for.
    pub fn named_domain(&self) -> Result<Option<NamedDomain>> {
        if let Some(id) = self.domain {
            let source = "--domain".to_owned();
            return Ok(Some(NamedDomain { id, source }));
        }
        let value = match self.container() {
            Some(Container::Pid(pid)) => {
                (Environment::of(Pid(pid)).get(DOMAIN_VARIABLE)).map(str::to_owned)
            }
            Some(Container::Netns(_)) => None,
            None => std::env::var(DOMAIN_VARIABLE).ok(),
        };
        let Some(value) = value.filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        let source = self.describe_variable(DOMAIN_VARIABLE);
        let id = parse_domain(&value).with_context(|| format!("{source} is {value}"))?;
        Ok(Some(NamedDomain { id, source }))
    }

    fn describe_variable(&self, name: &str) -> String {
        match self.pid {
            Some(pid) => format!("{name} of process {pid}"),
            None => name.to_owned(),
        }
    }
}

impl Watching {
    /// With the defaults of all the other flags.
    pub fn for_a_while(duration: Duration, setup: Setup) -> Self {
        Self {
            duration: Some(duration),
            setup,
            passive: false,
            no_probes: false,
            probe_secured: false,
            debug_bpf: false,
            recording: Recording::default(),
        }
    }

    /// The recording in `input`, or else the live graph.
    pub fn watch_or_play(
        self,
        input: &[PathBuf],
        mut outputs: Outputs,
        consumer: &mut impl Consumer,
    ) -> Result<Ending> {
        if !input.is_empty() {
            let reading = Reading {
                msg_paths: &self.setup.msg_paths,
                domain: self.setup.domain,
            };
            return recording::play(input, reading, consumer);
        }
        let mut attached = self.attach(
            Settings::default(),
            &mut outputs,
            CapabilitySet::empty(),
            None,
        )?;
        // As when an SSH session breaks. `nohup` asks for the run to go on.
        let ignored = procfs::process::Process::myself().and_then(|it| it.status());
        attached.stops_on_hangup = ignored.is_ok_and(|it| it.sigign & 1 == 0);
        let (_, is_all_recorded) = attached.watch(consumer)?;
        if !is_all_recorded {
            diagnose(UNRECORDED);
            return Ok(Ending::Damaged);
        }
        Ok(Ending::Read)
    }

    /// Takes the steps that need root, and gives up what only they needed. What runs already,
    /// as the process for `exec` handlers does, stays outside a container.
    pub fn attach(
        self,
        kept: Settings,
        outputs: &mut Outputs,
        for_console: CapabilitySet,
        gate: Option<Gate>,
    ) -> Result<Attached> {
        let kept = self.recording.settings(kept, outputs)?;
        ensure!(
            kept.keeps_anything() || kept.whole.is_empty(),
            "--record-full needs --record or --evidence"
        );
        let attacher = (!self.no_probes).then(|| Attacher::start(self.setup.ring_bytes()));
        let attacher = attacher.transpose()?;
        let container = self.setup.container();
        let entered = container
            .as_ref()
            .map(|it| it.enter(MASTER_VARIABLE))
            .transpose()?;
        let master = self.setup.named_master(entered.as_ref())?;
        let domain = self.setup.named_domain()?;
        let capture = LiveCapture::open(self.setup.given_ring_bytes(), self.debug_bpf, notify)?;
        let is_enforcing = gate.as_ref().is_some_and(Gate::is_enforcing);
        let keeper = gate.map(Keeper::new).transpose()?;
        // A folder may be a user's, to whom its files are then given.
        let writes_files = kept.keeps_anything() || outputs.has_files();
        capture.drop_privileges(
            for_console
                | match writes_files {
                    true => {
                        CapabilitySet::DAC_OVERRIDE | CapabilitySet::CHOWN | CapabilitySet::FOWNER
                    }
                    false => CapabilitySet::empty(),
                },
        )?;
        if let Some(entered) = entered {
            entered.on_end(stop_watching)?;
        }
        let options = Options {
            master: master.map(|(endpoint, _)| endpoint),
            msg_paths: self.setup.msg_paths,
            passive: self.passive,
            attacher,
            reads_secured: self.probe_secured,
            domain,
            is_service: false,
            is_enforcing,
            keeper,
            directions: Directions::default(),
        };
        Ok(Attached {
            capture,
            options,
            kept,
            stops_on_hangup: false,
            duration: self.duration,
        })
    }
}

pub struct Attached {
    capture: LiveCapture,
    pub options: Options,
    kept: Settings,
    /// SIGHUP ends the watching, as SIGINT and SIGTERM do.
    stops_on_hangup: bool,
    duration: Option<Duration>,
}

impl Attached {
    /// Also says whether all that was to be recorded could be written.
    pub fn watch(self, consumer: &mut impl Consumer) -> Result<(CaptureStats, bool)> {
        let changes = consumer.checker().map(Checker::demand_changes);
        let LiveCapture { rings, kernel } = self.capture;
        let mut host = Host::new(kernel, self.stops_on_hangup)?;
        let responder = protocols::for_host(&mut host, self.options)?;
        if !self.kept.keeps_anything() {
            let stats = watch(responder, (host, rings), self.duration, changes, consumer)?;
            return Ok((stats, true));
        }
        let mut recorder = Recorder::start(self.kept, consumer)?;
        let stats = watch(
            responder,
            (host, rings),
            self.duration,
            changes,
            &mut recorder,
        );
        let is_all_recorded = recorder.finish(stats.as_ref().copied().unwrap_or_default());
        Ok((stats?, is_all_recorded))
    }
}

/// To go on would be to vouch for an empty namespace while the robot runs in a new one.
fn stop_watching(container: &Container) {
    diagnose(format_args!(
        "stopping: no process is left in {container}. A restarted container needs a new rosmon"
    ));
    stop();
}

/// Ends the watching from any thread, as Ctrl-C would.
pub fn stop() {
    // A process may always signal itself.
    let _ = kill_process(getpid(), Signal::TERM);
}
