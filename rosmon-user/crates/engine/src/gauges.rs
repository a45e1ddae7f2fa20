//! What a property measures, and the limits that it holds each measure against.

use std::sync::Arc;

use rosmon_event::{EventKind, Name, Value};
use rosmon_spec::{
    Arithmetic, Binding, Bound, Comparison, Condition, EventPattern, Extreme, Function, Measure,
    Prepared, Property, Relation, Scalar, Substring, Term,
};

use crate::expression::Expression;
use crate::logic;
use crate::variables::Variables;

pub const MAX_GAUGES: usize = 8;

/// One side of a comparison.
#[derive(Clone, Debug)]
pub struct Gauge {
    pub name: String,
    /// The constants that it is compared with, as if it stood on the left.
    pub limits: Vec<(&'static str, Scalar)>,
    /// Gauges that are compared with each other have the same number.
    pub scale: usize,
    /// Between events it grows by a second each second.
    pub is_age: bool,
}

#[derive(Default)]
pub struct Gauges {
    pub shown: Vec<Gauge>,
    pub left_out: usize,
    /// One of them, other than an age, changes between events.
    pub drifts: bool,
    expressions: Vec<Expression>,
    events: Vec<Arc<EventPattern>>,
}

impl Gauges {
    pub(crate) fn of(property: &Property, variables: &mut Variables) -> Self {
        let mut gauges = Self::default();
        // Each of its instances has variables of its own.
        if !property.splits.is_empty() {
            return gauges;
        }
        if let Ok((_, alphabet)) = logic::compile(property, &mut Variables::default()) {
            gauges.events = alphabet.events;
            for test in &alphabet.tests {
                gauges.add_comparison(&test.source, variables);
            }
        }
        gauges
    }

    pub(crate) fn read<'a>(
        &'a self,
        variables: &'a Variables,
    ) -> impl Iterator<Item = Option<Value<'a>>> {
        self.expressions
            .iter()
            .map(|it| it.evaluate(variables).ok())
    }

    /// False if such an event surely belongs to another instance than the one with `binding`.
    pub fn may_concern(
        &self,
        binding: &[(String, Scalar)],
        kind: EventKind,
        node: Option<&Name>,
        subject: Option<&Name>,
    ) -> bool {
        let agrees = |bound: &Binding| {
            let name = match bound.to {
                Bound::Node => node,
                Bound::Topic => subject,
                Bound::Value(_) => None,
            };
            let value = binding.iter().find(|(it, _)| *it == bound.parameter);
            name.zip(value).is_none_or(|(name, (_, value))| {
                value.as_value() == Value::Text(name.as_str().as_bytes())
            })
        };
        let mut alike = self.events.iter().filter(|it| it.kind == kind).peekable();
        alike.peek().is_none() || alike.any(|pattern| pattern.bindings.iter().all(agrees))
    }

    fn add_comparison(&mut self, comparison: &Comparison, variables: &mut Variables) {
        let Comparison {
            text,
            relation,
            left,
            right,
        } = comparison;
        if *right == Scalar::Bool(true).into() {
            return self.add_flag(left, Some(text), variables);
        }
        let mut scale = None;
        for (side, other, is_left) in [(left, right, true), (right, left, false)] {
            let limit = constant(other, variables).map(|it| (symbol(*relation, is_left), it));
            if let Some(gauge) = self.add(side, spell(side), variables) {
                gauge.scale = *scale.get_or_insert(gauge.scale);
                let limit = limit.filter(|limit| !gauge.limits.contains(limit));
                gauge.limits.extend(limit);
            }
        }
    }

    /// A condition is taken apart as far as it has comparisons of single values.
    fn add_flag(&mut self, flag: &Term, text: Option<&str>, variables: &mut Variables) {
        let (name, condition) = match (flag, flag.unnamed()) {
            (Term::Condition(condition), _) => (text.map(str::to_owned), Some(condition)),
            (_, Term::Condition(condition)) => (Some(spell(flag)), Some(condition)),
            _ => (Some(spell(flag)), None),
        };
        let before = self.shown.len();
        match condition.map(|it| &**it) {
            Some(Condition::Compare(inner)) => return self.add_comparison(inner, variables),
            Some(Condition::Not(operand)) => self.add_flag(operand, None, variables),
            Some(Condition::Connect(_, left, right)) => {
                self.add_flag(left, None, variables);
                self.add_flag(right, None, variables);
            }
            Some(Condition::InList(sought, _)) => _ = self.add(sought, spell(sought), variables),
            _ => {}
        }
        if let Some(name) = name.filter(|_| self.shown.len() == before) {
            self.add(flag, name, variables);
        }
    }

    /// `None` for a constant, and for a term whose value depends on the instance or the event.
    fn add(&mut self, term: &Term, name: String, variables: &mut Variables) -> Option<&mut Gauge> {
        if is_constant(term)
            || term.has_part(&|it| matches!(it, Term::Parameter(_) | Term::Event(_)))
        {
            return None;
        }
        if let Some(known) = self.shown.iter().position(|it| it.name == name) {
            return self.shown.get_mut(known);
        }
        if self.shown.len() == MAX_GAUGES {
            self.left_out += 1;
            return None;
        }
        let is_age =
            matches!(term.unnamed(), Term::History(it) if matches!(it.measure, Measure::Age(_)));
        self.drifts |= !is_age && term.has_part(&moves_with_the_clock);
        self.expressions.push(Expression::compile(term, variables));
        self.shown.push(Gauge {
            name,
            limits: Vec::new(),
            scale: self.shown.len(),
            is_age,
        });
        self.shown.last_mut()
    }
}

fn moves_with_the_clock(term: &Term) -> bool {
    match term {
        Term::Now => true,
        Term::Variable(variable) => variable.expires.is_some(),
        Term::History(it) => it.measure.is_clock_driven(),
        Term::Field(field) => field.is_age_of_transform(),
        _ => false,
    }
}

fn is_constant(term: &Term) -> bool {
    use Term::{Event, Field, History, Now, Parameter};
    !term.has_part(&|it| matches!(it, Field(_) | History(_) | Now | Parameter(_) | Event(_)))
}

fn constant(term: &Term, variables: &mut Variables) -> Option<Scalar> {
    let expression = is_constant(term).then(|| Expression::compile(term, variables))?;
    Scalar::from_value(expression.evaluate(variables).ok()?).ok()
}

fn symbol(relation: Relation, is_from_left: bool) -> &'static str {
    match (relation, is_from_left) {
        (Relation::Equal, _) => "==",
        (Relation::NotEqual, _) => "!=",
        (Relation::Less, true) | (Relation::Greater, false) => "<",
        (Relation::LessOrEqual, true) | (Relation::GreaterOrEqual, false) => "<=",
        (Relation::Greater, true) | (Relation::Less, false) => ">",
        (Relation::GreaterOrEqual, true) | (Relation::LessOrEqual, false) => ">=",
    }
}

fn spell(term: &Term) -> String {
    let extreme = |which: &Extreme| match which {
        Extreme::Min => "min",
        Extreme::Max => "max",
    };
    let operand = |term: &Term| match term {
        Term::Calculate(..) => format!("({})", spell(term)),
        _ => spell(term),
    };
    match term {
        Term::Constant(value) => value.to_string(),
        Term::Field(field) => field.text.clone(),
        Term::Variable(variable) => variable.name.clone(),
        Term::History(history) => history.text.clone(),
        Term::Parameter(name) => format!("${name}"),
        Term::Event(key) => key.to_string(),
        Term::Now => "now".to_owned(),
        Term::Position(element) => element.to_string(),
        Term::Extreme(which, field) => format!("{}({})", extreme(which), field.text),
        Term::IndexOf(field, sought) => format!("index({}, {})", field.text, spell(sought)),
        Term::Calculate(operator, left, right) => {
            let operator = match operator {
                Arithmetic::Add => '+',
                Arithmetic::Subtract => '-',
                Arithmetic::Multiply => '*',
                Arithmetic::Divide => '/',
                Arithmetic::Remainder => '%',
            };
            format!("{} {operator} {}", operand(left), operand(right))
        }
        Term::Call(function, arguments) => {
            let function = match function {
                Function::Abs => "abs",
                Function::Extreme(which) => extreme(which),
                Function::Hypot => "hypot",
                Function::Len => "len",
                Function::Finite => "finite",
                Function::Math(math) => math.name(),
                Function::Has(Substring::Anywhere) => "contains",
                Function::Has(Substring::AtStart) => "starts_with",
                Function::Has(Substring::AtEnd) => "ends_with",
                Function::Number => "number",
            };
            let arguments: Vec<_> = arguments.iter().map(spell).collect();
            format!("{function}({})", arguments.join(", "))
        }
        Term::Aggregate(aggregate) => aggregate.text.clone(),
        Term::Apply(prepared, arguments) => {
            let arguments = Vec::from_iter(arguments.iter().map(spell)).join(", ");
            match &**prepared {
                Prepared::Depth(_) => format!("depth of ({arguments}) inside the polygon"),
                Prepared::Matches(pattern) => {
                    format!("matches({arguments}, {:?})", pattern.as_str())
                }
            }
        }
        Term::Condition(condition) => match &**condition {
            Condition::Compare(comparison) => comparison.text.clone(),
            _ => "condition".to_owned(),
        },
    }
}
