//! A folder that may hold packages, on this host or in a node's container.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, chroot};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, thread};

use rosmon_event::Pid;
use rustix::fs::{Mode, OFlags, openat, readlinkat};
use walkdir::WalkDir;

use super::installs;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// How far a workspace is searched for a package.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 50_000;
/// Entries listed and files tried, in all the folders that a node names.
const MAX_STEPS: usize = 100_000;

pub struct SearchFolder {
    path: PathBuf,
    /// The process whose files these are, if it sees other files than rosmon does.
    container: Option<Pid>,
    /// False where another process chose the files, whose text is then never shown.
    pub is_trusted: bool,
    /// The definition files at any depth. A share folder has each package at its top, and needs none.
    listing: Option<OnceLock<Vec<PathBuf>>>,
    /// Taken so far in one search's untrusted places.
    steps: Arc<AtomicUsize>,
}

impl SearchFolder {
    /// In the order in which they are searched.
    pub fn all(msg_paths: &[PathBuf], node: Option<Pid>) -> Vec<Self> {
        let named = node.map(installs::ros1_package_path).unwrap_or_default();
        let mut folders = Self::named(msg_paths, node, (named, true), installs::ros1_shares);
        folders.extend(installs::ros1_shares().into_iter().map(Self::own_share));
        folders
    }

    pub fn all_of_ros2(msg_paths: &[PathBuf], node: Option<Pid>) -> Vec<Self> {
        let named = node.map(installs::ros2_shares_of).unwrap_or_default();
        let mut folders = Self::named(msg_paths, node, (named, false), installs::ros2_shares);
        let own = [installs::sourced_ros2_shares(), installs::ros2_shares()].concat();
        folders.extend(own.into_iter().map(Self::own_share));
        folders
    }

    /// Those that the user and the node name, and the `shares` of the node's container.
    fn named(
        msg_paths: &[PathBuf],
        node: Option<Pid>,
        (by_node, are_deep): (Vec<PathBuf>, bool),
        shares: fn() -> Vec<PathBuf>,
    ) -> Vec<Self> {
        let container = node.filter(|&pid| has_other_mounts(pid));
        let shares = container.and_then(|pid| in_container(pid, || Some(shares())));
        let container = container.filter(|_| shares.is_some());
        let steps = &Arc::default();
        let folder = |container, is_trusted, is_deep: bool| {
            move |path| Self {
                path,
                container,
                is_trusted,
                listing: is_deep.then(OnceLock::new),
                steps: Arc::clone(steps),
            }
        };
        let by_node = by_node.into_iter().take(installs::MAX_FOLDERS);
        (msg_paths.iter().cloned().map(folder(None, true, true)))
            .chain(by_node.map(folder(container, false, are_deep)))
            .chain(
                shares
                    .into_iter()
                    .flatten()
                    .map(folder(container, false, false)),
            )
            .collect()
    }

    fn own_share(path: PathBuf) -> Self {
        Self {
            path,
            container: None,
            is_trusted: true,
            listing: None,
            steps: Arc::default(),
        }
    }

    /// The folder may be the file's package, the folder that holds the file, or any above them.
    pub fn read(&self, file: &Path) -> Option<String> {
        if !self.may_step() {
            return None;
        }
        // Opened outside, since a container's /proc is whatever it likes.
        let descriptors = File::open("/proc/self/fd").ok()?;
        let read = |path: &Path| self.read_plain(path, &descriptors);
        let search = || {
            read(&self.path.join(file)).or_else(|| {
                let listing = self.listing.as_ref()?.get_or_init(|| self.list());
                let mut matching = listing.iter().filter(|path| path.ends_with(file));
                matching.find_map(|path| read(path))
            })
        };
        match self.container {
            Some(pid) => in_container(pid, search),
            None => search(),
        }
    }

    fn may_step(&self) -> bool {
        self.is_trusted || self.steps.fetch_add(1, Ordering::Relaxed) < MAX_STEPS
    }

    fn list(&self) -> Vec<PathBuf> {
        let Ok(folder) = self.path.canonicalize() else {
            return Vec::new();
        };
        let walk = WalkDir::new(folder).max_depth(MAX_DEPTH).follow_links(true);
        let (mut entries, mut files) = (walk.into_iter(), Vec::new());
        for _ in (0..MAX_ENTRIES).take_while(|_| self.may_step()) {
            let Some(entry) = entries.next() else { break };
            let Ok(entry) = entry else { continue };
            if entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".") {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            } else if is_definition(entry.path().as_os_str().as_encoded_bytes()) {
                files.push(entry.into_path());
            }
        }
        files
    }

    /// Opening a device or a pipe could hang, or have effects. So the file is first only
    /// located, and that very one is then opened, whatever its path leads to by then.
    fn read_plain(&self, path: &Path, descriptors: &File) -> Option<String> {
        let found = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let (number, found) = (found.as_raw_fd().to_string(), File::from(found));
        let is_plain =
            |metadata: &fs::Metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES;
        let size = found.metadata().ok().filter(is_plain)?.len();
        // A stranger's link may lead to another definition, but not to a secret or into /sys.
        let target = readlinkat(descriptors, &number, Vec::new()).ok()?;
        if !self.is_trusted && !is_definition(target.as_bytes()) {
            return None;
        }
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(descriptors, &number, flags, Mode::empty()).ok()?);
        let mut bytes = Vec::new();
        file.take(size).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn has_other_mounts(Pid(pid): Pid) -> bool {
    let mounts = |process: &str| Some(fs::metadata(format!("/proc/{process}/ns/mnt")).ok()?.ino());
    mounts(&pid.to_string()).is_some_and(|its| Some(its) != mounts("self"))
}

/// Runs `look` on a thread whose root folder is the process's. Below a plain
/// /proc/PID/root, an absolute symbolic link would lead out of the container.
fn in_container<T: Send>(Pid(pid): Pid, look: impl FnOnce() -> Option<T> + Send) -> Option<T> {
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

fn is_definition(path: &[u8]) -> bool {
    [".msg", ".srv", ".action", ".idl"]
        .iter()
        .any(|ending| path.ends_with(ending.as_bytes()))
}
