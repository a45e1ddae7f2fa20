//! The report files, and what they need to know beyond the engine set.

use anyhow::Result;
use rosmon_event::Time;
use rosmon_output::Document;
use rosmon_report::{CaptureStats, RunReport};

use super::EngineSet;

pub struct Reporting {
    files: Vec<Document>,
    is_strict: bool,
    span: Option<(Time, Time)>,
}

/// The arguments that rosmon was started with, to say what was checked.
pub fn command_line() -> String {
    let arguments = std::env::args_os().skip(1);
    let arguments: Vec<_> = arguments.map(|it| it.display().to_string()).collect();
    arguments.join(" ")
}

impl Reporting {
    pub fn new(files: Vec<Document>, is_strict: bool) -> Self {
        Self {
            files,
            is_strict,
            span: None,
        }
    }

    pub fn note_time(&mut self, now: Time) {
        self.span = Some((self.span.map_or(now, |(start, _)| start.min(now)), now));
    }

    pub fn write(&self, engines: &EngineSet, stats: CaptureStats) -> Result<()> {
        let (formulas, properties): (Vec<_>, Vec<_>) = engines.endings().into_iter().unzip();
        let report = RunReport {
            command: &command_line(),
            properties: &properties,
            formulas: &formulas,
            episodes: engines
                .episodes
                .as_ref()
                .expect("a report's engines remembers"),
            stats,
            span: self.span,
            is_strict: self.is_strict,
        };
        let results = self.files.iter().map(|file| report.write_to(file));
        results.collect::<Vec<_>>().into_iter().collect()
    }
}
