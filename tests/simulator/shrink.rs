//! Making a failing case as small as it can be while it breaks the same invariant.

use crate::case::{Case, Cuts, MS, Step, Topic, Transport};
use crate::invariants::{Breach, Invariant, Tally};

pub fn shrink(
    mut case: Case,
    invariant: Invariant,
    try_case: fn(&Case) -> Result<Tally, Breach>,
) -> (Case, Breach) {
    let fails = |case: &Case| try_case(case).is_err_and(|it| it.invariant == invariant);
    loop {
        let before = case.clone();
        let mut attempt = |edit: &dyn Fn(&mut Case)| {
            let mut simpler = case.clone();
            edit(&mut simpler);
            let is_better = simpler != case && fails(&simpler);
            if is_better {
                case = simpler;
            }
            is_better
        };
        remove_steps(before.steps.len(), &mut attempt);
        simplify(&before, &mut attempt);
        if case == before {
            let breach = try_case(&case).err().expect("a seed fails each time");
            return (case, breach);
        }
    }
}

/// Keeps an edit if the case still fails with it, and says whether it did.
type Attempt<'a> = dyn FnMut(&dyn Fn(&mut Case)) -> bool + 'a;

fn remove_steps(mut count: usize, attempt: &mut Attempt<'_>) {
    for run in [64, 16, 4, 1] {
        let mut start = 0;
        while start < count {
            let end = count.min(start + run);
            if attempt(&|case| drop(case.steps.drain(start..end))) {
                count -= end - start;
            } else {
                start = end;
            }
        }
    }
}

fn simplify(original: &Case, attempt: &mut Attempt<'_>) {
    attempt(&|case| case.latency = MS);
    attempt(&|case| {
        let last = case.steps.last().map_or(0, |(at, _)| *at).max(case.attach);
        case.end = case.end.min(last + 300 * MS);
    });
    for rule in &original.rules {
        attempt(&|case| {
            if case.rules.len() > 1 {
                case.rules.retain(|it| it != rule);
            }
        });
    }
    let topic_edits: [fn(&mut Topic); 4] = [
        |topic| topic.size = 0,
        |topic| topic.is_latched = false,
        |topic| topic.omits_latching = false,
        |topic| topic.is_stamped = false,
    ];
    for topic in 0..original.topics.len() {
        for edit in topic_edits {
            attempt(&|case| edit(&mut case.topics[topic]));
        }
    }
    let transport_edits: [fn(&mut Transport); 4] = [
        |transport| transport.lag = 0,
        |transport| transport.cuts = Cuts::AtWrites,
        |transport| transport.is_unruly = false,
        |transport| transport.has_short_queue = false,
    ];
    for index in 0..original.steps.len() {
        for (number, edit) in transport_edits.into_iter().enumerate() {
            attempt(&|case| match case.steps.get_mut(index) {
                Some((_, Step::Subscribe(_, transport))) => edit(transport),
                Some((_, Step::Publish { x, skips, .. })) => (*x, *skips) = (0, false),
                Some((_, Step::Reload(rules))) if rules.len() > number.max(1) => {
                    rules.remove(number);
                }
                _ => {}
            });
        }
    }
}
