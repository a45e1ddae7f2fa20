use crate::{CfgItem, Language, Property, Rule, Words, parse};

const HEAD: &str = "Source: topic: t node: n
Var: x: t.x
Event: a: n.publish  b: n.subscribe  c: n.register  old: <*> a
Property: ";

fn property(entry: &str) -> Property {
    parse(&format!("{HEAD}{entry}"))
        .expect(entry)
        .properties
        .remove(0)
}

fn words(entry: &str) -> Words {
    match property(entry).rule {
        Rule::Words(words) => words,
        rule => panic!("{rule:?}"),
    }
}

#[test]
fn an_ere_groups_as_in_javamop() {
    for (written, grouped) in [
        ("a b | c & ~a* b+", "(a b) | (c & ((~(a*)) (b+)))"),
        ("（c｜b）＊ a^3 epsilon", "((c | b)*) (a^3) epsilon"),
        ("a? empty", "(a | epsilon) empty"),
    ] {
        assert_eq!(property(&format!("ere: {written}")).parenthesised, grouped);
    }
}

#[test]
fn symbols_come_in_the_order_declared_and_a_state_may_share_an_events_name() {
    let words = words("fsm: b [ c -> idle, default b ] idle [ a -> b ] end [ ]");
    let names: Vec<_> = words.symbols.iter().map(|it| it.name.as_str()).collect();
    assert_eq!(names, ["a", "c"]);
    let Language::Fsm(states) = words.language else {
        panic!()
    };
    let shapes: Vec<_> = states
        .iter()
        .map(|it| (it.edges.clone(), it.default))
        .collect();
    assert_eq!(
        shapes,
        [
            (vec![(1, 1)], Some(0)),
            (vec![(0, 0)], None),
            (vec![], None)
        ]
    );
}

#[test]
fn productions_of_one_name_merge_with_or_without_commas() {
    let grammar = words("cfg: S -> b T | epsilon, T -> S a");
    assert_eq!(grammar, words("cfg: S -> b T\n T → S a\n S -> ε"));
    let Language::Cfg(nonterminals) = grammar.language else {
        panic!()
    };
    assert_eq!(
        nonterminals[0].alternatives,
        [vec![CfgItem::Symbol(1), CfgItem::Nonterminal(1)], vec![]]
    );
}

#[test]
fn every_mistake_is_pointed_at() {
    let deep = format!("ere: {}a", "(".repeat(5000));
    for (entry, places) in [
        ("fsm: s [ d -> s  a -> z ]", &["d", "z"][..]),
        ("fsm: s [ a -> s  a -> s ] s [ ]", &["a", "s"]),
        ("fsm: s [ a s ]", &["s"]),
        ("fsm: s [ a -> s ] @match: RESET", &["match"]),
        ("fsm: s [ ]", &["fsm"]),
        ("ere: x old (a", &["x", "old", "a"]),
        ("ere: a^99999", &["99999"]),
        (&deep, &["("]),
        ("cfg: S -> a | , T -> b", &[","]),
        ("cfg: a -> b U", &["a", "U"]),
        ("ltl: [] a @fail: RESET", &["fail"]),
        (
            "ltl: [] a @violation: exec \"rm -f\"; exec [1]",
            &["\"rm -f\"", "1"],
        ),
        ("ltl: [] a Test: trace one: at 0 t x = 1", &["one"]),
        (
            "ltl: [] a Test: trace one: at 2 u at 1 at 3 n.pubilsh at 4 t y[7] = 1 expect: V2 ok, V1 fine",
            &["u", "1", "pubilsh", "7", "V2", "fine"],
        ),
    ] {
        let text = format!("{HEAD}{entry}");
        let errors = parse(&text).expect_err(entry);
        let found: Vec<_> = errors
            .iter()
            .map(|it| &text[it.span.start..it.span.end])
            .collect();
        assert_eq!(found, places, "{errors:?}");
        assert!(errors.iter().all(|it| it.help.is_some()), "{errors:?}");
    }
}

#[test]
fn a_trace_becomes_the_json_lines_that_replay_reads() {
    let text = format!(
        "{HEAD}ltl: [] a
        Test:
            trace all_forms:
                at 0 n.register
                at 100ms n.send p.q = -1.5, r = [inf, -1s], s[0].u = \"x\", v = [{{w = true}}]
                at 1798217326.123456789s /other
                at 1798217327
                expect: V1 violated 2"
    );
    let example = parse(&text).unwrap().examples.remove(0);
    let lines: Vec<_> = example.json_lines.lines().collect();
    assert_eq!(
        lines,
        [
            r#"{"time":0.0,"message":{},"node_event":{"node":"/n","type":"register"}}"#,
            r#"{"time":0.1,"message":{"/t":{"p":{"q":-1.5},"r":["Infinity",{"nsecs":0,"secs":-1}],"s":[{"u":"x"}],"v":[{"w":true}]}},"node_event":{"node":"/n","topic":"/t","type":"send"}}"#,
            r#"{"time":1798217326.123456789,"message":{"/other":{}}}"#,
            r#"{"time":1798217327.0,"message":{}}"#,
        ]
    );
    assert_eq!(example.expectations[0].violations, Some(2));
}
