//! Random quantifiers and filters against a naive evaluator.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::rosmon::replay;

/// In the order in which `and` takes the least, and `or` the most.
const FALSE: u8 = 0;
const NAN: u8 = 1;
const TRUE: u8 = 2;

/// A message is `{"a": [{"k": n, "a": [{"k": n, "a": []}]}]}`. Elements are numbered by their nesting.
enum Number {
    Constant(u8),
    Position(usize),
    Key(usize),
    Length(usize),
    /// The key of the first of an element's children with a key above this.
    FirstAbove(usize, u8),
}

enum Condition {
    Less(Number, Number),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
    /// Over the children of an element, or of the message.
    Any(Option<usize>, Box<Condition>),
    All(Option<usize>, Box<Condition>),
}

impl Number {
    fn random(rng: &mut Rng, depth: usize) -> Self {
        match (rng.u8(..6), rng.usize(..depth)) {
            (0, _) => Self::Constant(rng.u8(..4)),
            (1, element) => Self::Position(element),
            (2, element) => Self::Length(element),
            (_, element) => Self::Key(element),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Constant(number) => number.to_string(),
            Self::Position(element) => format!("i{element}"),
            Self::Key(element) => format!("e{element}.k"),
            Self::Length(element) => format!("len(e{element}.a)"),
            Self::FirstAbove(element, limit) => format!("e{element}.a[k > {limit}].k"),
        }
    }

    /// `None` is no match.
    fn value(&self, bound: &[(usize, &Value)]) -> Option<f64> {
        let key = |element: &Value| element["k"].as_f64().unwrap_or(f64::NAN);
        Some(match *self {
            Self::Constant(number) => number.into(),
            Self::Position(element) => bound[element].0 as f64,
            Self::Key(element) => key(bound[element].1),
            Self::Length(element) => children(bound[element].1).len() as f64,
            Self::FirstAbove(element, limit) => {
                let mut keys = children(bound[element].1).iter().map(key);
                keys.find(|key| key.is_nan() || *key > limit.into())?
            }
        })
    }
}

fn children(element: &Value) -> &[Value] {
    element["a"].as_array().unwrap()
}

impl Condition {
    fn quantifier(rng: &mut Rng, depth: usize) -> Self {
        let over = rng.usize(..=depth).checked_sub(1);
        let body = match rng.u8(..4) {
            0 => Self::Less(
                Number::FirstAbove(depth, rng.u8(..3)),
                Number::random(rng, depth + 1),
            ),
            _ => Self::random(rng, depth + 1),
        };
        if rng.bool() {
            Self::Any(over, body.into())
        } else {
            Self::All(over, body.into())
        }
    }

    fn random(rng: &mut Rng, depth: usize) -> Self {
        match rng.u8(..7) {
            0 => Self::Not(Self::random(rng, depth).into()),
            1 => Self::And(
                Self::random(rng, depth).into(),
                Self::random(rng, depth).into(),
            ),
            2..5 if depth < 3 => Self::quantifier(rng, depth),
            _ => Self::Less(Number::random(rng, depth), Number::random(rng, depth)),
        }
    }

    fn text(&self, depth: usize) -> String {
        let quantified = |word: &str, over: &Option<usize>, body: &Self| {
            let owner = over.map_or("t".to_owned(), |element| format!("e{element}"));
            format!(
                "({word} i{depth}, e{depth} in {owner}.a: {})",
                body.text(depth + 1)
            )
        };
        match self {
            Self::Less(left, right) => format!("({} < {})", left.text(), right.text()),
            Self::Not(operand) => format!("(not {})", operand.text(depth)),
            Self::And(left, right) => format!("({} and {})", left.text(depth), right.text(depth)),
            Self::Any(over, body) => quantified("any", over, body),
            Self::All(over, body) => quantified("all", over, body),
        }
    }

    /// `None` is no match, which only a quantifier's whole body can have here.
    fn truth(&self, message: &Value, bound: &[(usize, &Value)]) -> Option<u8> {
        let each = |over: &Option<usize>, body: &Self| -> Vec<u8> {
            let elements = children(over.map_or(message, |element| bound[element].1)).iter();
            let truth = |element| body.truth(message, &[bound, &[element]].concat());
            elements.enumerate().filter_map(truth).collect()
        };
        Some(match self {
            Self::Less(left, right) => {
                let order = left.value(bound)?.partial_cmp(&right.value(bound)?);
                order.map_or(NAN, |order| if order.is_lt() { TRUE } else { FALSE })
            }
            Self::Not(operand) => TRUE - operand.truth(message, bound)?,
            Self::And(left, right) => left
                .truth(message, bound)?
                .min(right.truth(message, bound)?),
            Self::Any(over, body) => each(over, body).into_iter().fold(FALSE, u8::max),
            Self::All(over, body) => each(over, body).into_iter().fold(TRUE, u8::min),
        })
    }
}

fn element(rng: &mut Rng, levels: u32) -> Value {
    let count = if levels == 0 { 0 } else { rng.u8(..4) };
    let children: Vec<_> = (0..count).map(|_| element(rng, levels - 1)).collect();
    let key = if rng.u8(..8) == 0 {
        json!("NaN")
    } else {
        json!(rng.u8(..4))
    };
    json!({"k": key, "a": children})
}

#[test]
fn nested_quantifiers_and_filters_agree_with_the_definitions() {
    let mut outcomes = [0; 3];
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let conditions: Vec<_> = (0..25).map(|_| Condition::quantifier(rng, 0)).collect();
        let messages: Vec<_> = (0..20).map(|_| element(rng, 3)).collect();
        // A NaN violates both a condition and its opposite.
        let properties = |it: &Condition| format!("ltl: [] {0}\nltl: [] not {0}\n", it.text(0));
        let scenario = format!(
            "Source: topic: t\nProperty:\n{}",
            conditions.iter().map(properties).collect::<String>()
        );
        let line = |message| format!("{}\n", json!({"message": {"t": message}}));

        let run = replay(&scenario, messages.iter().map(line).collect::<String>());

        assert_eq!(run.column("steps"), json!(vec![20; 50]));
        let counted = run.column("violations");
        for (index, condition) in conditions.iter().enumerate() {
            let mut truths = [0; 3];
            for message in &messages {
                let truth = usize::from(condition.truth(message, &[]).unwrap());
                truths[truth] += 1;
                outcomes[truth] += 1;
            }
            let expected = [truths[0] + truths[1], truths[1] + truths[2]].map(|it| json!(it));
            assert_eq!(
                [&counted[2 * index], &counted[2 * index + 1]],
                expected.each_ref(),
                "seed {seed}: {}",
                condition.text(0)
            );
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
