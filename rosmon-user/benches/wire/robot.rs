//! A ring of nodes, each with four topics at 20 Hz that the next one subscribes to.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use rosmon_bed::Process;

use crate::figures::{Figures, in_turn};
use crate::meter::{self, cpu};
use crate::rig::{Rig, receipt};

const TOPICS_EACH: usize = 4;
const HERTZ: usize = 20;
const SECONDS: usize = 5;
/// On each topic.
const MESSAGES: usize = HERTZ * SECONDS;
const PERCENT: f64 = 100.0 / SECONDS as f64;

struct Robot<'a> {
    rig: &'a Rig<'a>,
    nodes: Vec<Process>,
}

fn topics_of(node: usize) -> impl Iterator<Item = String> {
    (0..TOPICS_EACH).map(move |topic| format!("/n{node}/t{topic}"))
}

impl<'a> Robot<'a> {
    fn start(rig: &'a Rig<'a>, size: usize) -> Result<Self> {
        let start = |node: usize| {
            let own = topics_of(node).map(|topic| format!("advertise Twist {topic}"));
            let heard =
                topics_of((node + 1) % size).map(|topic| format!("subscribe Twist {topic}"));
            rig.node(&format!("n{node}"), &own.chain(heard).collect::<Vec<_>>())
        };
        Ok(Self {
            rig,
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

    /// Says how many seconds of CPU rosmon took. Each property covers one node's topics.
    fn under_rosmon(&self, figures: &mut Figures) -> Result<f64> {
        let size = self.nodes.len();
        let sources: String = (0..size)
            .map(|node| format!(" topic: /n{node}/* as of{node}\n"))
            .collect();
        let rules: String = (0..size)
            .map(|node| format!(" ltl p{node}: [] of{node}.linear.x <= 16\n"))
            .collect();
        self.await_subscribers(1)?;
        let rosmon = self
            .rig
            .monitor(&format!("Source:\n{sources}Property:\n{rules}"))?;
        let before = rosmon.cpu()?;
        self.drive()?;
        let [own, bpf] = rosmon.cpu_since(before)?;
        figures.add("rosmon: ready after, s", rosmon.seconds_to_ready);
        figures.add(
            "rosmon: resident besides the ring, MB",
            meter::resident(rosmon.process.id())?,
        );
        figures.add(
            "rosmon: eBPF maps in the kernel, MB",
            meter::bpf_memory(rosmon.process.id())?,
        );
        figures.add("rosmon with its eBPF, % of a core", (own + bpf) * PERCENT);
        figures.add("  of which eBPF", bpf * PERCENT);
        let before = rosmon.cpu()?;
        sleep(Duration::from_secs(SECONDS as u64));
        figures.add(
            "rosmon while the graph is idle, % of a core",
            rosmon.cpu_since(before)?.iter().sum::<f64>() * PERCENT,
        );
        rosmon.stop(
            (0..size).map(|node| format!("p{node}")),
            MESSAGES * TOPICS_EACH,
        )?;
        Ok(own + bpf)
    }

    /// Seconds of CPU, with what it adds to the nodes.
    fn under_rospy(&self) -> Result<f64> {
        self.await_subscribers(1)?;
        let alone = self.drive()?;
        let mut program = self
            .rig
            .graph()
            .program("rosmon-user/benches/wire/nodes/monitor_node.py")?;
        let mut monitor = Process::start(
            "monitor",
            program.args((0..self.nodes.len()).flat_map(topics_of)),
        )?;
        self.await_subscribers(2)?;
        let before = cpu(monitor.id())?;
        let added = self.drive()? - alone;
        receipt(&monitor, MESSAGES * TOPICS_EACH * self.nodes.len())?;
        let own = cpu(monitor.id())? - before;
        monitor.tell("exit")?;
        monitor.await_exit()?;
        Ok(own + added)
    }

    fn stop(self) -> Result<()> {
        for mut node in self.nodes {
            node.tell("exit")?;
            node.await_exit()?;
        }
        Ok(())
    }
}

pub fn run(rig: &Rig) -> Result<()> {
    let (small, mut figures) = (Robot::start(rig, 5)?, Figures::of(rig.builds));
    for _ in rig.builds.rounds(rig.rounds.div_ceil(2)) {
        small.under_rosmon(&mut figures)?;
    }
    small.stop()?;
    figures.print("5 nodes, 20 topics at 20 Hz, 5 properties");

    let (robot, mut figures) = (Robot::start(rig, 50)?, Figures::of(rig.builds));
    for round in rig.builds.rounds(rig.rounds) {
        let mut costs = [0.0; 2];
        for is_rospy in in_turn([false, true], round) {
            costs[usize::from(is_rospy)] = match is_rospy {
                true => robot.under_rospy()?,
                false => robot.under_rosmon(&mut figures)?,
            };
        }
        figures.add(
            "a rospy node with what it adds to the others, % of a core",
            costs[1] * PERCENT,
        );
        figures.add("rospy / rosmon", costs[1] / costs[0]);
    }
    figures.print("50 nodes, 200 topics at 20 Hz, 50 properties");
    Ok(())
}
