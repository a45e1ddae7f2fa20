//! A text that is written once, at the end of a command. Its last line is a checksum of the
//! rest, by which a later run knows it as rosmon's own, of that kind, and unedited.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Folder, Outputs, PRIVATE, Place, READABLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Report,
    Junit,
    Draft,
    Dot,
    Svg,
}

impl Kind {
    fn flag(self) -> &'static str {
        ["--report", "--junit", "--output", "--dot", "--svg"][self as usize]
    }

    fn noun(self) -> &'static str {
        [
            "report",
            "JUnit file",
            "draft",
            "DOT drawing",
            "SVG drawing",
        ][self as usize]
    }

    fn checksum_line(self, checksum: u32) -> String {
        let (open, close) = match self {
            Self::Report | Self::Junit | Self::Svg => ("<!--", " -->"),
            Self::Draft => ("#", ""),
            Self::Dot => ("//", ""),
        };
        let noun = self.noun();
        format!("{open} rosmon may replace this {noun} until it is edited: {checksum:08x}{close}\n")
    }

    fn has_valid_checksum(self, file: &File) -> io::Result<bool> {
        let blank = self.checksum_line(0);
        let Some(length) = file.metadata()?.len().checked_sub(blank.len() as u64) else {
            return Ok(false);
        };
        let mut checksum_line = vec![0; blank.len()];
        file.read_exact_at(&mut checksum_line, length)?;
        // A large file of another kind is not read through.
        if checksum_line[..blank.len() / 2] != blank.as_bytes()[..blank.len() / 2] {
            return Ok(false);
        }
        let mut body = Vec::new();
        file.take(length).read_to_end(&mut body)?;
        Ok(checksum_line == self.checksum_line(crc32fast::hash(&body)).as_bytes())
    }
}

pub struct Document {
    pub kind: Kind,
    path: PathBuf,
    place: Place,
}

impl Outputs {
    pub fn document(&mut self, kind: Kind, path: &Path) -> Result<Document> {
        let place = self.claim(kind.flag(), path)?;
        let document = Document {
            kind,
            path: path.to_owned(),
            place,
        };
        if let Place::File { folder, name } = &document.place {
            document.ensure_replaceable(folder, name)?;
        }
        Ok(document)
    }
}

impl Document {
    /// An empty file, as `mktemp` makes, has nothing to lose.
    fn ensure_replaceable(&self, folder: &Folder, name: &OsStr) -> Result<()> {
        let is_replaceable = match folder.read(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => folder.metadata(name)?.is_none(),
            opened => {
                let file = opened.with_context(|| format!("can't read {}", self.path.display()))?;
                file.metadata()?.len() == 0 || self.kind.has_valid_checksum(&file)?
            }
        };
        ensure!(
            is_replaceable,
            "{} is no unedited {} of rosmon's, so it is not overwritten; delete it, or give {} another name",
            self.path.display(),
            self.kind.noun(),
            self.kind.flag()
        );
        Ok(())
    }

    pub fn write(&self, mut text: Vec<u8>) -> Result<()> {
        let cannot = || format!("can't write {}", self.path.display());
        let (folder, name) = match &self.place {
            Place::Stream(stream) => return (&*stream).write_all(&text).with_context(cannot),
            Place::File { folder, name } => (folder, name),
        };
        text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
        text.extend(self.kind.checksum_line(crc32fast::hash(&text)).bytes());
        let mode = match self.kind {
            Kind::Report | Kind::Junit => PRIVATE,
            Kind::Draft | Kind::Dot | Kind::Svg => READABLE,
        };
        let fill = |mut file: &File| file.write_all(&text).and_then(|()| file.sync_all());
        let temporary = folder.write_temporary(mode, fill).with_context(cannot)?;
        // Someone may have put work there during a long run.
        if let Err(error) = self.ensure_replaceable(folder, name) {
            bail!(
                "{error:#}. The new one is in {}",
                folder.path_of(temporary).display()
            );
        }
        folder.rename(&temporary, name).with_context(cannot)
    }
}
