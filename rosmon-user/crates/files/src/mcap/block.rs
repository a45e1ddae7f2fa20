//! The reading of one chunk of an MCAP, or of one run of records outside chunks.

use std::ops::Range;

use foldhash::HashMap;
use mcap::records::op;
use rosmon_event::Time;

use super::chunk;
use super::record::{Fields, PREFIX_BYTES, Record};
use crate::block::{Entry, LoadedBlock, RandomAccessFile};
use crate::contents::{ContentsBuilder, Declared};
use crate::damage::Damage;
use crate::qos::is_transient_local;

/// A table of contents under construction, with the schemas that its channels may name.
pub struct Channels<'a> {
    pub builder: ContentsBuilder<'a>,
    schemas: HashMap<u16, Schema>,
}

struct Schema {
    type_name: String,
    format: String,
    definition: Vec<u8>,
}

impl<'a> Channels<'a> {
    pub fn new(builder: ContentsBuilder<'a>) -> Self {
        Self {
            builder,
            schemas: HashMap::default(),
        }
    }

    pub fn take(&mut self, record: Record<'_>) -> Result<(), String> {
        match record {
            Record::Schema {
                id,
                name,
                encoding,
                data,
            } if !self.schemas.contains_key(&id) => {
                self.builder
                    .count_text(name.len() + encoding.len() + data.len())?;
                let schema = Schema {
                    type_name: name.to_owned(),
                    format: encoding.to_owned(),
                    definition: data.to_owned(),
                };
                self.schemas.insert(id, schema);
            }
            Record::Channel {
                id,
                schema,
                topic,
                encoding,
                metadata,
            } => {
                let (type_name, definition_format, definition) = match self.schemas.get(&schema) {
                    Some(it) => (&*it.type_name, &*it.format, &*it.definition),
                    None if schema == 0 => ("", "", &[][..]),
                    None => {
                        return Err("a channel names a schema that was never declared".to_owned());
                    }
                };
                let declared = Declared {
                    topic,
                    node: metadata.get("callerid"),
                    type_name,
                    type_hash: metadata.get("md5sum").or(metadata.get("topic_type_hash")),
                    definition,
                    is_latched: matches!(metadata.get("latching"), Some("1" | "true"))
                        || metadata
                            .get("offered_qos_profiles")
                            .is_some_and(is_transient_local),
                    encoding,
                    definition_format,
                };
                self.builder.declare(id.into(), &declared)?;
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn time(nanos: u64) -> Option<Time> {
    nanos.try_into().ok().map(Time::from_nanos)
}

/// `channels` is given the schemas and channels in the block.
pub fn load(
    file: &RandomAccessFile,
    bytes: Range<u64>,
    load: &mut LoadedBlock,
    spare: &mut Vec<u8>,
    channels: Option<&mut Channels<'_>>,
) -> Result<(), Damage> {
    let offset = bytes.start;
    file.read(bytes.clone(), offset, &mut load.bytes)?;
    let length = match Fields(&load.bytes).prefix() {
        Some((op::CHUNK, length)) => length,
        Some((opcode, _)) if Record::has_opcode(opcode) => {
            return read_records(load, 0, channels, |at| offset + at as u64);
        }
        _ => return Err(Damage::at(offset, "there is no chunk where the index says")),
    };
    let content = &load.bytes[PREFIX_BYTES..];
    let is_whole = length == content.len() as u64;
    if !is_whole && bytes.end < file.length {
        return Err(Damage::at(
            offset,
            "a chunk is not as long as the index says",
        ));
    }
    if is_whole && let Some(records) = chunk::plain_records(content) {
        load.bytes.truncate(PREFIX_BYTES + records.end);
        return read_records(load, PREFIX_BYTES + records.start, channels, |_| offset);
    }
    std::mem::swap(spare, &mut load.bytes);
    let content = &spare[PREFIX_BYTES..];
    let unpacked = chunk::unpack(content, is_whole, offset, &mut load.bytes).map_err(|damage| {
        match !damage.is_cut && file.is_blank_from(bytes.end - 8) {
            true => Damage::cut(offset, "it ends inside a chunk"),
            false => damage,
        }
    });
    unpacked.and(read_records(load, 0, channels, |_| offset))
}

/// `offset_of` gives the offset to blame for a place in the block.
fn read_records(
    load: &mut LoadedBlock,
    start: usize,
    mut channels: Option<&mut Channels<'_>>,
    offset_of: impl Fn(usize) -> u64,
) -> Result<(), Damage> {
    let mut rest = Fields(&load.bytes[start..]);
    while !rest.0.is_empty() {
        let at = load.bytes.len() - rest.0.len();
        let damaged = |cause: &str| Damage::at(offset_of(at), cause);
        let (opcode, content) = rest
            .record()
            .ok_or_else(|| damaged("a record runs past its chunk"))?;
        if opcode == 0 {
            load.drop_last_if_zeroed(at);
            return Err(damaged("a record has the type 0"));
        }
        if !Record::has_opcode(opcode) {
            continue;
        }
        match (
            Record::parse(opcode, content, offset_of(at))?,
            &mut channels,
        ) {
            (
                Record::Message {
                    channel,
                    log_time,
                    data,
                    ..
                },
                _,
            ) => {
                let time =
                    time(log_time).ok_or_else(|| damaged("a message's time is out of range"))?;
                let end = load.bytes.len() - rest.0.len();
                load.entries
                    .push(Entry::new(time, channel.into(), data, end));
            }
            (record, Some(channels)) => channels.take(record).map_err(|cause| damaged(&cause))?,
            (_, None) => {}
        }
    }
    Ok(())
}
