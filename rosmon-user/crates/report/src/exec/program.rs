//! Whether a handler's program is there, and the variables that it gets.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::fs::{Access, access};
use serde_json::Value;

/// The kernel refuses to start a program with a variable of 128 KiB.
const MAX_VALUE_BYTES: usize = 8 << 10;

/// As the user that this process runs as.
pub fn ensure_runnable(program: &str) -> Result<()> {
    let folders = std::env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let candidates: Vec<PathBuf> = match program.contains('/') {
        true => vec![program.into()],
        false => std::env::split_paths(&folders)
            .map(|it| it.join(program))
            .collect(),
    };
    let can_run = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let hint = match program.contains(' ') {
        true => ". Give each argument as a string of its own",
        false => "",
    };
    ensure!(
        candidates.iter().any(|it| can_run(it)),
        "`exec` names the program `{program}`, which does not exist or can't be run by the handlers' user{hint}"
    );
    Ok(())
}

/// The plain keys of a violation's record as `ROSMON_NODE` and so on, its values as
/// `ROSMON_VALUE_SPEED` and its `$` parameters as `ROSMON_BINDING_ID`.
pub fn variables_of(verdict: &str) -> Vec<(String, String)> {
    let record: Value = serde_json::from_str(verdict).unwrap_or_default();
    let groups = [
        ("", &record),
        ("VALUE_", &record["values"]),
        ("BINDING_", &record["binding"]),
    ];
    let mut variables = Vec::new();
    for (prefix, group) in groups {
        for (key, value) in group.as_object().into_iter().flatten() {
            let mut text = match value {
                Value::String(text) => text.replace('\0', "\u{fffd}"),
                Value::Number(_) | Value::Bool(_) => value.to_string(),
                Value::Null | Value::Array(_) | Value::Object(_) => continue,
            };
            text.truncate(text.floor_char_boundary(MAX_VALUE_BYTES));
            let words = key.split(|it: char| !it.is_alphanumeric());
            let words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
            variables.push((
                format!("ROSMON_{prefix}{}", words.join("_").to_uppercase()),
                text,
            ));
        }
    }
    variables
}
