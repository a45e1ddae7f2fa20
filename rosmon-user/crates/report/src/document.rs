//! Writes a run's report in the format of its file.

use anyhow::Result;
use rosmon_output::{Document, Kind};

use super::html::write_html;
use super::junit::write_junit;
use super::run_report::RunReport;

impl RunReport<'_> {
    /// As JUnit XML if that is its kind, and else as a page.
    pub fn write_to(&self, document: &Document) -> Result<()> {
        let mut text = Vec::new();
        match document.kind {
            Kind::Junit => write_junit(self, &mut text)?,
            _ => write_html(self, &mut text)?,
        }
        document.write(text)
    }
}
