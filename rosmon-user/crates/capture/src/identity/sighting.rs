//! What a process runs, from the tracer's portrait or from /proc.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use foldhash::HashMap;
use rosmon_common::portrait::Portrait;
use rosmon_event::Pid;
use rosmon_net::Flow;
use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};

use super::script::script_of;
use crate::processes::{self, Sockets};

/// What /proc puts after the path of a file that has been deleted or replaced.
pub const DELETED: &str = " (deleted)";
pub const OWN_EXECUTABLE: &str = "/proc/self/exe";

/// `None` is unknown.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub pid: Option<Pid>,
    pub uid: Option<u32>,
    pub exe: Option<PathBuf>,
    pub script: Option<String>,
    pub(super) file: Option<Executable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Executable {
    /// The very file that rosmon runs.
    Own,
    Other {
        device: u64,
        inode: u64,
        size: u64,
    },
}

impl Executable {
    /// From what the kernel has cached, since the file's server may hang.
    fn at(path: &str) -> Option<Self> {
        let wanted = StatxFlags::INO | StatxFlags::SIZE;
        let file = statx(CWD, path, AtFlags::STATX_DONT_SYNC, wanted).ok()?;
        Some(Self::Other {
            device: makedev(file.stx_dev_major, file.stx_dev_minor),
            inode: file.stx_ino,
            size: file.stx_size,
        })
    }

    /// The device is left out, since Btrfs and overlayfs report another than the tracer records.
    pub(super) fn may_be(self, file: &Metadata) -> bool {
        matches!(self, Self::Other { inode, size, .. } if (inode, size) == (file.ino(), file.size()))
    }

    pub(super) fn other(file: &Metadata) -> Self {
        Self::Other {
            device: file.dev(),
            inode: file.ino(),
            size: file.size(),
        }
    }
}

impl Sighting {
    pub(super) fn of_pid(pid: Option<Pid>) -> Self {
        Self {
            pid,
            ..Self::default()
        }
    }

    pub fn from_portrait(pid: Option<Pid>, portrait: &Portrait) -> Self {
        const MINOR_BITS: u32 = 20;
        let names = portrait.names.get(..portrait.names_length.into());
        let exe = names.and_then(<[u8]>::split_last).map(|(_, names)| {
            let parts = names
                .rsplit(|&byte| byte == 0)
                .flat_map(|name| [b"/", name]);
            let mark = if portrait.is_deleted != 0 {
                DELETED
            } else {
                ""
            };
            let path: Vec<u8> = parts.chain([mark.as_bytes()]).flatten().copied().collect();
            PathBuf::from(OsStr::from_bytes(&path))
        });
        let arguments = portrait.arguments.get(..portrait.arguments_length.into());
        let (major, minor) = (
            portrait.device >> MINOR_BITS,
            portrait.device % (1 << MINOR_BITS),
        );
        let file = match portrait {
            Portrait { is_own: 1.., .. } => Some(Executable::Own),
            Portrait { size: 0, .. } => None,
            &Portrait { inode, size, .. } => {
                let device = makedev(major, minor);
                Some(Executable::Other {
                    device,
                    inode,
                    size,
                })
            }
        };
        Self {
            pid,
            uid: Some(portrait.uid),
            script: (exe.as_deref().zip(arguments)).and_then(|(exe, words)| script_of(exe, words)),
            exe,
            file,
        }
    }

    pub(super) fn of_running(pid: Pid) -> Self {
        let link = format!("/proc/{}/exe", pid.0);
        let exe = fs::read_link(&link).ok();
        let file = Executable::at(&link).map(|file| match Executable::at(OWN_EXECUTABLE) {
            Some(own) if own == file => Executable::Own,
            _ => file,
        });
        let mut arguments = Vec::new();
        let _ = File::open(format!("/proc/{}/cmdline", pid.0)).and_then(|it| {
            it.take(Portrait::ARGUMENTS as u64)
                .read_to_end(&mut arguments)
        });
        Self {
            pid: Some(pid),
            uid: processes::real_uid(pid),
            script: exe.as_deref().and_then(|exe| script_of(exe, &arguments)),
            exe,
            file,
        }
    }

    /// Any of a socket's holders may be the one that uses it, so only what they share is known.
    pub(super) fn of_holders(holders: impl Iterator<Item = Pid>) -> Self {
        fn shared<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.filter(|one| other.as_ref() == Some(one))
        }
        let agreed = holders.map(Self::of_running).reduce(|one, other| Self {
            pid: shared(one.pid, other.pid),
            uid: shared(one.uid, other.uid),
            exe: shared(one.exe, other.exe),
            script: shared(one.script, other.script),
            file: shared(one.file, other.file),
        });
        agreed.unwrap_or_default()
    }

    pub(super) fn completed_by(self, later: Self) -> Self {
        // A different file shows that it has started another program since.
        if self.file.is_some_and(|file| later.file != Some(file)) {
            return self;
        }
        Self {
            uid: self.uid.or(later.uid),
            ..later
        }
    }

    /// In a chroot, the tracer's path starts further up than ours.
    pub fn is_of_this_process(&self) -> bool {
        let (Some(traced), Ok(own)) = (&self.exe, fs::read_link(OWN_EXECUTABLE)) else {
            return false;
        };
        self.file == Some(Executable::Own)
            && traced.ends_with(own.strip_prefix("/").unwrap_or(&own))
    }
}

/// Who held each connection when the tracer started. They are looked at then and
/// there, since a node's last call is read only after it has gone.
#[derive(Default)]
pub struct Census(HashMap<Flow, (Vec<Pid>, Sighting)>);

impl Census {
    pub fn take() -> Self {
        let held = Sockets::read().map(|sockets| sockets.all_connection_holders());
        let mut sightings = HashMap::<Vec<Pid>, Sighting>::default();
        let entries = held.into_iter().flatten().map(|(flow, holders)| {
            let sighting = (sightings.entry(holders.clone()))
                .or_insert_with(|| Sighting::of_holders(holders.iter().copied()));
            (flow, (holders, sighting.clone()))
        });
        Self(entries.collect())
    }

    pub fn holders(&self, flow: Flow) -> &[Pid] {
        self.0.get(&flow).map_or(&[], |(holders, _)| holders)
    }

    pub(super) fn sighting(&self, flow: Flow) -> Option<&Sighting> {
        self.0.get(&flow).map(|(_, sighting)| sighting)
    }
}
