//! The inputs that the fuzzers start from, made of the project's scenarios and of recordings.

mod capture;
mod rtps;

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rosmon_files::{Format, Input};
use rosmon_ros1::tcpros::Header;
use rosmon_ros1::xmlrpc::{Value, encode_call};

use crate::probe::Probe;
use crate::targets::{self, DIVIDER, captures, cdr, engine, files, rosbag2, streams, trimming};
use crate::{in_checkout, rules};

/// A line with each kind of note that `rosmon events` prints.
const NOTES: &[u8] = concat!(
    r#"{"timestamp":0,"message":{},"coverage":["#,
    r#"{"printed":{"types":["send","publish"],"topics":["/c*"],"params":["/p"]}},"#,
    r#"{"attaching":{}},{"joined_late":0.0},{"simulated_time":false},{"clock_offset":5},"#,
    r#"{"gap_opened":{"time":0.0,"id":1,"scope":{"topic":"/scan"},"reason":"","quiet":false}},"#,
    r#"{"gap_closed":{"time":0.0,"id":1,"missed":true}},{"ready":0.0}]}"#,
    "\n"
)
.as_bytes();
/// The `short.db3` of `tests/files/ros2/write_bags.py`. The log beside it adds a service's event.
const DATABASE: &str = "fuzz/drive.db3";
/// A larger seed would slow its fuzzer down more than it could teach it.
const MAX_SEED_BYTES: usize = 128 << 10;

/// For each target.
#[derive(Default)]
pub struct Seeds(pub BTreeMap<&'static str, Vec<Vec<u8>>>);

impl Seeds {
    /// Of the checkout's files, and of these bags, MCAPs, recordings and captures.
    pub fn of(recordings: &[PathBuf]) -> Result<Self> {
        let mut seeds = Self::default();
        seeds.add_scenarios();
        seeds.add_wire()?;
        seeds.add_ros2_bag()?;
        seeds.add("libraries", &[&targets::libraries::seed()?]);
        let stored = in_checkout("tests/replay/traces/crossroads.v1.mcap");
        for file in recordings.iter().chain([&stored, &in_checkout(DATABASE)]) {
            let added = seeds.add_recording(file);
            added.with_context(|| format!("can't make seeds of {}", file.display()))?;
        }
        Ok(seeds)
    }

    fn add(&mut self, target: &'static str, pieces: &[&[u8]]) {
        let (seeds, seed) = (self.0.entry(target).or_default(), pieces.concat());
        if seed.len() <= MAX_SEED_BYTES && !seeds.contains(&seed) {
            seeds.push(seed);
        }
    }

    fn add_scenarios(&mut self) {
        for text in &*rules::TEXTS {
            self.add("scenarios", &[text.as_bytes()]);
        }
        for (choice, scenario) in (0..=u8::MAX).zip(&*rules::PROPERTIES) {
            for example in &scenario.examples {
                let lines: Vec<_> = example.json_lines.split_inclusive('\n').collect();
                let (before, after) = lines.split_at(lines.len() / 2);
                let head = [choice, before.len() as u8];
                self.add("engine", &[&head, example.json_lines.as_bytes()]);
                self.add("engine", &[&head, NOTES, example.json_lines.as_bytes()]);
                let state = engine::state_after(scenario, &before.concat());
                self.add(
                    "engine",
                    &[&head, after.concat().as_bytes(), DIVIDER, &state],
                );
            }
        }
    }

    /// What no recording of ROS holds, or not in so few bytes.
    fn add_wire(&mut self) -> Result<()> {
        for trace in targets::rows::examples() {
            self.add("rows", &[trace.as_bytes()]);
        }
        let members = [
            Value::Double(0.5),
            Value::Bool(true),
            Value::Int(1 << 40),
            Value::Binary(b"bytes".into()),
            Value::Other,
        ];
        let members = Value::Struct(members.map(|it| ("a&b".to_owned(), it)).into());
        let [node, key] = ["/node", "~key"].map(|it| Value::Text(it.to_owned()));
        let call = encode_call("setParam", &[node, key, members]);
        self.add("calls", &[b"\x07", &call]);
        for start in ["POST / HTTP/1.1", "HTTP/1.1 200 OK"] {
            let size = call.len();
            let head = format!("{start}\r\nTransfer-Encoding: chunked\r\n\r\n{size:x}\r\n");
            self.add(
                "calls",
                &[b"\x07", head.as_bytes(), &call, b"\r\n0\r\n\r\n"],
            );
            // Its one block is stored, and not deflated.
            let (length, checksum) = (size as u16, crc32fast::hash(&call));
            let gzip = [
                &b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01"[..],
                &length.to_le_bytes(),
                &(!length).to_le_bytes(),
                &call,
                &checksum.to_le_bytes(),
                &u32::from(length).to_le_bytes(),
            ]
            .concat();
            let size = gzip.len();
            let head =
                format!("{start}\r\nContent-Encoding: gzip\r\nContent-Length: {size}\r\n\r\n");
            self.add("calls", &[b"\x07", head.as_bytes(), &gzip]);
        }
        let service = b"int8 MOST=5 # a constant\nHeader header\n---\nstring[2] words\nbool ok\n";
        let body = b"\x01\0\0\0a\0\0\0\0\x01";
        self.add("messages", &[b"pkg/Ask", DIVIDER, service, DIVIDER, body]);

        let header = Header::encode(&[("topic", "/chatter"), ("md5sum", "*"), ("callerid", "/a")]);
        self.add_stream(&header);
        self.add("gate", &[&[3], &header]);
        self.add("trimming", &[trimming::SEED]);
        self.add_datagrams(&Vec::from_iter(rtps::packets().iter().map(Vec::as_slice)));
        self.add_stream(&b"\x06\0\0\0\x02\0\0\0hi".repeat(8));
        self.add("captures", &[&capture::of_one_segment(&header)?]);
        Ok(())
    }

    fn add_datagrams(&mut self, packets: &[&[u8]]) {
        use targets::rtps::{LATE, LIVE, PROBED, input};
        let is_rtps = |packet: &&&[u8]| packet.get(28..32) == Some(b"RTPS");
        for packet in packets.iter().filter(is_rtps) {
            self.add("trimming", &[&[8, 0], &packet[28..]]);
        }
        let datagrams = packets.iter().filter(is_rtps).take(40);
        self.add(
            "node",
            &Vec::from_iter(datagrams.flat_map(|it| [&it[28..], DIVIDER])),
        );
        for flags in [0, LIVE, LIVE | LATE, LIVE | PROBED] {
            let mut seed = input(flags, packets.iter().copied());
            seed.truncate(MAX_SEED_BYTES);
            self.add("rtps", &[&seed]);
        }
    }

    fn add_stream(&mut self, bytes: &[u8]) {
        for layer in 0..streams::LAYERS.len() as u8 {
            self.add("streams", &[&[layer, 5], bytes]);
        }
    }

    fn add_ros2_bag(&mut self) -> Result<()> {
        let database = fs::read(in_checkout(DATABASE))?;
        let log = fs::read(in_checkout(&format!("{DATABASE}.log")))?;
        for log in [&[][..], &log] {
            self.add(
                "rosbag2",
                &[rosbag2::METADATA, DIVIDER, log, DIVIDER, &database],
            );
        }
        for [name, text, body] in cdr::SEEDS {
            self.add("cdr", &[name, DIVIDER, text, DIVIDER, body]);
        }
        Ok(())
    }

    fn add_recording(&mut self, file: &Path) -> Result<()> {
        let (bytes, mut probe) = (fs::read(file)?, Probe::new(true));
        probe.kept = Some(Vec::new());
        let format = Input::open(file)?.format;
        if format == Format::Capture {
            captures::play(&bytes, &mut probe);
            self.add_capture(&bytes);
        } else {
            files::play(&bytes, &mut probe)?;
            self.add("files", &[&bytes]);
        }
        if format == Format::OwnRecording {
            self.add("files", &[&unchunked(&bytes)?]);
        }
        // One message of each type.
        let kept = probe.kept.into_iter().flatten();
        let kept: BTreeMap<_, _> = kept.map(|[name, rest @ ..]| (name, rest)).collect();
        for (name, [text, body]) in kept {
            let target = if format == Format::Db3 {
                "cdr"
            } else {
                "messages"
            };
            self.add(target, &[&name, DIVIDER, &text, DIVIDER, &body]);
        }
        Ok(())
    }

    fn add_capture(&mut self, file: &[u8]) {
        self.add("captures", &[file]);
        self.add_datagrams(&capture::datagrams(file));
        for excerpt in capture::excerpts(file) {
            self.add("captures", &[&excerpt]);
        }
        for stream in capture::streams(file) {
            let start = &stream[..stream.len().min(2000)];
            match stream.starts_with(b"POST ") || stream.starts_with(b"HTTP/") {
                true => self.add("calls", &[b"\x07", start]),
                false => self.add_stream(start),
            }
        }
    }
}

/// With no compression and no checksum in the way of a change to its journal.
pub(crate) fn unchunked(recording: &[u8]) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let options = mcap::WriteOptions::new().library("rosmon");
    let mut writer = options.use_chunks(false).create(&mut file)?;
    for message in mcap::MessageStream::new(recording)?.take(60) {
        writer.write(&message?)?;
    }
    writer.finish()?;
    drop(writer);
    Ok(file.into_inner())
}

#[test]
fn each_target_has_seeds_and_passes_them() {
    let seeds = Seeds::of(&[]).unwrap();
    for (name, target) in crate::targets::ALL {
        seeds.0[name].iter().for_each(|seed| target(seed));
    }
}

#[test]
fn the_rtps_seed_is_read_to_its_samples() {
    let (packets, mut probe) = (rtps::packets(), Probe::new(true));
    probe.kept = Some(Vec::new());
    let input = targets::rtps::input(0, packets.iter().map(Vec::as_slice));
    targets::rtps::play(0, &input[1..], &mut probe);
    assert_eq!(probe.kept.unwrap().len(), 3);
}

#[test]
fn damaged_seeds_of_the_wire_pass() {
    let seeds = Seeds::of(&[]).unwrap();
    let of_wire = targets::ALL
        .into_iter()
        .filter(|(name, _)| ["gate", "node", "rtps"].contains(name));
    for ((name, target), number) in
        of_wire.flat_map(|it| (0..3_000).map(move |number| (it, number)))
    {
        let mut random = fastrand::Rng::with_seed(number);
        let mut input = random.choice(&seeds.0[name]).unwrap().clone();
        for _ in 0..random.usize(1..12) {
            let at = random.usize(..input.len());
            input[at] = [0, 0x7f, 0xff, random.u8(..)][random.usize(..4)];
        }
        target(&input);
    }
}
