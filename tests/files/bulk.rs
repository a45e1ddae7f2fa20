//! Long runs of one topic are replayed in bulk. A report needs each step, and so shows the other way.

use std::fmt::Write;

use serde_json::json;

use crate::rig::{Bag, Folder};

const RULES: &str = "ltl: [] a.point.x < 5
    ltl: [] a.point.x > 5 => <*>[0,20ms] a.point.x < -1
    ltl: [] b.point.x > 0 => a.point.x < 9.5
    ltl: [] age(b) < 2500ms";

/// Each millisecond's topic and value. Faults come in spells, and /b falls silent once.
fn messages() -> Vec<(&'static str, f64)> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut message = |millis: u64| match (millis % 1500, millis / 2000 % 2) {
        (0, _) if millis != 6000 => ("/b", 1.0),
        (_, 1) if random.u8(..40) == 0 => ("/a", 5.0 + random.f64() * 5.0),
        _ => ("/a", random.f64() * 6.0 - 1.1),
    };
    (0..12_000).map(&mut message).collect()
}

#[test]
fn a_bag_and_lines_give_the_same_records_in_bulk_as_one_by_one() {
    let (mut bag, mut lines) = (Bag::named("r.bag").set("chunk", 100_000), String::new());
    for (millis, (topic, x)) in (0..).zip(messages()) {
        bag = bag.with(topic, x, [millis]);
        let message = json!({topic: {"point": {"x": x}}});
        let time = millis as f64 / 1e3;
        writeln!(lines, "{{\"time\": {time}, \"message\": {message}}}\r").unwrap();
    }
    let folder = Folder::of([bag]);
    folder.write("r.jsonl", lines);
    let faults = messages().iter().filter(|(_, x)| *x >= 5.0).count();

    for file in ["r.bag", "r.jsonl"] {
        let in_bulk = folder.replay(file, RULES);
        let one_by_one = folder.replay(&format!("{file} --report {file}.html"), RULES);

        assert_eq!(in_bulk.stdout, one_by_one.stdout, "{file}");
        in_bulk.assert_statuses(&["violated"; 4]);
        assert_eq!(in_bulk.column("violations")[0], faults, "{file}");
        assert_eq!(in_bulk.column("episodes")[0], 3, "{file}");
    }
}
