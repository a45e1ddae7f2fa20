//! The engine joined to a report: what `run` and `replay` feed.

use std::io::{self, Write};

use super::Consumer;
use crate::engine::{Engine, Status};
use crate::event::{Demand, Observation, Observer};
use crate::report::{CaptureStats, Format, Output, Record};
use crate::spec::{Scenario, Severity};

/// How a run ended, leaving out properties of severity `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// No violation, but a property is blind.
    Blind,
    Violated,
}

pub struct Checker {
    engine: Engine,
    format: Box<dyn Format>,
    output: Output,
}

impl Checker {
    pub fn new(scenarios: &[Scenario], format: Box<dyn Format>, out: impl Write + 'static) -> Self {
        Self {
            engine: Engine::new(scenarios),
            format,
            output: Output::new(out),
        }
    }

    /// Writes the summary. A reader that has gone away is no error.
    pub fn finish(mut self, stats: CaptureStats) -> io::Result<Outcome> {
        let properties = self.engine.finish();
        self.report_notices();
        self.report(Record::Summary(&properties, stats));
        self.output.finish()?;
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

    fn report_notices(&mut self) {
        for mut notice in self.engine.take_notices() {
            notice.time = self.output.wall_time(notice.time);
            self.report(Record::Notice(&notice));
        }
    }
}

impl Observer for Checker {
    fn observe(&mut self, observation: Observation<'_>) {
        self.engine.observe(observation);
        self.report_notices();
        match observation {
            Observation::Ready(time) => self.report(Record::Ready(self.output.wall_time(time))),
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
}
