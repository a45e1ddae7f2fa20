//! The project's chores: `cargo xtask --help`.

mod bench;
mod demo;
mod ebpf;
mod oracles;
mod packages;
mod shell;
mod test;

use clap::Parser;

/// rosmon's chores. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the crossroads experiment under rosmon: live as root, else from a recording
    Demo {
        /// Also write this run to demo/crossroads.jsonl
        #[arg(long)]
        record: bool,
    },
    /// Run the linters and every test (needs root)
    Test,
    /// Run a benchmark
    Bench(bench::Arguments),
    /// Rebuild the committed eBPF objects
    BuildEbpf,
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Demo { record } => demo::run(record),
        Chore::Test => test::run(),
        Chore::Bench(arguments) => bench::run(arguments),
        Chore::BuildEbpf => ebpf::build(),
    }
}
