//! One bag or MCAP, with its table of contents.

use anyhow::{Context, Result, anyhow, bail};
use rosmon_event::{Demand, Visibility};

use super::block::{Block, LoadedBlock, RandomAccessFile};
use super::contents::Contents;
use super::damage::Damage;
use super::input::{Format, Input};
use super::{bag, mcap};

pub struct Part {
    pub name: String,
    pub(super) contents: Contents,
    is_bag: bool,
    file: RandomAccessFile,
}

impl Part {
    /// A file with no usable index is read through, and `progress` is given the bytes read and the total.
    pub fn open(input: Input, demand: &Demand, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let (name, is_bag) = (input.name.clone(), input.format == Format::Bag);
        let (file, length) = (input.into_file())
            .with_context(|| format!("can't copy {name} to a temporary file (see TMPDIR)"))?;
        let (file, progress) = (RandomAccessFile { file, length }, |done| {
            progress(done, length)
        });
        let mut contents = if is_bag {
            bag::read_contents(&file, demand, &progress)
                .map_err(|refusal| anyhow!("{name} {refusal}"))?
        } else {
            mcap::read_contents(&file, demand, &progress)
        };
        contents.damage = contents.damage.map(|damage| file.reclassify_zeros(damage));
        let unknown = contents
            .connections
            .values()
            .map(|it| it.kind.encoding.as_ref().err());
        match unknown.collect::<Option<Vec<_>>>().as_deref() {
            Some(all) if all.iter().any(|it| it.name == "cdr") => bail!(
                "{name} is a ROS 2 recording, with messages in CDR; rosmon reads ROS 1 recordings only"
            ),
            Some([first, ..]) => {
                bail!(
                    "{name} holds no ROS 1 messages: their encoding is {}",
                    first.name
                )
            }
            // A topic in an unknown encoding beside others still gives its times.
            Some([]) | None => {}
        }
        Ok(Self {
            name,
            contents,
            is_bag,
            file,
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

    /// On an error, `load` has the messages before the damage. `spare` is working room.
    pub(super) fn load(
        &self,
        block: &Block,
        load: &mut LoadedBlock,
        spare: &mut Vec<u8>,
    ) -> Result<(), Damage> {
        load.entries.clear();
        if self.is_bag {
            bag::load(&self.file, block.bytes.clone(), load, spare, None)
        } else {
            mcap::load(&self.file, block.bytes.clone(), load, spare, None)
        }
    }
}
