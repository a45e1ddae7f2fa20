//! A private ROS graph, its load nodes, and the rosmon under test.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, Summary};

use crate::builds::Builds;
use crate::meter;

pub const SPEED_LIMIT: &str =
    "Source:\n topic: cmd_vel\nProperty:\n ltl limit: [] cmd_vel.linear.x <= 16\n";
const LONGEST_BATCH: Duration = Duration::from_millis(255);

pub struct Rig<'a> {
    master: Process,
    pub host: Host,
    ros: Ros,
    pub builds: &'a Builds,
    pub rounds: usize,
}

pub struct Monitor {
    pub process: Process,
    pub seconds_to_ready: f64,
}

/// What a subscriber got. Latencies are in microseconds.
pub struct Receipt {
    pub median: f64,
    pub p99: f64,
}

impl<'a> Rig<'a> {
    pub fn start(builds: &'a Builds, rounds: usize) -> Result<Self> {
        let (host, ros) = (Host::boot("robot")?, Ros::find()?);
        let master = Graph::on(&host, &ros).start_master()?;
        Ok(Self {
            master,
            host,
            ros,
            builds,
            rounds,
        })
    }

    /// rosmon's own node joins each graph that it finds.
    pub fn end_master(&mut self) -> Result<()> {
        self.master.signal(Signal::KILL)?;
        self.master.await_exit().map(drop)
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph::on(&self.host, &self.ros)
    }

    /// A node of nodes/load.cpp, which has carried out these orders.
    pub fn node(&self, name: &str, orders: &[impl AsRef<str>]) -> Result<Process> {
        let mut program = self
            .graph()
            .program("rosmon-user/benches/wire/nodes/load.cpp")?;
        let node = Process::start(name, program.arg(format!("__name:={name}")))?;
        orders
            .iter()
            .try_for_each(|order| node.order(order.as_ref()))?;
        Ok(node)
    }

    /// `rosmon run --json`, with its guards, as users run it.
    pub fn run_command(&self, scenario: &str) -> Result<Command> {
        fs::write(self.host.home().join("bench.rosmon"), scenario)?;
        let mut rosmon = self.host.command(self.builds.program());
        rosmon.args(["run", "--json", "bench.rosmon"]);
        Ok(rosmon)
    }

    pub fn monitor(&self, scenario: &str) -> Result<Monitor> {
        self.monitor_with(scenario, &[])
    }

    pub fn monitor_with(&self, scenario: &str, flags: &[&str]) -> Result<Monitor> {
        let started = Instant::now();
        let process = Process::start("rosmon", self.run_command(scenario)?.args(flags))?;
        process.await_text(Stream::Stdout, "\"ready\"")?;
        Ok(Monitor {
            process,
            seconds_to_ready: started.elapsed().as_secs_f64(),
        })
    }
}

impl Monitor {
    /// Seconds so far: its own, and its eBPF programs'.
    pub fn cpu(&self) -> Result<[f64; 2]> {
        let family = meter::family(self.process.id())?;
        let of_all =
            |each: fn(u32) -> Result<f64>| family.iter().copied().map(each).sum::<Result<f64>>();
        Ok([of_all(meter::cpu)?, of_all(meter::bpf_cpu)?])
    }

    /// With what it takes to read the messages that still wait for a batch.
    pub fn cpu_since(&self, before: [f64; 2]) -> Result<[f64; 2]> {
        std::thread::sleep(LONGEST_BATCH);
        let now = self.cpu()?;
        Ok([now[0] - before[0], now[1] - before[1]])
    }

    /// Fails unless each property named saw so many messages, and found every tenth at fault.
    pub fn stop(
        self,
        properties: impl IntoIterator<Item = String>,
        messages: usize,
    ) -> Result<Summary> {
        self.stop_with(properties, (messages, messages / 10))
    }

    /// The same for any number of messages and of violations.
    pub fn stop_with(
        mut self,
        properties: impl IntoIterator<Item = String>,
        (messages, violations): (usize, usize),
    ) -> Result<Summary> {
        self.process.signal(Signal::INT)?;
        self.process.await_exit()?;
        let summary = Summary::ending(&self.process.lines(Stream::Stdout))?;
        ensure!(
            summary.packets_lost == 0,
            "{} packets were lost",
            summary.packets_lost
        );
        for property in properties {
            let tally = summary.of(&property)?;
            ensure!(
                (tally.steps, tally.violations) == (messages, violations),
                "{messages} messages were sent, but rosmon reports {tally:?}"
            );
        }
        Ok(summary)
    }
}

/// Waits until a subscriber has so many messages, of which every tenth must be at fault.
pub fn receipt(subscriber: &Process, messages: usize) -> Result<Receipt> {
    subscriber.order(&format!("await {messages}"))?;
    let lines = subscriber.lines(Stream::Stdout);
    let line = lines
        .iter()
        .rev()
        .find_map(|line| line.strip_prefix("got "))
        .context("no receipt")?;
    let numbers = line
        .split(' ')
        .map(str::parse)
        .collect::<Result<Vec<usize>, _>>()?;
    ensure!(
        numbers.starts_with(&[messages, messages / 10]),
        "{messages} messages were sent, but a subscriber got {line}"
    );
    let micros = |index| {
        numbers
            .get(index)
            .map_or(f64::NAN, |&nanos: &usize| nanos as f64 / 1e3)
    };
    Ok(Receipt {
        median: micros(2),
        p99: micros(3),
    })
}
