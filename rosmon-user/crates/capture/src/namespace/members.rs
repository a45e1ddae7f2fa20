//! The processes in a network namespace, through which its container is seen.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};

use procfs::process::{Process, all_processes};
use rustix::fs::OFlags;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
        }
    }

    /// What one of a process's links in /proc, such as `ns/net`, leads to.
    fn behind(process: &Process, link: &str) -> Option<Self> {
        let file = process.open_relative_flags(link, OFlags::PATH | OFlags::CLOEXEC);
        Some(Self::of(&file.ok()?.metadata().ok()?))
    }
}

/// Whether that link in /proc leads to the same thing for the process as for rosmon.
pub fn shares_our(process: &Process, link: &str) -> bool {
    fs::metadata(format!("/proc/self/{link}"))
        .is_ok_and(|ours| FileId::behind(process, link) == Some(FileId::of(&ours)))
}

pub struct Members {
    pub network: FileId,
    /// rosmon started in it, so most of its processes belong to no container.
    pub is_our_own: bool,
    named: Option<Arc<Process>>,
    /// Saves a search of /proc for as long as it lives.
    last_seen: Mutex<Option<Process>>,
}

impl Members {
    pub fn new(network: FileId, is_our_own: bool, named: Option<Process>) -> Self {
        Self {
            network,
            is_our_own,
            named: named.map(Arc::new),
            last_seen: Mutex::new(None),
        }
    }

    fn includes(&self, process: &Process) -> bool {
        FileId::behind(process, "ns/net") == Some(self.network)
    }

    /// Leaves out every rosmon, since none belongs to the container.
    fn all(&self) -> impl Iterator<Item = Process> {
        let processes = all_processes().into_iter().flatten().flatten();
        processes.filter(|process| self.includes(process) && !shares_our(process, "exe"))
    }

    pub fn any_left(&self) -> bool {
        let mut seen = self.last_seen.lock().unwrap_or_else(|it| it.into_inner());
        if !seen.as_ref().is_some_and(|process| self.includes(process)) {
            *seen = self.all().next();
        }
        seen.is_some()
    }

    /// The process whose host name and /etc count: the named one, else by preference the
    /// eldest that has `variable` in its environment.
    pub fn representative(&self, variable: &str) -> Option<Arc<Process>> {
        let named = self.named.clone().filter(|process| self.includes(process));
        if named.is_some() || self.is_our_own {
            return named;
        }
        let rank = |process: &Process| {
            let has_variable = process
                .environ()
                .is_ok_and(|variables| variables.contains_key(OsStr::new(variable)));
            let started = process.stat().map_or(u64::MAX, |stat| stat.starttime);
            (!has_variable, shares_our(process, "ns/mnt"), started)
        };
        self.all().min_by_key(rank).map(Arc::new)
    }
}
