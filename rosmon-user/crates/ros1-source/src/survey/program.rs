//! What a process's own files and mappings say of it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use memchr::memmem;
use procfs::process::{FDTarget, MMPermissions, MMapPath, MemoryMap, Process};
use rosmon_capture::processes::process;
use rosmon_event::Pid;
use rosmon_msg::Definition;
use rustix::fs::{Mode, OFlags};

/// Of one process's code and constants, for one type.
const MAX_SEARCHED: u64 = 128 << 20;
const PIECE: usize = 256 << 10;
/// A compiler puts a type's name and its MD5 side by side.
const NEAR: usize = 512;

fn path_of(map: &MemoryMap) -> Option<&Path> {
    match &map.pathname {
        MMapPath::Path(path) => Some(path),
        _ => None,
    }
}

fn is_named(path: &Path, start: &str) -> bool {
    (path.file_name()).is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn maps(process: &Process) -> Vec<MemoryMap> {
    process.maps().map(|maps| maps.0).unwrap_or_default()
}

pub fn has_roscpp(pid: Pid) -> bool {
    let maps = process(pid).as_ref().map(maps).unwrap_or_default();
    let mut paths = maps.iter().filter_map(path_of);
    paths.any(|path| is_named(path, "libroscpp.so"))
}

/// With no roscpp beside it.
pub fn is_python(pid: Pid) -> bool {
    let exe = process(pid).and_then(|process| process.exe().ok());
    exe.is_some_and(|exe| is_named(&exe, "python")) && !has_roscpp(pid)
}

/// Any program that is started from a ROS shell or by roslaunch has ROS's variables, and may have
/// its output in ROS's log folder. So neither of those is a sign.
pub fn shows_sign_of_ros(pid: Pid) -> bool {
    let Some(process) = process(pid) else {
        return false;
    };
    let variables = process.environ().unwrap_or_default();
    let folder = |name: &str| {
        variables
            .get(name.as_ref() as &std::ffi::OsStr)
            .map(PathBuf::from)
    };
    let logs = folder("ROS_LOG_DIR").or_else(|| Some(folder("ROS_HOME")?.join("log")));
    let is_log = |path: &Path| {
        let is_in_logs = logs.as_ref().is_some_and(|logs| path.starts_with(logs))
            || path.ancestors().any(|it| it.ends_with(".ros/log"));
        is_in_logs && path.to_string_lossy().contains(".log")
    };
    let files = process.fd().into_iter().flatten().flatten();
    has_roscpp(pid)
        || files.filter(|it| it.fd > 2).any(|it| match &it.target {
            FDTarget::Path(path) => is_log(path) || is_named(path, "rosjava"),
            _ => false,
        })
}

/// Whether the type was compiled into it, as it is into a node in C++, Rust or Go.
pub fn was_built_with(pid: Pid, definition: &Definition) -> bool {
    let Some(process) = process(pid).filter(|_| !is_python(pid)) else {
        return false;
    };
    let (exe, maps) = (process.exe().ok(), maps(&process));
    let code = (maps.iter()).filter(|it| it.perms.contains(MMPermissions::EXECUTE));
    let code: BTreeSet<_> = code.filter_map(path_of).collect();
    let constant = maps
        .iter()
        .filter(|it| !it.perms.contains(MMPermissions::WRITE));
    let mut parts: Vec<_> = constant
        .filter_map(|map| Some((path_of(map).filter(|path| code.contains(path))?, map)))
        .map(|(path, map)| {
            (
                Some(path) != exe.as_deref(),
                map.address.1 - map.address.0,
                path,
                map,
            )
        })
        .collect();
    parts.sort_unstable_by_key(|&(is_library, length, ..)| (is_library, length));
    let mut searched = 0;
    let has_room = |(_, length, ..): &(_, u64, _, _)| {
        searched += length;
        searched <= MAX_SEARCHED
    };
    let mut parts = parts.into_iter().take_while(has_room);
    parts.any(|(is_library, length, path, map)| {
        let file = match is_library {
            true => open_plain(
                &format!("/proc/{}/root{}", pid.0, path.display()),
                Some(map.inode),
            ),
            false => open_plain(&format!("/proc/{}/exe", pid.0), None),
        };
        file.is_some_and(|file| holds(&file, map.offset, length, definition))
    })
}

/// The path may lead to a pipe or a device by now, so the file is examined before it is opened.
fn open_plain(path: &str, inode: Option<u64>) -> Option<File> {
    let found = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let same = format!("/proc/self/fd/{}", found.as_raw_fd());
    let about = fs::metadata(&same).ok()?;
    let is_it = about.is_file() && inode.is_none_or(|inode| inode == about.ino());
    is_it.then(|| File::open(same).ok())?
}

fn holds(file: &File, offset: u64, length: u64, definition: &Definition) -> bool {
    let (md5, name) = (
        definition.md5().as_bytes(),
        definition.type_name().as_bytes(),
    );
    let mut buffer = vec![0; PIECE + 4 * NEAR];
    (offset..offset + length).step_by(PIECE).any(|start| {
        let count = file.read_at(&mut buffer, start).unwrap_or(0);
        memmem::find_iter(&buffer[..count], md5).any(|at| {
            let around = &buffer[at.saturating_sub(NEAR)..count.min(at + NEAR)];
            memmem::find(around, name).is_some()
        })
    })
}
