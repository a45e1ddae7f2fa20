//! Runs the binary on files in a folder of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const SPEED_LIMIT: &str = "Source: topic: t  Var: x: t.x  Property: ltl: [] x <= 16";

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    /// Holds the scenario `s.rosmon` and the recording `r.jsonl`.
    pub fn new(scenario: &str, recording: impl AsRef<[u8]>) -> Self {
        Self(TempDir::new().unwrap())
            .with("s.rosmon", scenario)
            .with("r.jsonl", recording)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The recording is on its standard input too.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rosmon"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env("TZ", "CST-8")
            .stdin(File::open(self.0.path().join("r.jsonl")).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        let output = self.command(arguments).output().unwrap();
        Finished {
            status: output.status.code().expect("no signal ends it"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

pub fn replay(scenario: &str, recording: impl AsRef<[u8]>) -> Finished {
    Folder::new(scenario, recording).run("replay r.jsonl s.rosmon --json")
}

/// Lone messages on `/t`, one for each value of `x`.
pub fn values_of_x(values: &[&str]) -> String {
    let line = |x: &&str| format!("{{\"message\":{{\"t\":{{\"x\":{x}}}}}}}\n");
    values.iter().map(line).collect()
}

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn records(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).expect(line);
        self.stdout.lines().map(parse).collect()
    }

    /// One key of every record that has it.
    pub fn each(&self, key: &str) -> Value {
        self.records()
            .iter()
            .filter_map(|record| record.get(key).cloned())
            .collect()
    }

    /// One key of every property in the summary, which comes last.
    pub fn column(&self, key: &str) -> Value {
        let summary = self.records().pop().expect(&self.stderr);
        let properties = summary["properties"].as_array().unwrap();
        properties.iter().map(|it| it[key].clone()).collect()
    }
}
