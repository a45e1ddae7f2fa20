//! Margins. RTAMT takes a trace to be complete, and rosmon leaves an open deadline open. So the rule
//! applies only at the steps whose deadlines all fall within the trace.

use fastrand::Rng;
use rosmon_bed::in_checkout;
use serde_json::{Value, json};

use crate::batch::{Formula, oracle, output, records};

const BATCHES: u64 = 12;
const FORMULAS_IN_A_BATCH: usize = 100;
const DEPTH: u32 = 3;
const MAX_BOUND: usize = 6;
const JUDGED: usize = 12;
const LENGTH: usize = JUDGED + DEPTH as usize * MAX_BOUND + 1;

fn random_comparison(random: &mut Rng) -> Formula {
    let mut signal = || random.choice(["x", "y", "z"]).unwrap();
    let (a, b) = (signal(), signal());
    let left = [a.to_owned(), format!("abs({a})"), format!("{a} + 2 * {b}")];
    let left = random.choice(left).unwrap();
    let relation = random.choice(["<", "<=", ">", ">="]).unwrap();
    let text = format!("({left} {relation} {})", random.u8(..9));
    Formula {
        ours: text.clone(),
        theirs: text,
    }
}

fn random_formula(random: &mut Rng, depth: u32, may_look_ahead: bool) -> Formula {
    if depth == 0 {
        return random_comparison(random);
    }
    let choice = random.u8(..if may_look_ahead { 16 } else { 8 });
    let mut operand = || {
        let depth = random.u32(depth / 2..depth);
        random_formula(random, depth, may_look_ahead && choice >= 4)
    };
    let (Formula { ours: a, theirs: x }, Formula { ours: b, theirs: y }) = (operand(), operand());
    let lower = random.usize(..5).saturating_sub(2);
    let bounds = format!("[{lower},{}]", random.usize(lower..=MAX_BOUND));
    let past = if random.u8(..4) == 0 { "" } else { &bounds };
    let (ours, theirs) = match choice {
        0 => (format!("<*>{past} {a}"), format!("once{past} {x}")),
        1 => (format!("[*]{past} {a}"), format!("historically{past} {x}")),
        2 => (format!("{a} S{past} {b}"), format!("{x} since{past} {y}")),
        3 => (format!("(*) {a}"), format!("s_prev {x}")),
        4 => (format!("!{a}"), format!("not {x}")),
        5 => (format!("{a} and {b}"), format!("{x} and {y}")),
        6 => (format!("{a} or {b}"), format!("{x} or {y}")),
        7 => (format!("{a} => {b}"), format!("{x} implies {y}")),
        8 | 9 => (format!("<>{bounds} {a}"), format!("eventually{bounds} {x}")),
        10 | 11 => (format!("[]{bounds} {a}"), format!("always{bounds} {x}")),
        12 => (format!("o {a}"), format!("next {x}")),
        _ => (
            format!("{a} U{bounds} {b}"),
            format!("{x} until{bounds} {y}"),
        ),
    };
    Formula {
        ours: format!("({ours})"),
        theirs: format!("({theirs})"),
    }
}

/// A rule that nothing constrained has none.
fn margin(entry: &Value) -> f64 {
    match &entry["margin"] {
        Value::Null => f64::INFINITY,
        Value::String(infinite) => infinite.parse().unwrap(),
        number => number.as_f64().unwrap(),
    }
}

#[test]
fn a_margin_is_the_least_robustness_that_rtamt_finds() {
    let (mut positive, mut negative) = (0, 0);
    for seed in 0..BATCHES {
        let random = &mut Rng::with_seed(seed);
        let formulas: Vec<_> = (0..FORMULAS_IN_A_BATCH)
            .map(|index| match index % 10 {
                0 => random_formula(random, 2, false),
                _ => random_formula(random, DEPTH, true),
            })
            .enumerate()
            .map(|(index, Formula { ours, theirs })| match index % 10 {
                0 => (format!("([] {ours})"), format!("always {theirs}")),
                _ => (ours, theirs),
            })
            .collect();
        let mut signal = || Vec::from_iter((0..LENGTH).map(|_| f64::from(random.i8(..)) / 16.0));
        let [x, y, z] = [signal(), signal(), signal()];

        let time = Vec::from_iter(0..LENGTH);
        let theirs: Vec<_> = formulas.iter().map(|(_, theirs)| theirs).collect();
        let request =
            json!({"formulas": theirs, "signals": {"time": time, "x": x, "y": y, "z": z}});
        let script = in_checkout("tests/oracles/rtamt_robustness.py");
        let mut python = oracle("rtamt/bin/python");
        let answer = output(python.arg("-B").arg(script), &request.to_string());
        let robustness: Vec<Vec<String>> = serde_json::from_str(&answer).unwrap();

        let line = |tick: usize| {
            let fields = json!({"judged": tick < JUDGED, "x": x[tick], "y": y[tick], "z": z[tick]});
            json!({"time": tick, "message": {"/t": fields}}).to_string() + "\n"
        };
        let rules = (formulas.iter()).map(|(ours, _)| format!("ltl: [] t.judged => {ours}\n"));
        let rules: String = rules.collect();
        let scenario = format!("Source: topic: t  Var: x: t.x  y: t.y  z: t.z  Property: {rules}");
        let summary = records(&scenario, &String::from_iter((0..LENGTH).map(line)))
            .pop()
            .unwrap();

        assert_eq!(robustness.len(), formulas.len());
        for (index, ticks) in robustness.iter().enumerate() {
            let values = ticks[..JUDGED].iter().map(|it| it.parse().unwrap());
            let expected = values.fold(f64::INFINITY, f64::min);
            let entry = &summary["properties"][index];
            assert_eq!(
                margin(entry),
                expected,
                "seed {seed}: {}",
                formulas[index].0
            );
            assert!(expected == 0.0 || (expected < 0.0) == (entry["status"] == "violated"));
            positive += usize::from(expected.is_finite() && expected > 0.0);
            negative += usize::from(expected.is_finite() && expected < 0.0);
        }
    }
    println!("{positive} positive and {negative} negative margins");
    assert!(positive > 100 && positive + negative > 900);
}
