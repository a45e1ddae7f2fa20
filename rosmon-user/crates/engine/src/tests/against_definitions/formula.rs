//! Random formulas, apart from the parser's own types. Times are whole seconds.

use std::fmt;

use fastrand::Rng;

/// Two node events and a comparison.
pub const ATOMS: [&str; 3] = ["a.register", "a.unregister", "x > 0"];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Limits(pub i64, pub Option<i64>);

impl Limits {
    pub fn contain(self, elapsed: i64) -> bool {
        elapsed >= self.0 && self.1.is_none_or(|upper| elapsed <= upper)
    }
}

pub enum Tree {
    Atom(usize),
    Unary(&'static str, Limits, Box<Tree>),
    Binary(&'static str, Limits, Box<Tree>, Box<Tree>),
}

/// Which formulas to draw.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub has_past: bool,
    pub has_future: bool,
    pub has_bounds: bool,
    pub atoms: usize,
}

pub const FUTURE: [&str; 6] = ["o", "<>", "[]", "U", "W", "R"];

impl Tree {
    pub fn random(random: &mut Rng, depth: u32, mut dialect: Dialect) -> Self {
        if depth == 0 || random.u8(..10) == 0 {
            return Self::Atom(random.usize(..dialect.atoms));
        }
        let mut limits = Limits::default();
        if dialect.has_bounds && random.u8(..4) > 0 {
            let lower = random.i64(-2..4).max(0);
            limits = Limits(
                lower,
                (random.u8(..6) > 0).then(|| lower + random.i64(0..4)),
            );
        }
        let past = ["(*)", "<*>", "[*]", "S", "for"];
        let operators = match random.u8(..6) {
            0..3 if dialect.has_future => &FUTURE[..],
            0..4 if dialect.has_past => {
                dialect.has_future = false;
                &past[..4 + usize::from(dialect.has_bounds)]
            }
            _ => {
                limits = Limits::default();
                &["!", "!", "and", "or", "xor", "=>", "<=>"]
            }
        };
        let operator = operators[random.usize(..operators.len())];
        let mut operand = || Box::new(Self::random(random, depth - 1, dialect));
        match operator {
            "for" => Self::Unary(operator, Limits(limits.0 + 1, None), operand()),
            "!" | "o" | "<>" | "[]" | "(*)" | "<*>" | "[*]" => {
                Self::Unary(operator, limits, operand())
            }
            _ => Self::Binary(operator, limits, operand(), operand()),
        }
    }

    /// Itself and all its subformulas.
    pub fn parts(&self) -> Vec<&Self> {
        let mut parts = match self {
            Self::Atom(_) => Vec::new(),
            Self::Unary(_, _, operand) => operand.parts(),
            Self::Binary(_, _, left, right) => [left.parts(), right.parts()].concat(),
        };
        parts.push(self);
        parts
    }

    /// It has future operators, and none of them has bounds.
    pub fn has_untimed_future(&self) -> bool {
        let future = self.parts().into_iter().filter_map(|part| match part {
            Self::Unary(operator, limits, _) | Self::Binary(operator, limits, ..) => FUTURE
                .contains(operator)
                .then_some(*limits == Limits::default()),
            Self::Atom(_) => None,
        });
        future.reduce(|all, next| all && next).unwrap_or(false)
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(0, None) => Ok(()),
            Self(lower, None) => write!(f, "[{lower},inf]"),
            Self(lower, Some(upper)) => write!(f, "[{lower},{upper}]"),
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(atom) => write!(f, "({})", ATOMS[*atom]),
            Self::Unary("for", limits, operand) => write!(f, "({operand} for {}s)", limits.0),
            Self::Unary(operator, limits, operand) => write!(f, "({operator}{limits} {operand})"),
            Self::Binary(operator, limits, left, right) => {
                write!(f, "({left} {operator}{limits} {right})")
            }
        }
    }
}
