//! A seeded model of a ROS graph drives the real graph and engine, and judges
//! their verdicts by what truly happened. docs/dev/testing.md says how to run it.

mod answers;
mod case;
mod clock;
mod filter;
mod generate;
mod invariants;
mod ros1;
mod rtps;
mod rules;
mod run;
mod shrink;
mod stories;
mod wire;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;
use std::thread;

use case::Case;
use invariants::{Breach, Invariant, Tally};
use world::World;

const QUICK_SAMPLE: u64 = 1000;
/// For each invariant that is broken.
const CASES_SHOWN: usize = 3;

fn try_case(case: &Case) -> Result<Tally, Breach> {
    let world = World::of(case);
    let Ok(outcome) = catch_unwind(|| run::run(case, &world)) else {
        return Err(Breach {
            invariant: Invariant::NoPanic,
            details: "see its message above".to_owned(),
        });
    };
    invariants::check(case, &world, &outcome)
}

#[derive(Default)]
struct Findings {
    tally: Tally,
    failing_seeds: BTreeMap<Invariant, Vec<u64>>,
}

fn try_seeds(seeds: Range<u64>, generate: fn(u64) -> Case) -> Findings {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let results: Vec<_> = thread::scope(|scope| {
        let share = |core| {
            let own = seeds.clone().skip(core).step_by(cores);
            let results = own.map(|seed| (seed, try_case(&generate(seed))));
            scope.spawn(|| results.collect::<Vec<_>>())
        };
        let shares: Vec<_> = (0..cores).map(share).collect();
        shares
            .into_iter()
            .flat_map(|share| share.join().unwrap())
            .collect()
    });
    let mut findings = Findings::default();
    for (seed, result) in results {
        match result {
            Ok(tally) => findings.tally.add(&tally),
            Err(breach) => (findings.failing_seeds.entry(breach.invariant))
                .or_default()
                .push(seed),
        }
    }
    findings
}

fn setting(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().expect("a whole number"))
}

#[test]
fn every_seed_keeps_the_invariants() {
    let count = setting("ROSMON_SEEDS").unwrap_or(QUICK_SAMPLE);
    let tally = assert_invariants(count, generate::case);
    if count >= QUICK_SAMPLE {
        tally.assert_not_vacuous();
    }
}

#[test]
fn messages_that_repeat_keep_the_invariants() {
    let count = setting("ROSMON_SEEDS").unwrap_or(QUICK_SAMPLE);
    assert_invariants(count.div_ceil(4), generate::repeating_case);
}

#[test]
fn rtps_keeps_the_invariants() {
    let count = setting("ROSMON_SEEDS").unwrap_or(QUICK_SAMPLE);
    let tally = assert_invariants(count, generate::rtps_case);
    if count >= QUICK_SAMPLE {
        tally.assert_not_vacuous();
    }
}

/// A lost tick of /clock, a repair after a new reader's heartbeat, a successor's lagging start,
/// a hole that an overflow left, a value fetched twice, holes and repairs during the attach, and a late alert.
#[test]
fn rare_rtps_cases_keep_the_invariants() {
    for seed in [
        2832, 3800, 9971, 5327, 6121, 11322, 20340, 66749, 95993, 11077, 17148, 24084, 75961,
    ] {
        if let Err(breach) = try_case(&generate::rtps_case(seed)) {
            panic!("seed {seed}: {}", breach.details);
        }
    }
}

fn assert_invariants(count: u64, generate: fn(u64) -> Case) -> Tally {
    let first = setting("ROSMON_SEED").unwrap_or(0);
    let Findings {
        tally,
        mut failing_seeds,
    } = try_seeds(first..first + count, generate);

    println!("{count} seeds from {first}. Of those that passed:\n{tally}");
    for (invariant, seeds) in &mut failing_seeds {
        seeds.sort_unstable();
        let (count, first) = (seeds.len(), &seeds[..seeds.len().min(10)]);
        println!("\nFAILED: {invariant}, in {count} seeds, first {first:?}");
        for &seed in seeds.iter().take(CASES_SHOWN) {
            let (case, breach) = shrink::shrink(generate(seed), *invariant, try_case);
            println!("\nSeed {seed}, shrunk:\n{case}{}", breach.details);
        }
    }
    assert!(failing_seeds.is_empty(), "an invariant was broken");
    tally
}
