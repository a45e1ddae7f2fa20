//! Runs many properties over one trace in one process.

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;
use rosmon_bed::in_target;
use serde_json::{Value, json};

pub const ATOMS: [&str; 3] = ["p", "q", "r"];

/// Steps are this many seconds apart or more, so that each verdict is an episode of its own.
pub const TICK: usize = 10;

/// The truth of each atom.
pub type Letter = [bool; 3];

/// A letter is the `register` of a node whose name spells it. `tick` is true of all.
const DECLARATIONS: &str = "
    Source: node: /n1?? as with_p, /n?1? as with_q, /n??1 as with_r, /n??? as anyone
    Event: p: with_p.register  q: with_q.register  r: with_r.register  tick: anyone.register
    Property:";

/// One formula, as rosmon and as an oracle write it.
pub struct Formula {
    pub ours: String,
    pub theirs: String,
}

pub fn random_letters(random: &mut Rng, length: usize) -> Vec<Letter> {
    let odds = ATOMS.map(|_| random.u8(2..7));
    (0..length)
        .map(|_| odds.map(|odds| random.u8(..8) < odds))
        .collect()
}

/// A program that `cargo xtask test` has installed.
pub fn oracle(path: &str) -> Command {
    let program = in_target("oracles").join(path);
    assert!(
        program.exists(),
        "{} is missing; `cargo xtask test` installs it",
        program.display()
    );
    Command::new(program)
}

pub fn output(command: &mut Command, input: &str) -> String {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let output = command.stdin(stdin).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    // rosmon's status is 1 after a violation, and 3 if a rule was not checked.
    assert!(
        matches!(output.status.code(), Some(0 | 1 | 3)) && errors.is_empty(),
        "{command:?} failed:\n{errors}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// What `rosmon replay --json` prints.
pub fn records(scenario: &str, recording: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("batch.rosmon");
    fs::write(&file, scenario).unwrap();
    let mut rosmon = Command::new(env!("CARGO_BIN_EXE_rosmon"));
    let printed = output(rosmon.args(["replay", "--json", "-"]).arg(&file), recording);
    let parse = |line| serde_json::from_str(line).unwrap();
    printed.lines().map(parse).collect()
}

/// For each property, the ticks of its verdicts, and whether each was a validation.
/// A tick with no letter has no step.
pub fn replay(properties: &[String], ticks: &[Option<Letter>]) -> Vec<Vec<(usize, bool)>> {
    let line = |(tick, letter): (usize, &Option<Letter>)| {
        let [p, q, r] = (*letter)?.map(u8::from);
        let node = format!("/n{p}{q}{r}");
        let event = json!({"time": tick * TICK, "node_event": {"type": "register", "node": node}});
        Some(format!("{event}\n"))
    };
    let recording: String = ticks.iter().enumerate().filter_map(line).collect();
    let scenario = format!("{DECLARATIONS}\n{}", properties.join("\n"));
    let records = records(&scenario, &recording);
    let mut verdicts = vec![Vec::new(); properties.len()];
    for record in records
        .iter()
        .filter(|record| record["type"] == "violation")
    {
        let number: usize = record["property"].as_str().unwrap()[1..].parse().unwrap();
        let tick = record["time"].as_f64().unwrap() as usize / TICK;
        verdicts[number - 1].push((tick, record["verdict"] == "validation"));
    }
    for (index, verdicts) in verdicts.iter().enumerate() {
        let summary = &records[records.len() - 1]["properties"][index];
        assert_eq!(
            summary["violations"],
            verdicts.len(),
            "{}",
            properties[index]
        );
        assert_ne!(summary["status"], "blind", "{}", properties[index]);
    }
    verdicts
}
