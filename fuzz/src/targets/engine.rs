//! JSON Lines and checkpoints, fed to a property. The input is a byte that picks the property,
//! a byte that picks a moment, and two parts: lines, and a checkpoint's state or nothing.

use std::slice;

use rosmon_engine::Engine;
use rosmon_event::{Observation, Observer};
use rosmon_files::jsonl::{JsonLines, Progress};
use rosmon_report::{Format, Json, Record};
use rosmon_spec::Scenario;

use super::parts;
use crate::probe::assert_json;
use crate::rules::PROPERTIES;

/// A checkpoint's version and its two fingerprints, which no fuzzer would guess.
const HEAD_BYTES: usize = 36;
const CHECKSUM_BYTES: usize = 4;

/// An engine and, from some moment on, a twin that was restored from its checkpoint.
struct Twins<'a> {
    scenario: &'a Scenario,
    engine: Engine,
    twin: Option<Engine>,
    until_twin: Option<u8>,
}

pub fn run(input: &[u8]) {
    let Some((&[choice, moment], rest)) = input.split_first_chunk() else {
        return;
    };
    let [text, state] = parts(rest);
    let scenario = &PROPERTIES[usize::from(choice) % PROPERTIES.len()];
    let mut engine = engine_for(scenario);
    if !state.is_empty() {
        let untouched = engine.checkpoint();
        let mut sealed = [&untouched[..HEAD_BYTES], state].concat();
        sealed.extend(crc32fast::hash(&sealed).to_le_bytes());
        if engine.restore(&sealed).is_err() {
            return assert_eq!(engine.checkpoint(), untouched);
        }
    }
    let mut lines = JsonLines::new(text, engine.demand().clone());
    let mut twins = Twins {
        scenario,
        engine,
        twin: None,
        // A made-up state need only be harmless.
        until_twin: state.is_empty().then_some(moment),
    };
    let mut texts = text.split(|&byte| byte == b'\n');
    while let Some(progress) = lines.read_line(&mut twins).expect("in memory") {
        let line = String::from_utf8_lossy(texts.next().expect("it has read a line"));
        // Beyond what serde_json takes, rosmon takes only Python's bare words.
        let is_python = line.contains("NaN") || line.contains("Infinity");
        if matches!(progress, Progress::Read | Progress::ReadOutOfOrder) && !is_python {
            assert_json(line.trim_start_matches('\u{feff}').trim_end().as_bytes());
        }
    }
    twins.engine.checkpoint();
    twins.engine.finish();
}

fn engine_for(scenario: &Scenario) -> Engine {
    Engine::new(slice::from_ref(scenario)).expect("the cookbook compiles")
}

/// The part of the checkpoint after these lines that an input holds.
pub(crate) fn state_after(scenario: &Scenario, lines: &str) -> Vec<u8> {
    let mut engine = engine_for(scenario);
    let mut lines = JsonLines::new(lines.as_bytes(), engine.demand().clone());
    while lines.read_line(&mut engine).expect("in memory").is_some() {}
    let checkpoint = engine.checkpoint();
    checkpoint[HEAD_BYTES..checkpoint.len() - CHECKSUM_BYTES].to_vec()
}

fn records(engine: &mut Engine, observation: Observation<'_>) -> Vec<String> {
    engine.observe(observation);
    let write = |notice| {
        let mut line = Vec::new();
        Json.write(Record::Notice(notice), &mut line)
            .expect("a vector has room");
        assert_json(&line);
        String::from_utf8(line).expect("JSON is UTF-8")
    };
    let notices = engine.take_notices();
    notices.iter().map(write).collect()
}

impl Observer for Twins<'_> {
    fn observe(&mut self, observation: Observation<'_>) {
        if self.until_twin == Some(0) {
            let twin = self.twin.insert(engine_for(self.scenario));
            assert_eq!(twin.restore(&self.engine.checkpoint()), Ok(()));
        }
        self.until_twin = self.until_twin.and_then(|it| it.checked_sub(1));
        let told = records(&mut self.engine, observation);
        if let Some(twin) = &mut self.twin {
            assert_eq!(records(twin, observation), told);
        }
    }
}
