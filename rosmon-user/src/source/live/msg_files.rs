//! Message definitions from .msg files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use walkdir::WalkDir;

use super::processes;
use crate::graph::Pid;
use crate::ros::msg::Definition;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// How far a workspace is searched for a package.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 50_000;

/// From the first of `--msg-path`, the publisher's `ROS_PACKAGE_PATH` and the
/// system's share folders that has each file. An error says why there is none.
pub fn find(
    type_name: &str,
    msg_paths: &[PathBuf],
    publisher: Option<Pid>,
) -> Result<Definition, String> {
    let package_path = publisher.map(processes::package_path).unwrap_or_default();
    let (mut has_root, mut may_quote) = (false, true);
    let found = Definition::assemble(type_name, |name| {
        let (package, message) = name.split_once('/')?;
        let file = Path::new(package)
            .join("msg")
            .join(format!("{message}.msg"));
        let text = msg_paths.iter().find_map(|root| search(root, &file));
        let text = text.or_else(|| {
            let text = package_path.iter().find_map(|root| search(root, &file));
            // Another process chose that folder, so its files' text is never shown.
            may_quote &= text.is_none();
            text
        });
        let text = text.or_else(|| {
            share_folders()
                .iter()
                .find_map(|root| read(&root.join(&file)))
        });
        has_root |= text.is_some();
        text
    });
    found.map_err(|error| match (has_root, may_quote) {
        (false, _) => format!("no .msg file for {type_name} was found (see --msg-path)"),
        (true, true) => format!("the .msg files for {type_name} can't be used: {error}"),
        (true, false) => {
            format!("the publisher's .msg files for {type_name} are malformed or incomplete")
        }
    })
}

fn share_folders() -> Vec<PathBuf> {
    let installed = fs::read_dir("/opt/ros").into_iter().flatten().flatten();
    // ROS 2 has types of the same names, with other fields.
    let ros_1 = installed
        .map(|entry| entry.path().join("share"))
        .filter(|share| share.join("roscpp").exists());
    ros_1
        .chain(["/usr/local/share", "/usr/share"].map(PathBuf::from))
        .collect()
}

/// `root` may be the package itself, its msg folder, or any folder above it.
fn search(root: &Path, file: &Path) -> Option<String> {
    let root = root.canonicalize().ok()?;
    read(&root.join(file)).or_else(|| {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = WalkDir::new(&root)
            .max_depth(MAX_DEPTH)
            .follow_links(true)
            .into_iter();
        let entries = entries.filter_entry(is_shown).take(MAX_ENTRIES).flatten();
        entries
            .filter(|entry| entry.path().ends_with(file))
            .find_map(|entry| read(entry.path()))
    })
}

/// Only a plain file: opening a device or a pipe could hang, or have effects.
fn read(path: &Path) -> Option<String> {
    fs::metadata(path)
        .ok()
        .filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?;
    let file = rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    );
    let mut bytes = Vec::new();
    File::from(file.ok()?)
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
