//! What the checker remembers for the report files, and only if there are any.

use std::io;

use crate::engine::{Engine, Notice, PropertySummary};
use crate::event::{Observation, Time};
use crate::report::{Account, CaptureStats, Episodes, Layout, ReportFile, Window};
use crate::spec::Scenario;

pub struct Reporting {
    files: Vec<ReportFile>,
    is_strict: bool,
    formulas: Vec<String>,
    windows: Vec<Window>,
    episodes: Episodes,
    span: Option<(Time, Time)>,
}

impl Reporting {
    /// `engine` runs `scenarios`.
    pub fn new(
        files: Vec<ReportFile>,
        is_strict: bool,
        scenarios: &[Scenario],
        engine: &mut Engine,
    ) -> Self {
        let properties = || scenarios.iter().flat_map(|it| &it.properties);
        let draws = files.iter().any(|it| it.layout == Layout::Html);
        let drawn = properties().filter(|_| draws);
        Self {
            files,
            is_strict,
            formulas: properties().map(|it| it.text.clone()).collect(),
            windows: drawn.map(|it| Window::new(it, engine)).collect(),
            episodes: Episodes::default(),
            span: None,
        }
    }

    /// After `engine` has taken `observation`, or else has finished.
    pub fn follow(
        &mut self,
        engine: &mut Engine,
        observation: Option<Observation<'_>>,
        notices: &[Notice],
    ) {
        let event = match &observation {
            Some(Observation::Event(event)) => Some(event),
            _ => None,
        };
        if matches!(
            observation,
            Some(Observation::Event(_) | Observation::Tick(_))
        ) {
            let now = engine.now();
            self.span = Some((self.span.map_or(now, |(start, _)| start.min(now)), now));
        }
        self.episodes
            .follow(engine, &mut self.windows, event, notices);
    }

    pub fn write(&self, properties: &[PropertySummary], stats: CaptureStats) -> io::Result<()> {
        let arguments = std::env::args_os().skip(1);
        let arguments: Vec<_> = arguments.map(|it| it.display().to_string()).collect();
        let account = Account {
            command: &arguments.join(" "),
            properties,
            formulas: &self.formulas,
            episodes: &self.episodes,
            stats,
            span: self.span,
            is_strict: self.is_strict,
        };
        let results = self.files.iter().map(|file| file.write(&account));
        results.collect::<Vec<_>>().into_iter().collect()
    }
}
