//! Reads one file of a recording.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rosmon_event::NameMap;
use rosmon_files::Damage;
use rosmon_files::mcap::{Record, Records};
use rosmon_msg::Encoding;
use serde::Deserialize;

use super::entry::{Content, Entry, OwnedEvent, Schema};
use super::journal::{Begin, Choices, Decoded, End, Line, VERSION};
use super::part::{ENCODING_KEY, JOURNAL, STATE, TRIMMED};

pub enum Item {
    Begin(Begin),
    State(Vec<u8>),
    Entry(Entry),
    End(End),
}

enum Channel {
    Journal,
    State,
    Messages(Arc<Schema>),
}

pub struct PartReader<R> {
    records: Records<R>,
    tables: Tables,
    pub(super) begin: Begin,
}

#[derive(Default)]
struct Tables {
    /// Without an encoding, which only a channel states.
    schemas: NameMap<u16, Schema>,
    channels: NameMap<u16, Channel>,
    /// An event whose message, of this length, comes next.
    awaiting_message: Option<(Box<OwnedEvent>, u32)>,
}

/// A later version may have changed all else.
#[derive(Deserialize)]
struct Versioned {
    begin: Version,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

/// What a file's start shows it to be.
pub enum Header {
    Whole(Box<Begin>),
    /// rosmon wrote it, but its journal can't be read.
    Damaged,
    Foreign,
}

pub fn read_header(mut file: File) -> Header {
    let is_own = matches!(
        Records::new(BufReader::new(&file).take(4096)).next_record(),
        Ok(Some(Record::Header { library, .. })) if library.starts_with("rosmon")
    );
    if !is_own || file.rewind().is_err() {
        return Header::Foreign;
    }
    PartReader::open(BufReader::new(file))
        .map_or(Header::Damaged, |it| Header::Whole(it.begin.into()))
}

impl<R: Read> PartReader<R> {
    pub fn open(input: R) -> Result<Self, Damage> {
        let (mut records, mut tables) = (Records::new(input), Tables::default());
        match tables.next_item(&mut records)? {
            Some(Item::Begin(begin)) => Ok(Self {
                records,
                tables,
                begin,
            }),
            _ => Err(Damage::at(records.offset(), "its journal has no beginning")),
        }
    }

    pub fn choices(&self) -> &Choices {
        &self.begin.choices
    }

    pub fn number(&self) -> u64 {
        self.begin.part
    }

    /// Identifies its run. An earlier run sorts first.
    pub fn run(&self) -> (Option<jiff::Timestamp>, String) {
        (self.begin.run.parse().ok(), self.begin.run.clone())
    }

    pub fn is_evidence(&self, name: &str) -> bool {
        self.begin.is_evidence(name)
    }

    pub(super) fn next_item(&mut self) -> Result<Option<Item>, Damage> {
        self.tables.next_item(&mut self.records)
    }

    pub(super) fn damage(&self, cause: impl std::fmt::Display) -> Damage {
        Damage::at(self.records.offset(), cause)
    }
}

impl Tables {
    fn next_item(&mut self, records: &mut Records<impl Read>) -> Result<Option<Item>, Damage> {
        while let Some(record) = records.next_record()? {
            match self.take(record) {
                Ok(None) => {}
                Ok(item) => return Ok(item),
                Err(error) => return Err(Damage::at(records.offset(), format!("{error:#}"))),
            }
        }
        Ok(None)
    }

    fn take(&mut self, record: Record<'_>) -> Result<Option<Item>> {
        match record {
            Record::Schema {
                id,
                name,
                encoding,
                data,
            } => {
                let schema = Schema {
                    encoding: Arc::default(),
                    name: name.into(),
                    format: encoding.into(),
                    text: String::from_utf8_lossy(data).into(),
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
                let encoding = match encoding {
                    // The first writers knew only one encoding, and did not name it here.
                    TRIMMED => metadata.get(ENCODING_KEY).unwrap_or(Encoding::Ros1.name()),
                    _ => encoding,
                };
                let channel = match (self.schemas.get(&schema), topic) {
                    (Some(schema), _) => Channel::Messages(Arc::new(Schema {
                        encoding: encoding.into(),
                        ..schema.clone()
                    })),
                    (None, JOURNAL) => Channel::Journal,
                    (None, STATE) => Channel::State,
                    (None, _) => bail!("a channel has no schema"),
                };
                self.channels.insert(id, channel);
            }
            Record::Message { channel, data, .. } => {
                return match self
                    .channels
                    .get(&channel)
                    .context("a message is on an unknown channel")?
                {
                    Channel::Journal => self.take_line(data),
                    Channel::State => Ok(Some(Item::State(data.to_vec()))),
                    Channel::Messages(schema) => {
                        let (mut event, length) = self
                            .awaiting_message
                            .take()
                            .context("a message has no event")?;
                        ensure!(
                            data.len() <= length as usize,
                            "a message is longer than its event says"
                        );
                        event.content = Some(Content::Encoded {
                            schema: schema.clone(),
                            length,
                            known: data.to_vec(),
                        });
                        Ok(Some(Item::Entry(Entry::Event(event))))
                    }
                };
            }
            Record::Header { .. } | Record::Metadata { .. } => {}
        }
        Ok(None)
    }

    fn take_line(&mut self, line: &[u8]) -> Result<Option<Item>> {
        ensure!(
            self.awaiting_message.is_none(),
            "an event lacks its message"
        );
        if line.starts_with(b"{\"begin\"")
            && let Ok(Versioned {
                begin: Version { version },
            }) = serde_json::from_slice(line)
        {
            ensure!(
                version <= VERSION,
                "it is in version {version} of rosmon's format, and this rosmon reads up to {VERSION}: upgrade rosmon"
            );
        }
        let line: Line<'_> =
            serde_json::from_slice(line).context("a line of its journal is malformed")?;
        Ok(match line.decode()? {
            Decoded::Begin(begin) => Some(Item::Begin(begin)),
            Decoded::End(end) => Some(Item::End(end)),
            Decoded::Entry(entry) => Some(Item::Entry(entry)),
            Decoded::AwaitingMessage(event, length) => {
                self.awaiting_message = Some((event, length));
                None
            }
        })
    }
}

#[cfg(test)]
mod tests;
