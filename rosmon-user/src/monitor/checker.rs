//! The engine joined to a report: what `run` and `replay` feed.

use std::io::{self, Write};

use super::{Consumer, Reporting, Twin};
use crate::engine::{Engine, News, Status, Unrestorable};
use crate::event::{Demand, Observation, Observer};
use crate::report::{CaptureStats, Executor, Format, Json, Output, Record};
use crate::spec::Severity;

/// How a run ended, leaving out properties of severity `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// No violation, but a property is blind.
    Blind,
    Violated,
}

pub struct Checker {
    /// Only then is `ready` news.
    pub is_live: bool,
    pub recorded_losses: CaptureStats,
    engine: Engine,
    twin: Twin,
    episode: Option<String>,
    format: Box<dyn Format>,
    output: Output,
    /// `None` where `exec` handlers are not to run.
    executor: Option<Executor>,
    reporting: Option<Reporting>,
}

impl Checker {
    pub fn new(
        engine: Engine,
        twin: Twin,
        format: Box<dyn Format>,
        out: impl Write + 'static,
        executor: Option<Executor>,
        reporting: Option<Reporting>,
    ) -> Self {
        Self {
            is_live: false,
            recorded_losses: CaptureStats::default(),
            twin,
            episode: None,
            engine,
            reporting,
            executor,
            format,
            output: Output::new(out),
        }
    }

    /// Writes the summary. A reader that has gone away is no error.
    pub fn finish(mut self, stats: CaptureStats) -> io::Result<Outcome> {
        let properties = self.engine.finish();
        self.report_notices(None);
        self.report(Record::Summary(&properties, stats));
        let written = self.reporting.map(|it| it.write(&properties, stats));
        if let Some(executor) = self.executor {
            executor.finish();
        }
        self.output.finish()?;
        written.transpose()?;
        let any = |status| {
            let mut properties = properties.iter();
            properties.any(|it| it.status == status && it.severity != Severity::Info)
        };
        Ok(if any(Status::Violated) {
            Outcome::Violated
        } else if any(Status::Blind) {
            Outcome::Blind
        } else {
            Outcome::Ok
        })
    }

    fn report(&mut self, record: Record<'_>) {
        self.output.write(|out| self.format.write(record, out));
        self.output.flush();
    }

    fn report_notices(&mut self, cause: Option<Observation<'_>>) {
        let notices = self.engine.take_notices();
        if let Some(reporting) = &mut self.reporting {
            reporting.follow(&mut self.engine, cause, &notices);
        }
        for notice in notices {
            self.report(Record::Notice(&notice));
            if let (News::Violation(alert), None) = (&notice.news, &self.episode) {
                self.episode = Some(alert.property.clone());
            }
            if let (News::Violation(alert), Some(executor)) = (&notice.news, &mut self.executor) {
                for command in &alert.commands {
                    let mut verdict = Vec::new();
                    if Json.write(Record::Notice(&notice), &mut verdict).is_ok() {
                        executor.run(command.clone(), verdict);
                    }
                }
            }
        }
    }
}

impl Observer for Checker {
    fn observe(&mut self, observation: Observation<'_>) {
        self.engine.observe(observation);
        self.report_notices(Some(observation));
        match observation {
            Observation::Ready(time) if self.is_live => {
                self.report(Record::Ready(self.output.wall_time(time)))
            }
            Observation::ClockOffset(nanos) => self.output.set_clock_offset(nanos),
            _ => {}
        }
    }
}

impl Consumer for Checker {
    fn demand(&self) -> &Demand {
        self.engine.demand()
    }

    fn output_closed(&self) -> bool {
        self.output.is_closed()
    }

    fn twin(&self) -> Option<Twin> {
        Some(self.twin.clone())
    }

    fn restore(&mut self, state: &[u8]) -> Option<Result<(), Unrestorable>> {
        Some(self.engine.restore(state))
    }

    fn take_episode(&mut self) -> Option<String> {
        self.episode.take()
    }

    fn note_losses(&mut self, stats: CaptureStats) {
        self.recorded_losses = stats;
    }
}
