//! An opened recording, and the format that its first bytes show.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::block::RandomAccessFile;
use super::damage::Damage;
use super::mcap::{self, Record, Records};
use super::zstd::{self, Unpacker, ZstdError};
use super::{bag, db3, rosbag2};

const STDIN: &str = "standard input";
/// An MCAP header that is longer is not rosmon's.
const MAX_HEAD_BYTES: usize = 4096;
/// A compressed file may unpack to this many times its size, or to the allowance if that is more.
const MAX_PACKING: u64 = 1000;
const UNPACKED_ALLOWANCE: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Whatever is none of the others.
    JsonLines,
    Bag,
    /// Written by another program.
    Mcap,
    /// An SQLite database, as a ROS 2 bag may be.
    Db3,
    /// The folder of a ROS 2 bag, or its `metadata.yaml`.
    Rosbag2,
    /// An MCAP whose header's library starts with `rosmon`.
    OwnRecording,
    /// pcap or pcapng.
    Capture,
}

const COMPRESSED: &str = "is compressed as a whole; decompress it, into a file or a pipe";
const TABLE: &str = "is a CSV table, which rosmon does not read. Give the bag that it came from, \
                     or JSON Lines such as {\"time\":1.5,\"message\":{\"/odom\":{\"x\":2}}}";

/// An error follows the file's name. The first that fits counts.
const SIGNATURES: [(&[u8], Result<Format, &str>); 14] = [
    (bag::MAGIC, Ok(Format::Bag)),
    (mcap::MAGIC, Ok(Format::Mcap)),
    (b"\xa1\xb2\xc3\xd4", Ok(Format::Capture)),
    (b"\xd4\xc3\xb2\xa1", Ok(Format::Capture)),
    (b"\xa1\xb2\x3c\x4d", Ok(Format::Capture)),
    (b"\x4d\x3c\xb2\xa1", Ok(Format::Capture)),
    (b"\n\r\r\n", Ok(Format::Capture)),
    (
        b"#ROSRECORD V",
        Err("is a bag of a version before 2.0; `rosbag fix` converts it"),
    ),
    (db3::MAGIC, Ok(Format::Db3)),
    (b"rosbag2_bagfile_information", Ok(Format::Rosbag2)),
    (b"\x1f\x8b\x08", Err(COMPRESSED)),
    (zstd::MAGIC, Err(COMPRESSED)),
    (b"\xfd7zXZ\0", Err(COMPRESSED)),
    (b"BZh91AY&SY", Err(COMPRESSED)),
];

pub struct Input {
    /// For messages to the user.
    pub name: String,
    pub format: Format,
    /// `None` for a pipe.
    pub length: Option<u64>,
    path: PathBuf,
    /// The `format` is that of what it unpacks to.
    is_packed: bool,
    /// What has been read of `file`.
    head: Vec<u8>,
    file: File,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if path == "-" {
            let file = io::stdin().as_fd().try_clone_to_owned().map(File::from);
            (STDIN.to_owned(), file)
        } else {
            (path.display().to_string(), File::open(path))
        };
        let mut file = file.with_context(|| format!("can't open {name}"))?;
        let is_at_start = file.stream_position().is_ok_and(|position| position == 0);
        let metadata = file.metadata().ok();
        let length = metadata.filter(|it| it.is_file() && is_at_start);
        let head = match path.is_dir() {
            true => Vec::new(),
            false => read_head(&mut file).with_context(|| format!("can't read {name}"))?,
        };
        let is_packed = head.starts_with(zstd::MAGIC) && length.is_some();
        let format = match signature(&head) {
            _ if path.is_dir() || path.ends_with(rosbag2::METADATA) => Format::Rosbag2,
            _ if is_packed && let Some(format) = packed_format(&file) => format,
            Some(Ok(Format::Rosbag2)) if path == "-" || !path.is_file() => {
                bail!("{name} describes a ROS 2 bag; give the bag's folder")
            }
            Some(Ok(Format::Mcap)) if is_own(&head) == Some(true) => Format::OwnRecording,
            Some(Ok(format)) => format,
            Some(Err(refusal)) => bail!("{name} {refusal}"),
            None if is_table(&head) => bail!("{name} {TABLE}"),
            None => Format::JsonLines,
        };
        Ok(Self {
            name,
            format,
            length: length.map(|it| it.len()),
            path: path.to_owned(),
            is_packed,
            head,
            file,
        })
    }

    /// Whether it is a recording rather than a scenario. A pipe is left unread, and is none.
    pub fn is_recording(path: &Path) -> bool {
        let head = || read_head(&mut File::open(path)?);
        let is_rosbag2 =
            path.ends_with(rosbag2::METADATA) || path.join(rosbag2::METADATA).is_file();
        is_rosbag2
            || path.is_file()
                && head().is_ok_and(|head| {
                    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
                    signature(&head).is_some() || text.trim_ascii_start().starts_with(b"{")
                })
    }

    pub fn is_stdin(&self) -> bool {
        self.name == STDIN
    }

    /// From its first byte, and not buffered.
    pub fn into_stream(self) -> impl Read + Send {
        Cursor::new(self.head).chain(self.file)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Of a `Format::Rosbag2`.
    pub(super) fn folder(&self) -> Option<&Path> {
        match self.path.parent() {
            _ if self.format != Format::Rosbag2 => None,
            _ if self.path.is_dir() => Some(&self.path),
            parent => parent.filter(|it| *it != "").or(Some(Path::new("."))),
        }
    }

    /// SQLite keeps the newest pages there until its writer closes the file.
    pub(super) fn write_ahead_log(&self) -> Option<RandomAccessFile> {
        let mut path = self.path.clone().into_os_string();
        path.push("-wal");
        let is_beside =
            self.format == Format::Db3 && !self.is_stdin() && Path::new(&path).is_file();
        let file = is_beside.then(|| File::open(path))?.ok()?;
        let length = file.metadata().ok()?.len();
        Some(RandomAccessFile { file, length })
    }

    /// To be read at any offset. A pipe or a compressed file is first copied to a file with no name.
    pub(super) fn into_file(mut self) -> io::Result<Result<RandomAccessFile, Damage>> {
        if let (Some(length), false) = (self.length, self.is_packed) {
            let file = self.file;
            return Ok(Ok(RandomAccessFile { file, length }));
        }
        let mut file = tempfile::tempfile()?;
        if let Some(packed) = self.length {
            self.file.rewind()?;
            let limit = packed.saturating_mul(MAX_PACKING).max(UNPACKED_ALLOWANCE);
            match Unpacker::default().unpack(BufReader::new(&self.file), limit, &file) {
                // The reader of what is inside finds a cut for itself.
                Ok(()) | Err(ZstdError::Cut) => {}
                Err(ZstdError::Io(error)) => return Err(error),
                Err(error) => return Ok(Err(Damage::at(self.file.stream_position()?, error))),
            }
        } else {
            io::copy(&mut self.into_stream(), &mut file)?;
        }
        let length = file.stream_position()?;
        Ok(Ok(RandomAccessFile { file, length }))
    }
}

/// Of what rosbag2 compresses as a whole.
fn packed_format(mut file: &File) -> Option<Format> {
    let mut head = [0; MAX_HEAD_BYTES];
    file.rewind().ok()?;
    // It fails once the head is full.
    let _ = Unpacker::default().unpack(BufReader::new(file), u64::MAX, &mut head[..]);
    match signature(&head)?.ok()? {
        Format::Mcap if is_own(&head) == Some(true) => None,
        format => matches!(format, Format::Mcap | Format::Db3).then_some(format),
    }
}

fn signature(head: &[u8]) -> Option<Result<Format, &'static str>> {
    let found = SIGNATURES.iter().find(|(magic, _)| head.starts_with(magic));
    found.map(|(_, format)| *format)
}

/// Whether it is text with no JSON in it, in which two lines in a row have the same columns.
fn is_table(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim_start);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let is_json = lines
        .iter()
        .any(|it| it.starts_with(['{', '[']) || it.contains("\":"));
    let has_columns = |separator: char| {
        let counts = lines.iter().map(|line| line.matches(separator).count());
        match counts.collect::<Vec<_>>()[..] {
            // The header alone can be longer than the head.
            [only] => only > 0,
            ref counts => counts.windows(2).any(|it| it[0] > 0 && it[0] == it[1]),
        }
    };
    !is_json && !head.contains(&0) && [',', ';', '\t'].into_iter().any(has_columns)
}

/// `None` until the MCAP's header is whole.
fn is_own(head: &[u8]) -> Option<bool> {
    match Records::new(head).next_record() {
        Ok(Some(Record::Header { library, .. })) => Some(library.starts_with("rosmon")),
        Err(damage) if damage.is_cut => None,
        _ => Some(false),
    }
}

/// Waits on a pipe only for as long as the format is in doubt.
fn read_head(file: &mut File) -> io::Result<Vec<u8>> {
    let is_in_doubt = |head: &[u8]| match signature(head) {
        Some(Ok(Format::Mcap)) => is_own(head).is_none(),
        Some(_) => false,
        None => SIGNATURES.iter().any(|(magic, _)| magic.starts_with(head)),
    };
    let (mut head, mut length) = (vec![0; MAX_HEAD_BYTES], 0);
    while is_in_doubt(&head[..length]) {
        match file.read(&mut head[length..]) {
            Ok(0) => break,
            Ok(more) => length += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    head.truncate(length);
    Ok(head)
}
