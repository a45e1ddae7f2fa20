//! Entering the network namespace of a container.
//!
//! Only the network is entered. Files, process ids and users stay the outside's,
//! and what is read of the container is only ever data.

mod dns;
mod members;
mod resolver;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, fs, thread};

use procfs::ProcError;
use procfs::process::Process;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use self::members::{FileId, Members};
pub(super) use self::resolver::ContainerResolver;

const NSFS_MAGIC: u32 = 0x6e73_6673;
const END_POLL: Duration = Duration::from_millis(500);

/// Set once, since rosmon never leaves a namespace that it has entered.
static RESOLVER: OnceLock<ContainerResolver> = OnceLock::new();

#[derive(Clone, Debug)]
pub enum Container {
    Netns(PathBuf),
    Pid(u32),
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Netns(path) => write!(f, "the network namespace {}", path.display()),
            Self::Pid(pid) => write!(f, "the network namespace of process {pid}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("can't enter {container}: {cause}; {fix}")]
pub struct EnterError {
    pub container: Container,
    pub cause: String,
    pub fix: &'static str,
}

pub struct Entered {
    container: Container,
    members: Arc<Members>,
    /// The value of `enter`'s variable, as the named process was started with it.
    pub value: Option<String>,
}

/// `None` unless a container has been entered.
pub(super) fn resolver() -> Option<&'static ContainerResolver> {
    RESOLVER.get()
}

impl Container {
    /// Moves the calling thread, and with it the threads that it starts later. That must be
    /// the main thread, whose sockets /proc/net lists. Threads that run already stay outside.
    ///
    /// The processes of interest have `variable` in their environment. Host names are resolved
    /// as one of those would.
    pub fn enter(&self, variable: &'static str) -> Result<Entered, EnterError> {
        let (namespace, process) = self.open().map_err(|error| self.error_from(&error))?;
        let value = process
            .as_ref()
            .map(|process| read_variable(process, variable))
            .transpose()
            .map_err(|error| self.error_from(&error))?
            .flatten();
        let members = join(&namespace, process).map_err(|error| self.error_from(&error))?;
        RESOLVER.get_or_init(|| ContainerResolver::new(members.clone(), variable));
        Ok(Entered {
            container: self.clone(),
            members,
            value,
        })
    }

    fn open(&self) -> io::Result<(File, Option<Process>)> {
        match self {
            Self::Netns(path) => Ok((open_namespace(path)?, None)),
            Self::Pid(pid) => {
                let process = Process::new(pid.cast_signed()).map_err(to_io_error)?;
                // Without privileges, a zombie's links would be refused, not missing.
                if !process.is_alive() {
                    return Err(ErrorKind::NotFound.into());
                }
                Ok((
                    process.open_relative("ns/net").map_err(to_io_error)?,
                    Some(process),
                ))
            }
        }
    }

    fn error_from(&self, error: &io::Error) -> EnterError {
        const PATHS: &str = "give /run/netns/NAME or /proc/PID/ns/net, or use --pid";
        const PIDS: &str =
            "give a pid as this host sees it, as from `docker inspect -f '{{.State.Pid}}' NAME`";
        let other = error.to_string();
        let (cause, fix) = match (error.kind(), self) {
            (ErrorKind::PermissionDenied, _) => (
                "not permitted",
                "run rosmon with sudo on the host, or with the capabilities SYS_ADMIN and SYS_PTRACE",
            ),
            (ErrorKind::NotFound, Self::Pid(_)) => ("no such process is running", PIDS),
            (ErrorKind::NotFound, Self::Netns(_)) => ("there is no such file", PATHS),
            (ErrorKind::InvalidInput, _) => ("it is not a network namespace", PATHS),
            (_, Self::Pid(_)) => (other.as_str(), PIDS),
            (_, Self::Netns(_)) => (other.as_str(), PATHS),
        };
        EnterError {
            container: self.clone(),
            cause: cause.to_owned(),
            fix,
        }
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Netns(path) => path.clone(),
            Self::Pid(pid) => format!("/proc/{pid}/ns/net").into(),
        }
    }
}

impl Entered {
    /// Calls `ended` once the namespace has neither its name nor a process. rosmon
    /// alone keeps it alive then, and a restarted container gets a new one.
    pub fn on_end(self, ended: impl FnOnce(&Container) + Send + 'static) -> io::Result<()> {
        if self.members.is_our_own {
            return Ok(());
        }
        let path = self.container.path();
        thread::Builder::new().spawn(move || {
            let is_named =
                || fs::metadata(&path).is_ok_and(|it| FileId::of(&it) == self.members.network);
            while is_named() || self.members.any_left() {
                thread::sleep(END_POLL);
            }
            ended(&self.container);
        })?;
        Ok(())
    }
}

/// Anything else is left unopened: a pipe would hang, and a device may act on it.
fn open_namespace(path: &Path) -> io::Result<File> {
    if rustix::fs::statfs(path)?.f_type as u32 != NSFS_MAGIC {
        return Err(Errno::INVAL.into());
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn join(namespace: &File, process: Option<Process>) -> io::Result<Arc<Members>> {
    let network = FileId::of(&namespace.metadata()?);
    // As for a container on the host's network. Staying needs no privilege.
    let is_our_own = network == FileId::of(&fs::metadata("/proc/self/ns/net")?);
    if !is_our_own {
        move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
    }
    Ok(Arc::new(Members::new(network, is_our_own, process)))
}

fn read_variable(process: &Process, name: &str) -> io::Result<Option<String>> {
    let environment = process.environ().map_err(to_io_error)?;
    let value = environment.get(OsStr::new(name));
    Ok(value.map(|value| value.to_string_lossy().into_owned()))
}

fn to_io_error(error: ProcError) -> io::Error {
    match error {
        ProcError::PermissionDenied(_) => ErrorKind::PermissionDenied.into(),
        ProcError::NotFound(_) => ErrorKind::NotFound.into(),
        ProcError::Io(error, _) => error,
        other => io::Error::other(other),
    }
}
