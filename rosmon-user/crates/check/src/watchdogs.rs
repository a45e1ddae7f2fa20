//! Watchdogs over a glob, where one live topic hides a dead one.

use rosmon_event::Glob;
use rosmon_spec::{
    Comparison, Connective, EventPattern, Formula, FutureOperator, Measure, Occurrences,
    PastOperator, Root, Rule, Term, UntilOperator,
};

use super::conflicts::allowed_orders;
use super::parts::{self, push_new};
use super::warnings::Warning;

pub fn over_globs(rule: &Rule) -> Vec<Warning> {
    let mut found = Vec::new();
    // A symbol is wanted neither true nor false.
    let wanted = (!matches!(rule, Rule::Words(_))).then_some(true);
    for root in rule.roots() {
        visit(root, wanted, &mut found);
    }
    found
}

fn note(globs: impl IntoIterator<Item = Glob>, watchdog: &str, found: &mut Vec<Warning>) {
    for glob in globs.into_iter().filter(|it| it.literal().is_none()) {
        let (glob, watchdog) = (glob.to_string(), watchdog.to_owned());
        push_new(found, Warning::WatchdogOverGlob { glob, watchdog });
    }
}

/// None where a parameter tells its topics or their nodes apart, or it is no message.
fn merged_in_event(event: &EventPattern) -> Vec<Glob> {
    let is_merged = event.kind.is_traffic() && event.bindings.is_empty();
    let topics = event.topics.iter().filter(|_| is_merged);
    // One node's messages on any topic are that node's heartbeat.
    let is_of_one_node = event.node.as_ref().is_some_and(|it| it.literal().is_some());
    let topics = topics.filter(|_| !is_of_one_node);
    topics.map(|set| set.matching.clone()).collect()
}

fn merged_in_term(term: &Term) -> Vec<Glob> {
    let glob = |part: Term| match &part {
        Term::Field(field) if let Root::Message(channel) = &field.root => {
            channel.kind.is_traffic().then(|| channel.subject.clone())
        }
        _ => None,
    };
    term.parts().into_iter().filter_map(glob).collect()
}

/// `wanted` is the truth that the rule asks of the formula, if it asks for one.
fn visit(formula: &Formula, wanted: Option<bool>, found: &mut Vec<Warning>) {
    let opposite = wanted.map(|it| !it);
    let awaited = match formula {
        Formula::Compare(comparison) => return in_comparison(comparison, wanted, found),
        Formula::Not(operand) => return visit(operand, opposite, found),
        Formula::Connect(connective, left, right) => {
            let [of_left, of_right] = match connective {
                Connective::And | Connective::Or => [wanted; 2],
                Connective::Implies => [opposite, wanted],
                Connective::Xor | Connective::Iff => [None; 2],
            };
            visit(left, of_left, found);
            return visit(right, of_right, found);
        }
        Formula::Future(FutureOperator::Eventually | FutureOperator::Next, bounds, operand)
        | Formula::Until(UntilOperator::Until, bounds, _, operand)
        | Formula::Past(PastOperator::Once | PastOperator::Previous, bounds, operand)
        | Formula::Since(bounds, _, operand) => {
            (bounds.upper.is_some() && wanted != Some(false)).then_some(operand)
        }
        _ => None,
    };
    let mut waiting: Vec<&Formula> = awaited.map(|it| &**it).into_iter().collect();
    while let Some(part) = waiting.pop() {
        match part {
            Formula::Occurs(event) => note(merged_in_event(event), "a deadline", found),
            Formula::Compare(it) => {
                let globs = [&it.left, &it.right].into_iter().flat_map(merged_in_term);
                note(globs, "a deadline", found);
            }
            _ => waiting.extend(parts::operands(part)),
        }
    }
    for operand in parts::operands(formula) {
        visit(operand, wanted, found);
    }
}

fn in_comparison(comparison: &Comparison, wanted: Option<bool>, found: &mut Vec<Warning>) {
    let allowed = wanted.map(|truth| allowed_orders(comparison.relation, truth));
    let [below, _, above] = allowed.unwrap_or_default();
    for (side, may_be_low) in [(&comparison.left, below), (&comparison.right, above)] {
        for part in side.parts() {
            match &part {
                Term::Variable(variable) if variable.expires.is_some() => {
                    let watchdog = format!("the `expires` of `{}`", variable.name);
                    note(merged_in_term(&variable.term), &watchdog, found);
                }
                // An upper limit on all of them together hides nothing.
                Term::History(it) if may_be_low && it.measure.window().is_some() => {}
                Term::History(it) if matches!(it.measure, Measure::Held(..)) => {}
                Term::History(history) => {
                    let globs = match history.measure.occurrences() {
                        Some(Occurrences::Events(event)) => merged_in_event(event),
                        Some(Occurrences::Updates(term) | Occurrences::Holding(term)) => {
                            merged_in_term(term)
                        }
                        Some(Occurrences::Start) | None => Vec::new(),
                    };
                    note(globs, &format!("`{}`", history.text), found);
                }
                _ => {}
            }
        }
    }
}
