//! All that a report file tells of a finished run.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::html::write_html;
use super::junit::write_junit;
use super::{CaptureStats, Episodes};
use crate::engine::PropertySummary;
use crate::event::Time;

pub struct Account<'a> {
    /// The command's arguments, to say what was checked.
    pub command: &'a str,
    pub properties: &'a [PropertySummary],
    /// One for each property.
    pub formulas: &'a [String],
    pub episodes: &'a Episodes,
    pub stats: CaptureStats,
    /// The first and the last instant that were observed.
    pub span: Option<(Time, Time)>,
    /// A blind guard counts too.
    pub is_strict: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Html,
    Junit,
}

pub struct ReportFile {
    pub name: String,
    pub file: File,
    pub layout: Layout,
}

impl ReportFile {
    pub fn write(&self, account: &Account<'_>) -> io::Result<()> {
        let mut out = BufWriter::new(&self.file);
        let written = match self.layout {
            Layout::Html => write_html(account, &mut out),
            Layout::Junit => write_junit(account, &mut out),
        };
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", self.name));
        written.and_then(|()| out.flush()).map_err(named)
    }
}

/// A property's row on a page.
#[derive(Serialize)]
pub struct PropertyJson<'a> {
    name: &'a str,
    formula: &'a str,
    severity: &'a str,
    status: &'a str,
    steps: u64,
    violations: u64,
    episodes: u64,
    blind_spells: u64,
    finished: bool,
    finished_instances: usize,
    /// Why it is blind or unchecked, or else why it last was blind.
    reason: Option<&'a str>,
}

impl<'a> PropertyJson<'a> {
    pub fn new(summary: &'a PropertySummary, formula: &'a str) -> Self {
        Self {
            name: &summary.name,
            formula,
            severity: summary.severity.as_str(),
            status: summary.status.as_str(),
            steps: summary.steps,
            violations: summary.violations,
            episodes: summary.episodes,
            blind_spells: summary.blind_spells,
            finished: summary.is_finished,
            finished_instances: summary.finished_instances,
            reason: summary.reason().or(summary.blind_reason.as_deref()),
        }
    }
}
