//! The project's chores: `cargo xtask --help`.

mod bench;
mod debian;
mod demo;
mod dist;
mod ebpf;
mod fuzz;
mod interfaces;
mod jobs;
mod kernels;
mod lint;
mod oracles;
mod packages;
mod sanitize;
mod seeds;
mod shell;
mod simulate;
mod soak;
mod test;

use clap::Parser;

/// rosmon's chores. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the crossroads experiment under rosmon: live as root, else from a recording
    Demo(demo::Arguments),
    /// Run the linters and the tests (needs root)
    Test(test::Arguments),
    /// Drive the graph and the engine from many seeded models of a ROS graph
    Simulate(simulate::Arguments),
    /// Run a benchmark
    Bench(bench::Arguments),
    /// Run the fuzz targets under AddressSanitizer (needs root)
    Fuzz(fuzz::Arguments),
    /// Run the tap and the decoders under AddressSanitizer and Valgrind (needs root)
    Sanitize,
    /// Watch nodes come and go, and fail unless memory and descriptors stay flat (needs root)
    Soak(soak::Arguments),
    /// Rebuild the committed eBPF objects
    BuildEbpf,
    /// Rewrite the built-in ROS 2 definitions
    Interfaces(interfaces::Arguments),
    /// Build the Debian packages and tarballs, into target/dist
    Dist(dist::Arguments),
    /// Try the packages on other kernels and under systemd, in QEMU (needs root)
    TestKernels(kernels::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Demo(arguments) => demo::run(&arguments),
        Chore::Test(arguments) => test::run(&arguments),
        Chore::Simulate(arguments) => simulate::run(&arguments),
        Chore::Bench(arguments) => bench::run(arguments),
        Chore::Fuzz(arguments) => fuzz::run(&arguments),
        Chore::Sanitize => sanitize::run(),
        Chore::Soak(arguments) => soak::run(&arguments),
        Chore::BuildEbpf => ebpf::build(),
        Chore::Interfaces(arguments) => interfaces::write(&arguments),
        Chore::Dist(arguments) => dist::run(&arguments),
        Chore::TestKernels(arguments) => kernels::run(&arguments),
    }
}
