//! The scenario folder, and the names that can't lead out of it.

use std::fs::{self, OpenOptions, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::PathBuf;

use rosmon_output::give_to_caller;
use rosmon_spec::MAX_FILE_BYTES;
use rustix::fs::{CWD, Mode, RenameFlags, renameat_with};
use rustix::process::geteuid;
use rustix::thread::CapabilitySet;

const MAX_NAME_CHARACTERS: usize = 60;
const MAX_FILES: usize = 256;
const ENDING: &str = ".rosmon";

/// A file's name without its ending. It has no slash, and no leading dot.
#[derive(Clone)]
pub struct ScenarioName(String);

impl ScenarioName {
    pub fn new(text: &str) -> Result<Self, String> {
        let name = text.strip_suffix(ENDING).unwrap_or(text);
        let is_plain = |it: char| it.is_alphanumeric() || "_-. ".contains(it);
        if name.starts_with(|it: char| it.is_alphanumeric() || it == '_')
            && name.chars().all(is_plain)
            && name.chars().count() <= MAX_NAME_CHARACTERS
        {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "a scenario's name has up to {MAX_NAME_CHARACTERS} letters, digits, spaces, `_`, `-` \
             and `.`, and starts with a letter, a digit or `_`"
        ))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file(&self) -> String {
        format!("{}{ENDING}", self.0)
    }
}

#[derive(Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// Those that `save` and `remove` need, since the folder may be another user's.
    pub fn needed_capabilities(&self) -> CapabilitySet {
        // In a sticky folder, only its owner may rename or remove other users' files.
        let restricts_renames = fs::metadata(&self.0).is_ok_and(|it| {
            Mode::from_raw_mode(it.mode()).contains(Mode::SVTX) && it.uid() != geteuid().as_raw()
        });
        let mut needed = CapabilitySet::DAC_OVERRIDE | CapabilitySet::CHOWN;
        needed.set(CapabilitySet::FOWNER, restricts_renames);
        needed
    }

    fn path(&self, name: &ScenarioName) -> PathBuf {
        self.0.join(name.file())
    }

    pub fn list(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.0)?.flatten();
        let files = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()));
        let names = files.filter_map(|it| it.file_name().into_string().ok());
        let names = names.filter(|it| it.ends_with(ENDING));
        Ok(names
            .filter_map(|it| Some(ScenarioName::new(&it).ok()?.0))
            .collect())
    }

    /// A symbolic link or a device counts as missing.
    pub fn read(&self, name: &ScenarioName) -> io::Result<String> {
        let mut options = OpenOptions::new();
        options
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let (file, mut text) = (options.open(self.path(name))?, String::new());
        if !file.metadata()?.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        file.take(MAX_FILE_BYTES as u64).read_to_string(&mut text)?;
        Ok(text)
    }

    /// The file is whole or as it was, whatever happens, and keeps its owner and mode. A symbolic
    /// link is replaced, not followed.
    pub fn save(&self, name: &ScenarioName, text: &str) -> io::Result<()> {
        let names = self.list()?;
        if names.len() >= MAX_FILES && !names.contains(&name.0) {
            return Err(io::Error::other(format!(
                "the folder has {MAX_FILES} scenarios already"
            )));
        }
        let mut builder = tempfile::Builder::new();
        let mut file = builder
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(&self.0)?;
        match fs::symlink_metadata(self.path(name))
            .ok()
            .filter(fs::Metadata::is_file)
        {
            Some(old) => {
                file.as_file()
                    .set_permissions(Permissions::from_mode(old.mode() & 0o777))?;
                fchown(file.as_file(), Some(old.uid()), Some(old.gid())).map_err(|error| {
                    io::Error::other(format!("it would lose its owner: {error}"))
                })?;
            }
            None => give_to_caller(file.as_file()),
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.path(name))?;
        fs::File::open(&self.0)?.sync_all()
    }

    /// It replaces nothing.
    pub fn rename(&self, from: &ScenarioName, to: &ScenarioName) -> io::Result<()> {
        Ok(renameat_with(
            CWD,
            self.path(from),
            CWD,
            self.path(to),
            RenameFlags::NOREPLACE,
        )?)
    }

    /// Differs between two states of the file, also if they are no text. `none` if there is no file.
    pub fn tag(&self, name: &ScenarioName) -> String {
        let Ok(file) = fs::symlink_metadata(self.path(name)) else {
            return "none".to_owned();
        };
        let mut hasher = DefaultHasher::new();
        (file.ino(), file.modified().ok(), self.read(name).ok()).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    pub fn remove(&self, name: &ScenarioName) -> io::Result<()> {
        fs::remove_file(self.path(name))
    }
}
