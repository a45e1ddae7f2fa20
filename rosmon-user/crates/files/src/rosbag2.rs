//! The folder that `ros2 bag record` writes, and the files that its `metadata.yaml` lists.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use yaml_rust2::parser::{Event, Parser};

pub const METADATA: &str = "metadata.yaml";
const MAX_METADATA_BYTES: u64 = 16 << 20;
const PACKED: &str = ".zstd";

pub struct Listing {
    /// Not all of them need exist.
    pub files: Vec<PathBuf>,
    /// Why they are only those that are there. It follows the folder's name.
    pub warning: Option<String>,
}

/// A recorder that was killed leaves no `metadata.yaml`.
pub fn list(folder: &Path) -> io::Result<Listing> {
    let (files, warning) = match read_metadata(&folder.join(METADATA)) {
        Ok(names) => (
            names.iter().map(|name| locate(folder, name)).collect(),
            None,
        ),
        Err(error) => {
            let warning = format!(
                "has no usable {METADATA} ({error:#}), so the files that it holds are read"
            );
            (storage_files(folder)?, Some(warning))
        }
    };
    Ok(Listing { files, warning })
}

fn read_metadata(path: &Path) -> Result<Vec<String>> {
    ensure!(fs::metadata(path)?.is_file(), "it is not a file");
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_METADATA_BYTES + 1)
        .read_to_end(&mut bytes)?;
    let limit = MAX_METADATA_BYTES >> 20;
    ensure!(
        bytes.len() as u64 <= MAX_METADATA_BYTES,
        "it is longer than the limit of {limit} MiB"
    );
    listed_files(&String::from_utf8_lossy(&bytes))
}

/// The names under `relative_file_paths`, without their folders, which older versions give.
/// It builds no document, so neither nesting nor aliases cost anything.
pub fn listed_files(metadata: &str) -> Result<Vec<String>> {
    let mut parser = Parser::new_from_str(metadata.trim_start_matches('\u{feff}'));
    let (mut depth, mut is_key) = (0_usize, false);
    loop {
        match parser.next_token()?.0 {
            Event::SequenceStart(..) if is_key => break,
            Event::Scalar(text, ..) => {
                is_key = depth == 2 && text == "relative_file_paths";
                continue;
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::StreamEnd => bail!("it has no `relative_file_paths`"),
            _ => {}
        }
        is_key = false;
    }
    let mut names = Vec::new();
    while let Event::Scalar(path, ..) = parser.next_token()?.0 {
        let name = path
            .rsplit(['/', '\\'])
            .next()
            .filter(|it| !matches!(*it, "" | "." | ".."));
        names.push(
            name.context("it lists a path that is no file's")?
                .to_owned(),
        );
    }
    ensure!(!names.is_empty(), "it lists no file");
    Ok(names)
}

/// A listed file may have been compressed since, or decompressed.
fn locate(folder: &Path, name: &str) -> PathBuf {
    let other = name
        .strip_suffix(PACKED)
        .map_or_else(|| format!("{name}{PACKED}"), str::to_owned);
    let [listed, other] = [name, &other].map(|name| folder.join(name));
    if !listed.exists() && other.exists() {
        other
    } else {
        listed
    }
}

/// Of a file and its compressed copy, the first.
fn storage_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let plain = name.strip_suffix(PACKED).unwrap_or(&name);
        // macOS leaves a `._` file beside each one that it copies.
        if (plain.ends_with(".db3") || plain.ends_with(".mcap")) && !plain.starts_with('.') {
            files.push(locate(folder, plain));
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}
