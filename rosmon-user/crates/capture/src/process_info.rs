//! What a process runs, from the tracer's record or from /proc.

mod script;

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rosmon_common::portrait::Portrait;
use rosmon_event::Pid;
use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};

use self::script::script_of;
use crate::processes::{self, DELETED};

pub const OWN_EXECUTABLE: &str = "/proc/self/exe";

/// A field is `None` where it is not known.
#[derive(Clone, Debug, Default)]
pub struct ProcessInfo {
    pub pid: Option<Pid>,
    pub uid: Option<u32>,
    pub exe: Option<PathBuf>,
    pub script: Option<String>,
    pub(crate) file: Option<Executable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Executable {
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
    pub(crate) fn may_be(self, file: &Metadata) -> bool {
        matches!(self, Self::Other { inode, size, .. } if (inode, size) == (file.ino(), file.size()))
    }

    pub(crate) fn other(file: &Metadata) -> Self {
        Self::Other {
            device: file.dev(),
            inode: file.ino(),
            size: file.size(),
        }
    }
}

impl ProcessInfo {
    pub(crate) fn of_pid(pid: Option<Pid>) -> Self {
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

    pub(crate) fn of_running(pid: Pid) -> Self {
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
    pub(crate) fn of_holders(holders: impl Iterator<Item = Pid>) -> Self {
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

    pub(crate) fn completed_by(self, later: Self) -> Self {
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
