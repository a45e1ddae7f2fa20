//! The files that one command reads and writes.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::folder::{FileId, Folder, id_of};
use super::stream;

/// Where one flag's output goes.
pub enum Place {
    File {
        folder: Folder,
        name: OsString,
    },
    /// A pipe or a device, which is written as it is.
    Stream(File),
}

/// What one command reads, and what it has been told to write so far.
#[derive(Clone, Default)]
pub struct Outputs {
    inputs: Vec<FileId>,
    /// Each with its flag.
    claimed: Vec<(FileId, OsString, &'static str)>,
}

impl Outputs {
    /// Standard input is always among the inputs.
    pub fn reading<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let paths = inputs.into_iter().map(PathBuf::as_path);
        let found = (paths.chain([Path::new("/dev/stdin")])).filter_map(|it| fs::metadata(it).ok());
        Self {
            inputs: found.map(|metadata| id_of(&metadata)).collect(),
            claimed: Vec::new(),
        }
    }

    /// Whether it has claimed any that is no stream.
    pub fn has_files(&self) -> bool {
        !self.claimed.is_empty()
    }

    pub fn is_input(&self, metadata: &Metadata) -> bool {
        self.inputs.contains(&id_of(metadata))
    }

    /// Changes nothing on the disk. Whatever is at the place then is a plain file, and no input.
    pub fn claim(&mut self, flag: &'static str, path: &Path) -> Result<Place> {
        let shown = path.display();
        if stream::is_descriptor(path) {
            let metadata = fs::metadata(path).with_context(|| format!("can't open {shown}"))?;
            ensure!(
                !(metadata.is_file() && self.is_input(&metadata)),
                "{shown} is an input"
            );
            return stream::open(path).map(Place::Stream);
        }
        let (parent, name) = (path.parent().zip(path.file_name()))
            .with_context(|| format!("{shown} is a folder; {flag} takes a file's name"))?;
        let cannot = || format!("can't create {shown}");
        let folder = Folder::open(parent).with_context(cannot)?;
        let key = (folder.id()?, name);
        let mut claimed = self.claimed.iter();
        if let Some((.., other)) = claimed.find(|(id, own, _)| (*id, own.as_os_str()) == key) {
            bail!("{other} and {flag} name the same file");
        }
        match folder.metadata(name).with_context(cannot)? {
            Some(it) if it.is_symlink() => {
                bail!("{shown} is a symbolic link, which is not followed; name the file itself")
            }
            Some(it) if it.is_dir() => bail!("{shown} is a folder; {flag} takes a file's name"),
            Some(it) if !it.is_file() => return stream::open_in(&folder, name).map(Place::Stream),
            Some(it) if self.is_input(&it) => {
                bail!("{shown} is an input, so it is not overwritten; give {flag} another name")
            }
            _ => folder.probe().with_context(cannot)?,
        }
        self.claimed.push((key.0, name.to_owned(), flag));
        let name = name.to_owned();
        Ok(Place::File { folder, name })
    }
}
