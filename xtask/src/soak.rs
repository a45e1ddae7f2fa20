//! `cargo xtask soak`: real nodes come and go for a long time, and rosmon must not grow.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rosmon_bed::shift::{Load, Shift};
use rosmon_bed::{Graph, Host, Process, Ros, in_target, is_root};

use crate::packages;
use crate::shell::{self, as_root, cargo};

const ROUND: Duration = Duration::from_secs(2);
/// 256 rounds, which fit the first third of 30 minutes, fill the hub's events and each guard's
/// resting instances.
const LOAD: Load = Load {
    words: 300,
    images: 1,
    visitors: 1,
};
const WEB: &str = "127.0.0.1:9311";

const MONITORS: [(&str, &[&str]); 2] = [("run", &[]), ("run --web", &["--web", WEB])];
/// How far the last third may lie above the middle one.
const SLACK_KIB: u64 = 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first third is left for buffers to fill, which takes about 9 minutes
    #[arg(long, default_value = "30", value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
    /// Watch with this program [default: a release build]
    #[arg(long, value_name = "FILE")]
    rosmon: Option<PathBuf>,
}

/// KiB of anonymous memory, descriptors and threads.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Footprint([u64; 3]);

impl Footprint {
    fn of(process: &Process) -> Result<Self> {
        let folder = PathBuf::from(format!("/proc/{}", process.id()));
        let status = fs::read_to_string(folder.join("status"))?;
        let number = |key: &str| {
            let rest = status.lines().find_map(|line| line.strip_prefix(key));
            rest.and_then(|it| it.split_whitespace().next()?.parse::<u64>().ok())
                .with_context(|| format!("rosmon has no {key} any more"))
        };
        let descriptors = fs::read_dir(folder.join("fd"))?.count() as u64;
        let memory = number("RssAnon:")? + number("VmSwap:")?;
        Ok(Self([memory, descriptors, number("Threads:")?]))
    }

    /// A sample may catch a call or a thread that is about to end.
    fn median(samples: &[Self]) -> Self {
        Self(std::array::from_fn(|which| {
            let mut values: Vec<_> = samples.iter().map(|it| it.0[which]).collect();
            values.sort_unstable();
            values[values.len() / 2]
        }))
    }

    /// Of each third of a run.
    fn thirds(samples: &[Self]) -> [Self; 3] {
        let edge = |third| samples.len() * third / 3;
        std::array::from_fn(|third| Self::median(&samples[edge(third)..edge(third + 1)]))
    }

    /// tokio keeps an idle thread for some seconds, so there may be one more.
    fn stays_within(self, earlier: Self, kib: u64) -> bool {
        let mut limits = earlier.0.into_iter().zip([kib, 0, 1]).zip(self.0);
        limits.all(|((earlier, slack), now)| now <= earlier + slack)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        is_root(),
        "the soak needs root, to make a network namespace and load eBPF. Run:\n    {}",
        as_root("soak")
    );
    packages::install(&[&packages::for_tests()[..], &["curl"]].concat())?;
    let program = match &arguments.rosmon {
        Some(file) => fs::canonicalize(file).with_context(|| format!("no {}", file.display()))?,
        None => {
            shell::run(cargo().args(["build", "--release", "--locked", "--package", "rosmon"]))?;
            in_target("release/rosmon")
        }
    };
    let host = Host::boot("soak")?;
    let graph = Graph::on(&host, &Ros::find()?);
    let _master = graph.start_master()?;
    let mut monitors = Vec::new();
    for (_, flags) in MONITORS {
        let rosmon = Shift::watch(&graph, host.command(&program), flags)?;
        monitors.push((rosmon, Vec::new()));
    }

    let (mut shift, started) = (Shift::begin(&graph)?, Instant::now());
    let length = Duration::from_secs(60) * arguments.minutes;
    println!("seconds, then [KiB, descriptors, threads] of each rosmon");
    while started.elapsed() < length || shift.rounds < 3 {
        shift.round(LOAD)?;
        host.shell(&format!("curl --silent --fail http://{WEB}/metrics"))?;
        sleep((ROUND * shift.rounds as u32).saturating_sub(started.elapsed()));
        let mut line = format!("{:5}", started.elapsed().as_secs());
        for (rosmon, samples) in &mut monitors {
            shift.await_verdicts(rosmon)?;
            let sample = Footprint::of(rosmon)?;
            line += &format!("  {:?}", sample.0);
            samples.push(sample);
        }
        if shift.rounds % 30 == 0 {
            println!("{line}");
        }
    }

    let (nodes, messages) = (
        (3 + LOAD.visitors) * shift.rounds,
        shift.words + shift.images,
    );
    println!("{nodes} nodes came and went, and sent {messages} watched messages.");
    let mut is_flat = true;
    for ((name, _), (_, samples)) in MONITORS.iter().zip(&monitors) {
        let [first, middle, last] = Footprint::thirds(samples);
        println!(
            "{name}, median of each third: {:?}",
            [first.0, middle.0, last.0]
        );
        is_flat &= last.stays_within(middle, SLACK_KIB);
    }
    for (rosmon, _) in &mut monitors {
        shift.check(rosmon)?;
    }
    ensure!(is_flat, "a rosmon grew from the middle third to the last");
    println!("Each count is right, and nothing grew.");
    Ok(())
}

#[test]
fn a_slow_leak_of_any_kind_is_growth_but_a_spike_or_a_warm_up_is_not() {
    let is_flat = |sample: &dyn Fn(u64) -> [u64; 3]| {
        let samples: Vec<_> = (0..360).map(|round| Footprint(sample(round))).collect();
        let [_, middle, last] = Footprint::thirds(&samples);
        last.stays_within(middle, 256)
    };
    assert!(is_flat(&|round| [9000 + 50 * round.min(100), 20, 4]));
    assert!(is_flat(&|round| [9000, 20 + u64::from(round > 340), 4]));
    assert!(!is_flat(&|round| [9000 + 3 * round, 20, 4]));
    assert!(!is_flat(&|round| [9000, 20 + round / 100, 4]));
    assert!(!is_flat(&|round| [9000, 20, 4 + round / 50]));
}
