//! Jobs that run at the same time, without mixing their output.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use rosmon_bed::in_target;

use crate::shell;

pub type Job<'a> = (&'a str, &'a (dyn Fn(&Log) -> Result<()> + Sync));

/// Takes all that one job's commands print.
pub struct Log(File);

impl Log {
    /// Fails unless the command succeeds.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        writeln!(&self.0, "$ {}", shell::line_of(command))?;
        shell::succeed(
            command
                .stdout(self.0.try_clone()?)
                .stderr(self.0.try_clone()?),
        )
    }
}

/// Prints each job's log as that job ends, and fails if any of them did.
pub fn side_by_side(jobs: &[Job<'_>]) -> Result<()> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(jobs.iter().map(|&job| scope.spawn(move || run(job))));
        all(threads
            .into_iter()
            .map(|it| it.join().expect("a job does not panic")))
    })
}

fn run((name, job): Job<'_>) -> Result<()> {
    let folder = in_target("logs");
    fs::create_dir_all(&folder)?;
    let path = folder.join(name.replace(' ', "-") + ".log");
    eprintln!("Started {name}; follow {}", path.display());
    let started = Instant::now();
    let result = job(&Log(File::create(&path)?));
    let outcome = if result.is_ok() { "done" } else { "FAILED" };
    println!(
        "{}== {name}: {outcome} after {} s",
        String::from_utf8_lossy(&fs::read(path)?),
        started.elapsed().as_secs()
    );
    result
}

/// Goes on after a failure, so that one run shows them all.
pub fn all(results: impl Iterator<Item = Result<()>>) -> Result<()> {
    let errors = Vec::from_iter(results.filter_map(Result::err).map(|it| format!("{it:#}")));
    ensure!(errors.is_empty(), errors.join("\n"));
    Ok(())
}
