//! Particular rules: their memory, their limits, and what they make of unknowns.

use rosmon_spec::{CfgItem, Ere, Nonterminal};

use super::*;
use crate::logic::MonitorStatus;

/// Ways to write "every `a` gets its `b`".
const BALANCED: [&[&str]; 6] = [
    &["aAbA|"],
    &["AaAb|"],
    &["AA|aAb|"],
    &["AA|B|", "aAb"],
    &["BA|", "aAb|B|"],
    &["AA|aB|", "AbA"],
];

fn symbol(letter: char) -> usize {
    letter.to_ascii_lowercase() as usize - 'a' as usize
}

/// One entry for each of the nonterminals `A`, `B`, ...
fn cfg(productions: &[&str]) -> Language {
    let item = |letter: char| match letter.is_uppercase() {
        true => CfgItem::Nonterminal(symbol(letter)),
        false => CfgItem::Symbol(symbol(letter)),
    };
    let nonterminal = |(name, text): (char, &&str)| Nonterminal {
        name: name.to_string(),
        alternatives: text
            .split('|')
            .map(|it| it.chars().map(item).collect())
            .collect(),
    };
    Language::Cfg(('A'..).zip(productions).map(nonterminal).collect())
}

fn word(letters: &str) -> Ere {
    Ere::Sequence(letters.chars().map(symbol).map(Ere::Symbol).collect())
}

fn star(part: Ere) -> Ere {
    Ere::Star(Box::new(part))
}

fn any() -> Ere {
    Ere::Either(vec![word("a"), word("b")])
}

fn run(language: &Language, handlers: &[Handler]) -> Run {
    Run::new(language, 3, handlers).unwrap()
}

impl Run {
    /// A character a step: `F`ail, `M`atch, `?` for unknown, `N` by NaN, or a dot.
    /// A capital letter is a symbol that hangs on a NaN.
    fn read(&mut self, letters: &str) -> String {
        let read = |letter: char| {
            let mut events = self.events(&[]);
            events[symbol(letter)] = if letter.is_uppercase() {
                Truth::NAN
            } else {
                Truth::TRUE
            };
            match self.step(&events)[..] {
                [] => '.',
                [Verdict::Unknown(_)] => '?',
                [Verdict::Reached { by_nan: true, .. }] => 'N',
                [
                    Verdict::Reached {
                        occasion: Occasion::Fail,
                        ..
                    },
                ] => 'F',
                [
                    Verdict::Reached {
                        occasion: Occasion::Match,
                        ..
                    },
                ] => 'M',
                ref verdicts => panic!("{verdicts:?}"),
            }
        };
        letters.chars().map(read).collect()
    }
}

#[test]
fn balanced_input_leaves_a_grammar_as_it_began() {
    for productions in BALANCED {
        let mut run = run(&cfg(productions), &[]);
        assert_eq!(run.read("aabab"), ".....");
        assert_eq!(run.monitor.status(), MonitorStatus::Pending);
        let inside = run.hash();
        assert!(!run.read(&"aababb".repeat(1000)).contains(['?', 'F']));
        assert_eq!(run.hash(), inside, "{productions:?}");
        assert_eq!(run.read("b"), ".");
        assert_eq!(
            run.monitor.status(),
            MonitorStatus::Fresh,
            "{productions:?}"
        );
        assert_eq!(run.read("ba"), "F.");
    }
}

#[test]
fn lists_and_sums_stay_flat_however_they_recurse() {
    for productions in [
        &["abA|"][..],
        &["Aab|ab"],
        &["AbA|a"],
        &["aB|Ac", "bA|"],
        &["AbB|B", "BcC|C", "a"],
    ] {
        let mut run = run(&cfg(productions), &[]);
        run.read("abab");
        let early = run.hash();
        assert_eq!(run.read(&"ab".repeat(1000)), ".".repeat(2000));
        assert_eq!(run.hash(), early, "{productions:?}");
    }
}

#[test]
fn past_its_cap_a_grammar_is_unknown_and_then_judges_what_it_can() {
    let mut run = run(&cfg(&["aAbA|"]), &[]);
    let verdicts = run.read(&"a".repeat(15_000));
    assert_eq!(
        (verdicts.find('?'), verdicts.replace('.', "")),
        (Some(9_999), "?".to_owned())
    );
    assert!(!run.read(&"b".repeat(15_000)).contains('F'));
    assert_eq!(run.read("abc"), "..F");
}

#[test]
fn a_grammar_whose_parses_multiply_gives_up_without_a_verdict() {
    // Each `a` may or may not be the one that a later `b` belongs to.
    let mut run = run(&cfg(&["aA|aAbA|"]), &[]);
    let verdicts = run.read(&"a".repeat(300));
    assert!(
        verdicts.contains('?') && !verdicts.contains('F'),
        "{verdicts}"
    );
}

#[test]
fn a_useless_nonterminal_does_not_put_off_a_fail() {
    assert_eq!(run(&cfg(&["aB|b", "aB"]), &[]).read("a"), "F");
}

#[test]
fn after_a_late_attach_a_grammar_judges_what_it_has_seen_open() {
    let mut run = run(&cfg(&["acAbA|"]), &[]);
    run.miss(&[0, 1, 2], Cause::BeforeAttach);
    assert_eq!(run.read("acbacacbb"), "?........");
    assert_eq!(run.read("bacb"), "?...");
    assert_eq!(run.read("ab"), ".F");
}

#[test]
fn after_a_gap_an_ere_finds_its_place_again() {
    let mut run = run(
        &Language::Ere(star(word("ab"))),
        &[handler(Occasion::Fail, true)],
    );
    run.miss(&[0, 1], Cause::Gap);
    assert_eq!(run.monitor.describe_state(), "start, or after a");
    assert_eq!(run.read("babb"), "?..F");
}

#[test]
fn a_verdict_that_hangs_on_a_nan_is_one_violation() {
    let mut run = run(
        &Language::Ere(star(word("ab"))),
        &[handler(Occasion::Fail, true)],
    );
    assert_eq!(run.read("abBab"), "..N..");
    assert_eq!(run.read("Aaab"), ".N..");
}

#[test]
fn an_ere_has_no_more_states_than_it_needs() {
    let states = |ere| run(&Language::Ere(ere), &[]).monitor.memory_bound();
    assert_eq!(
        states(star(Ere::Sequence(vec![star(word("a")), star(word("b"))]))),
        "1 state"
    );
    assert_eq!(
        states(Ere::Either(vec![
            star(word("aa")),
            Ere::Sequence(vec![word("a"), star(word("aa"))])
        ])),
        "1 state"
    );
    assert_eq!(states(nth_from_last(10)), "1024 states");
    assert_eq!(
        states(Ere::Repeat(Box::new(word("a")), 9000)),
        "9001 states"
    );
}

fn nth_from_last(n: u32) -> Ere {
    Ere::Sequence(vec![
        star(any()),
        word("a"),
        Ere::Repeat(Box::new(any()), n - 1),
    ])
}

#[test]
fn a_rule_past_a_limit_is_refused_with_that_limit() {
    let optional = Ere::Either(vec![word("a"), Ere::Epsilon]);
    let endless = |part| Ere::Repeat(Box::new(part), u32::MAX);
    for ere in [
        nth_from_last(40),
        endless(word("a")),
        endless(endless(optional)),
    ] {
        let refusal = Run::new(&Language::Ere(ere), 2, &[]).err().unwrap();
        assert!(refusal.contains("more than 10000 states"), "{refusal}");
    }
    let refusal = Run::new(&cfg(&[&format!("{}|a|", "A".repeat(900))]), 2, &[])
        .err()
        .unwrap();
    assert!(
        refusal.contains("more than 2000000 operations"),
        "{refusal}"
    );
}

#[test]
fn a_grammar_describes_its_state_by_what_it_expects() {
    let mut run = run(&cfg(&["aAbA|"]), &[]);
    run.read("a");
    assert_eq!(run.monitor.describe_state(), "expects A b A");
}
