//! What docs/dev/semantics.md says of pending, gaps, clock jumps and caps, case by case.

use rosmon_event::Time;

use super::driver::{Atoms, Driver, SECOND};
use super::naive::Judgement::Violation;
use crate::logic::{Letter, MonitorStatus, Verdict};
use crate::truth::{Cause, Truth};

/// The atoms that are named are true, and those in capitals unknown.
fn atoms(names: &str) -> Atoms {
    ['p', 'q', 'r'].map(|name| match names.contains(name.to_ascii_uppercase()) {
        true => Truth::unknown(Cause::Gap),
        false => names.contains(name).into(),
    })
}

/// One step a second, from 0.
fn after(property: &str, steps: &[&str]) -> Driver {
    let mut driver = Driver::new(property);
    for (time, step) in (0..).zip(steps) {
        driver.step(time * SECOND, atoms(step));
    }
    driver
}

#[test]
fn only_what_still_has_to_happen_is_pending() {
    for (property, steps, status) in [
        ("[] p => <>[0,5] q", &["p"][..], MonitorStatus::Pending),
        ("[] p => <> q", &["p"], MonitorStatus::Pending),
        ("[] p => o q", &["p"], MonitorStatus::Pending),
        ("[] p => !o q", &["p"], MonitorStatus::Pending),
        ("[] p => <>[0,5] q", &["p", "q"], MonitorStatus::Fresh),
        ("[] p => ([] !q)", &["p"], MonitorStatus::Running),
        ("[] p => ([][0,5] !q)", &["p"], MonitorStatus::Running),
        ("p W q", &["p"], MonitorStatus::Running),
        ("p U q", &["p"], MonitorStatus::Pending),
        ("p U q", &["p", "q"], MonitorStatus::Finished),
        ("<> q or ([] p)", &["p"], MonitorStatus::Running),
        ("<> q or ([] !q)", &["p"], MonitorStatus::Finished),
    ] {
        assert_eq!(
            after(property, steps).monitor.status(),
            status,
            "{property} on {steps:?}"
        );
    }
}

#[test]
fn a_gap_excuses_a_missed_deadline_only_if_it_could_have_met_it() {
    for (property, hidden, is_violated) in [
        ("[] p => <>[0,5] q", "q", false),
        ("[] p => <>[0,5] q", "p", true),
        ("[] p => <>[2,5] q", "q", false),
        ("[] p => <>[3,5] q", "q", true),
    ] {
        let mut driver = after(property, &["p"]);
        driver.hide(SECOND, &[atoms(hidden)]);
        driver.hide(2 * SECOND, &[]);
        driver.run_to(9 * SECOND);
        let found = (driver.verdicts(), driver.unknowns());
        let expected = if is_violated {
            (vec![(5, Violation)], vec![])
        } else {
            (vec![], vec![Cause::Gap])
        };
        assert_eq!(found, expected, "{property} with {hidden} hidden");
    }
}

#[test]
fn an_answer_seen_after_a_gap_leaves_no_doubt() {
    let mut driver = after("[] p => <>[0,5] q", &["p"]);
    driver.hide(SECOND, &[atoms("PQ")]);
    driver.hide(2 * SECOND, &[]);
    driver.step(3 * SECOND, atoms("q"));
    driver.run_to(9 * SECOND);
    assert_eq!(
        (driver.monitor.status(), driver.verdicts),
        (MonitorStatus::Fresh, vec![])
    );
}

#[test]
fn a_bounded_memory_forgets_the_attach_and_a_recalled_step_of_unknown_age() {
    let mut driver = Driver::new("[] p => <*>[0,2] q");
    driver.attach(atoms("q"));
    driver.recall(0, atoms("q"));
    driver.step(2 * SECOND, atoms("p"));
    driver.step(3 * SECOND, atoms("p"));
    assert_eq!(driver.unknowns(), [Cause::BeforeAttach]);
    assert_eq!(driver.verdicts(), [(3, Violation)]);
}

#[test]
fn a_recalled_step_is_remembered_but_starts_no_obligation() {
    let mut driver = Driver::new("[] (p => <>[0,1] q) and (r => <*> p)");
    driver.recall(0, atoms("p"));
    driver.step(5 * SECOND, atoms("r"));
    assert_eq!(driver.verdicts, []);
}

#[test]
fn a_jump_back_drops_deadlines_and_keeps_untimed_obligations() {
    let mut timed = after("[] (p => <>[0,5] q) and !(r for 9s)", &["r", "pr"]);
    timed.monitor.rewind();
    timed.run_to(99 * SECOND);
    assert_eq!(
        (timed.monitor.status(), timed.verdicts),
        (MonitorStatus::Fresh, vec![])
    );

    let mut untimed = after("[] p => o q", &["", "p"]);
    untimed.monitor.rewind();
    untimed.step(0, atoms(""));
    assert_eq!(untimed.verdicts(), [(0, Violation)]);
}

#[test]
fn each_of_many_open_deadlines_fires_at_its_own_time() {
    let mut driver = Driver::new("[] p => <>[1,2] q");
    for time in 0..100_000 {
        driver.step(time, atoms("p"));
    }
    driver.step(SECOND + 9, atoms("q"));
    driver.run_to(3 * SECOND);
    let times = driver.verdicts.iter().map(|verdict| match verdict {
        Verdict::Reached { time, count: 1, .. } => time.as_nanos() - 2 * SECOND,
        _ => panic!("{verdict:?}"),
    });
    assert!(times.eq(10..100_000));
}

#[test]
fn a_steady_run_allocates_nothing() {
    for property in [
        "[] p => <>[0,1] q",
        "[] p => <>[1,2] q",
        "[] p => o (r U q)",
        "[] p => r S[1,2] q",
    ] {
        let (mut monitor, mut verdicts) = (Driver::new(property).monitor, Vec::new());
        let mut run = |steps: std::ops::Range<i64>| {
            for step in steps {
                let time = Time::from_nanos(step * SECOND / 100);
                let events = &[Truth::TRUE, (step % 250 == 0).into()];
                monitor.step(
                    time,
                    Letter {
                        events,
                        tests: &[Truth::TRUE],
                        event: None,
                    },
                    &mut verdicts,
                );
                monitor.expire(time, &mut verdicts);
                verdicts.clear();
            }
        };
        run(0..10_000);
        assert_eq!(
            allocation_counter::measure(|| run(10_000..20_000)).count_total,
            0,
            "{property}"
        );
    }
}

#[test]
fn past_a_cap_the_verdict_is_unknown_and_later_ones_are_sure_again() {
    for (property, steps) in [
        ("[] q => <*>[1,1] p", 70_000),
        ("[] p => <>[0,1] q", 1_000_001),
        ("[] p => <>[0,1] q and o <>[0,2] q", 1100),
        ("[] r => ([][0,1] p => <>[1,1] q or <>[2,2] q)", 20),
    ] {
        let mut driver = after(property, &["pr"]);
        for time in 1..=steps {
            driver.step(time, atoms("p"));
        }
        driver.step(SECOND, atoms("q"));
        if property.contains("<*>") {
            driver.step(SECOND + steps, atoms("q"));
        }
        assert_eq!(driver.verdicts(), [], "{property}");
        assert_eq!(
            driver.unknowns().first(),
            Some(&Cause::TooMuchState),
            "{property}"
        );
        driver.verdicts.clear();
        driver.step(
            10 * SECOND,
            atoms(if property.contains("<*>") { "q" } else { "pr" }),
        );
        driver.step(11 * SECOND + 1, atoms(""));
        driver.run_to(20 * SECOND);
        assert_eq!(
            (driver.verdicts().len(), driver.unknowns()),
            (1, vec![]),
            "{property}"
        );
    }
}

#[test]
fn a_formula_that_is_too_large_is_refused_with_the_limit() {
    let far_apart = format!("!!([] p => {} q)", "o ".repeat(14));
    let nested = (0..20).fold("<> p".to_owned(), |inner, _| format!("({inner}) xor o q"));
    for (property, limit) in [(far_apart, "4096 states"), (nested, "10000 operators")] {
        let refusal = Driver::compile(&property).err().expect(&property);
        assert!(refusal.contains(limit), "{refusal}");
    }
}

#[test]
fn a_state_is_described_by_what_it_remembers_and_owes() {
    for (property, steps, description) in [
        ("[] p => <>[0,5] q", &[""][..], "idle"),
        (
            "[] p => <>[2,5] q",
            &["p", "p"],
            "owes <>[1s,4s] a.unregister; owes <>[2s,5s] a.unregister",
        ),
        ("[] q => <*> p", &["p"], "<*> a.register"),
        (
            "[] !(r for 3s)",
            &["r", "r"],
            "((x > 0) for 3s) during [2s,inf]",
        ),
        ("p U q", &["q"], "decided"),
    ] {
        assert_eq!(after(property, steps).monitor.describe_state(), description);
    }
}
