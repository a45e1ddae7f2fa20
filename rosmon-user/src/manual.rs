//! `rosmon completions`, and the man pages that go into the packages.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Arguments;

pub fn print_completions(shell: Shell) -> Result<ExitCode> {
    // The generator panics if its output is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "rosmon", &mut script);
    io::stdout()
        .write_all(&script)
        .context("can't write the completions")?;
    Ok(ExitCode::SUCCESS)
}

pub fn write_man_pages(folder: &Path) -> Result<ExitCode> {
    clap_mangen::generate_to(Arguments::command(), folder)
        .with_context(|| format!("can't write man pages to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
