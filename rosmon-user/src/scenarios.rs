//! Finds, reads and checks the scenario files named on the command line.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rosmon_event::printable;
use rosmon_report::diagnose;
use rosmon_spec::{self, Scenario, Surroundings};

const MAX_LISTED_MISTAKES: usize = 100;
const MAX_FOLDERS: usize = 10_000;

/// The scenario files that these files and folders stand for, each once.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    for path in paths {
        let is_empty = files_at(path)?.is_empty();
        ensure!(!is_empty, "{} holds no .rosmon file", path.display());
    }
    find_any(paths)
}

/// A folder may be empty.
pub fn find_any(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path)?);
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(fs::canonicalize(file).unwrap_or_else(|_| file.clone())));
    Ok(files)
}

/// Without those that another of them includes, whose rules would run twice. Files that include
/// each other stay, so that they are refused.
pub fn outermost(files: &[PathBuf]) -> Vec<PathBuf> {
    let included = |file: &PathBuf| {
        // A pipe can be read only once.
        let text = file.is_file().then(|| read_text(file).ok()).flatten();
        let name = full_name(file);
        let inner = rosmon_spec::included_by(&text.unwrap_or_default(), &surroundings(&name, &[]));
        (name, inner)
    };
    let included: HashMap<_, _> = files.iter().map(included).collect();
    let includes = |outer: &String, inner| included[outer].contains(inner);
    let inner: HashSet<_> = (included.iter())
        .flat_map(|(outer, inner)| inner.iter().map(move |it| (outer, it)))
        .filter(|(outer, inner)| included.contains_key(*inner) && !includes(inner, outer))
        .map(|(_, inner)| inner)
        .collect();
    let files = files.iter().filter(|it| !inner.contains(&full_name(it)));
    files.cloned().collect()
}

fn full_name(file: &Path) -> String {
    let full = fs::canonicalize(file);
    full.as_deref().unwrap_or(file).display().to_string()
}

fn surroundings<'a>(name: &'a str, settings: &'a [(String, String)]) -> Surroundings<'a> {
    Surroundings {
        name,
        read: &read_included,
        settings,
    }
}

fn read_included(from: &str, written: &str) -> Result<(String, String), String> {
    let path = Path::new(from).with_file_name("").join(written);
    if path.exists() && !path.is_file() {
        return Err(format!("{} is no plain file", path.display()));
    }
    let text = read_text(&path).map_err(|error| format!("{error:#}"))?;
    Ok((full_name(&path), text))
}

/// Why a file can't be loaded.
pub struct Fault {
    error: anyhow::Error,
    /// The first of its mistakes, on one line.
    first_mistake: Option<String>,
    /// Each mistake with the line that it stands in.
    listing: String,
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self {
            error,
            first_mistake: None,
            listing: String::new(),
        }
    }
}

impl Fault {
    pub fn brief(&self) -> String {
        match &self.first_mistake {
            Some(mistake) => format!("{}, starting at {mistake}", self.error),
            None => format!("{:#}", self.error),
        }
    }
}

/// Reports every file's mistakes on stderr.
pub fn give_up(faults: &[Fault]) -> anyhow::Error {
    for fault in faults {
        for line in fault.listing.lines() {
            let _ = writeln!(io::stderr(), "{}", printable(line));
        }
        diagnose(format_args!("{:#}", fault.error));
    }
    anyhow!("a scenario can't be loaded, so nothing was checked")
}

/// A scenario's name, which is its file's unless another has that too, and its text.
type Written = (String, String);

/// `constants` override those in the files.
pub fn load(
    files: &[PathBuf],
    constants: &[(String, String)],
) -> Result<(Vec<Scenario>, Vec<Written>), Vec<Fault>> {
    let (mut scenarios, mut texts, mut faults) = (Vec::new(), Vec::<Written>::new(), Vec::new());
    for file in files {
        match load_file(file, constants) {
            Ok((scenario, text)) => {
                let mut name = file.file_stem().unwrap_or_default().display().to_string();
                while texts.iter().any(|(taken, _)| *taken == name) {
                    name.push('_');
                }
                scenarios.push(scenario);
                texts.push((name, text));
            }
            Err(fault) => faults.push(fault),
        }
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    qualify_shared_names(&mut scenarios, files);
    Ok((scenarios, texts))
}

pub fn has_ending(file: &Path) -> bool {
    (file.extension()).is_some_and(|it| it.eq_ignore_ascii_case("rosmon"))
}

/// The file itself, or the `.rosmon` files in a folder and below it. Each folder's own come
/// before its subfolders', in the order of their names.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![path.to_owned()], HashSet::new());
    while let Some(folder) = folders.pop() {
        let unlistable = || format!("can't list {}", folder.display());
        // A link may lead back up.
        if !seen.insert(fs::canonicalize(&folder).with_context(unlistable)?) {
            continue;
        }
        ensure!(
            seen.len() <= MAX_FOLDERS,
            "{} has more than {MAX_FOLDERS} subfolders; name those that hold the scenarios",
            path.display()
        );
        let mut entries: Vec<PathBuf> = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .with_context(unlistable)?;
        // Editors and macOS leave hidden files with the same ending.
        entries.retain(|entry| {
            (entry.file_name()).is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
        });
        entries.sort();
        let (inner, own): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| it.is_dir());
        let is_below = folder != path;
        let is_scenario = |file: &PathBuf| has_ending(file) && !(is_below && is_guard(file));
        files.extend(own.into_iter().filter(is_scenario));
        folders.extend(inner.into_iter().rev());
    }
    Ok(files)
}

/// The cookbook has the built-in guards in a subfolder. Those run by `--guards`, and only once.
fn is_guard(file: &Path) -> bool {
    let mut guards = rosmon_spec::GUARDS.iter();
    let guard = guards.find(|(name, _)| file.file_stem().is_some_and(|stem| stem == *name));
    guard.is_some_and(|(_, text)| read_text(file).is_ok_and(|own| own == *text))
}

fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(rosmon_spec::MAX_FILE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .with_context(|| format!("can't read {name}"))?;
    ensure!(
        bytes.len() <= rosmon_spec::MAX_FILE_BYTES,
        "{name} is too large: a scenario is at most {} bytes",
        rosmon_spec::MAX_FILE_BYTES
    );
    let Ok(text) = String::from_utf8(bytes) else {
        bail!("{name} is not UTF-8 text; save it again as UTF-8");
    };
    Ok(text)
}

fn load_file(path: &Path, constants: &[(String, String)]) -> Result<(Scenario, String), Fault> {
    let (name, text) = (path.display().to_string(), read_text(path)?);
    let full_name = full_name(path);
    let surroundings = surroundings(&full_name, constants);
    let mistakes = match rosmon_spec::parse_within(&text, &surroundings, rosmon_engine::fits) {
        Ok(scenario) => return Ok((scenario, text)),
        Err(mistakes) => mistakes,
    };
    let listed = mistakes.iter().take(MAX_LISTED_MISTAKES);
    let rendered =
        listed.map(|it| format!("{}\n\n", it.render(&name, &text).trim_end_matches('\n')));
    Err(Fault {
        error: match mistakes.len() {
            1 => anyhow!("{name} has a mistake"),
            count => anyhow!("{name} has {count} mistakes"),
        },
        first_mistake: mistakes
            .first()
            .map(|it| format!("line {}: {}", it.line(&text), it.headline())),
        listing: rendered.collect(),
    })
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
