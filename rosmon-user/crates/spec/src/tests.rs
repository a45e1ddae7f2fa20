mod expressions;
mod formulas;

use super::*;

const HEAD: &str = "Source: topic: t node: n, car_control
Var: x: t.x  y: t.y
Event: a: n.publish  b: n.subscribe  c: n.register
Property: ";

fn property(formula: &str) -> Property {
    let mut scenario = parse(&format!("{HEAD}ltl: {formula}")).expect(formula);
    scenario.properties.remove(0)
}

fn rule(formula: &str) -> Rule {
    property(formula).rule
}

/// Each case is what follows `Property:`, the place of its mistake, and a part of the advice.
#[track_caller]
fn assert_refused(cases: &[(&str, &str, &str)]) {
    for (entry, place, fix) in cases {
        let text = format!("{HEAD}{entry}");
        let (found, said) = mistake(&text);
        assert_eq!(found, *place, "{entry}: {said}");
        assert!(said.contains(fix), "{entry}: {said}");
    }
}

/// What the first mistake points at, and what it says.
fn mistake(text: &str) -> (&str, String) {
    let error = parse(text).expect_err(text).remove(0);
    let help = error.help.expect("every mistake suggests a fix");
    let place = &text[error.span.start..error.span.end];
    (place, format!("{}: {help}", error.message))
}

#[test]
fn operators_bind_as_the_reference_says() {
    for (bare, bracketed) in [
        ("[] a => (*) b", "[] (a => ((*) b))"),
        ("([] a)", "[] a"),
        ("not a S b", "(not a) S b"),
        ("<*> a S [*] b and c", "((<*> a) S ([*] b)) and c"),
        ("a S b S c", "a S (b S c)"),
        ("a or b xor c and a", "a or (b xor (c and a))"),
        ("a => b -> c <=> a", "(a => (b => c)) <=> a"),
        ("a || b && c", "a Or (b AND c)"),
        ("[ ]! ( * ) a = > < * > [ * ] b", "[] !(*) a => <*> [*] b"),
        ("not x > 1 + 2 * y", "not (x > 1 + 2 * y)"),
    ] {
        assert_eq!(rule(bare), rule(bracketed), "{bare}");
    }
}

#[test]
fn a_slip_is_pointed_at_with_its_fix() {
    assert_refused(&[
        ("ltl: [] car-control.send", "car-control", "`car_control`"),
        ("ltl: [] n.pubilsh", "n.pubilsh", "`publish`"),
        ("ltl: [] X > 1", "X", "`x`"),
        ("ltl: [] a s b", "s", "capital `S`"),
        ("ltl: [] 1 < x < 2", "<", "a < b and b < c"),
        ("ltl: [] x > 1,5", ",", "decimal point"),
        ("ltl: [] x + 1", "x + 1", "compare it"),
        ("ltl: [] x + 1 == \"1\"", "x + 1 == \"1\"", "quotes"),
        ("ltl: [] (a and b", "(", "add a `)`"),
        ("ltl: [] a severity: fatal", "fatal", "`critical`"),
        ("ltl: a @violation: print \"{z}\"", "\"{z}\"", "not defined"),
        ("ltl: a @violation: print \"open", "\"open", "closing quote"),
        ("ltl: a @violation: x++;", "x++", "no Java"),
        ("ltl V2: a ltl: b", "ltl", "called `V2`"),
        ("ltl: a Violations:", "Violations", "`Violation:`"),
    ]);
}

#[test]
fn every_mistake_is_reported_once() {
    let text = "Source: topic: t
        Var: x: u.x
        Event: e: x > 1
        Property: ltl: [] e and p and q
                  ltl: [] e and";
    let errors = parse(text).unwrap_err();
    let places: Vec<_> = errors
        .iter()
        .map(|it| &text[it.span.start..it.span.end])
        .collect();
    assert_eq!(places, ["u", "p", "q", "and"]);
}

#[test]
fn text_from_any_editor_reads_like_clean_text() {
    let clean = "Source:\n topic: /base/cmd as 速度\n node: a, b\nEvent:\n 发: a.send(速度)\n\
        Property:\n ltl: [] 发 => (*) b.register\n @violation: print \"快，“真”快！\"; RESET";
    let messy = "\u{feff}SOURCE：\r\n\tTopic：／base／cmd AS 速度\r\n\tnode：a、b　＃ 注释\r\n\
        var：none\r\nevent：\r\n\t发：a．Send（速度）；\r\nproperty：\r\n\
        \tLTL：【】发＝＞\r\n（＊）b。register\r\n\t＠ Violation：Print “快，“真”快！”；reset\r\n";
    let [clean, messy] = [clean, messy].map(|it| parse(it).unwrap().properties.remove(0));
    assert_eq!(
        (&messy.rule, &messy.handlers),
        (&clean.rule, &clean.handlers)
    );
    assert_eq!(
        messy.handlers[0].lines,
        [[Piece::Text("快，“真”快！".into())]]
    );
}

#[test]
fn a_variable_may_share_its_name_with_a_section_an_event_or_an_operator() {
    let text = "Source: topic: t
        Var:
            source: t.source
            R: t.register
            o: t.default default -1
        Event:
            violation: source == 'x' and R-o > 1
        Property: ltl: [] !violation
        Violation: print \"{R}\"";
    let property = parse(text).unwrap().properties.remove(0);
    let Piece::Value(Term::Variable(printed), _) = &property.handlers[0].lines[0][1] else {
        panic!("{property:?}");
    };
    assert_eq!(printed.term.as_field().unwrap().text, "t.register");
}

#[test]
fn oversized_scenarios_are_refused_with_the_limit() {
    let doubling: String = (0..60)
        .map(|n| format!("e{}: e{n} and e{n}\n", n + 1))
        .collect();
    let chain = |link: &str| -> String {
        let entry = |n: u32| format!("v{}: {}\n", n + 1, link.replace("{}", &n.to_string()));
        (0..2000).map(entry).collect()
    };
    let many = "ltl: a\n".repeat(900);
    for text in [
        format!("{HEAD}ltl: {}a", "(".repeat(500)),
        format!("{HEAD}ltl: {}a", "!".repeat(100_000)),
        format!("{HEAD}ltl: {}a", "a and ".repeat(900)),
        format!("{HEAD}ltl: {}1 > 0", "x + ".repeat(900)),
        format!("{HEAD}ltl: {}x", "abs(".repeat(500)),
        format!("{HEAD}ltl: {}0", "t.a[".repeat(400)),
        format!("{HEAD}ltl: {}a", "any r in t.a: ".repeat(200)),
        format!("{HEAD}ltl: {}a", "a U ".repeat(500)),
        format!("{HEAD}ltl: a\nVar: v0: t.x\n{}", chain("v{}.x")),
        format!("{HEAD}ltl: a\nVar: v0: t.x\n{}", chain("v{} default 0")),
        format!("{HEAD}ltl: a\nVar: v0: t.x\n{}", chain("prev(v{})")),
        format!("{HEAD}ltl: a\nVar: v0: t.x\n{}", chain("t.a[v{}]")),
        format!("{HEAD}ltl: e60\nEvent:\ne0: a\n{doubling}"),
        format!(
            "{HEAD}ltl: {}a Var: v: t.{}",
            "v.b or ".repeat(100),
            "n".repeat(500_000)
        ),
        format!("{HEAD}{many}{many}"),
        format!("{HEAD}{many}Violation: print \"{}\"", "{x}".repeat(1000)),
        " ".repeat(MAX_FILE_BYTES + 1),
    ] {
        assert!(mistake(&text).1.contains("at most"), "{:.200}", text);
    }
}

#[test]
fn the_largest_expressions_that_fit_are_read() {
    let conjunction = format!("{}a", "a and ".repeat(499));
    let sum = format!("{}1 > $n => $n.send", "x + ".repeat(490));
    let nested = format!("{}x{} > 0", "abs(".repeat(99), ")".repeat(99));
    for (formula, operators) in [(conjunction, 498), (sum, 491), (nested, 99)] {
        assert_eq!(
            property(&formula).parenthesised.matches('(').count(),
            operators
        );
    }
}

#[test]
fn damaged_scenarios_give_errors_that_can_be_shown() {
    let page = include_str!("../../../../docs/language.md");
    let blocks = page.split("```rosmon\n").skip(1);
    let samples: Vec<_> = blocks.filter_map(|rest| rest.split("```").next()).collect();
    let noise: Vec<char> = "\u{feff}\r\n\t\u{1b}：“”\"'{}\\[]()<>*$@#.-/SUo中1e,:="
        .chars()
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..1500 {
        let mut text: Vec<_> = samples[random.usize(..samples.len())].chars().collect();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..text.len());
            let end = text.len().min(start + random.usize(..4));
            text.splice(start..end, random.choice(noise.iter().copied()));
        }
        let text = String::from_iter(text);
        for error in parse(&text).err().unwrap_or_default() {
            assert!(error.render("s.rosmon", &text).contains("s.rosmon:"));
            assert!(error.help.is_some(), "{error} in {text}");
            refused += 1;
        }
    }
    assert!(refused > 1000);
}
