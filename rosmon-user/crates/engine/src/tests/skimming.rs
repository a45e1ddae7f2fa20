//! Rows that are taken in bulk must come to just what they come to one by one.

use fastrand::Rng;
use rosmon_event::{Cell, MAX_ROWS, Rows, Table};

use super::against_definitions::formula::{ATOMS, Dialect, Tree};
use super::*;

struct Counting<'a> {
    engine: &'a mut Engine,
    takes_bulk: bool,
    in_bulk: &'a mut usize,
}

impl Observer for Counting<'_> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.engine.observe(observation);
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        let taken = if self.takes_bulk {
            self.engine.skim(rows)
        } else {
            0
        };
        *self.in_bulk += taken;
        taken
    }
}

fn rule(random: &mut Rng) -> String {
    let dialect = Dialect {
        has_past: random.u8(..4) > 0,
        has_future: false,
        has_bounds: true,
        atoms: ATOMS.len(),
    };
    let atoms = [
        "t.p",
        "t.q",
        "t.p",
        "x <= 2",
        "x > -2.5",
        "x != 0",
        "y > 0",
        "a.send(t)",
    ];
    let mut text = Tree::random(random, 3, dialect).to_string();
    for atom in ATOMS {
        text = text.replace(atom, atoms[random.usize(..atoms.len())]);
    }
    // A rule that mostly holds has long quiet runs, and episodes that end.
    let premise = ["", "t.rare => ", "t.rare => "][random.usize(..3)];
    format!("ltl: [] {premise}{text}\n")
}

fn table(fields: &[String], now: &mut Time, random: &mut Rng) -> Table {
    let mut table = Table::default();
    table.reset((0..fields.len()).map(|it| (FieldId(it), it)));
    let (longest_step, rarity) = ([1, 50, 1500][random.usize(..3)], random.u32(2..400));
    let kind = random.u8(..3);
    for _ in 0..random.usize(1..MAX_ROWS / 3) {
        for (column, field) in fields.iter().enumerate() {
            let cell = match (field.as_str(), kind) {
                ("rare", _) => Cell::Flag(random.u32(..rarity) == 0),
                ("p", _) => Cell::Flag(random.u8(..8) > 0),
                ("q", _) => Cell::Flag(random.u8(..4) == 0),
                _ if random.u32(..2000) == 0 => Cell::Float(f64::NAN),
                (_, 0) => Cell::Int(random.i64(-3..4)),
                (_, 1) => Cell::Float32(random.i8(-30..30) as f32 / 10.0),
                _ => Cell::Float(random.f64() * 5.2 - 2.6),
            };
            table.set(column, cell);
        }
        let step = [0, 1000, random.u64(..=longest_step)][random.usize(..12).min(2)];
        *now = *now + Duration::from_millis(step);
        table.times.push(*now);
    }
    table
}

/// All that is told, how many rows there were, and how many of them were taken in bulk.
fn play(seed: u64, takes_bulk: bool) -> (Vec<String>, usize, usize) {
    let mut random = Rng::with_seed(seed);
    let rules: String = (0..random.usize(1..3)).map(|_| rule(&mut random)).collect();
    let mut run = Run::new(&(rules.clone() + "ltl: [] age(u) < 40s"));
    let fields = Vec::from_iter(
        run.engine
            .demand()
            .fields
            .iter()
            .map(|it| it.path.to_string()),
    );
    let (mut told, mut rows, mut in_bulk) = (vec![rules], 0, 0);
    for round in 0..8 {
        run.send("b", "u", random.i128(-1..2));
        let has_gap = random.u8(..12) == 0;
        if has_gap {
            run.open_gap(round, publisher("a", "t"));
        }
        let table = table(&fields, &mut run.now, &mut random);
        let (node, topic) = (Name::new(["a", "b"][random.usize(..2)]), Name::new("t"));
        let event = Event::new(run.now, EventKind::Send, &node, Some(&topic));
        table.rows_from(0, &event).play(&mut Counting {
            engine: &mut run.engine,
            takes_bulk,
            in_bulk: &mut in_bulk,
        });
        rows += table.times.len();
        if has_gap {
            run.close_gap(round, true);
        }
        told.extend(run.engine.take_notices().iter().map(|it| format!("{it:?}")));
        told.push(format!("{:?}", run.engine.summaries()));
    }
    told.push(format!(
        "{:?} {:?}",
        run.engine.finish(),
        run.engine.take_notices()
    ));
    (told, rows, in_bulk)
}

#[test]
fn alerts_explanations_counts_and_margins_are_the_same_in_bulk() {
    let (mut all_rows, mut all_in_bulk) = (0, 0);
    for seed in 0..1200 {
        let ((expected, ..), (told, rows, in_bulk)) = (play(seed, false), play(seed, true));
        for (own, expected) in told.iter().zip(&expected) {
            assert_eq!(own, expected, "seed {seed}: {}", told[0]);
        }
        assert_eq!(told.len(), expected.len());
        (all_rows, all_in_bulk) = (all_rows + rows, all_in_bulk + in_bulk);
    }
    assert!(all_in_bulk > all_rows / 4, "{all_in_bulk} of {all_rows}");
}
