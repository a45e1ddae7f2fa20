//! ROS 2 bags that are cut, corrupted or incomplete.

use std::fs;

use fastrand::Rng;

use super::{bag, folder_with, healthy};
use crate::damage::{count, is_start_of};
use crate::rig::{Folder, Messages};

const RULE: &str = "specs/speed_limit.rosmon --json";

/// How many messages lie wholly before each offset of a `.db3`, by SQLite's own account of its pages.
fn intact_rows(folder: &Folder, file: &str, cuts: &[usize]) -> Vec<usize> {
    let script = "
import apsw, sys
pages = list(apsw.Connection(sys.argv[1]).execute(
    'SELECT pgoffset + pgsize, ncell FROM dbstat WHERE name = ? AND pagetype != ? ORDER BY path',
    ['messages', 'internal']))
for cut in map(int, sys.argv[2:]):
    lost = next((index for index, (end, _) in enumerate(pages) if end > cut), len(pages))
    rows = [cells for _, cells in pages[:lost] if cells]
    print(sum(rows[:-1]))";
    let mut python = std::process::Command::new(rosmon_bed::Ros2::Peers.python().unwrap());
    python.args(["-c", script]).arg(folder.path(file));
    let counts = rosmon_bed::output_of(python.args(cuts.iter().map(usize::to_string))).unwrap();
    counts.lines().map(|it| it.parse().unwrap()).collect()
}

#[test]
fn a_cut_database_gives_every_message_before_the_cut() {
    let mut rng = Rng::with_seed(2);
    // With small pages, its tree has three levels.
    for name in ["schema_1.db3", "schema_3.db3"] {
        let (folder, bytes) = (folder_with(&[name]), fs::read(bag(name)).unwrap());
        let cuts: Vec<_> = (0..12).map(|_| rng.usize(30_000..bytes.len())).collect();
        for (&cut, least) in cuts.iter().zip(intact_rows(&folder, name, &cuts)) {
            let mut content = bytes[..cut].to_vec();
            // A power loss leaves the length, and zeros from the start of a block on.
            if cut % 2 == 0 {
                content.truncate(cut - cut % 4096);
                content.extend(bytes[content.len()..].iter().map(|_| 0));
            }
            let run = folder.write("r", content).events("r");
            let (read, case) = (run.messages(), format!("{name} at {cut}: {}", run.stderr));
            assert!(
                run.status == 0 && run.stderr.contains("r is cut off"),
                "{case}"
            );
            assert!(is_start_of(&read, healthy()), "{case}");
            let in_lost_block = if cut % 2 == 0 { 25 } else { 0 };
            assert!(
                count(&read) + in_lost_block >= least,
                "{} of {least}; {case}",
                count(&read)
            );
        }
    }
}

#[test]
fn a_cut_compressed_file_gives_the_blocks_before_the_cut() {
    for name in [
        "sqlite_file/sqlite_file.db3.zstd",
        "mcap_file/mcap_file.mcap.zstd",
    ] {
        let (folder, bytes) = (folder_with(&[]), fs::read(bag(name)).unwrap());
        let run = folder
            .write("r", &bytes[..bytes.len() * 9 / 10])
            .events("r");
        let read: Messages = run.messages();
        run.assert_says("r is cut off");
        assert!(
            count(&read) > 200 && is_start_of(&read, healthy()),
            "{name}"
        );
        folder
            .shell(&format!("rosmon replay r {RULE}"))
            .assert_statuses(&["blind"]);
    }
}

#[test]
fn a_corrupted_file_never_crashes_and_loses_no_message_in_silence() {
    let (folder, mut rng) = (Folder::empty(), Rng::with_seed(3));
    let bytes = fs::read(bag("short.db3")).unwrap();
    let whole = count(&folder.write("r", &bytes).events("r").messages());
    let mut refused = 0;
    for _ in 0..150 {
        // The start of a page says where its rows are.
        let (mut bytes, page) = (bytes.clone(), rng.usize(1..bytes.len() / 512));
        bytes[page * 512 + rng.usize(..14)] = rng.u8(..);
        let run = folder.write("r", bytes).events("r");
        assert!(
            count(&run.messages()) == whole || !run.stderr.is_empty(),
            "page {page}"
        );
        refused += usize::from(run.status == 2);
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn a_missing_or_ruined_part_costs_only_its_own_messages() {
    let cases = [
        ("rm split/drive_1.db3", "drive_1.db3 is missing", 3),
        ("rm split/drive_2.db3", "drive_2.db3 is missing", 3),
        (": > split/drive_0.db3", "drive_0.db3 is cut off", 3),
        (
            "echo ruined > split/drive_1.db3",
            "drive_1.db3 is damaged",
            2,
        ),
    ];
    for (harm, cause, status) in cases {
        let folder = folder_with(&["split"]);
        let run = folder.shell(&format!("{harm}; rosmon replay split {RULE}"));
        run.assert_statuses(&["blind"]);
        run.assert_says(cause);
        assert_eq!(
            (run.status, &run.column("steps")[0]),
            (status, &80.into()),
            "{harm}"
        );
    }
}

#[test]
fn a_message_that_does_not_decompress_is_unknown() {
    let folder = folder_with(&["sqlite_message"]);
    let harm = "UPDATE messages SET data = substr(data, 1, 12) WHERE id = 2";
    let python = format!(
        "import sqlite3; sqlite3.connect('sqlite_message/sqlite_message.db3').executescript('{harm}')"
    );
    let run = folder.shell(&format!(
        "/usr/bin/python3 -c \"{python}\"; rosmon replay sqlite_message {RULE}"
    ));
    run.assert_statuses(&["blind"]);
    run.assert_says("the message is damaged");
}
