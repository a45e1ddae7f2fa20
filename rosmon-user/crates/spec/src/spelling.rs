//! An expression back to text, with every grouping explicit. The text reads back the same.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::syntax::{Expr, Infix, Prefix, Quantified, Reference, Shape, Step, Walk};
use super::{
    Arithmetic, Bounds, Connective, FutureOperator, PastOperator, Relation, Scalar, UntilOperator,
};

/// In the largest unit that keeps it whole.
pub struct WithUnit(pub Duration);

/// In parentheses, unless it is all of a piece.
pub struct Operand<'a>(pub &'a Expr);

struct Reach(Bounds);

impl Display for WithUnit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const UNITS: [(&str, u128); 5] = [
            ("h", 3_600_000_000_000),
            ("min", 60_000_000_000),
            ("s", 1_000_000_000),
            ("ms", 1_000_000),
            ("us", 1_000),
        ];
        let nanos = self.0.as_nanos();
        match UNITS.iter().find(|(_, size)| nanos.is_multiple_of(*size)) {
            _ if nanos == 0 => f.write_str("0s"),
            Some((unit, size)) => write!(f, "{}{unit}", nanos / size),
            None => write!(f, "{nanos}ns"),
        }
    }
}

impl Display for Reach {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Bounds { lower, upper } = self.0;
        match upper {
            None if lower.is_zero() => Ok(()),
            None => write!(f, "[{},inf]", WithUnit(lower)),
            Some(upper) if lower.is_zero() => write!(f, "[0,{}]", WithUnit(upper)),
            Some(upper) => write!(f, "[{},{}]", WithUnit(lower), WithUnit(upper)),
        }
    }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0.shape {
            Shape::Literal(_) | Shape::Reference(_) | Shape::Call(..) | Shape::List(_) => {
                self.0.fmt(f)
            }
            Shape::Prefix(Prefix::Sign(_), _) | Shape::Member(..) => self.0.fmt(f),
            _ => write!(f, "({})", self.0),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.shape {
            Shape::Literal(value) => literal(value, f),
            Shape::Reference(reference) => reference.fmt(f),
            Shape::Call(name, arguments) => write!(f, "{}({})", name.text, commas(arguments)),
            Shape::List(items) => write!(f, "[{}]", commas(items)),
            Shape::Prefix(operator, operand) => write!(f, "{operator}{}", Operand(operand)),
            Shape::Infix(operator, left, right) => {
                write!(f, "{} {operator} {}", Operand(left), Operand(right))
            }
            Shape::Lasted(held, span) => write!(f, "{} for {}", Operand(held), WithUnit(*span)),
            Shape::Quantified(quantified) => quantified.fmt(f),
            Shape::Member(whole, names) => write!(f, "{whole}.{}", names.join(".")),
            Shape::Over(both) => write!(f, "{} over {}", Operand(&both[0]), Operand(&both[1])),
            Shape::Generator(it) => {
                write!(f, "{} for {}", Operand(&it.value), it.walk)?;
                (it.condition.iter()).try_for_each(|it| write!(f, " if {}", Operand(it)))
            }
            Shape::Uptime(length) => write!(f, "uptime >= {}", WithUnit(*length)),
        }
    }
}

fn commas(items: &[Expr]) -> String {
    let items: Vec<_> = items.iter().map(Expr::to_string).collect();
    items.join(", ")
}

fn literal(value: &Scalar, f: &mut Formatter<'_>) -> fmt::Result {
    match value {
        Scalar::Nanos(nanos) => WithUnit(Duration::from_nanos(nanos.unsigned_abs())).fmt(f),
        Scalar::Text(_) => {
            let text = value.to_string().replace('\\', "\\\\").replace('"', "\\\"");
            write!(f, "\"{}\"", text.replace('\n', "\\n").replace('\t', "\\t"))
        }
        _ => value.fmt(f),
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.head.text)?;
        for step in &self.path {
            match step {
                Step::Field(name) => write!(f, ".{name}")?,
                Step::Select(selector) => write!(f, "[{selector}]")?,
            }
        }
        match &self.argument {
            Some(topic) => write!(f, "({})", topic.text),
            None if self.has_parentheses => f.write_str("()"),
            None => Ok(()),
        }
    }
}

impl Display for Quantified {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = if self.all { "all" } else { "any" };
        write!(f, "{word} {}: {}", self.walk, Operand(&self.body))
    }
}

impl Display for Walk {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(index) = &self.index {
            write!(f, "{}, ", index.text)?;
        }
        write!(f, "{} in {}", self.element.text, Operand(&self.array))
    }
}

/// With the blank that follows it, if it takes one.
impl Display for Prefix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (symbol, bounds) = match *self {
            Self::Not => return f.write_str("!"),
            Self::Sign(sign) => return Infix::Calculate(sign).fmt(f),
            Self::Past(PastOperator::Previous, bounds) => ("(*)", bounds),
            Self::Past(PastOperator::Once, bounds) => ("<*>", bounds),
            Self::Past(PastOperator::SoFar, bounds) => ("[*]", bounds),
            Self::Future(FutureOperator::Next, bounds) => ("o", bounds),
            Self::Future(FutureOperator::Eventually, bounds) => ("<>", bounds),
            Self::Future(FutureOperator::Always, bounds) => ("[]", bounds),
        };
        write!(f, "{symbol}{} ", Reach(bounds))
    }
}

impl Display for Infix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Connect(Connective::And) => "and",
            Self::Connect(Connective::Or) => "or",
            Self::Connect(Connective::Xor) => "xor",
            Self::Connect(Connective::Implies) => "=>",
            Self::Connect(Connective::Iff) => "<=>",
            Self::Since(_) => "S",
            Self::Until(UntilOperator::Until, _) => "U",
            Self::Until(UntilOperator::WeakUntil, _) => "W",
            Self::Until(UntilOperator::Release, _) => "R",
            Self::Compare(Relation::Equal) => "==",
            Self::Compare(Relation::NotEqual) => "!=",
            Self::Compare(Relation::Less) => "<",
            Self::Compare(Relation::LessOrEqual) => "<=",
            Self::Compare(Relation::Greater) => ">",
            Self::Compare(Relation::GreaterOrEqual) => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
            Self::Calculate(Arithmetic::Add) => "+",
            Self::Calculate(Arithmetic::Subtract) => "-",
            Self::Calculate(Arithmetic::Multiply) => "*",
            Self::Calculate(Arithmetic::Divide) => "/",
            Self::Calculate(Arithmetic::Remainder) => "%",
        })?;
        match self {
            Self::Since(bounds) | Self::Until(_, bounds) => Reach(*bounds).fmt(f),
            _ => Ok(()),
        }
    }
}
