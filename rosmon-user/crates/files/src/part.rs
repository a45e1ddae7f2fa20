//! One bag, MCAP or `.db3`, with its table of contents.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rosmon_event::{Demand, Visibility};

use super::block::{Block, LoadedBlock, RandomAccessFile};
use super::contents::Contents;
use super::damage::Damage;
use super::input::{Format, Input};
use super::{bag, db3, mcap, rosbag2};

pub struct Part {
    pub name: String,
    pub(super) contents: Contents,
    storage: Storage,
}

enum Storage {
    Bag(RandomAccessFile),
    Mcap(RandomAccessFile),
    Db3(db3::Messages),
    /// It has no block to load.
    Unreadable,
}

impl Part {
    /// Each input, or each file of an input that is a folder. `warn` is given what is amiss with a folder.
    pub fn open_all(
        inputs: Vec<Input>,
        demand: &Demand,
        progress: &dyn Fn(u64, u64),
        warn: &dyn Fn(&str),
    ) -> Result<Vec<Self>> {
        // As after `drive/*`, which names the files beside their metadata.
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut seen: HashSet<_> = inputs.iter().map(|input| real(input.path())).collect();
        let mut parts = Vec::new();
        for input in inputs {
            let Some(folder) = input.folder() else {
                parts.push(Self::open(input, demand, progress)?);
                continue;
            };
            let name = folder.display();
            let listing = rosbag2::list(folder).with_context(|| format!("can't read {name}"))?;
            ensure!(
                !listing.files.is_empty(),
                "{name} is a folder with no .db3 or .mcap file, so it is no ROS 2 bag"
            );
            listing
                .warning
                .inspect(|warning| warn(&format!("{name} {warning}")));
            for file in listing.files.iter().filter(|file| seen.insert(real(file))) {
                parts.push(Self::open_listed(file, demand, progress)?);
            }
        }
        Ok(parts)
    }

    /// A file that is missing or unreadable costs only its own messages.
    fn open_listed(path: &Path, demand: &Demand, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let name = path.display().to_string();
        if !path.is_file() {
            return Ok(Self::unreadable(name, Damage::missing()));
        }
        let damage = match Input::open(path) {
            Ok(input) => match input.format {
                Format::Mcap | Format::Db3 => return Self::open(input, demand, progress),
                Format::OwnRecording => {
                    bail!("{name} is a recording of rosmon's; give such files, not their folder")
                }
                _ if input.length == Some(0) => Damage::cut(0, "it is empty"),
                _ => Damage::at(0, "it starts as neither a .db3 nor an MCAP does"),
            },
            Err(error) => Damage::at(0, format!("{error:#}")),
        };
        Ok(Self::unreadable(name, damage))
    }

    fn unreadable(name: String, damage: Damage) -> Self {
        Self {
            name,
            contents: Contents {
                damage: Some(damage),
                ..Contents::default()
            },
            storage: Storage::Unreadable,
        }
    }

    /// A file with no usable index is read through, and `progress` is given the bytes read and the total.
    pub fn open(input: Input, demand: &Demand, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let (name, format, log) = (input.name.clone(), input.format, input.write_ahead_log());
        let file = (input.into_file())
            .with_context(|| format!("can't copy {name} to a temporary file (see TMPDIR)"))?;
        let file = match file {
            Ok(file) => file,
            Err(damage) => return Ok(Self::unreadable(name, damage)),
        };
        let length = file.length;
        let progress = |done| progress(done, length);
        let (mut contents, storage) = match format {
            Format::Bag => {
                let contents = bag::read_contents(&file, demand, &progress);
                (
                    contents.map_err(|refusal| anyhow!("{name} {refusal}"))?,
                    Storage::Bag(file),
                )
            }
            Format::Db3 => {
                let (contents, messages) = db3::read_contents(file, log, demand, &progress);
                (contents, messages.map_or(Storage::Unreadable, Storage::Db3))
            }
            _ => (
                mcap::read_contents(&file, demand, &progress),
                Storage::Mcap(file),
            ),
        };
        if let Storage::Bag(file) | Storage::Mcap(file) = &storage {
            contents.damage = contents.damage.map(|damage| file.reclassify_zeros(damage));
        }
        let unknown = contents
            .connections
            .values()
            .map(|it| it.kind.encoding.as_ref().err());
        // A topic in an unknown encoding beside others still gives its times.
        if let Some([first, ..]) = unknown.collect::<Option<Vec<_>>>().as_deref() {
            bail!(
                "{name} holds no ROS messages: their encoding is {}",
                first.name
            );
        }
        Ok(Self {
            name,
            contents,
            storage,
        })
    }

    /// What is amiss, though it hides no message. It follows the file's name.
    pub fn warning(&self) -> Option<&str> {
        self.contents.warning.as_deref()
    }

    pub fn visibility(&self) -> Visibility {
        Visibility {
            senders: self.contents.merged_by.is_none(),
            ..Visibility::MESSAGES
        }
    }

    pub fn has_messages(&self) -> bool {
        self.contents.span.bounds.is_some()
    }

    /// Whether damage that was found in loading a block is what the table of contents already has.
    pub(super) fn knows_of(&self, block: &Block, damage: &Damage) -> bool {
        self.contents
            .damage
            .as_ref()
            .is_some_and(|known| match self.storage {
                // Listing its blocks does not read a long message to its end.
                Storage::Db3(_) => false,
                _ => block.bytes.contains(&known.offset) || known == damage,
            })
    }

    /// On an error, `load` has the messages before the damage. `spare` is working room.
    pub(super) fn load(
        &self,
        block: &Block,
        load: &mut LoadedBlock,
        spare: &mut Vec<u8>,
    ) -> Result<(), Damage> {
        load.entries.clear();
        let range = block.bytes.clone();
        match &self.storage {
            Storage::Bag(file) => bag::load(file, range, load, spare, None),
            Storage::Mcap(file) => mcap::load(file, range, load, spare, None),
            Storage::Db3(messages) => messages.load(range, load, spare),
            Storage::Unreadable => Ok(()),
        }
    }
}
