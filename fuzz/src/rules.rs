//! The scenarios that seeds are made of, and that the `engine` target runs.

use std::fs;
use std::sync::LazyLock;

use rosmon_spec::{self, Scenario};

use crate::in_checkout;

/// The cookbook, the guards, and rules with the kinds of memory that those lack.
pub static TEXTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folders = ["fuzz", "specs", "specs/guards"].into_iter();
    let entries = folders.flat_map(|it| fs::read_dir(in_checkout(it)).expect(it));
    let mut files: Vec<_> = entries.map(|it| it.expect("a file").path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "rosmon"));
    files.sort();
    let read = |file| fs::read_to_string(file).expect("a scenario");
    files.iter().map(read).collect()
});

/// Each property alone, which is quick to compile, with its file's traces.
pub static PROPERTIES: LazyLock<Vec<Scenario>> = LazyLock::new(|| {
    let mut singles = Vec::new();
    for text in &*TEXTS {
        let scenario = rosmon_spec::parse(text).expect(text);
        singles.extend(scenario.properties.iter().map(|property| Scenario {
            properties: vec![property.clone()],
            examples: scenario.examples.clone(),
            ..Scenario::default()
        }));
    }
    singles
});
