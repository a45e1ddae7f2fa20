//! A message that the engine has called calm must bring no alert.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use fastrand::Rng;
use rosmon_event::{Band, Calm};

use super::against_definitions::formula::{ATOMS, Dialect, Tree};
use super::*;

impl Run {
    fn calm(&mut self) -> (Calm, Duration) {
        let (mut calm, (_, holds_for)) = (Calm::default(), self.engine.review_calm());
        self.engine.add_calm_to(&mut calm, 0);
        (calm, holds_for)
    }

    /// Every field of the message has this value.
    fn is_calm(&self, calm: &Calm, topic: &str, value: f64) -> bool {
        let topic = Name::new(topic);
        let fields = self
            .engine
            .demand()
            .for_topic(&topic)
            .unwrap_or_default()
            .fields;
        let mut bands = fields.iter().filter_map(|(field, _)| calm.band(*field));
        !calm.is_urgent(&topic) && bands.all(|it| (it.low, it.high).contains(&value))
    }
}

#[test]
fn the_band_is_the_widest_in_which_each_comparison_keeps_its_truth() {
    let cases = [
        ("[] x <= 16", 1, Some((Unbounded, Included(16.0)))),
        ("[] 16 > x", 1, Some((Unbounded, Excluded(16.0)))),
        (
            "[] x >= -1 and x < 3",
            1,
            Some((Included(-1.0), Excluded(3.0))),
        ),
        ("[] abs(x) <= 2", -1, Some((Included(-2.0), Included(2.0)))),
        ("[] abs(x) > 2", -5, Some((Unbounded, Excluded(-2.0)))),
        ("[] x != 0", 4, Some((Excluded(0.0), Unbounded))),
        ("[] x == 4", 4, Some((Included(4.0), Included(4.0)))),
        ("[] x <= high1", 0, Some((Unbounded, Included(1.0)))),
        (
            "[] x > 5 => <>[0,1s] x < 0",
            1,
            Some((Included(0.0), Included(5.0))),
        ),
        (
            "[] x > 5 => <*>[0,1s] x < 0",
            1,
            Some((Included(0.0), Included(5.0))),
        ),
        (
            "[] age(t) < 1s and x < 2",
            1,
            Some((Unbounded, Excluded(2.0))),
        ),
        ("[] x * x < 4", 1, None),
        ("[] $n.send(t) => x < 2", 1, None),
    ];
    for (rule, value, expected) in cases {
        let mut run = Run::new(&format!("ltl: {rule}"));
        run.send("a", "t", value);
        let (calm, _) = run.calm();
        let band = calm
            .band(FieldId(0))
            .filter(|_| !calm.is_urgent(&Name::new("t")));
        assert_eq!(
            band,
            expected.map(|(low, high)| Band { low, high }),
            "{rule}"
        );
    }
}

#[test]
fn every_message_is_calm_while_an_episode_is_sure_to_last() {
    let mut run = Run::new("ltl: [] x < 5");
    run.send("a", "t", 9);
    run.send("a", "t", 1);
    let (calm, holds_for) = run.calm();
    assert!(run.is_calm(&calm, "t", 9.0));
    assert_eq!(holds_for, Duration::from_millis(950));
    run.wait(950);
    let (calm, _) = run.calm();
    assert!(!run.is_calm(&calm, "t", 9.0) && run.is_calm(&calm, "t", 1.0));

    let mut run = Run::new("ltl: [] x < 5 severity: warning, critical if x > 20");
    run.send("a", "t", 9);
    let (calm, _) = run.calm();
    assert!(!run.is_calm(&calm, "t", 21.0));
}

/// As the live loop does, it reviews only after what has woken it.
#[test]
fn each_alert_comes_with_a_message_or_a_deadline_that_wakes_the_loop() {
    let atoms = [
        "x <= 2",
        "x != 0",
        "abs(x) > 1",
        "y > 0",
        "y0 == 1",
        "x < y",
        "age(t) < 2s",
        "age(u) > 1s",
        "count(t, 2s) >= 2",
        "count(u, 3s) < 3",
        "a.send(t)",
        "u.send",
        "prev(x) > 0",
    ];
    let (mut messages, mut calm_ones, mut alerts) = (0, 0, 0);
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let dialect = Dialect {
            has_past: random.bool(),
            has_future: random.u8(..3) == 0,
            has_bounds: true,
            atoms: ATOMS.len(),
        };
        let mut rule = Tree::random(&mut random, 2, dialect).to_string();
        for atom in ATOMS {
            rule = rule.replace(atom, atoms[random.usize(..atoms.len())]);
        }
        let text = format!(
            "Source: topic: t, u node: a, b Var: x: t.x y: u.y y0: u.y default 0 Property: ltl: [] {rule}"
        );
        if !rosmon_spec::parse(&text).is_ok_and(|it| Engine::new(&[it]).is_ok()) {
            continue;
        }
        let mut run = Run::new(&format!("ltl: [] {rule}"));
        run.wait(0);
        let (mut values, (mut calm, mut holds_for)) = ([0; 2], run.calm());
        for _ in 0..60 {
            let mut pause = Duration::from_millis([10, 300, 1700][random.usize(..3)]);
            while holds_for < pause {
                let sleep = holds_for + Duration::from_nanos(1);
                (run.now, pause) = (run.now + sleep, pause - sleep);
                run.wait(0);
                alerts += run
                    .told()
                    .iter()
                    .filter(|it| it.starts_with("violation"))
                    .count();
                (calm, holds_for) = run.calm();
            }
            (run.now, holds_for) = (run.now + pause, holds_for - pause);
            let which = random.usize(..2);
            if random.u8(..4) == 0 {
                values[which] = random.i128(-3..4);
            }
            let (topic, value) = (["t", "u"][which], values[which]);
            let is_calm = !holds_for.is_zero() && run.is_calm(&calm, topic, value as f64);
            run.send(["a", "b"][random.usize(..2)], topic, value);
            let has_alert = run.told().iter().any(|it| it.starts_with("violation"));
            assert!(
                !(has_alert && is_calm),
                "seed {seed}: {rule}: {topic} = {value} at {}",
                run.now
            );
            if !is_calm {
                (calm, holds_for) = run.calm();
            }
            messages += 1;
            (calm_ones, alerts) = (
                calm_ones + usize::from(is_calm),
                alerts + usize::from(has_alert),
            );
        }
    }
    assert!(
        calm_ones > messages / 3 && alerts > 3000,
        "{calm_ones} of {messages}, {alerts}"
    );
}
