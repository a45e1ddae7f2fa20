//! Ages, windows and earlier values against evaluators that keep every sample.

use fastrand::Rng;
use rosmon_spec::{Formula, Rule};

use super::*;
use crate::expression::Test;
use crate::truth::{Cause, Truth};
use crate::variables::{MAX_SAMPLES, Variables};

const MILLISECOND: i64 = 1_000_000;
const END: i64 = 60 * MILLISECOND;
const RELATIONS: [&str; 6] = ["<", "<=", "==", "!=", ">=", ">"];

/// Each a time in nanoseconds, and the value of `t.x`.
type Trace = [(i64, f64)];

/// `measure relation limit`, over a window of `window` milliseconds if it has one.
#[derive(Debug)]
struct Case {
    measure: &'static str,
    window: i64,
    relation: &'static str,
    limit: i64,
    is_mirrored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Naive {
    WarmingUp,
    NaN,
    Is(bool),
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let measures = [
            "age",
            "count",
            "count of high",
            "rate",
            "avg",
            "prev",
            "dt",
            "fresh",
        ];
        let measure = rng.choice(measures).unwrap();
        Self {
            measure,
            window: rng.choice([2, 4, 5, 10]).unwrap(),
            relation: rng.choice(RELATIONS).unwrap(),
            limit: rng.i64(0..5) * if measure == "rate" { 125 } else { 1 },
            is_mirrored: rng.bool(),
        }
    }

    fn scenario(&self) -> String {
        let Self {
            window,
            relation,
            limit,
            ..
        } = self;
        let (measure, unit) = match self.measure {
            "age" => ("age(t)".to_owned(), "ms"),
            "dt" => ("dt(t.x)".to_owned(), "ms"),
            "prev" => ("prev(t.x)".to_owned(), ""),
            "fresh" => ("fresh".to_owned(), ""),
            "avg" => (format!("avg(t.x, {window}ms)"), ""),
            "count of high" => (format!("count(finite(t.x) and t.x > 1, {window}ms)"), ""),
            counter => (format!("{counter}(t, {window}ms)"), ""),
        };
        let (mut left, mut right) = (measure, format!("{limit}{unit}"));
        if self.is_mirrored {
            std::mem::swap(&mut left, &mut right);
        }
        format!(
            "Source: topic: t  Var: fresh: t.x default 2 expires {window}ms
             Property: ltl: [] {left} {relation} {right}"
        )
    }

    fn judge(&self, measure: f64) -> Naive {
        let limit = self.limit as f64;
        let (left, right) = if self.is_mirrored {
            (limit, measure)
        } else {
            (measure, limit)
        };
        match self.relation {
            _ if measure.is_nan() => Naive::NaN,
            "<" => Naive::Is(left < right),
            "<=" => Naive::Is(left <= right),
            "==" => Naive::Is(left == right),
            "!=" => Naive::Is(left != right),
            ">=" => Naive::Is(left >= right),
            _ => Naive::Is(left > right),
        }
    }

    fn counts(&self, x: f64) -> bool {
        self.measure != "count of high" || x.is_finite() && x > 1.0
    }

    /// At `now`, after the messages in `seen`. The start is at 0.
    fn naively(&self, seen: &Trace, now: i64) -> Naive {
        let (window, in_milliseconds) = (self.window * MILLISECOND, |nanos| nanos as f64 / 1e6);
        let held = seen
            .iter()
            .filter(|(time, x)| *time > now - window && self.counts(*x));
        let held: Vec<f64> = held.map(|(_, x)| *x).collect();
        match (self.measure, seen) {
            ("age", _) => self.judge(in_milliseconds(now - seen.last().map_or(0, |it| it.0))),
            ("fresh", [.., (time, x)]) if now - time <= window => self.judge(*x),
            ("fresh", _) => self.judge(2.0),
            ("prev", [.., before, _]) => self.judge(before.1),
            ("dt", [.., before, latest]) => self.judge(in_milliseconds(latest.0 - before.0)),
            ("avg", _) if now >= window && !held.is_empty() => {
                self.judge(held.iter().sum::<f64>() / held.len() as f64)
            }
            ("prev" | "dt" | "avg", _) => Naive::WarmingUp,
            _ => {
                let scale = if self.measure == "rate" {
                    1000.0 / self.window as f64
                } else {
                    1.0
                };
                let least = held.len() as f64 * scale;
                // A window that is still filling might hold any number more.
                let more = [(self.limit as f64).max(least), 1e9];
                let is_decided =
                    now >= window || more.iter().all(|&it| self.judge(it) == self.judge(least));
                if is_decided {
                    self.judge(least)
                } else {
                    Naive::WarmingUp
                }
            }
        }
    }
}

fn random_trace(rng: &mut Rng) -> Vec<(i64, f64)> {
    let values = [
        0.0,
        1.0,
        2.0,
        3.0,
        4.0,
        0.0,
        1.0,
        2.0,
        3.0,
        4.0,
        f64::NAN,
        f64::INFINITY,
    ];
    let mut message = || (rng.i64(0..60) * MILLISECOND, rng.choice(values).unwrap());
    let mut trace: Vec<_> = (0..40).map(|_| message()).collect();
    trace.truncate(rng.usize(..40));
    trace.sort_by_key(|(time, _)| *time);
    trace
}

/// The time and result of every step: one for each message, and one whenever the clock changes the result.
fn naive_steps(case: &Case, trace: &Trace) -> Vec<(i64, Naive)> {
    let (mut steps, mut seen, mut last) = (Vec::new(), 0, case.naively(&[], 0));
    for now in (0..=END).step_by(MILLISECOND as usize) {
        while trace.get(seen).is_some_and(|(time, _)| *time == now) {
            seen += 1;
            if case.counts(trace[seen - 1].1) {
                last = case.naively(&trace[..seen], now);
                steps.push((now, last));
            }
        }
        for instant in [now, (now + 1).min(END)] {
            let result = case.naively(&trace[..seen], instant);
            if std::mem::replace(&mut last, result) != result {
                steps.push((now, result));
            }
        }
    }
    steps.retain(|(_, result)| *result != Naive::WarmingUp);
    steps
}

#[test]
fn steps_and_violations_are_those_of_the_definitions() {
    let mut violations = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (case, trace) = (Case::random(rng), random_trace(rng));
        // Two equal properties share their slots, and must not disturb each other.
        let scenario = rosmon_spec::parse(&case.scenario()).unwrap();
        let mut run = Run::new("ltl: [] true");
        run.engine = Engine::new(&[scenario.clone(), scenario]).unwrap();
        run.wait(0);
        for &(time, x) in &trace {
            run.now = Time::from_nanos(time);
            run.feed("a", EventKind::Send, "t", Value::Float(x));
        }
        run.now = Time::from_nanos(END);
        run.wait(0);

        let steps = naive_steps(&case, &trace);
        let failed: Vec<_> = steps
            .iter()
            .filter(|(_, it)| *it != Naive::Is(true))
            .collect();
        for summary in run.engine.finish() {
            let counted = (
                summary.steps as usize,
                summary.violations as usize,
                summary.blind_spells,
            );
            assert_eq!(
                counted,
                (steps.len(), failed.len(), 0),
                "{case:?} {trace:?}"
            );
        }
        let alerts: Vec<_> = run
            .engine
            .take_notices()
            .iter()
            .take(2)
            .map(|it| it.time.as_nanos())
            .collect();
        assert_eq!(
            alerts,
            failed.first().map_or(vec![], |it| vec![it.0; 2]),
            "{case:?} {trace:?}"
        );
        violations += failed.len();
    }
    assert!(violations > 10_000, "{violations}");
}

/// One comparison, with no property around it.
struct Probe {
    variables: Variables,
    test: Test,
}

impl Probe {
    fn new(scenario: &str) -> Self {
        let rule = rosmon_spec::parse(scenario)
            .unwrap()
            .properties
            .remove(0)
            .rule;
        let Rule::Always(Formula::Compare(comparison)) = rule else {
            panic!("{rule:?}");
        };
        let mut variables = Variables::default();
        let test = Test::compile(&comparison, &mut variables);
        variables.start(Time::default());
        Self { variables, test }
    }

    fn of(condition: &str) -> Self {
        Self::new(&format!("Source: topic: t  Property: ltl: [] {condition}"))
    }

    fn send(&mut self, nanos: i64, values: impl IntoIterator<Item = f64>) {
        let (time, node, topic) = (Time::from_nanos(nanos), Name::new("a"), Name::new("t"));
        let event = Event::new(time, EventKind::Send, &node, Some(&topic));
        let slots = self.variables.affected_by(&event);
        self.variables.set_time(time);
        for x in values {
            self.variables.update(
                &slots,
                &Event {
                    message: Some(&Uniform(Value::Float(x))),
                    ..event
                },
            );
            slots
                .iter()
                .for_each(|&slot| self.variables.forget_if_hidden(slot));
        }
    }

    fn at(&mut self, nanos: i64) -> Truth {
        self.variables.set_time(Time::from_nanos(nanos));
        self.test.evaluate(&self.variables, Cause::IllTyped(0))
    }

    fn next_change(&self) -> Option<i64> {
        self.test.next_change(&self.variables).map(Time::as_nanos)
    }
}

#[test]
fn a_gap_never_makes_a_history_claim_what_is_untrue() {
    let (mut decided_in_gap, mut doubted) = (0, 0);
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (case, trace) = (Case::random(rng), random_trace(rng));
        let opens = rng.i64(10..30) * MILLISECOND;
        let gap = opens..opens + rng.i64(1..15) * MILLISECOND;
        let (mut probe, mut seen) = (Probe::new(&case.scenario()), 0);
        let mut is_last_sure = true;
        for now in (0..=END).step_by(MILLISECOND as usize) {
            probe.at(now);
            if now == gap.start {
                probe.variables.hide(&publisher("a", "t"));
            } else if now == gap.end {
                probe.variables.reveal(&publisher("a", "t"));
            }
            while let Some(&(_, x)) = trace.get(seen).filter(|(time, _)| *time == now) {
                seen += 1;
                if !gap.contains(&now) || rng.bool() {
                    probe.send(now, [x]);
                }
            }
            let truth_value = probe.at(now);
            let claimed = match truth_value {
                Truth::NAN => Naive::NaN,
                _ if truth_value.is_warming_up() => Naive::WarmingUp,
                _ => Naive::Is(truth_value == Truth::TRUE),
            };
            is_last_sure = truth_value.cause() != Some(Cause::Gap);
            if is_last_sure {
                assert_eq!(
                    claimed,
                    case.naively(&trace[..seen], now),
                    "{case:?} {gap:?} at {now} {trace:?}"
                );
            }
            decided_in_gap += usize::from(is_last_sure && gap.contains(&now));
            doubted += usize::from(!is_last_sure);
        }
        let later = trace.iter().filter(|(time, _)| *time > gap.end).count();
        assert!(
            is_last_sure || later < 2,
            "it never sees again: {case:?} {gap:?} {trace:?}"
        );
    }
    assert!(
        decided_in_gap > 1000 && doubted > 1000,
        "{decided_in_gap} {doubted}"
    );
}

#[test]
fn a_window_wakes_only_for_the_sample_whose_leaving_matters() {
    for (condition, last_to_leave) in [
        ("rate(t, 1s) >= 10", 1990),
        ("count(t, 1s) > 500", 1499),
        ("avg(t.x, 1s) < 9", 1999),
    ] {
        let mut probe = Probe::of(condition);
        for time in 0..2000 {
            probe.send(time * MILLISECOND, [(time % 7) as f64]);
        }
        assert_eq!(
            probe.next_change(),
            Some((last_to_leave + 1000) * MILLISECOND),
            "{condition}"
        );
    }
}

#[test]
fn an_age_in_a_calculation_is_followed_through_a_long_silence() {
    let mut run = Run::new("ltl: [] age(t) + age(u) < 1s");
    run.wait(0);
    run.wait(1_700_000_000_000);
    assert_eq!(run.engine.take_notices()[0].time.to_string(), "0.5");
}

#[test]
fn an_average_keeps_no_trace_of_what_has_left() {
    let mut probe = Probe::of("avg(t.x, 1s) == 0.1");
    probe.send(0, [1e300, f64::NAN, f64::NEG_INFINITY]);
    for time in 1..5000 {
        probe.send(time * MILLISECOND, [0.1]);
        let truth_value = probe.at(time * MILLISECOND);
        assert!(
            if time < 1000 {
                truth_value.is_warming_up()
            } else {
                truth_value == Truth::TRUE
            },
            "{time}"
        );
    }
}

#[test]
fn past_its_cap_a_window_says_only_what_it_knows() {
    let too_much = Truth::unknown(Cause::TooMuchState);
    for (condition, when_full, later) in [
        ("count(t, 1s) > 1000", Truth::TRUE, Truth::FALSE),
        ("count(t, 1s) < 2000000", too_much, Truth::TRUE),
        ("avg(t.x, 1s) == 1", too_much, Truth::TRUE),
    ] {
        let mut probe = Probe::of(condition);
        probe.send(
            2000 * MILLISECOND,
            std::iter::repeat_n(1.0, MAX_SAMPLES + 1),
        );
        assert_eq!(probe.at(2000 * MILLISECOND), when_full, "{condition}");
        probe.send(3000 * MILLISECOND, [1.0]);
        assert_eq!(probe.at(3000 * MILLISECOND), later, "{condition}");
    }
}
