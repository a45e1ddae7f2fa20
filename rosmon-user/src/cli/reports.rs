//! The files of `--report` and `--junit`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::record::create_private;
use crate::report::{Layout, ReportFile};

#[derive(clap::Args)]
pub struct Reports {
    /// At the end, write a page with the summary, and a chart and plots of each episode
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// At the end, write JUnit XML, with a test case for each property
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Reports {
    /// They are emptied at once: a bad path shows before the run, and no older result outlives it.
    pub fn create(&self) -> Result<Vec<ReportFile>> {
        ensure!(
            self.report.is_none() || self.report != self.junit,
            "--report and --junit name the same file"
        );
        let wanted = [(&self.report, Layout::Html), (&self.junit, Layout::Junit)];
        let wanted = wanted.into_iter();
        wanted
            .filter_map(|(path, layout)| Some(create(path.as_ref()?, layout)))
            .collect()
    }
}

fn create(path: &Path, layout: Layout) -> Result<ReportFile> {
    let name = path.display().to_string();
    let mut first = [b'<'];
    if path.is_file() {
        // If it can't be read, creating it says what is wrong.
        let _ = File::open(path).and_then(|mut file| file.read(&mut first));
    }
    ensure!(
        first == *b"<",
        "{name} holds something that is no report, so it is not overwritten; name another file"
    );
    // As for /dev/stdout, which is a link.
    let file = match path.starts_with("/dev") && !path.starts_with("/dev/shm") {
        true => File::create(path),
        false => create_private(path),
    };
    let file = file.with_context(|| format!("can't create {name}"))?;
    Ok(ReportFile { name, file, layout })
}
