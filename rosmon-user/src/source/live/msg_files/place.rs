//! A folder that may hold packages, on this host or in a node's container.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, chroot};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, thread};

use rustix::fs::{Mode, OFlags};
use walkdir::{DirEntry, WalkDir};

use crate::graph::Pid;
use crate::source::live::processes;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// How far a workspace is searched for a package.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 50_000;
/// Of those that a node names.
const MAX_FOLDERS: usize = 1024;

pub struct Place {
    folder: PathBuf,
    /// The process whose files these are, if it sees other files than rosmon does.
    container: Option<Pid>,
    /// False where another process chose the files, whose text is then never shown.
    pub is_trusted: bool,
    /// The definition files at any depth. A share folder has each package at its top, and needs none.
    listing: Option<OnceLock<Vec<PathBuf>>>,
}

impl Place {
    /// In the order in which they are searched.
    pub fn all(msg_paths: &[PathBuf], node: Option<Pid>) -> Vec<Self> {
        let container = node.filter(|&pid| has_other_mounts(pid));
        let place = |container, is_trusted, is_deep: bool| {
            move |folder| Self {
                folder,
                container,
                is_trusted,
                listing: is_deep.then(OnceLock::new),
            }
        };
        let mut package_path = node.map(processes::package_path).unwrap_or_default();
        package_path.truncate(MAX_FOLDERS);
        let mut places: Vec<_> = (msg_paths.iter().cloned().map(place(None, true, true))).collect();
        if let Some(shares) = container.and_then(|pid| inside(pid, || Some(share_folders()))) {
            places.extend(package_path.into_iter().map(place(container, false, true)));
            places.extend(shares.into_iter().map(place(container, false, false)));
        } else {
            places.extend(package_path.into_iter().map(place(None, false, true)));
        }
        places.extend(share_folders().into_iter().map(place(None, true, false)));
        places
    }

    /// The folder may be the file's package, the folder that holds the file, or any above them.
    pub fn read(&self, file: &Path) -> Option<String> {
        let search = || {
            read(&self.folder.join(file)).or_else(|| {
                let listing = self.listing.as_ref()?.get_or_init(|| list(&self.folder));
                let mut matching = listing.iter().filter(|path| path.ends_with(file));
                matching.find_map(|path| read(path))
            })
        };
        match self.container {
            Some(pid) => inside(pid, search),
            None => search(),
        }
    }
}

fn has_other_mounts(Pid(pid): Pid) -> bool {
    let mounts = |process: &str| Some(fs::metadata(format!("/proc/{process}/ns/mnt")).ok()?.ino());
    mounts(&pid.to_string()).is_some_and(|its| Some(its) != mounts("self"))
}

/// Runs `look` on a thread whose root folder is the process's. Below a plain
/// /proc/PID/root, an absolute symbolic link would lead out of the container.
fn inside<T: Send>(Pid(pid): Pid, look: impl FnOnce() -> Option<T> + Send) -> Option<T> {
    let confined = || {
        #[allow(unsafe_code, reason = "std can't give a thread its own root")]
        // SAFETY: it takes no pointer, and parts only this thread's root and working folder from the others'.
        if unsafe { libc::unshare(libc::CLONE_FS) } != 0 {
            return None;
        }
        chroot(format!("/proc/{pid}/root")).ok()?;
        env::set_current_dir("/").ok()?;
        look()
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, confined).ok()?;
        thread.join().ok()?
    })
}

fn share_folders() -> Vec<PathBuf> {
    let installed = fs::read_dir("/opt/ros").into_iter().flatten();
    // ROS 2 has types of the same names, with other fields.
    let ros_1 = (installed.take(MAX_FOLDERS).flatten())
        .map(|entry| entry.path().join("share"))
        .filter(|share| share.join("roscpp").exists());
    ros_1
        .chain(["/usr/local/share", "/usr/share"].map(PathBuf::from))
        .collect()
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let Ok(folder) = folder.canonicalize() else {
        return Vec::new();
    };
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(folder).max_depth(MAX_DEPTH).follow_links(true);
    let entries = entries.into_iter().filter_entry(is_shown).take(MAX_ENTRIES);
    (entries.flatten().map(DirEntry::into_path))
        .filter(|path| {
            path.extension()
                .is_some_and(|it| it == "msg" || it == "srv")
        })
        .collect()
}

/// Only a plain file: opening a device or a pipe could hang, or have effects.
fn read(path: &Path) -> Option<String> {
    let is_plain = |about: &fs::Metadata| about.is_file() && about.len() <= MAX_FILE_BYTES;
    fs::metadata(path).ok().filter(is_plain)?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    // It may have been swapped meanwhile.
    file.metadata().ok().filter(is_plain)?;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
