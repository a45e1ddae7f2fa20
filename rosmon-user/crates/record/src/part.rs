//! One file of a recording.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use mcap::records::MessageHeader;
use mcap::write::NoSeek;
use mcap::{Compression, WriteOptions, Writer};
use rosmon_event::{EventKind, Name, NameMap, Time};
use rosmon_msg::Encoding;
use rustix::fs::{OFlags, fcntl_getfl};

use super::entry::{Content, Entry, Marker, OwnedEvent, Schema};
use super::journal::{Begin, End, Line};
use super::run_state::Checkpoint;

pub const JOURNAL: &str = "/rosmon/journal";
pub const STATE: &str = "/rosmon/state";
/// The encoding of a channel of messages that are cut short. Its metadata names their own.
pub const TRIMMED: &str = "rosmon-trimmed";
pub const ENCODING_KEY: &str = "encoding";
/// After a full disk, less room than this is not worth a new file.
pub const MIN_FREE_BYTES: u64 = 64 << 10;
const CHUNK_BYTES: u64 = 256 << 10;
/// MCAP has room for 65,535.
const MAX_CHANNELS: usize = 60_000;
const LIBRARY: &str = concat!("rosmon ", env!("CARGO_PKG_VERSION"));
/// Some readers of ROS 2 messages open only a file whose header names this.
const ROS2_PROFILE: &str = "ros2";
/// After the magic, and the header's opcode and length.
const PROFILE_OFFSET: u64 = 17;

/// Stores the first error and hides it from the caller, because the MCAP writer is not fit for use after one.
#[derive(Clone)]
struct Sink(Rc<RefCell<SinkState>>);

struct SinkState {
    file: io::BufWriter<File>,
    written: u64,
    outcome: io::Result<()>,
}

impl Sink {
    fn attempt(&self, act: impl FnOnce(&mut io::BufWriter<File>) -> io::Result<()>) {
        let state = &mut *self.0.borrow_mut();
        if state.outcome.is_ok() {
            state.outcome = act(&mut state.file);
        }
    }

    fn check(&self) -> Result<()> {
        match &self.0.borrow().outcome {
            Ok(()) => Ok(()),
            Err(error) => anyhow::bail!("{error}"),
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write_all(bytes));
        self.0.borrow_mut().written += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush);
        Ok(())
    }
}

/// With the schema's address, and whether the messages are whole.
type ChannelKey = (EventKind, Name, usize, bool);

pub struct Part {
    writer: Writer<NoSeek<Sink>>,
    sink: Sink,
    journal: u16,
    /// Each holds its schema, so that the address stays that one's.
    channels: NameMap<ChannelKey, (u16, Arc<Schema>)>,
    line: Vec<u8>,
    clock_offset: i64,
    /// Unix time, for viewers.
    stamp: u64,
}

impl Part {
    pub fn begin(file: File, begin: &Begin, checkpoint: &Checkpoint, start: Time) -> Result<Self> {
        let file = io::BufWriter::new(file);
        let sink = Sink(Rc::new(RefCell::new(SinkState {
            file,
            written: 0,
            outcome: Ok(()),
        })));
        let mut writer = WriteOptions::new()
            // The spaces are room for a profile, which the messages have yet to show.
            .library(LIBRARY.to_owned() + &" ".repeat(ROS2_PROFILE.len()))
            // It would cover the header. Each chunk has a checksum of its own.
            .calculate_data_section_crc(false)
            .compression(Some(Compression::Lz4))
            .chunk_size(Some(CHUNK_BYTES))
            .disable_seeking(true)
            .create(NoSeek::new(sink.clone()))?;
        let journal = writer.add_channel(0, JOURNAL, "json", &BTreeMap::new())?;
        let stamp = unix_stamp(start, 0);
        let mut part = Self {
            writer,
            sink,
            journal,
            channels: NameMap::default(),
            line: Vec::new(),
            clock_offset: 0,
            stamp,
        };
        let checkpoint_lines = checkpoint.attach.len();
        part.write_line(&Line::Begin(Begin {
            checkpoint: checkpoint_lines,
            ..begin.clone()
        }))?;
        if let Some(state) = &checkpoint.state {
            let channel = part
                .writer
                .add_channel(0, STATE, "rosmon-state", &BTreeMap::new())?;
            part.writer
                .write_to_known_channel(&part.header(channel), state)?;
        }
        checkpoint
            .attach
            .iter()
            .try_for_each(|entry| part.write(entry))?;
        part.flush()?;
        Ok(part)
    }

    /// All but the chunk under way.
    pub fn size(&self) -> u64 {
        self.sink.0.borrow().written
    }

    pub fn is_past(&self, size: u64) -> bool {
        self.size() >= size || self.channels.len() >= MAX_CHANNELS
    }

    pub fn write(&mut self, entry: &Entry) -> Result<()> {
        if let Entry::Marker(Marker::ClockOffset(nanos)) = entry {
            self.clock_offset = *nanos;
        }
        if let Some(time) = entry.time() {
            self.stamp = unix_stamp(time, self.clock_offset);
        }
        self.write_line(&Line::of(entry))?;
        if let Entry::Event(event) = entry
            && let Some(Content::Encoded {
                schema,
                length,
                known,
            }) = &event.content
        {
            let channel = self.channel(event, schema, known.len() >= *length as usize)?;
            self.writer
                .write_to_known_channel(&self.header(channel), known)?;
        }
        self.sink.check()
    }

    /// What has been written then outlives the process.
    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush()?;
        self.sink.check()
    }

    /// Gives its final size.
    pub fn finish(mut self, end: End) -> Result<u64> {
        self.write_line(&Line::End(end))?;
        self.writer.finish()?;
        self.sink.flush()?;
        self.name_profile();
        self.sink.check()?;
        Ok(self.size())
    }

    fn name_profile(&self) {
        let is_ros2 = |(_, schema): &(u16, Arc<Schema>)| &*schema.encoding == Encoding::Cdr.name();
        let state = self.sink.0.borrow();
        let file = state.file.get_ref();
        // A stream can only be appended to, and is whole without this.
        let can_rewrite = fcntl_getfl(file).is_ok_and(|flags| !flags.contains(OFlags::APPEND));
        if can_rewrite && !self.channels.is_empty() && self.channels.values().all(is_ros2) {
            let counted =
                |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
            let header = [ROS2_PROFILE, LIBRARY].map(counted).concat();
            let _ = file.write_all_at(&header, PROFILE_OFFSET);
        }
    }

    fn write_line(&mut self, line: &Line<'_>) -> Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, line)?;
        Ok(self
            .writer
            .write_to_known_channel(&self.header(self.journal), &self.line)?)
    }

    fn header(&self, channel_id: u16) -> MessageHeader {
        MessageHeader {
            channel_id,
            sequence: 0,
            log_time: self.stamp,
            publish_time: self.stamp,
        }
    }

    /// A whole message goes on its own topic, for viewers. A trimmed one goes where no viewer reads it.
    fn channel(&mut self, event: &OwnedEvent, schema: &Arc<Schema>, is_whole: bool) -> Result<u16> {
        let subject = event.topic.clone().unwrap_or_else(|| Name::new(""));
        let key = (event.kind, subject, Arc::as_ptr(schema).addr(), is_whole);
        if let Some((channel, _)) = self.channels.get(&key) {
            return Ok(*channel);
        }
        let folder = match event.kind {
            _ if !is_whole => "/rosmon/trimmed",
            EventKind::Call => "/rosmon/request",
            EventKind::Reply => "/rosmon/response",
            _ => "",
        };
        let (encoding, metadata) = match is_whole {
            true => (&*schema.encoding, BTreeMap::new()),
            false => (
                TRIMMED,
                [(ENCODING_KEY.to_owned(), schema.encoding.to_string())].into(),
            ),
        };
        let schema_id =
            self.writer
                .add_schema(&schema.name, &schema.format, schema.text.as_bytes())?;
        let topic = format!("{folder}{}", key.1);
        let channel = self
            .writer
            .add_channel(schema_id, &topic, encoding, &metadata)?;
        self.channels.insert(key, (channel, schema.clone()));
        Ok(channel)
    }
}

fn unix_stamp(time: Time, clock_offset: i64) -> u64 {
    u64::try_from(time.as_nanos().saturating_add(clock_offset)).unwrap_or(0)
}
