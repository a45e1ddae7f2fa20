//! Definitions from .msg and .srv files. ROS 2's are in a module of their own.

mod built_in;
mod folder;
mod installs;
mod ros2;

use std::path::{Path, PathBuf};

use rosmon_event::Pid;
use rosmon_msg::{Definition, DefinitionError, PartialDefinition, ServiceType};

use self::folder::SearchFolder;
pub use self::ros2::find_ros2;
pub(crate) use self::ros2::{Ros2Search, is_type_hash};

/// From the first of `--msg-path`, the publisher's `ROS_PACKAGE_PATH` and the
/// share folders that has each file. An error says why there is none.
pub fn find(
    type_name: &str,
    msg_paths: &[PathBuf],
    publisher: Option<Pid>,
) -> Result<Definition, String> {
    let folders = SearchFolder::all(msg_paths, publisher);
    let mut search = Search::among(&folders, 0);
    let found = Definition::assemble(type_name, |name| search.load(name));
    found.map_err(|error| match (search.has_found, search.may_show_text) {
        (false, _) => format!("no .msg file for {type_name} was found (see --msg-path)"),
        (true, true) => format!("the .msg files for {type_name} can't be used: {error}"),
        (true, false) => {
            format!("the publisher's .msg files for {type_name} are malformed or incomplete")
        }
    })
}

/// A connection header's `text`, with the types that it lacks from the same places.
pub fn complete(type_name: &str, text: &str, msg_paths: &[PathBuf]) -> Option<Definition> {
    let folders = SearchFolder::all(msg_paths, None);
    let mut search = Search::among(&folders, 0);
    Definition::complete(type_name, text, |name| search.load(name)).ok()
}

/// The header's text with the types that it lacks or, failing that, the files alone.
/// Either counts only if it gives the header's MD5.
pub fn fill_in(
    partial: &PartialDefinition,
    msg_paths: &[PathBuf],
    publisher: Option<Pid>,
) -> Option<Definition> {
    let folders = SearchFolder::all(msg_paths, publisher);
    let mut search = Search::among(&folders, 0);
    let fits = |found: &Definition| found.md5() == partial.md5;
    let completed = Definition::complete(&partial.type_name, &partial.text, |it| search.load(it));
    completed.ok().filter(fits).or_else(|| {
        let alone = Definition::assemble(&partial.type_name, |name| search.load(name));
        alone.ok().filter(fits)
    })
}

/// From the first of the same places whose files give this MD5. `*` stands for any.
pub fn find_service(
    type_name: &str,
    md5: &str,
    msg_paths: &[PathBuf],
    server: Option<Pid>,
) -> Result<ServiceType, String> {
    ServiceType::check_name(type_name).map_err(|error| error.to_string())?;
    let folders = SearchFolder::all(msg_paths, server);
    let mut first_fault = None;
    for (index, folder) in folders.iter().enumerate() {
        let Some(text) = file_of(type_name, "srv").and_then(|file| folder.read(&file)) else {
            continue;
        };
        let mut search = Search::among(&folders, index);
        search.may_show_text = folder.is_trusted;
        let found = ServiceType::assemble(type_name, &text, |name| search.load(name));
        first_fault.get_or_insert(match found {
            Ok(found) if md5 == "*" || md5 == found.md5 => return Ok(found),
            Ok(_) => format!("the .srv file for {type_name} does not match its server's MD5"),
            Err(error) if search.may_show_text => {
                format!("the .srv file for {type_name} can't be used: {error}")
            }
            Err(_) => format!("the server's files for {type_name} are malformed or incomplete"),
        });
    }
    Err(first_fault
        .unwrap_or_else(|| format!("no .srv file for {type_name} was found (see --msg-path)")))
}

/// A type that rosmon sends: from `--msg-path` or the share folders, and else built in.
pub fn find_own(type_name: &str, msg_paths: &[PathBuf]) -> Result<Definition, String> {
    let folders = SearchFolder::all(msg_paths, None);
    let load = |name: &str| load_own(name, "msg", &folders);
    Definition::assemble(type_name, load).map_err(|error| format!("{error} (see --msg-path)"))
}

pub fn find_own_service(type_name: &str, msg_paths: &[PathBuf]) -> Result<ServiceType, String> {
    let folders = SearchFolder::all(msg_paths, None);
    let text = load_own(type_name, "srv", &folders);
    let text = text.ok_or_else(|| DefinitionError::Missing(type_name.to_owned()));
    text.and_then(|it| {
        ServiceType::assemble(type_name, &it, |name| load_own(name, "msg", &folders))
    })
    .map_err(|error| format!("{error} (see --msg-path)"))
}

fn load_own(type_name: &str, kind: &str, folders: &[SearchFolder]) -> Option<String> {
    let file = file_of(type_name, kind)?;
    let found = folders.iter().find_map(|folder| folder.read(&file));
    found.or_else(|| Some(built_in::of_ros1(file.to_str()?)?.to_owned()))
}

/// As in `std_srvs/srv/Empty.srv`.
fn file_of(type_name: &str, kind: &str) -> Option<PathBuf> {
    let (package, name) = type_name.split_once('/')?;
    Some(Path::new(package).join(kind).join(format!("{name}.{kind}")))
}

/// The gathering of one type's files.
struct Search<'a> {
    folders: &'a [SearchFolder],
    /// The places before this one come last.
    first: usize,
    has_found: bool,
    may_show_text: bool,
}

impl<'a> Search<'a> {
    fn among(folders: &'a [SearchFolder], first: usize) -> Self {
        Self {
            folders,
            first,
            has_found: false,
            may_show_text: true,
        }
    }

    fn load(&mut self, type_name: &str) -> Option<String> {
        let file = file_of(type_name, "msg")?;
        let (last, first) = self.folders.split_at(self.first);
        let mut folders = first.iter().chain(last);
        let (folder, text) = folders.find_map(|folder| Some((folder, folder.read(&file)?)))?;
        self.has_found = true;
        self.may_show_text &= folder.is_trusted;
        Some(text)
    }
}
