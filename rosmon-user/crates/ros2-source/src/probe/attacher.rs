//! The process that attaches the probes, since that takes `CAP_SYS_ADMIN`.
//!
//! It reads no traffic, and is told nothing but process ids. It finds the files and the places in them by
//! itself, so whoever takes over rosmon can't have it put a breakpoint into other code. Its probes end with it.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use aya::maps::Array;
use aya::programs::UProbe;
use aya::programs::uprobe::{UProbeLink, UProbeScope};
use aya::{Ebpf, EbpfLoader, include_bytes_aligned};
use object::ReadCache;
use rosmon_capture::kernel::descriptor;
use rosmon_common::probe::Scope;
use rosmon_event::Pid;
use rosmon_privileges::CapabilitySet;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

use super::channel::{MAPS, Reply};
use super::library::{Library, is_fast_dds};
use super::support;
use crate::program::mappings;

const OBJECT: &[u8] = include_bytes_aligned!("../../../../bpf/rosmon-probe.o");
const INSTALLS: &str = "/opt/ros";
const MAX_LIBRARIES: usize = 64;
/// Of one process, and of the usual installs.
const MAX_AT_ONCE: usize = 8;
/// A file's tables are read into memory, whatever size it claims for them.
const MAX_MEMORY: u64 = 256 << 20;
/// A probe keeps its file system mounted, so a container's is let go this long after its last node.
const LINGER: Duration = Duration::from_secs(60);

/// A device and an inode.
type FileId = (u64, u64);

struct Probed {
    _links: Vec<UProbeLink>,
    /// Where its first user had it.
    path: PathBuf,
    users: Vec<Pid>,
    last_used: Instant,
}

struct Attacher {
    scope: Scope,
    ring_bytes: u32,
    /// `None` until a library is found, so that a robot without one pays nothing.
    programs: Option<Ebpf>,
    libraries: BTreeMap<FileId, Probed>,
}

fn id_of(file: &Metadata) -> FileId {
    (file.dev(), file.ino())
}

/// Takes its orders on standard input, until that ends.
pub fn run(ring_bytes: u32) -> Result<()> {
    let attaching = CapabilitySet::SYS_ADMIN | CapabilitySet::BPF | CapabilitySet::PERFMON;
    let unlimited = Rlimit {
        current: None,
        maximum: None,
    };
    // Before 5.11, maps count as locked memory. Where this is refused, the load says so.
    let _ = setrlimit(Resource::Memlock, unlimited);
    let _ = setrlimit(
        Resource::Data,
        Rlimit {
            current: Some(MAX_MEMORY),
            maximum: Some(MAX_MEMORY),
        },
    );
    rosmon_privileges::keep_only(
        attaching | CapabilitySet::SYS_PTRACE | CapabilitySet::DAC_READ_SEARCH,
    )?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let (socket, mut scope) = (io::stdin(), Scope::default());
    if rustix::io::read(&socket, bytemuck::bytes_of_mut(&mut scope))? == 0 {
        return Ok(());
    }
    set_socket_timeout(&socket, Timeout::Recv, Some(LINGER))?;
    let mut attacher = Attacher {
        scope,
        ring_bytes,
        programs: None,
        libraries: BTreeMap::new(),
    };
    attacher.answer(None, socket.as_fd())?;
    loop {
        let mut pid = [0; 4];
        match rustix::io::read(&socket, &mut pid) {
            Ok(0) => return Ok(()),
            Ok(_) => attacher.answer(Some(Pid(u32::from_ne_bytes(pid))), socket.as_fd())?,
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        attacher.let_go();
    }
}

/// Fast DDS as ROS's packages install it, so that the first node's first sample is seen.
fn installed() -> Vec<(PathBuf, PathBuf)> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let own = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders = list(INSTALLS.into()).flat_map(|it| ["lib", &own].map(|lib| it.path().join(lib)));
    let files = folders.flat_map(list).filter(|it| {
        is_fast_dds(it.file_name().as_encoded_bytes())
            && it.file_type().is_ok_and(|it| it.is_file())
    });
    files.map(|it| (it.path(), it.path())).collect()
}

/// A pipe or a device is never opened for reading.
pub(crate) fn open_plain(path: &Path) -> Result<File> {
    let handle = File::from(rustix::fs::open(
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
    )?);
    ensure!(handle.metadata()?.is_file(), "it is no plain file");
    Ok(File::open(format!("/proc/self/fd/{}", handle.as_raw_fd()))?)
}

impl Attacher {
    fn answer(&mut self, pid: Option<Pid>, socket: BorrowedFd<'_>) -> io::Result<()> {
        let mut reply = Reply {
            pid: pid.map_or(0, |it| it.0),
            ..Reply::default()
        };
        let (was_loaded, mut files) = (self.programs.is_some(), Vec::new());
        for mapping in pid.into_iter().flat_map(mappings).filter(|it| it.is_code) {
            let name = mapping
                .path
                .file_name()
                .unwrap_or_default()
                .as_encoded_bytes();
            reply.has_rclcpp |= name.starts_with(b"librclcpp");
            if is_fast_dds(name) {
                let (start, end) = (mapping.range.start, mapping.range.end);
                let link = format!("/proc/{}/map_files/{start:x}-{end:x}", reply.pid);
                files.push((link.into(), mapping.path));
            }
        }
        match pid {
            None => files = installed(),
            Some(_) if files.is_empty() => {
                reply.failure =
                    Some("it has ended, or has no shared library of Fast DDS".to_owned());
            }
            Some(_) => {}
        }
        if files.len() > MAX_AT_ONCE {
            reply.failure = Some(format!("it has over {MAX_AT_ONCE} libraries of Fast DDS"));
        }
        for (link, path) in files.into_iter().take(MAX_AT_ONCE) {
            let shown: String = path.to_string_lossy().chars().take(256).collect();
            match self.probe(&link, path, pid) {
                Ok(None) => {}
                Ok(Some((major, minor))) => reply
                    .news
                    .push(format!("Fast DDS {major}.{minor} in {shown}")),
                Err(error) => {
                    reply.failure = Some(format!("{shown}: {:.256}", format!("{error:#}")))
                }
            }
        }
        let maps = (self.programs.iter().filter(|_| !was_loaded))
            .flat_map(|programs| MAPS.iter().filter_map(|it| programs.map(it)));
        reply.send(socket, &Vec::from_iter(maps.filter_map(descriptor)))
    }

    /// Gives the library's version, unless it was probed already.
    fn probe(
        &mut self,
        link: &Path,
        path: PathBuf,
        user: Option<Pid>,
    ) -> Result<Option<(u32, u32)>> {
        let file = open_plain(link)?;
        let id = id_of(&file.metadata()?);
        if let Some(known) = self.libraries.get_mut(&id) {
            known
                .users
                .extend(user.filter(|it| !known.users.contains(it)));
            return Ok(None);
        }
        ensure!(
            self.libraries.len() < MAX_LIBRARIES,
            "{MAX_LIBRARIES} libraries are probed already"
        );
        let library = Library::read(&ReadCache::new(&file))?;
        let program = self.program(library.layout.program)?;
        let target = format!("/proc/self/fd/{}", file.as_raw_fd());
        let mut attach = |&offset: &u64| {
            let link = program.attach(offset, &target, UProbeScope::AllProcesses)?;
            program.take_link(link)
        };
        let links: Result<_, _> = library.offsets.iter().map(&mut attach).collect();
        let probed = Probed {
            _links: links.context("the kernel refuses the probe")?,
            path,
            users: Vec::from_iter(user),
            last_used: Instant::now(),
        };
        self.libraries.insert(id, probed);
        Ok(Some(library.version))
    }

    fn program(&mut self, name: &str) -> Result<&mut UProbe> {
        let programs = match self.programs.take() {
            Some(programs) => programs,
            None => self.load()?,
        };
        let program = self.programs.insert(programs).program_mut(name);
        let program: &mut UProbe = program.context("no such program")?.try_into()?;
        if program.fd().is_err() {
            program
                .load()
                .context("the kernel refuses the probe's program")?;
        }
        Ok(program)
    }

    fn load(&self) -> Result<Ebpf> {
        support()?;
        ensure!(
            rosmon_privileges::held()?.contains(CapabilitySet::SYS_ADMIN),
            "probing takes CAP_SYS_ADMIN"
        );
        let mut loader = EbpfLoader::new();
        let mut programs =
            (loader.btf(None).map_max_entries(MAPS[0], self.ring_bytes)).load(OBJECT)?;
        Array::try_from(programs.map_mut("SCOPE").context("no map SCOPE")?)?
            .set(0, self.scope, 0)?;
        Ok(programs)
    }

    /// Keeps the libraries that are in use, and those of this host's own folders.
    fn let_go(&mut self) {
        self.libraries.retain(|id, library| {
            if !library.users.is_empty() {
                library.last_used = Instant::now();
            }
            (library.users).retain(|it| Path::new(&format!("/proc/{}", it.0)).exists());
            library.last_used.elapsed() < LINGER
                || fs::metadata(&library.path).is_ok_and(|it| id_of(&it) == *id)
        });
    }
}
