//! Temporal operators, their bounds, and parameters.

use std::time::Duration;

use super::*;

#[test]
fn groupings_are_spelled_out_and_read_back_the_same() {
    for (written, explicit) in [
        ("[] a => (*) b", "[] (a => ((*) b))"),
        ("[] a => o b", "[] (a => (o b))"),
        ("[] a => o(b)", "[] (a => (o b))"),
        ("o o [0,1] a", "o (o[0,1s] a)"),
        ("[] <> a", "[] (<> a)"),
        ("<> [] a or b", "<> ([] (a or b))"),
        ("!a U b and c", "((!a) U b) and c"),
        ("a U b W c R a S b", "a U (b W (c R (a S b)))"),
        ("([] a) or [] b", "([] a) or ([] b)"),
        ("[] (a or [] b)", "[] (a or ([] b))"),
        ("[] a => [][0,1s] b", "[] (a => ([][0,1s] b))"),
        ("a S [ 2 s , INF ] b", "a S[2s,inf] b"),
        ("<>[0,inf] a", "<> a"),
        ("<*>[.5,90] a", "<*>[500ms,90s] a"),
        ("a W[1e3ns,1.5 h] b", "a W[1us,90min] b"),
        ("【】a＝＞＜＞【0，１００ms】b", "[] (a => (<>[0,100ms] b))"),
        ("a and !b for 1s", "a and ((!b) for 1s)"),
        ("<> x > 1 for 0.2", "<> ((x > 1) for 200ms)"),
        ("-x * 2 + y in [1, -2]", "((-x * 2) + y) in [1, -2]"),
        ("t.s not in ['a\"b']", "t.s not in [\"a\\\"b\"]"),
        (
            "[] ALL i, r in t.a: i > 1 => r-1 < abs(y/2)",
            "[] (all i, r in t.a: ((i > 1) => ((r - 1) < abs(y / 2))))",
        ),
        ("$n.send($t) => t.a[k=1].b", "$n.send($t) => t.a[k == 1].b"),
    ] {
        assert_eq!(property(written).parenthesised, explicit);
        assert_eq!(property(explicit).parenthesised, explicit);
    }
}

#[test]
fn only_an_unbounded_always_in_front_is_judged_for_ever() {
    let Rule::Initially(a) = rule("a") else {
        panic!("a bare formula has one verdict");
    };
    let bounds = Bounds {
        lower: Duration::from_millis(300),
        upper: Some(Duration::from_secs(60)),
    };
    let bounded = Formula::Future(FutureOperator::Always, bounds, a.clone().into());
    assert_eq!(rule("[][0.3,1min] a"), Rule::Initially(bounded));
    assert_eq!(rule("[][0,inf] a"), Rule::Always(a));
}

#[test]
fn an_unclear_or_impossible_formula_is_refused_with_a_rewrite() {
    assert_refused(&[
        ("ltl: [] a or [] b", "[] b", "`([] a) or ([] b)`"),
        ("ltl: [] a => [] b", "[] b", "`[] (a => [] b)`"),
        ("ltl: [] a => b and [] c", "[] c", "parentheses"),
        ("ltl: [][0,1] a or [][0,1] b", "[][0,1] b", "parentheses"),
        ("ltl: [] <*> (a and o b)", "(a and o b)", "outside"),
        ("ltl: [] a S (b U c)", "(b U c)", "outside"),
        ("ltl: (*) e Event: e: <> a", "e", "outside"),
        ("ltl: (<> a) for 1s", "(<> a)", "`<> (a for 1s)`"),
        ("ltl: a for 1s for 1s", "for", "one plain duration"),
        ("ltl: a for x", "x", "`200ms`"),
        ("ltl: <>[2s,1s] a", "[2s,1s]", "smaller one first"),
        ("ltl: <>[1s] a", "]", "`[0,100ms]`"),
        ("ltl: <>[0,1s) a", ")", "inclusive"),
        ("ltl: <>[-1,1] a", "-", "from 0"),
        ("ltl: <>[0,1e30] a", "1e30", "292 years"),
        ("ltl: <>[0,5sec] a", "5sec", "`ms`"),
        ("ltl: ![0,1] a", "[", "temporal operator"),
        ("ltl: a u b", "u", "capital `U`"),
    ]);
}

#[test]
fn parameters_are_bound_by_nodes_topics_and_fields() {
    for (event, kind, has_node, expected) in [
        ("$n.register", "register", false, "n=node"),
        ("$n.publish($t)", "publish", false, "n=node t=topic"),
        ("n.send($x)", "send", true, "x=topic"),
        ("$t.send", "send", false, "t=topic"),
        ("$topic2.subscribe", "subscribe", false, "topic2=topic"),
        ("t.goal.id == $id", "send", false, "id=value"),
        ("$id == x + y", "send", false, "id=value"),
    ] {
        let Rule::Initially(Formula::Occurs(pattern)) = rule(event) else {
            panic!("{event} is no event");
        };
        let bindings = pattern.bindings.iter().map(|binding| match binding.to {
            Bound::Node => format!("{}=node", binding.parameter),
            Bound::Topic => format!("{}=topic", binding.parameter),
            Bound::Value(_) => format!("{}=value", binding.parameter),
        });
        assert_eq!(bindings.collect::<Vec<_>>().join(" "), expected);
        assert_eq!(
            (pattern.kind.as_str(), pattern.node.is_some()),
            (kind, has_node)
        );
    }
    let formula = "[] $b.send($t) => $b != n and <*> ($a.register or $b.register)";
    assert_eq!(property(formula).parameters, ["b", "t", "a"]);
}

#[test]
fn a_misused_parameter_is_refused() {
    assert_refused(&[
        ("ltl: $t.register", "$t.register", "no topic"),
        ("ltl: $n.send($n)", "$n.send($n)", "`$n.send($t)`"),
        ("ltl: $n.data > 1", "$n.data", "a node has no fields"),
        ("ltl: x != $id", "x != $id", "gives `$id` a value"),
        (
            "ltl: $n.send => $n == 'n'",
            "$n.send => $n == 'n'",
            "\"/n\"",
        ),
        (
            "ltl: $n.send @violation: print '{$m}'",
            "print '{$m}'",
            "`$m`",
        ),
        ("ltl: a and $", "$", "`$n`"),
    ]);
}

#[test]
fn an_operator_word_may_be_a_name() {
    let words = "o S U W R in for any all now age inf min s expires";
    for word in words.split(' ') {
        let scenario = |name: &str| {
            let text = format!(
                "Source: topic: t\nVar:\n{name}: t.{word} default 1\nv: {name}-1\nw: 2 * {name}\n\
                 Property: ltl: [] {name} - v > {name} and ({name} S {name}) => {name} U o {name}"
            );
            let property = parse(&text).expect(&text).properties.remove(0);
            property.parenthesised
        };
        assert_eq!(scenario(word), scenario("plain").replace("plain", word));
    }
}
