//! `cargo xtask test`: the linters, then every test.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rosmon_bed::{Ros, in_checkout, in_target, is_root, output_of};

use crate::shell::{self, as_root, cargo, command};
use crate::{oracles, packages};

const PACKAGES: &[&str] = &[
    "cppcheck",
    "git",
    "nftables",
    "python3-venv",
    "systemd",
    "tcpdump",
    "wireshark-common",
];
/// They read rosmon's pages and reports.
const READERS: &[&str] = &[
    "chromium",
    "chromium-driver",
    "curl",
    "prometheus",
    "prometheus-alertmanager",
    "python3-junitparser",
    "python3-selenium",
];
/// Pinned, so that a new release's new rules fail nobody's unchanged code.
const PYTHON_LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const SCRIPT_LINTERS: [&str; 2] = ["@biomejs/biome@2.6.11", "typescript@7.1.2"];

pub fn run() -> Result<()> {
    ensure!(
        is_root(),
        "the tests need root, to install packages, make network namespaces and load eBPF. Run:\n    {}",
        as_root("test")
    );
    packages::install(&[&packages::for_tests(), PACKAGES, READERS].concat())?;
    oracles::install()?;
    lint_rust()?;
    lint_python()?;
    lint_scripts()?;
    lint_cpp()?;
    shell::run(cargo().args(["test", "--workspace", "--locked", "--no-fail-fast"]))
}

fn lint_rust() -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(cargo().args([subcommand, "--version"])).is_err() {
            shell::run(command("rustup").args(["component", "add", component]))?;
        }
    }
    shell::run(cargo().args(["fmt", "--all", "--check"]))?;
    shell::run(
        cargo()
            .args(["clippy", "--workspace", "--all-targets", "--all-features"])
            .args(["--", "-D", "warnings"]),
    )
}

fn lint_python() -> Result<()> {
    let venv = in_target("linters");
    let tool = |name: &str| command(venv.join("bin").join(name));
    if !venv.join("bin/pip").exists() {
        shell::run(command("/usr/bin/python3").args(["-m", "venv"]).arg(&venv))?;
    }
    shell::run(
        tool("pip")
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(PYTHON_LINTERS),
    )?;
    let files = sources("*.py")?;
    shell::run(tool("ruff").arg("check").args(&files))?;
    shell::run(tool("ruff").args(["format", "--check"]).args(&files))?;
    shell::run(tool("mypy").args(&files))
}

/// The pages' JavaScript and style sheets.
fn lint_scripts() -> Result<()> {
    if output_of(command("npm").arg("--version")).is_err() {
        packages::install(&["npm"])?;
    }
    let prefix = in_target("script-linters");
    shell::run(
        command("npm")
            .args([
                "install",
                "--no-audit",
                "--no-fund",
                "--ignore-scripts",
                "--prefix",
            ])
            .arg(&prefix)
            .args(SCRIPT_LINTERS),
    )?;
    let tool = |name: &str| {
        let mut tool = command(prefix.join("node_modules/.bin").join(name));
        tool.current_dir(in_checkout("rosmon-user/assets"));
        tool
    };
    shell::run(tool("biome").args(["ci", "--error-on-warnings"]))?;
    shell::run(&mut tool("tsc"))
}

fn lint_cpp() -> Result<()> {
    let files = sources("*.cpp")?;
    shell::run(
        command("cppcheck")
            .args(["--quiet", "--std=c++17", "--error-exitcode=1"])
            .arg("--enable=warning,style,performance,portability")
            .args(&files),
    )?;
    // The compiler's warnings are errors, and the tests will find these built.
    let ros = Ros::find()?;
    for file in files {
        eprintln!("Building {}", file.display());
        ros.build(&in_checkout(".").join(file))?;
    }
    Ok(())
}

/// The matching files that git tracks, or would.
fn sources(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut git = command("git");
    git.args(["ls-files", "--cached", "--others", "--exclude-standard"]);
    let names = output_of(git.arg(pattern))?;
    Ok(names.lines().map(PathBuf::from).collect())
}
