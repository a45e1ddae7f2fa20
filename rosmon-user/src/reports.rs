//! The files of `--report` and `--junit`.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_output::{Document, Kind, Outputs};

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
    /// A bad path shows before the run.
    pub fn claim(&self, outputs: &mut Outputs) -> Result<Vec<Document>> {
        let wanted = [(&self.report, Kind::Report), (&self.junit, Kind::Junit)].into_iter();
        wanted
            .filter_map(|(path, kind)| Some(outputs.document(kind, path.as_ref()?)))
            .collect()
    }
}
