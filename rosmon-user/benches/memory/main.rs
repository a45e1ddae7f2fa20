//! Whether the engine's memory stays flat, and what a step costs: `cargo xtask bench memory`.

mod cookbook;
mod instances;
mod messages;
mod robot;

use std::alloc::System;

use anyhow::{Result, ensure};
use clap::Parser;
use cookbook::{RECIPES, Recipe};
use robot::Robot;
use rustix::time::{ClockId, clock_gettime};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The shares of a run after which the heap is measured.
const PERCENTAGES: [u64; 3] = [1, 10, 100];

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench memory")]
struct Arguments {
    /// How many events each rule is given
    #[arg(long, default_value_t = 100_000_000, value_parser = clap::value_parser!(u64).range(1000..))]
    steps: u64,
    /// Run only this cookbook rule, or only the comparison of `instances`
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn heap_in_use() -> usize {
    let stats = HEAP.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

/// The time that this thread has run, which leaves out its waits for a busy core.
fn cpu_nanos() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Prints the rule's row.
fn measure(recipe: &Recipe, steps: u64) -> Result<()> {
    let before = heap_in_use();
    let mut robot = Robot::new(recipe.name, recipe.topics)?;
    let (mut round, mut staged) = (0, 0);
    let start = cpu_nanos();
    let heaps = PERCENTAGES.map(|percentage| {
        while robot.events() < steps / 100 * percentage {
            staged += (recipe.round)(&mut robot, round);
            round += 1;
        }
        heap_in_use().saturating_sub(before)
    });
    let nanos = (cpu_nanos() - start) / robot.events() as f64;
    robot.wait(recipe.last_deadline_ms);
    let summary = robot.finish(staged)?;
    let [early, later, last] = heaps;
    println!(
        "| {} | {} | {staged} | {early} | {later} | {last} | {nanos:.0} |",
        recipe.name, summary.steps
    );
    Ok(())
}

fn main() -> Result<()> {
    let Arguments { steps, only, .. } = Arguments::parse();
    let is_chosen = |name: &str| only.as_deref().is_none_or(|only| only == name);
    let recipes: Vec<_> = RECIPES.iter().filter(|it| is_chosen(it.name)).collect();
    ensure!(
        !recipes.is_empty() || is_chosen("instances"),
        "--only takes `instances` or one of {}",
        RECIPES.map(|it| it.name).join(", ")
    );
    if !recipes.is_empty() {
        println!(
            "| rule | steps | violations | heap bytes at 1% | at 10% | at 100% | CPU ns a step |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
    }
    for recipe in recipes {
        measure(recipe, steps)?;
    }
    if is_chosen("instances") {
        instances::compare(steps / 10)?;
    }
    Ok(())
}
