//! Where each ROS keeps its packages: by a node's word, and on a system.

use std::collections::HashSet;
use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use procfs::process::{MMapPath, Process};
use rosmon_event::Pid;

/// Of those that a node names.
pub const MAX_FOLDERS: usize = 1024;
const PREFIX_PATH: &str = "AMENT_PREFIX_PATH";

pub fn ros1_package_path(pid: Pid) -> Vec<PathBuf> {
    path_variable(pid, "ROS_PACKAGE_PATH")
}

pub fn ros1_shares() -> Vec<PathBuf> {
    (installed_shares().filter(|share| is_ros1(share)))
        .chain(["/usr/local/share", "/usr/share"].map(PathBuf::from))
        .collect()
}

/// Those beside the type support libraries that it has loaded, then those that its environment names.
pub fn ros2_shares_of(pid: Pid) -> Vec<PathBuf> {
    let maps = Process::new(pid.0.cast_signed()).and_then(|process| process.maps());
    let loaded = maps
        .into_iter()
        .flatten()
        .filter_map(|map| match map.pathname {
            MMapPath::Path(library) => prefix_of(&library).map(Path::to_owned),
            _ => None,
        });
    let mut seen = HashSet::new();
    (loaded.chain(path_variable(pid, PREFIX_PATH)))
        .filter(|prefix| seen.insert(prefix.clone()))
        .map(|prefix| prefix.join("share"))
        .collect()
}

pub fn ros2_shares() -> Vec<PathBuf> {
    installed_shares().filter(|share| !is_ros1(share)).collect()
}

/// Of the workspaces that rosmon's own shell has sourced.
pub fn sourced_ros2_shares() -> Vec<PathBuf> {
    let path = env::var_os(PREFIX_PATH).unwrap_or_default();
    let prefixes = env::split_paths(&path).filter(|prefix| prefix.is_absolute());
    prefixes.map(|prefix| prefix.join("share")).collect()
}

/// As of `PREFIX/lib/libstd_msgs__rosidl_typesupport_c.so`.
fn prefix_of(library: &Path) -> Option<&Path> {
    library
        .file_name()?
        .to_str()
        .filter(|name| name.contains("__rosidl_"))?;
    let mut folders = library.ancestors();
    folders
        .find(|it| it.ends_with("lib") || it.ends_with("lib64"))?
        .parent()
}

fn path_variable(pid: Pid, name: &str) -> Vec<PathBuf> {
    let environment = Process::new(pid.0.cast_signed())
        .and_then(|process| process.environ())
        .unwrap_or_default();
    (environment.get(OsStr::new(name)).into_iter())
        .flat_map(env::split_paths)
        .filter(|root| root.is_absolute())
        .collect()
}

fn installed_shares() -> impl Iterator<Item = PathBuf> {
    let installed = fs::read_dir("/opt/ros").into_iter().flatten();
    (installed.take(MAX_FOLDERS).flatten()).map(|entry| entry.path().join("share"))
}

/// The two have types of the same names, with other fields.
fn is_ros1(share: &Path) -> bool {
    share.join("roscpp").exists()
}
