//! Random formulas and traces, beside an evaluator that looks at the whole
//! history for every verdict.

use EventKind::{Publish, Receive, Register, Send};
use fastrand::Rng;

use super::super::*;

/// A comparison with NaN lies between false and true.
type Truth = u8;
const FALSE: Truth = 0;
const NAN: Truth = 1;
const TRUE: Truth = 2;

#[derive(Clone, Copy, Debug)]
struct Happening {
    node: &'static str,
    kind: EventKind,
    topic: &'static str,
    value: f64,
    superseded: bool,
}

/// A step, with the variables `x0` and `y0` after it.
struct Step(Happening, f64, f64);

struct Atom {
    text: &'static str,
    is_mentioned: fn(&Happening) -> bool,
    /// `None` for a node event, which is true exactly where it is mentioned.
    compare: Option<fn(f64, f64) -> Option<bool>>,
}

const fn event(text: &'static str, is_mentioned: fn(&Happening) -> bool) -> Atom {
    Atom {
        text,
        is_mentioned,
        compare: None,
    }
}

static ATOMS: [Atom; 10] = [
    event("a.register", |it| it.kind == Register && it.node == "a"),
    event("anyone.publish", |it| it.kind == Publish),
    event("b.publish(t)", |it| {
        it.kind == Publish && it.node == "b" && it.topic == "t"
    }),
    event("a.send", |it| {
        it.kind == Send && it.node == "a" && !it.superseded
    }),
    event("anyone.send(u)", |it| {
        it.kind == Send && it.topic == "u" && !it.superseded
    }),
    event("t.send", |it| it.kind == Send && it.topic == "t"),
    event("b.receive", |it| it.kind == Receive && it.node == "b"),
    Atom {
        text: "x0 > 1",
        is_mentioned: |it| it.kind == Send && it.topic == "t",
        compare: Some(|x, _| Some(x.partial_cmp(&1.0)?.is_gt())),
    },
    Atom {
        text: "y0 != 0",
        is_mentioned: |it| it.kind == Send && it.topic == "u",
        compare: Some(|_, y| Some(y.partial_cmp(&0.0)?.is_ne())),
    },
    Atom {
        text: "x0 * 2 - 1 <= y0",
        is_mentioned: |it| it.kind == Send,
        compare: Some(|x, y| Some((x * 2.0 - 1.0).partial_cmp(&y)?.is_le())),
    },
];

enum Tree {
    Atom(&'static Atom),
    Unary(&'static str, Box<Tree>),
    Binary(&'static str, Box<Tree>, Box<Tree>),
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Tree {
    fn random(random: &mut Rng, depth: u32) -> Self {
        let operand = |random: &mut Rng| Box::new(Self::random(random, depth - 1));
        match random.u8(..8) {
            shape if shape == 0 || depth == 0 => Self::Atom(&ATOMS[random.usize(..ATOMS.len())]),
            1..4 => Self::Unary(pick(random, &["!", "(*)", "<*>", "[*]"]), operand(random)),
            _ => {
                let operator = pick(random, &["and", "or", "xor", "=>", "<=>", "S"]);
                Self::Binary(operator, operand(random), operand(random))
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Atom(atom) => atom.text.to_owned(),
            Self::Unary(operator, operand) => format!("{operator} {}", operand.text()),
            Self::Binary(operator, left, right) => {
                format!("({} {operator} {})", left.text(), right.text())
            }
        }
    }

    fn mentions(&self, happening: &Happening) -> bool {
        match self {
            Self::Atom(atom) => (atom.is_mentioned)(happening),
            Self::Unary(_, operand) => operand.mentions(happening),
            Self::Binary(_, left, right) => left.mentions(happening) || right.mentions(happening),
        }
    }

    fn at(&self, steps: &[Step], now: usize) -> Truth {
        let truth = |holds: bool| if holds { TRUE } else { FALSE };
        let Step(happening, x, y) = &steps[now];
        match self {
            Self::Atom(atom) => match atom.compare {
                Some(compare) => compare(*x, *y).map_or(NAN, truth),
                None => truth((atom.is_mentioned)(happening)),
            },
            Self::Unary(operator, operand) => {
                let so_far = (0..=now).map(|step| operand.at(steps, step));
                match *operator {
                    "!" => TRUE - operand.at(steps, now),
                    "(*)" if now == 0 => FALSE,
                    "(*)" => operand.at(steps, now - 1),
                    "<*>" => so_far.fold(FALSE, Truth::max),
                    _ => so_far.fold(TRUE, Truth::min),
                }
            }
            Self::Binary("S", held, start) => {
                let from = |begin: usize| {
                    let afterwards = (begin + 1..=now).map(|step| held.at(steps, step));
                    afterwards.fold(start.at(steps, begin), Truth::min)
                };
                (0..=now).map(from).fold(FALSE, Truth::max)
            }
            Self::Binary(operator, left, right) => {
                match (*operator, left.at(steps, now), right.at(steps, now)) {
                    ("and", left, right) => left.min(right),
                    ("or", left, right) => left.max(right),
                    ("=>", left, right) => (TRUE - left).max(right),
                    (_, NAN, _) | (_, _, NAN) => NAN,
                    (operator, left, right) => truth((left == right) == (operator == "<=>")),
                }
            }
        }
    }
}

struct Case {
    tree: Tree,
    always: bool,
    resets: bool,
    trace: Vec<Happening>,
}

impl Case {
    fn random(random: &mut Rng) -> Self {
        let happening = |random: &mut Rng| {
            let kind = pick(random, &[Register, Publish, Receive, Send, Send]);
            Happening {
                node: pick(random, &["a", "b"]),
                kind,
                topic: pick(random, &["t", "u"]),
                value: pick(random, &[0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 2.0, f64::NAN]),
                superseded: kind == Send && random.u8(..8) == 0,
            }
        };
        Self {
            tree: Tree::random(random, 3),
            always: random.u8(..6) > 0,
            resets: random.u8(..4) == 0,
            trace: (0..20).map(|_| happening(random)).collect(),
        }
    }

    fn text(&self) -> String {
        let always = if self.always { "[]" } else { "" };
        let handler = if self.resets { "@violation: RESET" } else { "" };
        format!("ltl: {always} {} {handler}", self.tree.text())
    }

    /// For each happening, whether it violates; `None` where it is no step.
    fn verdicts(&self) -> Vec<Option<bool>> {
        let (mut steps, mut x, mut y) = (Vec::new(), 0.0, 0.0);
        let judge = |happening: &Happening| {
            if happening.kind == Send {
                *(if happening.topic == "t" {
                    &mut x
                } else {
                    &mut y
                }) = happening.value;
            }
            if !self.tree.mentions(happening) || !self.always && !steps.is_empty() {
                return None;
            }
            steps.push(Step(*happening, x, y));
            let violates = self.tree.at(&steps, steps.len() - 1) != TRUE;
            if violates && self.resets {
                steps.clear();
            }
            Some(violates)
        };
        self.trace.iter().map(judge).collect()
    }
}

/// As `Case::verdicts`, from the engine's counts.
fn verdict(run: &mut Run, it: &Happening) -> Option<bool> {
    let before = run.summary();
    run.superseded = it.superseded;
    run.feed(it.node, it.kind, it.topic, Value::Float(it.value));
    let after = run.summary();
    (after.steps > before.steps).then_some(after.violations > before.violations)
}

#[test]
fn the_engine_agrees_with_the_definitions_step_by_step() {
    for seed in 0..3000 {
        let case = Case::random(&mut Rng::with_seed(seed));
        let mut run = Run::new(&case.text());
        let found: Vec<_> = case.trace.iter().map(|it| verdict(&mut run, it)).collect();
        assert_eq!(found, case.verdicts(), "seed {seed}: {}", case.text());
    }
}

fn may_hide(scope: &Scope, it: &Happening) -> bool {
    let (by, on) = (Name::new(it.node), Name::new(it.topic));
    match scope {
        Scope::Everything => true,
        Scope::Calls => !it.kind.is_traffic(),

        Scope::Publisher { node, topic } => {
            *topic == on && (it.kind == Receive || it.kind == Send && *node == by)
        }
        Scope::Subscriber { node, topic } => it.kind == Receive && (node, topic) == (&by, &on),
        _ => unreachable!("not staged"),
    }
}

fn random_scope(random: &mut Rng) -> Scope {
    let [node, topic] = [["a", "b"], ["t", "u"]].map(|names| Name::new(pick(random, &names)));
    match random.u8(..5) {
        0 => Scope::Everything,
        1 => Scope::Calls,
        2 => Scope::Subscriber { node, topic },
        _ => Scope::Publisher { node, topic },
    }
}

#[test]
fn hiding_events_in_gaps_invents_no_violation_and_passes_none_as_ok() {
    let mut violations_after_a_loss = 0;
    for seed in 0..6000 {
        let random = &mut Rng::with_seed(seed);
        let case = Case::random(random);
        let mut run = Run::new(&case.text());
        let (mut gaps, mut lost) = ([None, None], false);
        for (happening, truth) in case.trace.iter().zip(case.verdicts()) {
            for (id, gap) in (0..).zip(&mut gaps) {
                if gap.take_if(|_| random.u8(..3) == 0).is_some() {
                    run.close_gap(id, false);
                } else if gap.is_none() && random.u8(..10) == 0 {
                    run.open_gap(id, gap.insert(random_scope(random)).clone());
                }
            }
            if gaps.iter().flatten().any(|gap| may_hide(gap, happening)) && random.u8(..4) > 0 {
                lost = true;
                continue;
            }
            let context = || format!("seed {seed}: {}", case.text());
            match verdict(&mut run, happening) {
                Some(true) => {
                    assert_eq!(truth, Some(true), "{}", context());
                    violations_after_a_loss += u32::from(lost);
                }
                _ if truth == Some(true) => {
                    assert_ne!(run.summary().status, Status::Ok, "{}", context());
                }
                _ => {}
            }
        }
    }
    assert!(violations_after_a_loss > 5000, "{violations_after_a_loss}");
}
