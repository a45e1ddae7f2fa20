//! Which evidence stays in a folder that is full.

use std::fs;

use serde_json::json;

use crate::rosmon::Folder;

const RULES: &str = r#"
Source: topic: t
Property:
    ltl calm: [] t.level != 1
    severity: info
    ltl safe: [] t.level != 2
    severity: critical
"#;
const KEEP: &str = "s.rosmon --evidence kept --evidence-quota 1";

/// An episode of each level, a minute apart, with 150 kB before it that no compression shrinks.
fn drive(start: u64, levels: &[u32]) -> String {
    let (mut random, mut lines) = (fastrand::Rng::with_seed(start), String::new());
    for (minute, level) in levels.iter().enumerate() {
        let noise: String = (0..200_000).map(|_| random.alphanumeric()).collect();
        for (second, level, noise) in [(0, 0, &*noise), (1, *level, ""), (2, 0, "")] {
            let time = start + 60 * minute as u64 + second;
            let line = json!({"time": time, "message": {"t": {"level": level, "noise": noise}}});
            lines += &format!("{line}\n");
        }
    }
    lines
}

fn kept(folder: &Folder) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(folder.path().join("kept")).unwrap().flatten();
    let read = |it: fs::DirEntry| {
        (
            it.file_name().display().to_string(),
            fs::read(it.path()).unwrap(),
        )
    };
    let mut files = Vec::from_iter(files.map(read));
    files.sort();
    assert!(files.iter().map(|it| it.1.len()).sum::<usize>() <= 1 << 20);
    files
}

fn names(folder: &Folder) -> Vec<String> {
    kept(folder).into_iter().map(|it| it.0).collect()
}

#[test]
fn a_flapping_info_rule_evicts_no_critical_episode() {
    let folder = Folder::new(RULES, drive(0, &[2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]));

    folder.run(&format!("replay r.jsonl {KEEP}"));

    let names = names(&folder);
    assert!((3..12).contains(&names.len()), "{names:?}");
    assert_eq!(names[0], "19700101T000001.000000Z-safe.evidence.mcap");
    assert!(
        names.last().unwrap().starts_with("19700101T001101"),
        "{names:?}"
    );
}

#[test]
fn what_was_saved_under_a_clock_that_was_ahead_goes_before_todays() {
    let folder = Folder::new(RULES, drive(4_102_444_800, &[2; 8]));
    let folder = folder.with("today.jsonl", drive(1_798_761_600, &[2; 3]));
    folder.run(&format!("replay r.jsonl {KEEP}"));
    let ahead = std::time::SystemTime::now() + std::time::Duration::from_secs(1 << 30);
    for name in names(&folder) {
        let file = fs::File::open(folder.path().join("kept").join(name)).unwrap();
        file.set_modified(ahead).unwrap();
    }

    folder.run(&format!("replay today.jsonl {KEEP}"));

    let names = names(&folder);
    let of = |year| names.iter().filter(|it| it.starts_with(year)).count();
    assert!(of("2027") == 3 && (1..8).contains(&of("2100")), "{names:?}");
    assert!(
        names.last().unwrap().starts_with("21000101T000701"),
        "{names:?}"
    );
}

#[test]
fn evidence_that_is_replayed_into_its_own_folder_stays_as_it_is() {
    let folder = Folder::new(RULES, drive(0, &[2; 8]));
    folder.run(&format!("replay r.jsonl {KEEP}"));
    let oldest = kept(&folder).remove(0);

    let run = folder.run(&format!("replay kept/{} {KEEP} --json", oldest.0));

    assert_eq!(run.column("violations"), json!([0, 1]), "{run:?}");
    assert!(kept(&folder).contains(&oldest));
}
