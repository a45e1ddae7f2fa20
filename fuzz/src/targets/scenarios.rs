//! A scenario's text: parsed, compiled, and run on the traces of its `Test:` section.

use std::slice;

use rosmon_engine::{self, Engine};
use rosmon_files::jsonl::JsonLines;
use rosmon_spec::Surroundings;

pub fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else {
        return;
    };
    let surroundings = Surroundings {
        name: "fuzz.rosmon",
        read: &|_, written| Ok((written.to_owned(), "Const: top: 2".to_owned())),
        ..Surroundings::default()
    };
    match rosmon_spec::parse_within(text, &surroundings, rosmon_engine::fits) {
        Err(mistakes) => {
            assert!(!mistakes.is_empty());
            for mistake in &mistakes {
                let covered = text.get(mistake.span.start..mistake.span.end);
                assert!(covered.is_some(), "{mistake:?} points outside the text");
            }
            // Drawing takes far longer than parsing.
            mistakes[input.len() % mistakes.len()].render("fuzz.rosmon", text);
        }
        Ok(scenario) => {
            for example in &scenario.examples {
                let Ok(mut engine) = Engine::new(slice::from_ref(&scenario)) else {
                    return;
                };
                let lines = example.json_lines.as_bytes();
                let mut lines = JsonLines::new(lines, engine.demand().clone());
                while lines.read_line(&mut engine).expect("in memory").is_some() {}
                engine.finish();
            }
        }
    }
}
