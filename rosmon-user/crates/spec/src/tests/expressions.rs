//! Functions, paths, quantifiers and the entries under `Var:`.

use std::time::Duration;

use super::*;

/// The left side of the comparison `written > 0`.
fn term(written: &str, variables: &str) -> Term {
    match rule(&format!("{written} > 0 Var: {variables}")) {
        Rule::Initially(Formula::Compare(comparison)) => comparison.left.clone(),
        other => panic!("{other:?}"),
    }
}

fn names(names: &[&str]) -> Vec<Step> {
    names.iter().map(|&name| Step::Name(name.into())).collect()
}

#[test]
fn a_path_continues_from_a_variable_and_expires_with_it() {
    let continued = term("pose.position.x", "pose: t.pose");
    assert_eq!(
        continued.as_field().unwrap().steps,
        names(&["pose", "position", "x"])
    );

    let Term::Variable(expiring) = term("pose.send", "pose: t.pose expires 2 s") else {
        panic!("it has lost its expiry");
    };
    assert_eq!(expiring.expires, Some(Duration::from_secs(2)));
    assert_eq!(
        expiring.term.as_field().unwrap().steps,
        names(&["pose", "send"])
    );
}

#[test]
fn in_a_filter_the_first_name_is_the_elements_even_if_a_variable_shares_it() {
    let filtered = term("t.a[x == x].b", "None");
    let Step::Filter {
        element,
        condition: Term::Condition(condition),
    } = &filtered.as_field().unwrap().steps[1]
    else {
        panic!("{filtered:?}");
    };
    let Condition::Compare(comparison) = &**condition else {
        panic!("{condition:?}");
    };
    let roots = [&comparison.left, &comparison.right].map(|it| it.as_field().unwrap().root.clone());
    let topic = crate::Channel {
        kind: rosmon_event::EventKind::Send,
        subject: rosmon_event::Glob::new("/t"),
    };
    assert_eq!(
        roots,
        [Root::Element(element.clone()), Root::Message(topic)]
    );
}

#[test]
fn a_bare_constant_belongs_to_the_message_of_the_field_beside_it() {
    let Rule::Initially(Formula::Compare(comparison)) = rule("t.fix.status == NO_FIX") else {
        panic!("it is no comparison");
    };
    assert_eq!(
        comparison.right.as_field().unwrap().steps,
        names(&["fix", "NO_FIX"])
    );
}

#[test]
fn what_is_wrong_whatever_the_definition_is_refused_at_load() {
    assert_refused(&[
        ("ltl: abz(x) > 1", "abz", "`abs`"),
        ("ltl: abs(x, y) > 1", "abs(x, y)", "`abs(v)`"),
        ("ltl: rate(t) > 1", "rate(t)", "`rate(scan, 1s)`"),
        ("ltl: abs('a') > 1", "'a'", "a number"),
        ("ltl: len(x + 1) > 1", "x + 1", "array or a string"),
        ("ltl: min(x + 1) > 1", "x + 1", "an array"),
        ("ltl: age(t) == 'old'", "age(t) == 'old'", "different types"),
        ("ltl: age(t)", "age(t)", "compare it"),
        ("ltl: age(tt) > 1", "tt", "`t`"),
        ("ltl: avg(x, y) > 1", "y", "fixed duration"),
        ("ltl: count(a, 0s) > 1", "0s", "above 0"),
        ("ltl: count(a or b, 1) > 1", "a or b", "one node event"),
        ("ltl: count($n.send, 1) > 1", "$n.send", "without a `$`"),
        ("ltl: prev(3) > 1", "3", "read a topic"),
        ("ltl: any r in t.a: prev(r) > 1", "r", "quantifier"),
        ("ltl: any r in t.a: r > 1 and a", "r > 1 and a", "outside"),
        ("ltl: any r in t.a: r > 1 => y", "r > 1 => y", "parentheses"),
        ("ltl: any r in t.a: any r in t.b: r", "r", "another name"),
        ("ltl: any i, r in t.a: i.x > 1", "i.x", "no fields"),
        ("ltl: any r in t.a r > 1", "r", "`:`"),
        ("ltl: x in []", "[]", "empty"),
        ("ltl: x in 3", "3", "`x in [1, 2]`"),
        ("ltl: x + 1 in [1, 'b']", "'b'", "different types"),
        ("ltl: t.a[-1] > 1", "-1", "len(a) - 1"),
        ("ltl: t.a['lift'] > 1", "'lift'", "index(names"),
        ("ltl: t.a[0 > 1", "[", "add a `]`"),
        ("ltl: x > MAX_X", "MAX_X", "`TOPIC.MAX_X`"),
        ("ltl: x == MODE_B Var: MODE_A: 1", "MODE_B", "`MODE_A`"),
        ("ltl: x < 2m", "2m", "the units are"),
        ("ltl: a Var: v: 3 default 1", "3", "read a topic"),
        ("ltl: a Var: v: x + 1 default 'a'", "'a'", "type"),
        ("ltl: a Var: v: t.x default y", "y", "plain value"),
        (
            "ltl: a Var: v: n.register expires 1s",
            "n.register",
            "node event",
        ),
        ("ltl: x expires 1s", "expires", "under `Var:`"),
    ]);
}

#[test]
fn each_argument_reports_its_own_mistake() {
    let text = format!("{HEAD}ltl: hypot(p, q) in [1] or t.a[u][v] > avg(w, 0)");
    let errors = parse(&text).unwrap_err();
    let places = errors.iter().map(|it| &text[it.span.start..it.span.end]);
    assert_eq!(places.collect::<Vec<_>>(), ["p", "q", "u", "v", "w", "0"]);
}
