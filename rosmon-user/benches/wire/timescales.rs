//! The ten families of timed past properties from Timescales (Ulus, 2019), beside Reelay.
//!
//! The traces are made here. Each repeats a round that keeps its property, and ends by breaking it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rosmon_bed::{in_checkout, in_target, output_of};

use crate::figures::{Figures, in_turn};
use crate::files::replay;
use crate::rig::Rig;

const ROWS: usize = 1_000_000;
const FILE: &str = "timescales.jsonl";

/// So many rows, in which these letters are true. `?` is a `p` at random.
type Stretch = (&'static str, RangeInclusive<usize>);

struct Family {
    name: &'static str,
    letters: &'static str,
    /// In both, `A` and `B` stand for the lower and the upper bound.
    ours: &'static str,
    theirs: &'static str,
    round: Vec<Stretch>,
    fault: Vec<Stretch>,
}

#[rustfmt::skip]
fn families(a: usize, b: usize) -> Vec<Family> {
    let one = |letters| (letters, 1..=1);
    let exactly = |letters, rows| (letters, rows..=rows);
    let family = |name, letters, ours, theirs, round: &[Stretch], fault: &[Stretch]| {
        Family { name, letters, ours, theirs, round: round.to_vec(), fault: fault.to_vec() }
    };
    vec![
        family("AbsentAQ", "qp", "(<*>[0,Bs] q) => (!p S q)",
            "(once[:B] {q}) -> ((not {p}) since {q})",
            &[one("q"), exactly("", b), exactly("?", b)], &[one("q"), one("p")]),
        family("AbsentBR", "pr", "r => [*][0,Bs] !p",
            "{r} -> (historically[:B] (not {p}))",
            &[exactly("?", b), exactly("", b), one("r")], &[one("p"), one("r")]),
        family("AbsentBQR", "qpr", "(r and !q and <*> q) => (!p S[As,Bs] q)",
            "({r} and (not {q}) and (once {q})) -> ((not {p}) since[A:B] {q})",
            &[one("q"), ("", a..=b - 1), one("r"), one("?")], &[one("q"), exactly("p", a), one("r")]),
        family("AlwaysAQ", "qp", "(<*>[0,Bs] q) => (p S q)",
            "(once[:B] {q}) -> ({p} since {q})",
            &[one("qp"), exactly("p", b), exactly("?", b)], &[one("qp"), one("")]),
        family("AlwaysBR", "pr", "r => [*][0,Bs] p",
            "{r} -> (historically[:B] {p})",
            &[exactly("?", b), exactly("p", b), one("pr")], &[one(""), one("pr")]),
        family("AlwaysBQR", "qpr", "(r and !q and <*> q) => (p S[As,Bs] q)",
            "({r} and (not {q}) and (once {q})) -> ({p} since[A:B] {q})",
            &[one("qp"), ("p", a..=b - 1), one("pr"), one("?")], &[one("qp"), exactly("", a), one("pr")]),
        family("RecurGLB", "p", "<*>[0,Bs] p",
            "once[:B] {p}",
            &[one("p"), ("", 0..=b - 1)], &[exactly("", b + 1)]),
        family("RecurBQR", "qpr", "(r and !q and <*> q) => ((<*>[0,Bs] (p or q)) S q)",
            "({r} and (not {q}) and (once {q})) -> ((once[:B] ({p} or {q})) since {q})",
            &[one("q"), ("", 0..=b - 1), one("p"), ("", 0..=b - 1), one("p"), ("", 0..=b - 1), one("r")],
            &[one("q"), exactly("", b + 1), one("r")]),
        family("RespondGLB", "ps", "(s => <*>[As,Bs] p) and !(!s S[Bs,inf] p)",
            "({s} -> (once[A:B] {p})) and (not ((not {s}) since[B:] {p}))",
            &[one("p"), ("", a..=b - 1), one("s")], &[one("p"), exactly("", b)]),
        family("RespondBQR", "qpsr", "(r and !q and <*> q) => (((s => <*>[As,Bs] p) and !(!s S[Bs,inf] p)) S q)",
            "({r} and (not {q}) and (once {q})) -> ((({s} -> (once[A:B] {p})) and (not ((not {s}) since[B:] {p}))) since {q})",
            &[one("q"), one(""), one("p"), ("", a..=b - 1), one("s"), one(""), one("p"), ("", a..=b - 1), one("s"), one("r")],
            &[one("q"), one("p"), exactly("", b + 1), one("r")]),
    ]
}

impl Family {
    /// Says how many rows there are.
    fn write_trace(&self, rig: &Rig) -> Result<usize> {
        let mut out = BufWriter::new(File::create(rig.host.home().join(FILE))?);
        let (mut random, mut time, mut is_last) = (Rng::with_seed(1), 0, false);
        while !is_last {
            is_last = time >= ROWS;
            for (truths, rows) in if is_last { &self.fault } else { &self.round } {
                for _ in 0..random.usize(rows.clone()) {
                    write!(out, "{{\"time\": {time}")?;
                    for letter in self.letters.chars() {
                        let by_chance = letter == 'p' && *truths == "?" && random.bool();
                        write!(
                            out,
                            ", \"{letter}\": {}",
                            by_chance || truths.contains(letter)
                        )?;
                    }
                    writeln!(out, "}}")?;
                    time += 1;
                }
            }
        }
        out.flush()?;
        Ok(time)
    }

    fn scenario(&self, formula: &str) -> String {
        let variables = self
            .letters
            .chars()
            .map(|it| format!(" {it}: trace.{it}\n"));
        let variables: String = variables.collect();
        format!("Source:\n topic: trace\nVar:\n{variables}Property:\n ltl rule: [] ({formula})\n")
    }
}

/// At how many rows the pattern is false, and the seconds taken once the rows were parsed.
fn reelay(rig: &Rig, pattern: &str) -> Result<(usize, f64)> {
    let answer = output_of(
        Command::new(in_target("oracles/reelay/bin/python"))
            .arg(in_checkout("rosmon-user/benches/wire/nodes/reelay_rate.py"))
            .arg(pattern)
            .arg(rig.host.home().join(FILE)),
    )?;
    let (falsehoods, seconds) = answer
        .trim()
        .split_once(' ')
        .context("Reelay gave no answer")?;
    Ok((falsehoods.parse()?, seconds.parse()?))
}

pub fn run(rig: &Rig) -> Result<()> {
    let mut figures = Figures::of(rig.builds);
    let usual = families(3, 10).into_iter().map(|it| (it, 3, 10));
    let long = families(300, 1000)
        .into_iter()
        .filter(|it| it.name == "RespondGLB");
    for (family, lower, upper) in usual.chain(long.map(|it| (it, 300, 1000))) {
        let bounded = |text: &str| {
            text.replace('A', &lower.to_string())
                .replace('B', &upper.to_string())
        };
        let (scenario, pattern) = (
            family.scenario(&bounded(family.ours)),
            bounded(family.theirs),
        );
        let (name, rows) = (
            format!("{}{upper}", family.name),
            family.write_trace(rig)? as f64,
        );
        // Reelay goes first in the first round, and so says what rosmon must find.
        let mut violations = 0;
        for round in rig.builds.rounds(rig.rounds) {
            let (mut ours, mut theirs) = (0.0, 0.0);
            for is_reelay in in_turn([true, false], round) {
                if is_reelay {
                    (violations, theirs) = reelay(rig, &pattern)?;
                    ensure!(violations > 0, "{name}'s trace does not break it");
                } else {
                    ours = replay(rig, FILE, &scenario, violations)?.wall;
                }
            }
            figures.add(
                format!("{name}: rosmon, million rows a second"),
                rows / ours / 1e6,
            );
            figures.add(format!("{name}: Reelay"), rows / theirs / 1e6);
            figures.add(format!("{name}: rosmon / Reelay"), theirs / ours);
        }
    }
    figures.print("A million rows: rosmon from start to exit, Reelay on rows already parsed");
    Ok(())
}
