//! `cargo xtask fuzz`: runs the targets in fuzz/ with cargo-fuzz's libFuzzer builds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use rosmon_bed::{in_target, is_root, output_of};

use crate::shell::{self, as_root, cargo, command};
use crate::{packages, seeds};

const CARGO_FUZZ_VERSION: &str = "0.13.1";
pub const TARGETS: [&str; 14] = [
    "calls",
    "captures",
    "cdr",
    "engine",
    "files",
    "gate",
    "libraries",
    "messages",
    "node",
    "rosbag2",
    "rtps",
    "scenarios",
    "streams",
    "trimming",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these [default: all, side by side]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long each has a core. Targets that share cores run for that much longer
    #[arg(long, default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        is_root(),
        "the seeds come from a real ROS graph in a network namespace, which needs root. Run:\n    {}",
        as_root("fuzz")
    );
    packages::install(&["time"])?;
    let (seeds, programs) = (seeds::make()?, build_sanitized()?);
    let is_wanted = |it: &&str| arguments.targets.iter().any(|own| own == it);
    let wanted = TARGETS.into_iter();
    let wanted = Vec::from_iter(wanted.filter(|it| arguments.targets.is_empty() || is_wanted(it)));
    let cores = available_parallelism()?.get().min(wanted.len());
    let seconds = 60 * arguments.minutes as usize * wanted.len() / cores;
    let start = |target| Ok((target, start(target, &programs, &seeds, seconds)?));
    let fuzzers: Vec<_> = wanted.into_iter().map(start).collect::<Result<_>>()?;

    let (minutes, logs) = (seconds / 60, in_target("fuzz"));
    eprintln!(
        "Fuzzing for {minutes} minutes. The logs are in {}",
        logs.display()
    );
    let mut failures = 0;
    for (target, mut fuzzer) in fuzzers {
        let is_clean = fuzzer.wait()?.success();
        let log = String::from_utf8_lossy(&fs::read(log_of(target))?).into_owned();
        let after = |text| log.lines().rev().find_map(|it| it.split_once(text));
        let after = |text| after(text).map_or("?", |(_, rest)| rest.trim());
        println!(
            "{target}: {} inputs, {} edges, {}",
            after("stat::number_of_executed_units:"),
            after(" cov: ").split(' ').next().unwrap_or_default(),
            after("took:"),
        );
        if !is_clean {
            let input = after("Test unit written to");
            println!(
                "  FAILED; again: {} {input}",
                programs.join(target).display()
            );
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of the targets found a fault");
    Ok(())
}

fn log_of(target: &str) -> PathBuf {
    in_target(&format!("fuzz/{target}.log"))
}

/// What it learns is kept for its next run.
fn start(target: &str, programs: &Path, seeds: &Path, seconds: usize) -> Result<Child> {
    let [corpus, findings] = ["corpus", "findings"].map(|it| in_target("fuzz").join(it));
    fs::create_dir_all(corpus.join(target))?;
    fs::create_dir_all(&findings)?;
    command("time")
        .arg("--format=took: %e s, with %U s of user and %S s of system CPU time")
        .arg(programs.join(target))
        .arg(format!("-max_total_time={seconds}"))
        .arg(format!("-artifact_prefix={}/{target}-", findings.display()))
        // With this many edges, the entropic schedule takes more time than the inputs do.
        .arg("-entropic=0")
        .args(["-timeout=120", "-print_final_stats=1", "-close_fd_mask=3"])
        .args([corpus.join(target), seeds.join(target)])
        .stderr(File::create(log_of(target))?)
        .spawn()
        .with_context(|| format!("can't start {target}"))
}

/// Builds the targets, and rosmon as `sanitized`, with AddressSanitizer. Gives their folder.
pub fn build_sanitized() -> Result<PathBuf> {
    packages::install(&["g++"])?;
    let tools = in_target("fuzz/tools");
    let cargo_fuzz = tools.join("bin/cargo-fuzz");
    let banner = output_of(command(&cargo_fuzz).arg("--version"));
    if !banner.is_ok_and(|it| it.contains(CARGO_FUZZ_VERSION)) {
        let mut install = cargo();
        install.args(["install", "--locked", "--debug", "cargo-fuzz", "--version"]);
        shell::run(install.args([CARGO_FUZZ_VERSION, "--root"]).arg(&tools))?;
    }
    let host = output_of(command("rustc").args(["--print", "host-tuple"]))?;
    let (host, folder) = (host.trim(), in_target("fuzz/build"));
    shell::run(
        command(cargo_fuzz)
            .args(["fuzz", "build", "--fuzz-dir", "fuzz/.harness"])
            .args(["--features", "harness"])
            .args(["--codegen-units", "64", "--target", host, "--target-dir"])
            .arg(&folder)
            // Sanitizers are still an unstable flag, though stable Rust ships their runtimes.
            .env("RUSTC_BOOTSTRAP", "1")
            // A fix is then tried in a minute or so.
            .env("CARGO_PROFILE_RELEASE_INCREMENTAL", "true")
            .env("CARGO_PROFILE_RELEASE_LTO", "off")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1"),
    )?;
    Ok(folder.join(host).join("release"))
}

#[test]
fn the_targets_are_those_that_cargo_fuzz_builds() {
    let manifest = fs::read_to_string(rosmon_bed::in_checkout("fuzz/.harness/Cargo.toml"));
    let manifest: toml::Table = manifest.unwrap().parse().unwrap();
    let programs = manifest["bin"].as_array().unwrap().iter();
    let names: Vec<_> = programs.map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(names, [&TARGETS[..], &["sanitized"]].concat());
}
