//! Finds, reads and checks the scenario files named on the command line.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::engine;
use crate::report::{diagnose, printable};
use crate::spec::{self, Scenario};

const MAX_LISTED_MISTAKES: usize = 100;

/// The scenario files that these files and folders stand for, each once.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path)?);
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(fs::canonicalize(file).unwrap_or_else(|_| file.clone())));
    Ok(files)
}

/// Reports every file's mistakes on stderr before it gives up.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Scenario>> {
    Ok(load_with_texts(paths)?.0)
}

/// A scenario's name, which is its file's unless another has that too, and its text.
type Written = (String, String);

pub fn load_with_texts(paths: &[PathBuf]) -> Result<(Vec<Scenario>, Vec<Written>)> {
    let files = find(paths)?;
    let (mut scenarios, mut texts) = (Vec::new(), Vec::<Written>::new());
    for file in &files {
        match load_file(file) {
            Ok((scenario, text)) => {
                let mut name = file.file_stem().unwrap_or_default().display().to_string();
                while texts.iter().any(|(taken, _)| *taken == name) {
                    name.push('_');
                }
                scenarios.push(scenario);
                texts.push((name, text));
            }
            Err(error) => diagnose(format_args!("{error:#}")),
        }
    }
    ensure!(
        scenarios.len() == files.len(),
        "a scenario can't be loaded, so nothing was checked"
    );
    qualify_shared_names(&mut scenarios, &files);
    Ok((scenarios, texts))
}

/// The file itself, or a folder's `.rosmon` files in the order of their names.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files: Vec<PathBuf> = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("can't list {}", path.display()))?;
    files.retain(|file| {
        // Editors and macOS leave hidden files with the same ending.
        let is_hidden = file
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden
            && file
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("rosmon"))
    });
    ensure!(
        !files.is_empty(),
        "{} holds no .rosmon file",
        path.display()
    );
    files.sort();
    Ok(files)
}

fn load_file(path: &Path) -> Result<(Scenario, String)> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(spec::MAX_FILE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .with_context(|| format!("can't read {name}"))?;
    ensure!(
        bytes.len() <= spec::MAX_FILE_BYTES,
        "{name} is too large: a scenario is at most {} bytes",
        spec::MAX_FILE_BYTES
    );
    let Ok(text) = String::from_utf8(bytes) else {
        bail!("{name} is not UTF-8 text; save it again as UTF-8");
    };
    let parsed = spec::parse_within(&text, engine::fits).or_else(|mistakes| {
        let mut stderr = io::stderr().lock();
        for mistake in mistakes.iter().take(MAX_LISTED_MISTAKES) {
            for line in mistake.render(&name, &text).lines().chain([""]) {
                writeln!(stderr, "{}", printable(line))?;
            }
        }
        match mistakes.len() {
            1 => bail!("{name} has a mistake"),
            count => bail!("{name} has {count} mistakes"),
        }
    });
    Ok((parsed?, text))
}

/// A name that several files use gets its file's in front: `crossroads:V1`.
fn qualify_shared_names(scenarios: &mut [Scenario], files: &[PathBuf]) {
    let mut uses = HashMap::<String, usize>::new();
    for property in scenarios.iter().flat_map(|scenario| &scenario.properties) {
        *uses.entry(property.name.clone()).or_default() += 1;
    }
    for (scenario, file) in scenarios.iter_mut().zip(files) {
        let namesakes = files.iter().filter(|it| it.file_stem() == file.file_stem());
        let prefix = match file.file_stem() {
            Some(stem) if namesakes.count() == 1 => stem.display(),
            _ => file.as_os_str().display(),
        };
        for property in &mut scenario.properties {
            if uses.get(&property.name) > Some(&1) {
                property.name = format!("{prefix}:{}", property.name);
            }
        }
    }
}
