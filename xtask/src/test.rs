//! `cargo xtask test`: the linters and the tests, side by side.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::{Ros2, is_root, output_of};
use serde_json::Value;

use crate::jobs::{self, Log};
use crate::shell::{as_root, cargo, command};
use crate::{lint, oracles, packages};

const PACKAGES: &[&str] = &[
    "cppcheck",
    "git",
    "libfastrtps-dev",
    "libpython3.11",
    "nftables",
    "openssl",
    "python3-venv",
    "python3-diagnostic-msgs",
    "python3-tf2",
    "python3-tf2-msgs",
    "systemd",
    "tcpdump",
    "wireshark-common",
];
/// They read rosmon's pages and reports.
const READERS: &[&str] = &[
    "chromium",
    "chromium-driver",
    "curl",
    "firefox-esr",
    "prometheus",
    "prometheus-alertmanager",
    "python3-junitparser",
    "python3-selenium",
];
/// They mostly wait for nodes, so more of them run at once than there are cores.
const LIVE_THREADS: &str = "--test-threads=8";

#[derive(clap::Args)]
pub struct Arguments {
    /// Also run what only packaging or a rare pair of client libraries can break
    #[arg(long)]
    full: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        is_root(),
        "the tests need root, to install packages, make network namespaces and load eBPF. Run:\n    {}",
        as_root("test")
    );
    let build = |log: &Log| log.run(&mut build_tests());
    jobs::side_by_side(&[("installing", &|_| install()), ("building", &build)])?;

    let (live, others): (Vec<_>, Vec<_>) = suites()?.into_iter().partition(|it| it.name == "live");
    ensure!(!live.is_empty(), "cargo has built no live tests");
    let scope = Vec::from_iter(arguments.full.then_some("--include-ignored"));
    let run_each = |suites: &[Suite], flags: &[&str], log: &Log| {
        jobs::all((suites.iter()).map(|it| log.run(it.command().args(&scope).args(flags))))
    };
    let linters = [lint::rust, lint::python, lint::scripts, lint::cpp];
    jobs::side_by_side(&[
        ("the live tests", &|log| {
            run_each(&live, &[LIVE_THREADS], log)
        }),
        ("the other tests", &|log| run_each(&others, &[], log)),
        ("the linters", &|log| {
            jobs::all(linters.iter().map(|lint| lint(log)))
        }),
    ])
}

fn install() -> Result<()> {
    packages::install(&[&packages::for_tests(), PACKAGES, READERS].concat())?;
    if output_of(command("npm").arg("--version")).is_err() {
        packages::install(&["npm"])?;
    }
    Ros2::ALL.into_iter().try_for_each(Ros2::install)?;
    oracles::install()
}

fn build_tests() -> Command {
    let mut cargo = cargo();
    cargo.args(["test", "--workspace", "--locked", "--no-run"]);
    cargo
}

/// One program of tests. Cargo would run them one after the other.
struct Suite {
    name: String,
    program: PathBuf,
    package_folder: PathBuf,
}

impl Suite {
    fn command(&self) -> Command {
        let mut command = command(&self.program);
        command.current_dir(&self.package_folder);
        command
    }
}

fn suites() -> Result<Vec<Suite>> {
    let messages = output_of(build_tests().arg("--message-format=json"))?;
    let messages: Vec<Value> =
        (messages.lines().map(serde_json::from_str)).collect::<Result<_, _>>()?;
    let tests = messages.iter().filter(|it| it["profile"]["test"] == true);
    let suite = |message: &Value| {
        Some(Suite {
            name: message["target"]["name"].as_str()?.to_owned(),
            program: message["executable"].as_str()?.into(),
            package_folder: Path::new(message["manifest_path"].as_str()?)
                .parent()?
                .into(),
        })
    };
    (tests.map(suite).collect::<Option<_>>()).context("cargo names no program for a test")
}
