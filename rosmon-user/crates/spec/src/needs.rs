//! What must have been there before a property can be `ok`.

use std::cell::RefCell;
use std::sync::Arc;

use rosmon_event::{EventKind, Glob, Name, NameSet};

use super::sources::Sources;
use super::{
    Comparison, Condition, Connective, EventPattern, Formula, FutureOperator, Measure, Need, Needs,
    Occurrences, PastOperator, Relation, Root, Rule, Scalar, Term,
};

/// The events and comparisons of a rule. Each comparison comes with whether the rule wants it true.
#[derive(Default)]
struct Atoms<'a> {
    events: Vec<&'a Arc<EventPattern>>,
    comparisons: Vec<(&'a Arc<Comparison>, bool)>,
}

impl<'a> Atoms<'a> {
    fn of(rule: &'a Rule) -> Self {
        let mut atoms = Self::default();
        match rule {
            Rule::Always(formula) | Rule::Initially(formula) => atoms.add(formula, &[true]),
            Rule::Words(words) => {
                for symbol in &words.symbols {
                    atoms.add(&symbol.holds, &[true, false]);
                }
            }
        }
        atoms
    }

    fn add(&mut self, formula: &'a Formula, wanted: &'static [bool]) {
        let opposite: &[bool] = match wanted {
            [true] => &[false],
            [false] => &[true],
            both => both,
        };
        let (left, left_wanted, right, right_wanted) = match formula {
            Formula::Constant(_) => return,
            Formula::Occurs(pattern) => return self.events.push(pattern),
            Formula::Compare(it) => {
                return self.comparisons.extend(wanted.iter().map(|way| (it, *way)));
            }
            Formula::Not(operand) => return self.add(operand, opposite),
            Formula::Past(.., operand)
            | Formula::Lasted(_, operand)
            | Formula::Future(.., operand) => return self.add(operand, wanted),
            Formula::Connect(Connective::Implies, left, right) => (left, opposite, right, wanted),
            Formula::Connect(Connective::Xor | Connective::Iff, left, right) => {
                (left, &[true, false][..], right, &[true, false][..])
            }
            Formula::Connect(_, left, right)
            | Formula::Since(_, left, right)
            | Formula::Until(.., left, right) => (left, wanted, right, wanted),
        };
        self.add(left, left_wanted);
        self.add(right, right_wanted);
    }
}

/// What a step must meet, as far as the truth of some atoms in that step decides it.
fn demanded(rule: &Rule, atom: &dyn Fn(&Formula) -> Option<bool>) -> Option<bool> {
    use FutureOperator::{Always, Eventually};
    match rule {
        Rule::Always(formula) => decide(formula, atom),
        Rule::Initially(Formula::Future(Always, _, formula)) => decide(formula, atom),
        Rule::Initially(Formula::Not(operand))
            if let Formula::Future(Eventually, _, formula) = &**operand =>
        {
            decide(formula, atom).map(|it| !it)
        }
        Rule::Initially(_) | Rule::Words(_) => None,
    }
}

fn decide(formula: &Formula, atom: &dyn Fn(&Formula) -> Option<bool>) -> Option<bool> {
    match formula {
        Formula::Constant(truth) => Some(*truth),
        Formula::Occurs(_) | Formula::Compare(_) => atom(formula),
        Formula::Not(operand) => decide(operand, atom).map(|it| !it),
        Formula::Connect(connective, left, right) => {
            match (connective, decide(left, atom), decide(right, atom)) {
                (Connective::And, Some(false), _) | (Connective::And, _, Some(false)) => {
                    Some(false)
                }
                (Connective::Or, Some(true), _)
                | (Connective::Implies, Some(false), _)
                | (Connective::Or | Connective::Implies, _, Some(true)) => Some(true),
                (_, None, _) | (_, _, None) => None,
                (Connective::And, ..) => Some(true),
                (Connective::Or | Connective::Implies, ..) => Some(false),
                (Connective::Xor, left, right) => Some(left != right),
                (Connective::Iff, left, right) => Some(left == right),
            }
        }
        Formula::Past(PastOperator::Once, bounds, operand) if bounds.lower.is_zero() => {
            decide(operand, atom).filter(|it| *it)
        }
        Formula::Past(PastOperator::SoFar, bounds, operand) if bounds.lower.is_zero() => {
            decide(operand, atom).filter(|it| !it)
        }
        _ => None,
    }
}

/// Whether each event of the node that the rule names is a violation by itself, or each a
/// mere exception. A rule against leaving, such as `[] !planner.unregister`, wants its node to be there.
fn only_forbids_or_allows(rule: &Rule, atoms: &Atoms<'_>, node: &Glob) -> bool {
    use EventKind::{Disconnect, NodeCall, Unadvertise, Unpublish, Unregister, Unsubscribe};
    let mut own = (atoms.events.iter()).filter(|it| it.node.as_ref() == Some(node));
    let is_arrival = |it: &&Arc<EventPattern>| {
        !matches!(
            it.kind,
            Unregister | Unpublish | Unsubscribe | Disconnect | Unadvertise | NodeCall
        )
    };
    let outcome = |event: &Arc<EventPattern>| {
        demanded(rule, &|atom| match atom {
            Formula::Occurs(other) if other == event => Some(true),
            Formula::Occurs(other) if other.kind != event.kind => Some(false),
            _ => None,
        })
    };
    // As in `$n.publish(map) => rviz.publish(map)`, which would fail without it.
    let is_exception = |event: &Arc<EventPattern>| {
        let is_wider = |it: &&Arc<EventPattern>| it.kind == event.kind && it.node.is_none();
        outcome(event) == Some(true) && atoms.events.iter().any(is_wider)
    };
    own.clone().all(|it| is_exception(it))
        || own.clone().any(is_arrival) && own.all(|it| outcome(it) == Some(false))
}

/// The whole names that a `$` parameter or a key is compared with, and the comparison's truth at a match.
fn compared_names(comparison: &Comparison) -> Option<(Vec<Name>, bool)> {
    let (sides, truth): (Vec<_>, _) = match (&comparison.left, comparison.relation) {
        (Term::Condition(it), _) if let Condition::InList(sought, list) = &**it => {
            ([sought].into_iter().chain(list).collect(), true)
        }
        (left, relation) => (vec![left, &comparison.right], relation == Relation::Equal),
    };
    (sides.iter()).find(|it| matches!(it, Term::Parameter(_) | Term::Event(_)))?;
    let names = sides.iter().filter_map(|side| match side {
        Term::Constant(value) if let Scalar::Text(_) = **value => {
            Some(Name::new(&value.to_string()))
        }
        _ => None,
    });
    Some((names.collect(), truth))
}

/// Whether a match alone decides the step, as on a list of nodes that are allowed or barred.
fn only_lists(rule: &Rule, comparison: &Arc<Comparison>, truth: bool) -> bool {
    let atom = |atom: &Formula| match atom {
        Formula::Compare(other) => (other == comparison).then_some(truth),
        _ => Some(true),
    };
    demanded(rule, &atom).is_some()
}

fn is_cap(comparison: &Comparison, is_wanted: bool) -> bool {
    let is_count = |side: &Term| matches!(side.unnamed(), Term::History(it) if matches!(it.measure, Measure::Count(..) | Measure::Rate(..)));
    let is_left_smaller = match comparison.relation {
        Relation::Less | Relation::LessOrEqual => is_wanted,
        Relation::Greater | Relation::GreaterOrEqual => !is_wanted,
        Relation::Equal | Relation::NotEqual => {
            return (comparison.relation == Relation::Equal) == is_wanted
                && is_count(&comparison.left)
                && comparison.right == Scalar::Int(0).into();
        }
    };
    is_count([&comparison.right, &comparison.left][usize::from(is_left_smaller)])
}

/// Those whose fields it reads, or whose events it counts.
fn names_in(term: &Term) -> Vec<Need> {
    let names = RefCell::new(Vec::new());
    let add = |pattern: &EventPattern| {
        let found = pattern.named_node().into_iter().chain(pattern.subjects());
        names.borrow_mut().extend(found);
    };
    term.has_part(&|part| {
        match part {
            Term::Field(field) if let Root::Message(channel) = &field.root => {
                add(&channel.pattern());
            }
            Term::History(history)
                if let Some(Occurrences::Events(pattern)) = history.measure.occurrences() =>
            {
                add(pattern);
            }
            _ => {}
        }
        false
    });
    names.into_inner()
}

impl Needs {
    pub(super) fn of(rule: &Rule, sources: &Sources) -> Self {
        let (atoms, mut used) = (Atoms::of(rule), Vec::new());
        let mut nodes = NameSet::default();
        for pattern in &atoms.events {
            let node = pattern
                .named_node()
                .filter(|it| nodes.insert(it.name.clone()));
            used.extend(node.filter(|it| !only_forbids_or_allows(rule, &atoms, &it.name)));
            used.extend(pattern.subjects());
        }
        let (mut needs, mut others) = (Self::default(), Vec::new());
        for &(comparison, is_wanted) in &atoms.comparisons {
            used.extend(names_in(&comparison.left));
            used.extend(names_in(&comparison.right));
            if let Some((names, truth)) = compared_names(comparison)
                && !names.is_empty()
                && !only_lists(rule, comparison, truth)
            {
                used.extend(names.iter().filter_map(|name| sources.declared_as(name)));
            }
            match is_cap(comparison, is_wanted) {
                true => needs.caps.push(Arc::clone(comparison)),
                false => others.push(comparison),
            }
        }
        needs.caps.retain(|it| !others.contains(&it));
        // `*` names nothing in particular, so it can't be misspelt.
        let mut seen = NameSet::default();
        used.retain(|it| !it.name.matches_everything() && seen.insert(it.clone()));
        (needs.optional, needs.required) = used.into_iter().partition(|it| sources.is_optional(it));
        needs
    }
}

#[cfg(test)]
mod tests {
    fn needs(rule: &str) -> super::Needs {
        let text = format!(
            "Source: topic: t, /a/u as u optional  node: a, b, c OPTIONAL  service: s  param: p
             Var: x: t.x  Event: e: a.register  Property: {rule}"
        );
        let mut scenario = crate::parse(&text).expect(rule);
        scenario.properties.remove(0).needs
    }

    #[test]
    fn a_rule_needs_each_name_that_it_uses_but_a_node_that_it_only_forbids_or_allows() {
        for (rule, expected) in [
            ("ltl: [] x < p", "/t /p"),
            ("ltl: [] u.y > 0 and !c.unregister", ""),
            ("ltl: [] count(s, 1s) < 2 and age(a.register) > 1s", "/s /a"),
            ("ltl: [] t.id == $id => <> b.register", "/t /b"),
            ("ltl: [] a.publish => <*> a.register", "/a /t"),
            ("ere: e", "/a"),
            ("ltl: [] !a.register", ""),
            ("ltl: not <> a.register", ""),
            ("ltl: [] !(a.register or a.unregister or b.send(t))", "/t"),
            ("ltl: [] !a.unregister", "/a"),
            ("ltl: [] !a.node_call", "/a"),
            ("ltl: [] a.register => x > 0", "/a /t"),
            ("ltl: [] $n.send(t) => $n in [a, b]", "/t"),
            ("ltl: [] $n.send(t) => $n == a or $n == b", "/t"),
            ("ltl: [] $n.send(t) => $n != a", "/t"),
            ("ltl: [] $n.send(t) => a.send(t) or b.send(t)", "/t"),
            ("ltl: [] $n.send(t) and $n == a => x < 1", "/t /a"),
        ] {
            let required = needs(rule).required;
            let names: Vec<_> = required.iter().map(|it| it.name.to_string()).collect();
            assert_eq!(names.join(" "), expected, "{rule}");
        }
    }

    #[test]
    fn only_an_upper_limit_on_a_count_is_a_cap() {
        for (formula, is_cap) in [
            ("count(t, 1s) <= 2", true),
            ("!(rate(t, 1s) > 2)", true),
            ("2 < count(t, 1s) => a.register", true),
            ("count(t, 1s) == 0", true),
            ("count(t, 1s) >= 2", false),
            ("!(rate(t, 1s) < 2)", false),
            ("count(t, 1s) <= 2 <=> x > 0", false),
            ("avg(x, 1s) < 2", false),
        ] {
            let caps = needs(&format!("ltl: [] {formula}")).caps;
            assert_eq!(!caps.is_empty(), is_cap, "{formula}");
        }
    }
}
