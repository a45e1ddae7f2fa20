//! Running other programs from the top of the checkout, in plain view.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rosmon_bed::in_checkout;

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(in_checkout("."));
    command
}

/// The cargo that runs us, as if from a shell.
pub fn cargo() -> Command {
    let mut cargo = command(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` describes xtask in these. Build scripts that watch them would rerun.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Shows the command line, runs it, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    eprintln!("$ {}", line_of(command));
    succeed(command)
}

/// Runs it, and fails unless it succeeds.
pub fn succeed(command: &mut Command) -> Result<()> {
    let line = line_of(command);
    let status = command
        .status()
        .with_context(|| format!("can't run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

pub fn line_of(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words
        .collect::<Vec<_>>()
        .join(" ".as_ref())
        .display()
        .to_string()
}

/// How to run a chore as root, although sudo would hide cargo.
pub fn as_root(chore: &str) -> String {
    format!(r#"sudo -E env "PATH=$PATH" cargo xtask {chore}"#)
}

pub fn npm_install(prefix: &std::path::Path, packages: &[&str]) -> Command {
    let mut npm = command("npm");
    npm.args([
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "--prefix",
    ]);
    npm.arg(prefix).args(packages);
    npm
}
