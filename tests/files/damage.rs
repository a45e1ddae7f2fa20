//! Files that are cut or corrupted give a clean error or a clean partial result.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use fastrand::Rng;
use rosmon_event::{Demand, EventKind, Glob, Key, Observation, Observer};
use rosmon_files::mcap::{Record, Records};
use rosmon_files::playback::{self, PlaybackObserver};
use rosmon_files::{Input, Part};
use serde_json::json;

use crate::rig::{Bag, Finished, Folder, Messages, sample};

const TRIES: usize = 30;
/// Those whose messages are in time order.
const INPUTS: [&str; 11] = [
    "none.bag",
    "bz2.bag",
    "lz4.bag",
    "none.bag.active",
    "lz4.bag.active",
    "none.mcap",
    "lz4.mcap",
    "zstd.mcap",
    "unchunked.mcap",
    "unindexed.mcap",
    "jsonl",
];

fn content(name: &str) -> Vec<u8> {
    match name {
        "jsonl" => Folder::empty()
            .events("$SAMPLES/none.bag")
            .stdout
            .into_bytes(),
        _ => fs::read(sample(name)).unwrap(),
    }
}

/// Anywhere, but often among the headers and indexes at either end.
fn offset(rng: &mut Rng, length: usize) -> usize {
    match rng.u8(..8) {
        0 => rng.usize(1..120),
        1 => length - rng.usize(1..1500),
        _ => rng.usize(1..length),
    }
}

pub fn count(messages: &Messages) -> usize {
    messages.values().flatten().count()
}

pub fn is_start_of(part: &Messages, whole: &Messages) -> bool {
    part.iter()
        .all(|(topic, part)| whole[topic].starts_with(part))
}

fn named_offset(run: &Finished) -> Option<usize> {
    let (_, rest) = run.stderr.split_once(" at byte ")?;
    rest.split([':', ' ']).next()?.parse().ok()
}

#[test]
fn a_cut_gives_the_messages_before_it_and_is_named() {
    let (folder, mut rng) = (Folder::empty(), Rng::with_seed(5));
    for name in INPUTS {
        let bytes = content(name);
        let whole = folder.write("r", &bytes).events("r").messages();
        let mut cuts: Vec<_> = (0..TRIES).map(|_| offset(&mut rng, bytes.len())).collect();
        cuts.sort_unstable();
        let mut most = 0;
        for cut in cuts {
            let run = folder.write("r", &bytes[..cut]).events("r");
            let (read, case) = (
                run.messages(),
                format!("{name} cut at {cut}: {}", run.stderr),
            );
            assert!(is_start_of(&read, &whole) && count(&read) >= most, "{case}");
            most = count(&read);
            assert!(most == count(&whole) || !run.stderr.is_empty(), "{case}");
            assert!(most == 0 || run.status == 0, "{case}");
            if most > 0 && most < count(&whole) && name != "jsonl" {
                let is_named = named_offset(&run).is_some_and(|offset| offset <= cut);
                assert!(is_named || run.stderr.contains("was not closed"), "{case}");
            }
        }
        assert!(most > 200, "{name} gave only {most} messages");
    }
}

#[test]
fn corruption_is_never_a_crash_nor_false_data_where_there_is_a_checksum() {
    let (folder, mut rng) = (Folder::empty(), Rng::with_seed(6));
    let scenario = "Source: topic: imu, relative  Property: ltl: [] age(imu) + age(relative) < 1s
        ltl: [] rate(imu, 1s) > 1 or finite(imu.orientation.x)  ltl: [] relative.send => <>[0,1s] imu.send";
    folder.write("s.rosmon", scenario);
    for name in INPUTS.into_iter().chain(["shuffled.bag", "by_topic.mcap"]) {
        let (bytes, mut noticed) = (content(name), 0);
        let whole = folder.write("r", &bytes).events("r").messages();
        assert!(folder.shell("rosmon replay r s.rosmon").status != 2);
        for _ in 0..TRIES {
            let (mut bytes, at) = (bytes.clone(), offset(&mut rng, bytes.len()));
            let (length, filler) = (
                1 << rng.u8(..8),
                [Some(0), Some(0xff), None][rng.usize(..3)],
            );
            for byte in bytes[at..].iter_mut().take(length) {
                *byte = filler.unwrap_or_else(|| rng.u8(..));
            }
            let run = folder.write("r", &bytes).events("r");
            noticed += usize::from(!run.stderr.is_empty());
            if ["lz4.mcap", "zstd.mcap", "none.mcap"].contains(&name) {
                let read = run.messages();
                assert!(is_start_of(&read, &whole), "{name} at {at}");
                assert!(
                    read == whole || run.status == 2 || !run.stderr.is_empty(),
                    "{name} at {at}"
                );
            }
            folder.shell("rosmon replay r s.rosmon");
        }
        assert!(noticed > 0, "no damage to {name} was noticed");
    }
}

#[test]
fn the_record_reader_survives_any_cut() {
    let mut rng = Rng::with_seed(7);
    for name in ["none.mcap", "lz4.mcap", "zstd.mcap", "unchunked.mcap"] {
        let bytes = content(name);
        for _ in 0..TRIES {
            // The summary is in the last quarter.
            let cut = rng.usize(..bytes.len() * 3 / 4);
            let (mut records, mut next) = (Records::new(&bytes[..cut]), 0);
            let damage = loop {
                match records.next_record().transpose().expect("it has no end") {
                    Ok(Record::Message { sequence, .. }) => {
                        assert_eq!(sequence, std::mem::replace(&mut next, sequence + 1))
                    }
                    Ok(_) => {}
                    Err(damage) => break damage,
                }
            };
            assert!(
                damage.is_cut && damage.offset <= cut as u64,
                "{name} cut at {cut}: {damage}"
            );
        }
    }
}

const RULES: &str = "ltl: [] a.point.x < 5\nltl: [] a.point.x < 10\nltl: [] age(a) <= 300ms";

/// With a violation early on, and another near its end.
fn drive(compression: &str) -> (Folder, Vec<u8>) {
    let bag = Bag::named("r.bag")
        .set("compression", compression)
        .steady("/a", 0..1000);
    let folder = Folder::of(
        [bag.with("/a", 9.0, [1000])
            .steady("/a", 1100..60_000)
            .with("/a", 99.0, [60_000])],
    );
    let bytes = fs::read(folder.path("r.bag")).unwrap();
    (folder, bytes)
}

/// Where a field's value lies, in the chunk header nearest the middle.
fn in_middle_chunk(bytes: &[u8], field: &[u8]) -> usize {
    let chunk =
        bytes.len() / 2 + memchr::memmem::find(&bytes[bytes.len() / 2..], b"op=\x05").unwrap();
    chunk + memchr::memmem::find(&bytes[chunk..], field).unwrap() + field.len()
}

#[test]
fn damage_gives_the_verdicts_before_it_then_its_offset_and_cause() {
    let (folder, mut bytes) = drive("bz2");
    let block = in_middle_chunk(&bytes, b"BZh9");
    bytes[block + 40] ^= 0x55;

    let run = folder.write("r.bag", &bytes).replay("r.bag", RULES);

    run.assert_statuses(&["violated", "blind", "blind"]);
    assert_eq!((run.status, run.times_of("violation")), (1, vec![1000]));
    run.assert_says("r.bag is damaged at byte");
    run.assert_says("a chunk can't be decompressed");
    assert!((block - 100..block).contains(&named_offset(&run).unwrap()));
    // With no violation to report, the status says that it was not all checked.
    assert_eq!(folder.replay("r.bag", "ltl: [] a.point.x < 10").status, 2);
}

#[test]
fn a_length_past_the_limit_is_refused_and_so_is_one_that_lies() {
    let (folder, mut bytes) = drive("lz4");
    let size = in_middle_chunk(&bytes, b"size=");
    for (claimed, cause) in [
        (u32::MAX, "past the limit of 256 MiB"),
        (10, "does not unpack to the 10 bytes"),
    ] {
        bytes[size..size + 4].copy_from_slice(&claimed.to_le_bytes());
        let run = folder.write("r.bag", &bytes).events("r.bag");
        assert_eq!(run.status, 2);
        run.assert_says(cause);
    }
}

#[test]
fn a_lost_index_loses_nothing() {
    let (folder, bytes) = drive("none");

    let run = folder
        .write("r.bag", &bytes[..bytes.len() - 9])
        .replay("r.bag", RULES);

    run.assert_statuses(&["violated", "violated", "ok"]);
    run.assert_says("has all its messages");
}

#[test]
fn zeros_from_a_power_loss_are_a_cut_and_never_a_value() {
    let (folder, _) = drive("none");
    let (bytes, mut rng) = (
        fs::read(folder.path("r.bag.active")).unwrap(),
        Rng::with_seed(8),
    );
    for _ in 0..TRIES {
        let (mut bytes, from) = (bytes.clone(), rng.usize(20_000..bytes.len() - 2000));
        bytes[from..].fill(0);

        let run = folder
            .write("r", &bytes)
            .replay("r", "ltl: [] a.point.x > 0");

        run.assert_statuses(&["blind"]);
        assert!(
            run.status == 3 && run.stderr.contains("r is cut off"),
            "from {from}: {run:?}"
        );
    }
}

#[test]
fn a_cut_in_a_bag_out_of_order_invents_no_silence() {
    let folder = Folder::of([Bag::named("r.bag")
        .steady("/b", 0..30_000)
        .steady("/a", 0..30_000)]);
    let bytes = fs::read(folder.path("r.bag.active")).unwrap();

    let run = folder
        .write("r", &bytes[..bytes.len() * 3 / 4])
        .replay("r", RULES);

    run.assert_statuses(&["blind"; 3]);
}

#[test]
fn the_checksum_of_an_mcap_without_chunks_is_checked() {
    let (folder, mut bytes) = (Folder::empty(), content("summed.mcap"));
    let whole = folder.write("r", &bytes).events("r");
    assert_eq!((count(&whole.messages()), &*whole.stderr), (300, ""));
    let topic = memchr::memmem::find(&bytes, b"/imu").unwrap();
    bytes[topic + 1] = b'e';

    let run = folder.write("r", &bytes).events("r");

    assert_eq!((run.status, count(&run.messages())), (2, 0));
    run.assert_says("does not match its checksum");
}

/// All that is played of the topic `/a`, and whether a fault was reported.
#[derive(Default)]
struct Played {
    events: Vec<String>,
    is_reported: bool,
}

impl Observer for Played {
    fn observe(&mut self, observation: Observation<'_>) {
        if let Observation::Event(it) = observation
            && it.kind == EventKind::Send
        {
            let size = it.detail(Key::Bytes);
            self.events.push(format!(
                "{} {:?} {:?} {size:?}",
                it.time, it.node, it.origin
            ));
        }
    }
}

impl PlaybackObserver for Played {
    fn notice(&mut self, _: &str) {
        self.is_reported = true;
    }

    fn report_progress(&mut self, _: u64, _: u64) -> bool {
        true
    }
}

fn play(path: &Path) -> Played {
    let (mut played, mut demand) = (Played::default(), Demand::default());
    demand
        .events
        .push((EventKind::Send, Some(Glob::new("a").into())));
    let parts = Input::open(path).and_then(|it| Part::open(it, &demand, &|_, _| {}));
    let Ok(parts) = parts.map(|it| [it]) else {
        return Played {
            is_reported: true,
            ..played
        };
    };
    let damage = playback::play(&parts, &demand, &[], &mut played).unwrap();
    played.is_reported |= damage[0].is_some() || parts[0].warning().is_some();
    played
}

/// Its contents aside, a bag states all about a message twice. One copy is changed here, at every byte.
#[test]
fn no_changed_byte_alters_a_messages_topic_sender_time_or_size_unnoticed() {
    let short = json!({"message_definition": "", "latching": "0"});
    let bag = Bag::named("r.bag")
        .set("chunk", 150)
        .header("/a", short.clone())
        .header("/b", short);
    let folder = Folder::of([bag
        .steady("/a", 0..300)
        .steady("/b", 300..700)
        .steady("/a", 700..900)]);
    let path = folder.path("r.bag");
    let (bytes, whole) = (fs::read(&path).unwrap(), play(&path));
    assert_eq!((whole.events.len(), whole.is_reported), (5, false));
    let file = fs::File::options().write(true).open(&path).unwrap();

    // The spaces pad the bag's header.
    for (at, &byte) in bytes
        .iter()
        .enumerate()
        .skip(13)
        .filter(|(_, it)| **it != b' ')
    {
        file.write_all_at(&[byte ^ 1], at as u64).unwrap();
        let played = play(&path);
        assert!(
            played.is_reported || played.events == whole.events,
            "byte {at}: {:?}",
            played.events
        );
        let is_true = |event: &String| whole.events.contains(event);
        assert!(
            played.events.iter().all(is_true),
            "byte {at}: {:?}",
            played.events
        );
        file.write_all_at(&[byte], at as u64).unwrap();
    }
}
