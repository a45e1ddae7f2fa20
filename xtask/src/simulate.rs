//! `cargo xtask simulate`: the simulator's long run.

use anyhow::Result;

use crate::shell::{self, cargo};

#[derive(clap::Args)]
pub struct Arguments {
    /// How many seeds to try
    #[arg(long, default_value_t = 100_000)]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    from: u64,
}

/// It uses the tests' build, in which an overflow panics.
pub fn run(arguments: &Arguments) -> Result<()> {
    shell::run(
        cargo()
            .args(["test", "--workspace", "--test", "simulator"])
            .args(["--", "--nocapture"])
            .env("ROSMON_SEEDS", arguments.seeds.to_string())
            .env("ROSMON_SEED", arguments.from.to_string()),
    )
}
