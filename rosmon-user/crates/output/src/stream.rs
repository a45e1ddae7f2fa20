//! Output to a pipe, a terminal or a descriptor that the shell has opened.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Mode, OFlags, fcntl_setfl};

use super::Folder;

/// Without `NONBLOCK`, a pipe with no reader would hang.
const FLAGS: OFlags = (OFlags::WRONLY.union(OFlags::APPEND))
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY)
    .union(OFlags::CLOEXEC);

/// These are links, but only to what rosmon has open already.
pub fn is_descriptor(path: &Path) -> bool {
    let parent = path.parent().and_then(Path::to_str);
    matches!(path.to_str(), Some("/dev/stdout" | "/dev/stderr"))
        || matches!(parent, Some("/dev/fd" | "/proc/self/fd"))
}

pub fn open(path: &Path) -> Result<File> {
    let opened = rustix::fs::open(path, FLAGS, Mode::empty());
    ready(opened.map(File::from).map_err(Into::into), path)
}

pub fn open_in(folder: &Folder, name: &OsStr) -> Result<File> {
    let path = folder.path_of(name);
    let file = ready(folder.open_with(name, FLAGS, 0), &path)?;
    let kind = file.metadata()?.file_type();
    ensure!(
        kind.is_fifo() || kind.is_char_device(),
        "{} is a disk, so it is not overwritten",
        path.display()
    );
    Ok(file)
}

fn ready(opened: io::Result<File>, path: &Path) -> Result<File> {
    let is_pipe = || path.metadata().is_ok_and(|it| it.file_type().is_fifo());
    if opened.as_ref().err().and_then(io::Error::raw_os_error) == Some(libc::ENXIO) && is_pipe() {
        bail!(
            "{} is a pipe with no reader; start its reader first",
            path.display()
        );
    }
    let file = opened.with_context(|| format!("can't open {}", path.display()))?;
    fcntl_setfl(&file, OFlags::APPEND)?;
    Ok(file)
}
