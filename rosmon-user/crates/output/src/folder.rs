//! A folder that is held open, so that nobody can swap a link into its path afterwards.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{AtFlags, Dir, Mode, OFlags, fstatvfs, mkdirat, openat, renameat, unlinkat};
use rustix::process::geteuid;

/// A file's device and inode.
pub type FileId = (u64, u64);

pub fn id_of(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

/// For what holds the robot's messages, and for what does not.
pub const PRIVATE: u32 = 0o600;
pub const READABLE: u32 = 0o666;

pub struct Folder {
    handle: File,
    /// As the user wrote it.
    path: PathBuf,
}

/// The user and group behind `sudo`.
fn caller() -> Option<(u32, Option<u32>)> {
    let id = |variable| std::env::var(variable).ok()?.parse().ok();
    Some((
        id("SUDO_UID").filter(|_| geteuid().is_root())?,
        id("SUDO_GID"),
    ))
}

/// The caller can then read it without root. A FAT stick knows no owners, and is written all the same.
pub fn give_to_caller(file: &File) {
    if let Some((user, group)) = caller() {
        let _ = fchown(file, Some(user), group);
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::walk(path, false)
    }

    /// Makes the folders that are missing.
    pub fn create(path: &Path) -> io::Result<Self> {
        let is_link = path.components().as_path().is_symlink();
        if is_link && caller().is_some() {
            return Err(unfollowed(path));
        }
        Self::walk(path, true)
    }

    fn walk(path: &Path, creates: bool) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let start = if path.is_absolute() { "/" } else { "." };
        let mut folder = Self {
            handle: rustix::fs::open(start, flags, Mode::empty())?.into(),
            path: PathBuf::new(),
        };
        for part in path.components() {
            folder.path.push(part);
            let name = part.as_os_str();
            folder.handle = match part {
                Component::RootDir | Component::CurDir => continue,
                _ => match folder.metadata(name)? {
                    None if creates => folder.make_folder(name)?,
                    Some(link) if link.is_symlink() && folder.may_follow(&link)? => {
                        openat(&folder.handle, name, flags, Mode::empty())?.into()
                    }
                    Some(link) if link.is_symlink() => return Err(unfollowed(&folder.path)),
                    _ => folder.open_with(name, flags, 0)?,
                },
            };
        }
        Ok(folder)
    }

    /// The system's own links, such as /var/run, and those of the user that rosmon runs as. Under
    /// `sudo`, a link is the system's only in a folder that root alone can change.
    fn may_follow(&self, link: &Metadata) -> io::Result<bool> {
        let own = self.handle.metadata()?;
        let is_roots_folder = own.uid() == 0 && own.mode() & 0o022 == 0;
        let is_trusted = [0, geteuid().as_raw()].contains(&link.uid());
        Ok(is_trusted && (is_roots_folder || caller().is_none()))
    }

    fn make_folder(&self, name: &OsStr) -> io::Result<File> {
        mkdirat(&self.handle, name, Mode::RWXU)?;
        let made = self.open_with(name, OFlags::DIRECTORY, 0)?;
        give_to_caller(&made);
        Ok(made)
    }

    pub(super) fn id(&self) -> io::Result<FileId> {
        Ok(id_of(&self.handle.metadata()?))
    }

    pub fn path_of(&self, name: impl AsRef<OsStr>) -> PathBuf {
        self.path.join(name.as_ref())
    }

    pub(super) fn open_with(&self, name: &OsStr, flags: OFlags, mode: u32) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(openat(&self.handle, name, flags, Mode::from_raw_mode(mode))?.into())
    }

    /// Of a link itself, and `None` if nothing has that name.
    pub fn metadata(&self, name: &OsStr) -> io::Result<Option<Metadata>> {
        match self.open_with(name, OFlags::PATH, 0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened?.metadata().map(Some),
        }
    }

    /// A link, a pipe or a device counts as missing.
    pub fn read(&self, name: &OsStr) -> io::Result<File> {
        (self.metadata(name)?.filter(Metadata::is_file)).ok_or(ErrorKind::NotFound)?;
        self.open_with(name, OFlags::NONBLOCK, 0)
    }

    /// It fails if the name is taken.
    pub fn create_new(&self, name: &OsStr, mode: u32) -> io::Result<File> {
        let file = self.open_with(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?;
        give_to_caller(&file);
        Ok(file)
    }

    /// Has `write` fill a hidden file, whose name it returns. On an error, nothing is left.
    pub fn write_temporary(
        &self,
        mode: u32,
        write: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<OsString> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (name, file) = loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let name = OsString::from(format!(".rosmon-{}-{count}.tmp", std::process::id()));
            match self.create_new(&name, mode) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => break (name, created?),
            }
        };
        if let Err(error) = write(&file) {
            let _ = self.remove(&name);
            return Err(error);
        }
        Ok(name)
    }

    /// Finds out before a long run that its result could not be written.
    pub fn probe(&self) -> io::Result<()> {
        self.remove(&self.write_temporary(PRIVATE, |_| Ok(()))?)
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        Ok(renameat(&self.handle, from, &self.handle, to)?)
    }

    pub fn remove(&self, name: &OsStr) -> io::Result<()> {
        Ok(unlinkat(&self.handle, name, AtFlags::empty())?)
    }

    /// To list, lock or sync it.
    pub fn as_file(&self) -> io::Result<File> {
        self.open_with(OsStr::new("."), OFlags::DIRECTORY, 0)
    }

    /// Those that are plain files.
    pub fn files(&self) -> io::Result<Vec<(OsString, Metadata)>> {
        let names = Dir::new(self.as_file()?)?.flatten();
        let names = names.map(|it| OsStr::from_bytes(it.file_name().to_bytes()).to_owned());
        let with_metadata = |name: OsString| {
            let metadata = self.metadata(&name).ok()?.filter(Metadata::is_file)?;
            Some((name, metadata))
        };
        Ok(names.filter_map(with_metadata).collect())
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        let disk = fstatvfs(&self.handle)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}

fn unfollowed(link: &Path) -> io::Error {
    io::Error::other(format!(
        "{} is a symbolic link, which is not followed; name the folder that it leads to",
        link.display()
    ))
}
