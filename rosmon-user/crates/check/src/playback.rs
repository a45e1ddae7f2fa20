//! A trace held in memory, read and judged as `rosmon replay` does a file.

use std::slice;

use rosmon_engine::{Engine, Notice, PropertySummary, TooLarge};
use rosmon_files::jsonl::{JsonLines, Progress};
use rosmon_spec::Scenario;

pub struct Playback {
    pub summaries: Vec<PropertySummary>,
    pub notices: Vec<Notice>,
    /// What is wrong with each line that can't be read.
    pub bad_lines: Vec<String>,
}

/// The engine only names the programs of `exec`; nothing here runs them.
pub fn play(scenario: &Scenario, json_lines: &str) -> Result<Playback, TooLarge> {
    let mut engine = Engine::new(slice::from_ref(scenario))?;
    let mut lines = JsonLines::new(json_lines.as_bytes(), engine.demand().clone());
    let mut bad_lines = Vec::new();
    while let Ok(Some(progress)) = lines.read_line(&mut engine) {
        if let Progress::Bad(error) = progress {
            bad_lines.push(format!("line {}: {error}", lines.line_number()));
        }
    }
    Ok(Playback {
        summaries: engine.finish(),
        notices: engine.take_notices(),
        bad_lines,
    })
}
