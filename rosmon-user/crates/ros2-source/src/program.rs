//! What /proc shows of a process that may be a ROS 2 node.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rosmon_capture::processes::process;
use rosmon_event::Pid;
use rustix::time::{ClockId, clock_gettime};

pub const DOMAIN_VARIABLE: &str = "ROS_DOMAIN_ID";

/// An implementation of DDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vendor {
    FastDds,
    Cyclone,
    Connext,
    Gurum,
    OpenDds,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::FastDds => "Fast DDS",
            Self::Cyclone => "Cyclone DDS",
            Self::Connext => "Connext",
            Self::Gurum => "GurumDDS",
            Self::OpenDds => "OpenDDS",
        }
    }
}

/// How the name of each one's library starts.
const LIBRARIES: [(&str, Vendor); 6] = [
    ("libfastrtps", Vendor::FastDds),
    ("libfastdds", Vendor::FastDds),
    ("libddsc", Vendor::Cyclone),
    ("libnddscore", Vendor::Connext),
    ("libgurumdds", Vendor::Gurum),
    ("libOpenDDS_Rtps", Vendor::OpenDds),
];
/// The same for a thread that runs only while there is a participant.
const THREADS: [(&str, Vendor); 2] = [
    ("dds.ev.", Vendor::FastDds),
    ("dq.builtins", Vendor::Cyclone),
];

/// As the process was started.
#[derive(Default)]
pub struct Environment(HashMap<OsString, OsString>);

impl Environment {
    pub fn of(pid: Pid) -> Self {
        Self(
            process(pid)
                .and_then(|it| it.environ().ok())
                .unwrap_or_default(),
        )
    }

    /// `None` if it is empty, as for ROS itself.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.0.get(OsStr::new(name))?.to_str();
        value.filter(|it| !it.is_empty())
    }

    pub fn domain(&self) -> u32 {
        let domain = self.get(DOMAIN_VARIABLE).and_then(|it| it.parse().ok());
        domain.unwrap_or(0)
    }
}

pub struct Program {
    pub pid: Pid,
    /// As `ps` shows it.
    pub name: String,
    pub environment: Environment,
    /// The files that it has mapped.
    files: BTreeSet<PathBuf>,
}

impl Program {
    pub fn read(pid: Pid, environment: Environment) -> Self {
        let name = fs::read(format!("/proc/{}/comm", pid.0)).unwrap_or_default();
        Self {
            pid,
            name: String::from_utf8_lossy(name.trim_ascii_end()).into_owned(),
            environment,
            files: mappings(pid).map(|it| it.path).collect(),
        }
    }

    /// As in `talker (pid 4711)`.
    pub fn label(&self) -> String {
        format!("{} (pid {})", self.name, self.pid.0)
    }

    /// Each file that it has mapped, with that file's own name.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &str)> {
        let files = self.files.iter();
        files.filter_map(|path| Some((path.as_path(), path.file_name()?.to_str()?)))
    }

    pub fn has_library(&self, start: &str) -> bool {
        self.files().any(|(_, name)| name.starts_with(start))
    }

    pub fn vendor_by_library(&self) -> Option<Vendor> {
        let found = LIBRARIES.iter().find(|(start, _)| self.has_library(start));
        found.map(|(_, vendor)| *vendor)
    }

    /// This also shows a DDS that is linked statically. Fast DDS names its threads from 2.13 on.
    pub fn vendor_by_threads(&self) -> Option<Vendor> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid.0)).ok()?;
        let mut names = threads.filter_map(|it| fs::read(it.ok()?.path().join("comm")).ok());
        names.find_map(|name| {
            let found = THREADS
                .iter()
                .find(|(start, _)| name.starts_with(start.as_bytes()));
            found.map(|(_, vendor)| *vendor)
        })
    }

    pub fn is_ros(&self) -> bool {
        self.has_library("librmw")
    }

    /// The `ros2` command leaves it behind, in whatever domain it was last used.
    pub fn is_daemon(&self) -> bool {
        let words = process(self.pid).and_then(|it| it.cmdline().ok());
        (words.iter().flatten()).any(|word| word.contains("ros2cli.daemon"))
    }

    /// By Fast DDS's own transport, or by iceoryx under Cyclone DDS.
    pub fn uses_shared_memory(&self) -> bool {
        self.files().any(|(path, name)| {
            path.starts_with("/dev/shm")
                && ["fastrtps_", "fastdds_", "iceoryx_", "iox"]
                    .iter()
                    .any(|it| name.starts_with(it))
        })
    }

    pub fn is_encrypted(&self) -> bool {
        self.environment.get("ROS_SECURITY_ENABLE") == Some("true")
    }

    /// Only Fast DDS heeds the variable.
    pub fn discovery_server(&self) -> Option<&str> {
        let server = self.environment.get("ROS_DISCOVERY_SERVER");
        server.filter(|_| self.vendor_by_library() == Some(Vendor::FastDds))
    }
}

/// A stretch of a process's memory.
pub struct Mapping {
    pub range: Range<u64>,
    pub is_code: bool,
    /// It is private, writable and of no file.
    pub is_heap: bool,
    /// Empty if it has no file.
    pub path: PathBuf,
}

/// procfs gives up on the whole list at one name that is not UTF-8.
pub fn mappings(pid: Pid) -> impl Iterator<Item = Mapping> {
    let maps = File::open(format!("/proc/{}/maps", pid.0)).into_iter();
    let lines = maps.flat_map(|it| BufReader::new(it).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| {
        let (head, path) = line.split_at(memchr::memchr(b'/', &line).unwrap_or(line.len()));
        let mut words = str::from_utf8(head).ok()?.split([' ', '-']);
        let mut address = || u64::from_str_radix(words.next()?, 16).ok();
        let range = address()?..address()?;
        let access = head.split(|&byte| byte == b' ').nth(1)?;
        Some(Mapping {
            range,
            is_code: access.contains(&b'x'),
            is_heap: access == b"rw-p" && path.is_empty(),
            path: OsStr::from_bytes(path).into(),
        })
    })
}

/// The processes of the watched network namespace.
pub fn neighbours() -> impl Iterator<Item = Pid> {
    let is_neighbour = neighbour_test();
    rosmon_capture::processes::all_pids().filter(move |&pid| is_neighbour(pid))
}

pub fn neighbour_test() -> impl Fn(Pid) -> bool {
    let own = fs::read_link("/proc/self/ns/net").ok();
    move |pid| {
        fs::read_link(format!("/proc/{}/ns/net", pid.0)).is_ok_and(|it| Some(&it) == own.as_ref())
    }
}

/// Since the boot.
pub fn started_at(pid: Pid) -> Option<Duration> {
    let ticks = process(pid)?.stat().ok()?.starttime;
    Some(Duration::from_millis(
        ticks * 1000 / procfs::ticks_per_second(),
    ))
}

pub fn age(pid: Pid) -> Option<Duration> {
    let now = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
    Some(now.saturating_sub(started_at(pid)?))
}
