//! A ring of nodes, each with four topics at 20 Hz that the next one subscribes to.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use rosmon_bed::Process;

use crate::figures::{Figures, in_turn};
use crate::meter::{self, cpu};
use crate::rig::{Monitor, receipt};
use crate::stack::{MATCHING_TIME, Stack, dismiss};

const TOPICS_EACH: usize = 4;
const HERTZ: usize = 20;
const SECONDS: usize = 5;
/// On each topic.
const MESSAGES: usize = HERTZ * SECONDS;
const PERCENT: f64 = 100.0 / SECONDS as f64;

struct Robot<'a> {
    stack: &'a Stack<'a>,
    nodes: Vec<Process>,
}

fn topics_of(node: usize) -> impl Iterator<Item = String> {
    (0..TOPICS_EACH).map(move |topic| format!("/n{node}/t{topic}"))
}

impl<'a> Robot<'a> {
    fn start(stack: &'a Stack<'a>, size: usize) -> Result<Self> {
        let start = |node: usize| {
            let own = topics_of(node).map(|topic| format!("advertise Twist {topic}"));
            let heard =
                topics_of((node + 1) % size).map(|topic| format!("subscribe Twist {topic}"));
            stack.node(&format!("n{node}"), &own.chain(heard).collect::<Vec<_>>())
        };
        Ok(Self {
            stack,
            nodes: (0..size).map(start).collect::<Result<_>>()?,
        })
    }

    fn await_subscribers(&self, count: usize) -> Result<()> {
        self.nodes
            .iter()
            .try_for_each(|node| node.order(&format!("await-subscribers {count}")))
    }

    /// Says how many seconds of CPU the nodes took. They start spread over one period, as real ones are.
    fn drive(&self) -> Result<f64> {
        let total = || {
            self.nodes
                .iter()
                .map(|node| cpu(node.id()))
                .sum::<Result<f64>>()
        };
        let (before, stagger) = (
            total()?,
            Duration::from_secs(1) / (HERTZ * self.nodes.len()) as u32,
        );
        std::thread::scope(|scope| {
            let start = |node| {
                sleep(stagger);
                scope.spawn(move || Process::order(node, &format!("run {MESSAGES} {HERTZ}")))
            };
            let runs: Vec<_> = self.nodes.iter().map(start).collect();
            runs.into_iter()
                .try_for_each(|run| run.join().expect("an order does not panic"))
        })?;
        for node in &self.nodes {
            receipt(node, MESSAGES * TOPICS_EACH)?;
        }
        Ok(total()? - before)
    }

    /// Each property covers one node's topics.
    fn monitor(&self, limit: f64) -> Result<Monitor> {
        let size = self.nodes.len();
        let sources: String = (0..size)
            .map(|node| format!(" topic: /n{node}/* as of{node}\n"))
            .collect();
        let rules: String = (0..size)
            .map(|node| format!(" ltl p{node}: [] of{node}.linear.x <= {limit}\n"))
            .collect();
        self.await_subscribers(1)?;
        (self.stack.rig).monitor(&format!("Source:\n{sources}Property:\n{rules}"))
    }

    fn properties(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.nodes.len()).map(|node| format!("p{node}"))
    }

    /// Says how many seconds of CPU rosmon took, from the first message on. Each rule is violated.
    fn under_rosmon(&self, figures: &mut Figures) -> Result<f64> {
        let rosmon = self.monitor(16.0)?;
        let (pid, before) = (rosmon.process.id(), rosmon.cpu()?);
        self.drive()?;
        let [own, bpf] = rosmon.cpu_since(before)?;
        figures.add("rosmon with its eBPF, % of a core", (own + bpf) * PERCENT);
        figures.add("  of which eBPF", bpf * PERCENT);
        figures.add("rosmon: ready after, s", rosmon.seconds_to_ready);
        let resident = meter::resident(pid)?;
        let kernel = meter::bpf_memory(pid)? + meter::large_ring(pid)?;
        figures.add("rosmon: all its memory, MB", resident + kernel);
        figures.add("  of which resident", resident);
        figures.add("  of which rings and maps", kernel);
        rosmon.stop(self.properties(), MESSAGES * TOPICS_EACH)?;
        Ok(own + bpf)
    }

    /// The same with limits that hold, and once each topic has had a message.
    fn healthy_under_rosmon(&self, figures: &mut Figures) -> Result<f64> {
        let rosmon = self.monitor(18.0)?;
        self.drive()?;
        let before = rosmon.cpu()?;
        self.drive()?;
        let cost = rosmon.cpu_since(before)?.iter().sum();
        let (before, started) = (rosmon.cpu()?, Instant::now());
        sleep(Duration::from_secs(3));
        let idle: f64 = rosmon.cpu_since(before)?.iter().sum();
        figures.add(
            "rosmon while the graph is idle, % of a core",
            100.0 * idle / started.elapsed().as_secs_f64(),
        );
        rosmon.stop_with(self.properties(), (2 * MESSAGES * TOPICS_EACH, 0))?;
        Ok(cost)
    }

    /// Seconds of CPU, with what it adds to the nodes.
    fn under_python(&self) -> Result<f64> {
        self.await_subscribers(1)?;
        let alone = self.drive()?;
        let topics = (0..self.nodes.len()).flat_map(topics_of);
        let monitor = self.stack.python_monitor("Twist", topics)?;
        self.await_subscribers(2)?;
        sleep(MATCHING_TIME);
        let before = cpu(monitor.id())?;
        let added = self.drive()? - alone;
        receipt(&monitor, MESSAGES * TOPICS_EACH * self.nodes.len())?;
        let own = cpu(monitor.id())? - before;
        dismiss(monitor)?;
        Ok(own + added)
    }
}

pub fn run(stack: &Stack) -> Result<()> {
    let (rig, name, python) = (stack.rig, stack.name(), stack.python());
    let (small, mut figures) = (Robot::start(stack, 5)?, Figures::of(rig.builds));
    for _ in rig.builds.rounds(rig.rounds.div_ceil(2)) {
        small.under_rosmon(&mut figures)?;
    }
    small.nodes.into_iter().try_for_each(dismiss)?;
    figures.print(&format!(
        "{name}: 5 nodes, 20 topics at 20 Hz, 5 properties"
    ));

    let (robot, mut figures) = (Robot::start(stack, 50)?, Figures::of(rig.builds));
    for round in rig.builds.rounds(rig.rounds) {
        let mut costs = [0.0; 3];
        for turn in in_turn([0, 1, 2], round) {
            costs[turn] = match turn {
                0 => robot.under_rosmon(&mut figures)?,
                1 => robot.healthy_under_rosmon(&mut figures)?,
                _ => robot.under_python()?,
            };
        }
        let [rosmon, healthy, peer] = costs;
        figures.add(
            "rosmon while the rules hold, % of a core",
            healthy * PERCENT,
        );
        figures.add(
            format!("{python} with what it adds to the nodes, % of a core"),
            peer * PERCENT,
        );
        figures.add(format!("{python} / rosmon"), peer / rosmon);
        figures.add(
            format!("{python} / rosmon while the rules hold"),
            peer / healthy,
        );
    }
    figures.print(&format!(
        "{name}: 50 nodes, 200 topics at 20 Hz, 50 properties"
    ));
    Ok(())
}
