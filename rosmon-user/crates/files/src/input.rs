//! An opened recording, and the format that its first bytes show.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::bag;
use super::mcap::{self, Record, Records};

const STDIN: &str = "standard input";
/// An MCAP header that is longer is not rosmon's.
const MAX_HEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Whatever is none of the others.
    JsonLines,
    Bag,
    /// Written by another program.
    Mcap,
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
    (
        b"SQLite format 3\0",
        Err("is an SQLite database, as a ROS 2 bag is; rosmon reads ROS 1 recordings only"),
    ),
    (
        b"rosbag2_bagfile_information",
        Err("describes a ROS 2 bag; rosmon reads ROS 1 recordings only"),
    ),
    (b"\x1f\x8b\x08", Err(COMPRESSED)),
    (b"\x28\xb5\x2f\xfd", Err(COMPRESSED)),
    (b"\xfd7zXZ\0", Err(COMPRESSED)),
    (b"BZh91AY&SY", Err(COMPRESSED)),
];

pub struct Input {
    /// For messages to the user.
    pub name: String,
    pub format: Format,
    /// `None` for a pipe.
    pub length: Option<u64>,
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
        ensure!(
            !path.join("metadata.yaml").exists(),
            "{name} is a ROS 2 bag; rosmon reads ROS 1 recordings only"
        );
        let mut file = file.with_context(|| format!("can't open {name}"))?;
        let is_at_start = file.stream_position().is_ok_and(|position| position == 0);
        let metadata = file.metadata().ok();
        let length = metadata.filter(|it| it.is_file() && is_at_start);
        let head = read_head(&mut file).with_context(|| format!("can't read {name}"))?;
        let format = match signature(&head) {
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
            head,
            file,
        })
    }

    /// Whether it is a recording rather than a scenario. A pipe is left unread, and is none.
    pub fn is_recording(path: &Path) -> bool {
        let head = || read_head(&mut File::open(path)?);
        path.is_file()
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

    /// With its length, to be read at any offset. A pipe is first copied to a file with no name.
    pub fn into_file(self) -> io::Result<(File, u64)> {
        if let Some(length) = self.length {
            return Ok((self.file, length));
        }
        let mut copy = tempfile::tempfile()?;
        let length = io::copy(&mut self.into_stream(), &mut copy)?;
        Ok((copy, length))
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
