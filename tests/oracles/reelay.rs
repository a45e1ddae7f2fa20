//! Timed past formulas. Reelay takes a row at every tick of its clock, and
//! rosmon a step only at some. So each row says whether it is a step, and the
//! formula that Reelay is given looks past those that are not.

use fastrand::Rng;
use rosmon_bed::in_checkout;
use serde_json::json;

use crate::batch::{ATOMS, Formula, TICK, oracle, output, random_letters, replay};

const BATCHES: u64 = 12;
const FORMULAS_IN_A_BATCH: usize = 100;

/// Never `[0,0]`, since Reelay reads an upper bound of 0 as none.
fn random_bounds(random: &mut Rng) -> (String, String) {
    let lower = random.usize(..7).saturating_sub(2);
    let upper = (lower + random.usize(..6)).max(1);
    match random.u8(..5) {
        0 => (format!("[{},inf]", lower * TICK), format!("[{lower}:]")),
        _ => (
            format!("[{},{}]", lower * TICK, upper * TICK),
            format!("[{lower}:{upper}]"),
        ),
    }
}

fn random_formula(random: &mut Rng, depth: u32, is_timed: bool) -> Formula {
    if depth == 0 {
        let atom = random.choice(ATOMS).unwrap();
        return Formula {
            ours: atom.to_owned(),
            theirs: format!("{{{atom}}}"),
        };
    }
    let mut operand = || {
        let depth = random.u32(depth / 2..depth);
        random_formula(random, depth, false)
    };
    let (Formula { ours: a, theirs: x }, Formula { ours: b, theirs: y }) = (operand(), operand());
    let (ours, theirs) = random_bounds(random);
    let (ours, theirs) = match random.u8(..if is_timed { 3 } else { 8 }) {
        0 => (
            format!("<*>{ours} {a}"),
            format!("once{theirs} ({{tick}} and {x})"),
        ),
        1 => (
            format!("[*]{ours} {a}"),
            format!("historically{theirs} ({{tick}} -> {x})"),
        ),
        2 => (
            format!("{a} S{ours} {b}"),
            format!("({{tick}} -> {x}) since{theirs} ({{tick}} and {y})"),
        ),
        3 => (
            format!("(*) {a}"),
            format!("pre ((not {{tick}}) since ({{tick}} and {x}))"),
        ),
        4 => (format!("!{a}"), format!("not {x}")),
        5 => (format!("{a} and {b}"), format!("{x} and {y}")),
        6 => (format!("{a} or {b}"), format!("{x} or {y}")),
        _ => (format!("{a} => {b}"), format!("{x} -> {y}")),
    };
    Formula {
        ours: format!("({ours})"),
        theirs: format!("({theirs})"),
    }
}

#[test]
fn a_step_is_a_violation_exactly_where_reelay_finds_the_formula_false() {
    let (mut violations, mut judged) = (0, 0);
    for seed in 0..BATCHES {
        let random = &mut Rng::with_seed(seed);
        let formulas: Vec<_> = (0..FORMULAS_IN_A_BATCH)
            .map(|_| random_formula(random, 3, true))
            .collect();
        let letters = random_letters(random, 60).into_iter();
        let ticks: Vec<_> = letters
            .map(|letter| (random.u64(..6) >= seed % 4).then_some(letter))
            .collect();

        let rows = ticks.iter().map(|letter| {
            let [p, q, r] = letter.unwrap_or_default();
            json!({"tick": letter.is_some(), "p": p, "q": q, "r": r})
        });
        let patterns: Vec<_> = formulas.iter().map(|it| &it.theirs).collect();
        let request = json!({"patterns": patterns, "rows": rows.collect::<Vec<_>>()});
        let script = in_checkout("tests/oracles/reelay_truths.py");
        let answer = output(
            oracle("reelay/bin/python").arg("-B").arg(script),
            &request.to_string(),
        );
        let truths: Vec<Vec<bool>> = serde_json::from_str(&answer).unwrap();
        assert_eq!(truths.len(), formulas.len());

        let properties: Vec<_> = formulas
            .iter()
            .map(|it| format!("ltl: [] tick => {}", it.ours))
            .collect();
        for ((formula, truths), found) in
            formulas.iter().zip(truths).zip(replay(&properties, &ticks))
        {
            let steps = (0..ticks.len()).filter(|&tick| ticks[tick].is_some());
            let expected: Vec<_> = steps
                .clone()
                .filter(|&tick| !truths[tick])
                .map(|tick| (tick, false))
                .collect();
            assert_eq!(
                found, expected,
                "seed {seed}: {} on {ticks:?}",
                formula.ours
            );
            violations += found.len();
            judged += steps.count();
        }
    }
    println!("{violations} violations in {judged} steps");
    assert!((judged / 4..judged * 3 / 4).contains(&violations));
}
