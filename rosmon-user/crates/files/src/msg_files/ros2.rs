//! The definitions of ROS 2 types, from files or built in.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use rosmon_event::Pid;
use rosmon_msg::{Definition, DefinitionError, InterfaceText, TypeName};

use super::built_in::Distribution;
use super::folder::SearchFolder;

/// How many places that hold a type's own file are tried.
const MAX_PLACES: usize = 16;

/// From the first of `--msg-path`, the process's own install, rosmon's `AMENT_PREFIX_PATH`,
/// `/opt/ros` and the built-in definitions that gives this hash. An error says why there is none.
pub fn find_ros2(
    type_name: &str,
    hash: Option<&str>,
    msg_paths: &[PathBuf],
    process: Option<Pid>,
) -> Result<Definition, String> {
    let search = Ros2Search::new(type_name, msg_paths, process)?;
    Ok(search
        .find(hash.filter(|it| is_type_hash(it)), 1)?
        .remove(0))
}

/// A node that has no hash sends another version, and a later version can't be checked.
pub fn is_type_hash(text: &str) -> bool {
    text.starts_with("RIHS01_")
}

/// The search for one type.
pub struct Ros2Search {
    name: TypeName,
    folders: Vec<SearchFolder>,
    /// Another process chose some of the files that were read, so no error may quote them.
    has_read_untrusted: Cell<bool>,
}

impl Ros2Search {
    pub fn new(
        type_name: &str,
        msg_paths: &[PathBuf],
        process: Option<Pid>,
    ) -> Result<Self, String> {
        Ok(Self {
            name: TypeName::parse(type_name).map_err(|error| error.to_string())?,
            folders: SearchFolder::all_of_ros2(msg_paths, process),
            has_read_untrusted: Cell::new(false),
        })
    }

    /// A recording's text, with the types that it lacks.
    pub fn complete(&self, format: &str, text: &str) -> Result<Definition, DefinitionError> {
        let load = |name: &TypeName| self.load(name, 0, Distribution::LIKELIEST_FIRST[0]);
        Definition::complete_ros2(&self.name, format, text, load)
    }

    /// From one to `most` different layouts, the likeliest first.
    pub fn find(&self, hash: Option<&str>, most: usize) -> Result<Vec<Definition>, String> {
        let (name, mut found, mut fault) = (&self.name, Vec::<Definition>::new(), None);
        let has_file = |index: &usize| {
            self.folders
                .get(*index)
                .is_none_or(|it| self.read(it, name).is_some())
        };
        let places = (0..self.folders.len()).filter(has_file).take(MAX_PLACES);
        // After the last folder come the built-in definitions alone.
        for first in places.chain([self.folders.len()]) {
            for distribution in Distribution::LIKELIEST_FIRST {
                let load = |name: &TypeName| self.load(name, first, distribution);
                match Definition::assemble_ros2(name, load) {
                    Ok(one) if hash.is_some_and(|hash| hash != one.type_hash()) => {
                        fault.get_or_insert_with(|| {
                            format!(
                                "no definition of {name} that was found matches its type hash; \
                             give the one that it was built from with --msg-path"
                            )
                        });
                    }
                    Ok(one) if found.iter().any(|it| it.type_hash() == one.type_hash()) => {}
                    Ok(one) => found.push(one),
                    Err(DefinitionError::Missing(_)) if first == self.folders.len() => {}
                    Err(error) => drop(fault.get_or_insert_with(|| self.explain(&error))),
                }
                if found.len() == most {
                    return Ok(found);
                }
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let [file, _] = name.files();
        Err(fault.unwrap_or_else(|| {
            format!("{file} was not found; give the folder that holds its package with --msg-path")
        }))
    }

    fn explain(&self, error: &DefinitionError) -> String {
        let name = &self.name;
        match self.has_read_untrusted.get() {
            true => {
                format!("the node's files for {name} are malformed or incomplete (see --msg-path)")
            }
            false => format!("the files for {name} can't be used: {error} (see --msg-path)"),
        }
    }

    /// The folders before `first` come last, and not at all if it is past the end.
    fn load(
        &self,
        name: &TypeName,
        first: usize,
        distribution: Distribution,
    ) -> Option<InterfaceText> {
        let (earlier, later) = self.folders.split_at(first);
        let mut folders = later.iter().chain(earlier).filter(|_| !later.is_empty());
        folders
            .find_map(|folder| self.read(folder, name))
            .or_else(|| {
                let [file, _] = name.files();
                Some(InterfaceText::Msg(distribution.read(&file)?.to_owned()))
            })
    }

    fn read(&self, folder: &SearchFolder, name: &TypeName) -> Option<InterfaceText> {
        let [own, idl] = name.files();
        let text = (folder.read(Path::new(&own)).map(InterfaceText::Msg))
            .or_else(|| folder.read(Path::new(&idl)).map(InterfaceText::Idl))?;
        self.has_read_untrusted
            .update(|before| before || !folder.is_trusted);
        Some(text)
    }
}
