//! The linters and type checkers, for each language in the checkout.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_bed::{Ros, Ros2, in_checkout, in_target, output_of};

use crate::jobs::Log;
use crate::shell::{cargo, command, npm_install};

/// Pinned, so that a new release's new rules fail nobody's unchanged code.
const PYTHON_LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const SCRIPT_LINTERS: [&str; 2] = ["@biomejs/biome@2.6.11", "typescript@7.1.2"];

pub fn rust(log: &Log) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(cargo().args([subcommand, "--version"])).is_err() {
            log.run(command("rustup").args(["component", "add", component]))?;
        }
    }
    log.run(cargo().args(["fmt", "--all", "--check"]))?;
    log.run(
        cargo()
            .args(["clippy", "--workspace", "--all-targets", "--all-features"])
            .args(["--", "-D", "warnings"]),
    )
}

pub fn python(log: &Log) -> Result<()> {
    let venv = in_target("linters");
    let tool = |name: &str| command(venv.join("bin").join(name));
    if !venv.join("bin/pip").exists() {
        log.run(command("/usr/bin/python3").args(["-m", "venv"]).arg(&venv))?;
    }
    log.run(
        tool("pip")
            .args(["install", "--quiet", "--disable-pip-version-check"])
            .args(PYTHON_LINTERS),
    )?;
    let files = sources("*.py")?;
    log.run(tool("ruff").arg("check").args(&files))?;
    log.run(tool("ruff").args(["format", "--check"]).args(&files))?;
    log.run(tool("mypy").args(&files))
}

/// The pages' JavaScript and style sheets.
pub fn scripts(log: &Log) -> Result<()> {
    let prefix = in_target("script-linters");
    log.run(&mut npm_install(&prefix, &SCRIPT_LINTERS))?;
    let tool = |name: &str| {
        let mut tool = command(prefix.join("node_modules/.bin").join(name));
        tool.current_dir(in_checkout("rosmon-user/assets"));
        tool
    };
    log.run(tool("biome").args(["ci", "--error-on-warnings"]))?;
    log.run(&mut tool("tsc"))
}

pub fn cpp(log: &Log) -> Result<()> {
    let (files, c_files) = (sources("*.cpp")?, sources("*.c")?);
    log.run(
        command("cppcheck")
            .args(["--quiet", "--std=c++17", "--error-exitcode=1"])
            .arg("--enable=warning,style,performance,portability")
            .args(files.iter().chain(&c_files)),
    )?;
    // The compiler's warnings are errors, and the tests will find these built.
    let ros = Ros::find()?;
    for file in files {
        ros.build(&in_checkout(".").join(file))?;
    }
    for file in c_files {
        Ros2::Jazzy.build(&in_checkout(".").join(file))?;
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
