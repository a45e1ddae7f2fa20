//! `cargo xtask bench`: runs one of the programs in rosmon-user/benches.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rosmon_bed::is_root;

use crate::shell::{self, cargo};
use crate::{oracles, packages};

#[derive(clap::Args)]
pub struct Arguments {
    /// Build without full optimisation, to try a benchmark out
    #[arg(long, global = true)]
    dev: bool,
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// rosmon beside its peers, on real ROS graphs and files; the default (needs root)
    Wire {
        /// Only these: camera, camera-rospy, camera-ros2, felt, felt-ros2, latency, probe, bulk, flood, alert,
        /// stop, stop-ros2, gate, robot, robot-ros2, timescales, bag, mcap, scale, console
        works: Vec<String>,
        /// How often each pair runs [default: 5]
        #[arg(long)]
        rounds: Option<u16>,
        /// Another build of rosmon, to measure in the same run; may be repeated
        #[arg(long, value_name = "PROGRAM")]
        beside: Vec<PathBuf>,
    },
    /// Peak memory of a replay of a 2 GB bag, beside that of a 200 MB one
    Bags,
    /// Instructions of the JSON Lines reader, beside those of serde_json
    Json,
    /// Heap in use and the cost of a step, over a long run of each cookbook rule
    Memory {
        /// How many events each rule is given [default: 100000000]
        #[arg(long)]
        steps: Option<u64>,
        /// Run only this cookbook rule, or only the comparison of `instances`
        #[arg(long, value_name = "NAME")]
        only: Option<String>,
    },
}

pub fn run(Arguments { dev, benchmark }: Arguments) -> Result<()> {
    let mut bench = cargo();
    bench.args(["bench", "--locked", "--package", "rosmon"]);
    if dev {
        bench.args(["--profile", "dev"]);
    }
    let all = Benchmark::Wire {
        works: Vec::new(),
        rounds: None,
        beside: Vec::new(),
    };
    match benchmark.unwrap_or(all) {
        Benchmark::Wire {
            works,
            rounds,
            beside,
        } => {
            ensure!(
                is_root(),
                "this benchmark needs root, to make a network namespace and load eBPF. Run:\n    {}",
                shell::as_root("bench")
            );
            packages::install(
                &[
                    &packages::for_tests()[..],
                    &[
                        "chromium",
                        "chromium-driver",
                        "iperf3",
                        "python3-selenium",
                        "python3-venv",
                        "time",
                    ],
                ]
                .concat(),
            )?;
            oracles::install_reelay()?;
            bench.args(["--bench", "wire", "--"]);
            for program in beside {
                bench.arg("--beside").arg(std::path::absolute(program)?);
            }
            bench
                .args(works)
                .args(rounds.map(|rounds| format!("--rounds={rounds}")))
        }
        Benchmark::Bags => {
            packages::install(&[&packages::for_tests()[..], &["time"]].concat())?;
            bench.args(["--bench", "bags"])
        }
        Benchmark::Json => {
            packages::install(&["valgrind"])?;
            bench.args(["--bench", "json"])
        }
        Benchmark::Memory { steps, only } => bench
            .args(["--bench", "memory", "--"])
            .args(steps.map(|steps| format!("--steps={steps}")))
            .args(only.map(|name| format!("--only={name}"))),
    };
    shell::run(&mut bench)
}
