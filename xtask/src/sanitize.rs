//! `cargo xtask sanitize`: the tap and the decoders under AddressSanitizer and Valgrind.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::shift::{Load, Shift};
use rosmon_bed::{Graph, Host, Ros, is_root};

use crate::dist::Architecture;
use crate::shell::{self, as_root, command};
use crate::{debian, fuzz, packages, seeds};

/// rosmon's own status for violations is 1, as is both tools' for a fault.
const ASAN_OPTIONS: &str = "exitcode=99:detect_leaks=1:detect_stack_use_after_return=1";
const VALGRIND_FLAGS: [&str; 6] = [
    "--quiet",
    "--error-exitcode=99",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    "--errors-for-leak-kinds=definite",
    concat!(
        "--suppressions=",
        env!("CARGO_MANIFEST_DIR"),
        "/valgrind.supp"
    ),
];

pub fn run() -> Result<()> {
    ensure!(
        is_root(),
        "the tap needs root, and so does its network namespace. Run:\n    {}",
        as_root("sanitize")
    );
    ensure!(
        Architecture::NATIVE == Architecture::Amd64,
        "this runs on x86-64 only"
    );
    // Valgrind needs the loader's symbols.
    packages::install(&[debian::TOOLS, &["libc6-dbg"]].concat())?;
    let launch = debian::valgrind()?;
    let (seeds, sanitized) = (seeds::make()?, fuzz::build_sanitized()?);
    // Otherwise rustix asks the kernel for the vDSO's address, where Valgrind has unmapped it.
    let [rosmon, corpus] = seeds::build_plain(&["--features", "rustix/use-libc-auxv"])?;

    println!("AddressSanitizer: the tap");
    watch_shift(|host| {
        let mut rosmon = host.command(sanitized.join("sanitized"));
        rosmon.env("ASAN_OPTIONS", ASAN_OPTIONS);
        rosmon
    })
    .context("the tap under AddressSanitizer")?;
    println!("Valgrind: the tap");
    watch_shift(|host| {
        let mut valgrind = host.command(&launch[0]);
        valgrind
            .args(&launch[1..])
            .args(VALGRIND_FLAGS)
            .arg(&rosmon);
        valgrind
    })
    .context("the tap under Valgrind")?;

    println!("AddressSanitizer: the decoders");
    for target in fuzz::TARGETS {
        let mut fuzzer = command(sanitized.join(target));
        fuzzer.env("ASAN_OPTIONS", ASAN_OPTIONS);
        shell::run(
            fuzzer
                .args(["-runs=0", "-verbosity=0"])
                .arg(seeds.join(target)),
        )?;
    }
    println!("Valgrind: the decoders");
    let mut valgrind = command(&launch[0]);
    shell::run(
        valgrind
            .args(&launch[1..])
            .args(VALGRIND_FLAGS)
            .arg(corpus)
            .arg("replay")
            .arg(seeds),
    )?;
    println!("Neither tool found a fault.");
    Ok(())
}

/// One round of each kind, recorded too. The verdicts must be right.
fn watch_shift(rosmon: impl Fn(&Host) -> Command) -> Result<()> {
    let host = Host::boot("sanitize")?;
    let graph = Graph::on(&host, &Ros::find()?);
    let _master = graph.start_master()?;
    let mut rosmon = Shift::watch(&graph, rosmon(&host), &["--record", "shift.mcap"])?;
    let mut shift = Shift::begin(&graph)?;
    for _ in 0..4 {
        shift.round(Load {
            words: 20,
            images: 2,
            visitors: 1,
        })?;
        shift.await_verdicts(&rosmon)?;
    }
    shift.check(&mut rosmon)
}
