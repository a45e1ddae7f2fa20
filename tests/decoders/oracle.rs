//! Runs the programs that say what the right answers are.

use std::io::{Seek, Write};
use std::process::Command;

use rosmon_bed::{Ros2, in_checkout};
use serde::de::DeserializeOwned;

pub fn python(script: &str) -> Command {
    script_under(Command::new("/usr/bin/python3"), script)
}

pub fn ros2_python(script: &str) -> Command {
    script_under(Command::new(Ros2::Jazzy.python().unwrap()), script)
}

fn script_under(mut command: Command, script: &str) -> Command {
    command.arg("-B");
    command.arg(in_checkout("tests/decoders").join(script));
    command
}

pub fn output(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    let output = command.stdin(stdin).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    output.stdout
}

pub fn records<Record: DeserializeOwned>(command: &mut Command) -> Vec<Record> {
    serde_json::Deserializer::from_slice(&output(command, b""))
        .into_iter()
        .map(Result::unwrap)
        .collect()
}
