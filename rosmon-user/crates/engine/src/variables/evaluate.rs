//! The value or the truth of a node.

use rosmon_event::{MAX_ELEMENTS, PastTheEnd, Time, Value};
use rosmon_spec::{
    Connective, Function, Math, Prepared, Quantifier, Relation, Statistic, frame_name,
};

use super::arithmetic::{self, compare, number};
use super::memory::Memory;
use super::node::{Aggregation, Array, ArrayCell, MAX_REGISTERS, Node, Selector, mirrored};
use super::parameters::Parameter;
use super::reading::Reading;
use super::sliding::Digest;
use super::statistics::Moments;
use super::text;
use super::variable::Variable;
use crate::slot::Slot;
use crate::truth::{Cause, Truth};

/// How many elements one evaluation may visit. Only nested loops can get there.
pub const MAX_VISITS: usize = 2 * MAX_ELEMENTS;

const MAX_MATCHED_BYTES: usize = 256 << 10;

const NAN: Value<'static> = Value::Float(f64::NAN);

/// The error is why there is none.
type Outcome<T> = Result<T, Cause>;

/// What is wrong with an expression itself, as opposed to the slots that it reads.
#[derive(Clone, Copy)]
pub enum Fault {
    Types,
    NotAnIndex(f64),
    PastTheEnd(Slot, PastTheEnd),
    TooMuchWork,
    Refused(&'static str),
}

/// One evaluation.
pub struct Context<'a> {
    pub variables: &'a [Variable],
    parameters: &'a [Parameter],
    pub now: Time,
    pub(super) positions: [u32; MAX_REGISTERS],
    pub visits: usize,
    /// The first one met.
    pub fault: Option<Fault>,
    if_faulty: Cause,
}

impl<'a> Context<'a> {
    pub fn new(
        variables: &'a [Variable],
        parameters: &'a [Parameter],
        now: Time,
        if_faulty: Cause,
    ) -> Self {
        Self {
            variables,
            parameters,
            now,
            positions: [0; MAX_REGISTERS],
            visits: 0,
            fault: None,
            if_faulty,
        }
    }

    fn fail(&mut self, fault: Fault) -> Cause {
        self.fault.get_or_insert(fault);
        self.if_faulty
    }

    pub fn has_type_fault(&self) -> bool {
        matches!(self.fault, Some(Fault::Types))
    }

    fn typed<T>(&mut self, result: Option<T>) -> Outcome<T> {
        result.ok_or_else(|| self.fail(Fault::Types))
    }

    pub fn read(&self, slot: Slot) -> Reading<'a> {
        self.variables[slot.index()].read(slot, self.now)
    }

    pub fn value(&mut self, node: &'a Node) -> Outcome<Value<'a>> {
        match node {
            Node::Constant(value) => Ok(value.as_value()),
            Node::Matched(slot) if self.variables[slot.index()].is_unmatched => Err(Cause::NoMatch),
            Node::Slot(slot) | Node::Matched(slot) => self.read(*slot).exact(),
            Node::Parameter(slot) => (self.parameters.get(slot.index()))
                .ok_or(Cause::NoMatch)?
                .value(),
            Node::Now => Ok(Value::Nanos(self.now.as_nanos())),
            Node::Position(register) => Ok(Value::Int(self.positions[register.0].into())),
            Node::Element(selectors, cell) => {
                if !self.select(selectors)? {
                    return Ok(NAN);
                }
                self.cell(cell)
            }
            Node::Calculate(operator, operands) => {
                let (left, right) = both(self.value(&operands[0]), self.value(&operands[1]))?;
                self.typed(arithmetic::calculate(*operator, left, right))
            }
            Node::Frame(name) => Ok(match self.value(name)? {
                Value::Text(text) => Value::Text(frame_name(text)),
                other => other,
            }),
            Node::Call(function, arguments) => self.call(*function, arguments),
            Node::Extreme(which, array, cell) => {
                let Some(length) = self.open(array)? else {
                    return Ok(NAN);
                };
                (0..length).try_fold(arithmetic::no_extreme(*which), |so_far, position| {
                    self.visit(array, position)?;
                    let element = self.cell(cell)?;
                    self.typed(arithmetic::extreme(*which, so_far, element))
                })
            }
            Node::Aggregate(aggregation) => self.aggregate(aggregation),
            Node::Apply(prepared, arguments) => self.apply(prepared, arguments),
            Node::Find(array, condition) => self.find(array, condition),
            Node::Refused(why) => Err(self.fail(Fault::Refused(why))),
            Node::Compare(..)
            | Node::Not(_)
            | Node::Connect(..)
            | Node::InList(..)
            | Node::Quantify(..) => match self.truth(node) {
                Truth::NAN => Ok(NAN),
                truth => truth
                    .cause()
                    .map_or(Ok(Value::Bool(truth == Truth::TRUE)), Err),
            },
        }
    }

    pub fn truth(&mut self, node: &'a Node) -> Truth {
        let truth = match node {
            Node::Compare(relation, sides) => self.compare(&sides[0], *relation, &sides[1]),
            Node::Not(operand) => Ok(!self.truth(operand)),
            Node::Connect(connective, operands) => {
                Ok(match (self.truth(&operands[0]), connective) {
                    (Truth::FALSE, Connective::And) => Truth::FALSE,
                    (Truth::TRUE, Connective::Or) | (Truth::FALSE, Connective::Implies) => {
                        Truth::TRUE
                    }
                    (left, _) => left.connect(*connective, self.truth(&operands[1])),
                })
            }
            Node::InList(sought, list) => {
                let sought = self.value(sought);
                Ok(list.iter().fold(Truth::FALSE, |so_far, item| {
                    let equal = both(sought, self.value(item)).and_then(|(sought, item)| {
                        self.typed(compare(sought, Relation::Equal, item))
                    });
                    so_far.or(equal.unwrap_or_else(Truth::unknown))
                }))
            }
            Node::Quantify(quantifier, array, body) => self.quantify(*quantifier, array, body),
            _ => self
                .value(node)
                .and_then(|flag| self.typed(compare(flag, Relation::Equal, Value::Bool(true)))),
        };
        truth.unwrap_or_else(Truth::unknown)
    }

    fn estimate(&mut self, node: &'a Node) -> Reading<'a> {
        match node {
            Node::Slot(slot) => self.read(*slot),
            _ => self
                .value(node)
                .map_or_else(Reading::Missing, Reading::Exact),
        }
    }

    fn compare(&mut self, left: &'a Node, relation: Relation, right: &'a Node) -> Outcome<Truth> {
        let (left, right) = (self.estimate(left), self.estimate(right));
        self.judge(left, relation, right)
    }

    /// The comparison's truth, and how far apart its sides are.
    pub fn measure(&mut self, relation: Relation, [left, right]: &'a [Node; 2]) -> (Truth, f64) {
        let (left, right) = (self.estimate(left), self.estimate(right));
        let distance = match (&left, &right) {
            (Reading::Exact(left), Reading::Exact(right)) => arithmetic::distance(*left, *right),
            (Reading::Within(range), Reading::Exact(limit))
            | (Reading::Exact(limit), Reading::Within(range)) => {
                arithmetic::distance(range.least, *limit)
                    .min(arithmetic::distance(range.most, *limit))
            }
            _ => f64::NAN,
        };
        (
            self.judge(left, relation, right)
                .unwrap_or_else(Truth::unknown),
            distance,
        )
    }

    #[inline(always)]
    fn judge(
        &mut self,
        left: Reading<'a>,
        relation: Relation,
        right: Reading<'a>,
    ) -> Outcome<Truth> {
        let (range, relation, limit) = match (left, right) {
            (Reading::Within(range), Reading::Exact(limit)) => (range, relation, limit),
            (Reading::Exact(limit), Reading::Within(range)) => (range, mirrored(relation), limit),
            (left, right) => {
                let (left, right) = both(left.exact(), right.exact())?;
                return self.typed(compare(left, relation, right));
            }
        };
        let at_least = self.typed(compare(range.least, relation, limit))?;
        let is_limit_inside = compare(range.least, Relation::Less, limit) == Some(Truth::TRUE)
            && compare(limit, Relation::Less, range.most) == Some(Truth::TRUE);
        if !is_limit_inside && compare(range.most, relation, limit) == Some(at_least) {
            return Ok(at_least);
        }
        range.cause.map_or(Ok(Truth::NAN), Err)
    }

    fn call(&mut self, function: Function, arguments: &'a [Node]) -> Outcome<Value<'a>> {
        let result = match (function, arguments) {
            (Function::Abs, [only]) => arithmetic::abs(self.value(only)?),
            (Function::Len, [only]) => arithmetic::length(self.value(only)?),
            (Function::Finite, [only]) => match self.value(only)? {
                Value::Float32(float) => Some(Value::Bool(float.is_finite())),
                other => number(other).map(|it| Value::Bool(it.is_finite())),
            },
            (Function::Hypot, [_, ..]) => {
                return self.fold(arguments, Value::Float(0.0), arithmetic::hypot);
            }
            (Function::Extreme(which), [_, ..]) => {
                let extreme = |so_far, next| arithmetic::extreme(which, so_far, next);
                return self.fold(arguments, arithmetic::no_extreme(which), extreme);
            }
            (Function::Math(math), _) => {
                let numbers = self.numbers::<{ Math::MAX_ARGUMENTS }>(arguments)?;
                numbers
                    .get(..arguments.len())
                    .map(|it| Value::Float(math.apply(it)))
            }
            (Function::Has(place), [whole, sought]) => {
                let (whole, sought) = both(self.value(whole), self.value(sought))?;
                text::has(place, whole, sought)
            }
            (Function::Number, [only]) => text::spelled_number(self.value(only)?),
            _ => None,
        };
        self.typed(result)
    }

    /// Those of the first arguments.
    fn numbers<const COUNT: usize>(&mut self, arguments: &'a [Node]) -> Outcome<[f64; COUNT]> {
        let (mut numbers, mut gravest) = ([0.0; COUNT], None);
        for (place, argument) in numbers.iter_mut().zip(arguments) {
            match self.value(argument).and_then(|it| self.typed(number(it))) {
                Ok(value) => *place = value,
                Err(cause) => gravest = gravest.max(Some(cause)),
            }
        }
        gravest.map_or(Ok(numbers), Err)
    }

    #[inline(never)]
    fn apply(&mut self, prepared: &Prepared, arguments: &'a [Node]) -> Outcome<Value<'a>> {
        match (prepared, arguments) {
            (Prepared::Depth(polygon), _) => {
                Ok(Value::Float(polygon.depth(self.numbers(arguments)?)))
            }
            (Prepared::Matches(pattern), [only]) => {
                let whole = self.value(only)?;
                let whole = self.typed(arithmetic::text(whole))?;
                if whole.len() > MAX_MATCHED_BYTES {
                    return Err(self.fail(Fault::Refused(
                        "its string is longer than the limit of 256 KiB",
                    )));
                }
                self.visits += whole.len();
                Ok(Value::Bool(pattern.is_found_in(whole)))
            }
            _ => Err(self.fail(Fault::Types)),
        }
    }

    /// What the present element adds to an aggregate, if it passes the condition.
    pub(super) fn contribution(
        &mut self,
        aggregation: &'a Aggregation,
    ) -> Outcome<Option<Value<'a>>> {
        let passes = (aggregation.condition.as_ref()).map_or(Truth::TRUE, |it| self.truth(it));
        let value = match (passes, passes.cause()) {
            (_, Some(cause)) => Err(cause),
            (Truth::FALSE, _) => return Ok(None),
            (Truth::NAN, _) => Ok(NAN),
            _ => self.value(&aggregation.value),
        };
        match value {
            Err(Cause::NoMatch) => Ok(None),
            value => value.map(Some),
        }
    }

    #[inline(never)]
    fn aggregate(&mut self, aggregation: &'a Aggregation) -> Outcome<Value<'a>> {
        let Aggregation {
            statistic, array, ..
        } = aggregation;
        let Some(length) = self.open(array)? else {
            return Ok(NAN);
        };
        let (mut moments, mut extreme) = (Moments::EMPTY, None);
        for position in 0..length {
            self.visit(array, position)?;
            match (self.contribution(aggregation)?, *statistic) {
                (None, _) => {}
                (Some(Value::Float(value)), _) if value.is_nan() => return Ok(NAN),
                // A `float32` stays one.
                (Some(value), Statistic::Extreme(which)) => {
                    let so_far = extreme.unwrap_or(value);
                    extreme = Some(self.typed(arithmetic::extreme(which, so_far, value))?);
                }
                (Some(value), _) => moments = moments.with(Moments::of(self.typed(number(value))?)),
            }
        }
        Ok(extreme.unwrap_or_else(|| moments.value(*statistic)))
    }

    fn fold(
        &mut self,
        arguments: &'a [Node],
        start: Value<'a>,
        join: impl Fn(Value<'a>, Value<'a>) -> Option<Value<'a>>,
    ) -> Outcome<Value<'a>> {
        let mut result = Ok(start);
        for argument in arguments {
            result = both(result, self.value(argument))
                .and_then(|(so_far, next)| self.typed(join(so_far, next)));
        }
        result
    }

    pub(super) fn cell(&mut self, cell: &ArrayCell) -> Outcome<Value<'a>> {
        let Memory::Column(kept) = &self.variables[cell.slot.index()].memory else {
            return Err(self.fail(Fault::Types));
        };
        let indices = cell
            .registers
            .iter()
            .map(|register| self.positions[register.0]);
        match kept.get(cell.slot)?.get(indices) {
            Ok(Value::Unknown(_)) => Err(Cause::Unreadable(cell.slot)),
            Ok(value) => Ok(value),
            Err(past) => Err(self.fail(Fault::PastTheEnd(cell.slot, past))),
        }
    }

    /// False if which element is meant depends on a NaN.
    fn select(&mut self, selectors: &'a [Selector]) -> Outcome<bool> {
        for Selector { register, index } in selectors {
            let index = self.value(index)?;
            let approximately = self.typed(number(index))?;
            if approximately.is_nan() {
                return Ok(false);
            }
            let position = arithmetic::whole(index).and_then(|whole| whole.try_into().ok());
            self.positions[register.0] =
                position.ok_or_else(|| self.fail(Fault::NotAnIndex(approximately)))?;
        }
        Ok(true)
    }

    /// The array's length. `None` if which array is meant depends on a NaN.
    pub(super) fn open(&mut self, array: &'a Array) -> Outcome<Option<u32>> {
        if !self.select(&array.selectors)? {
            return Ok(None);
        }
        let length = arithmetic::whole(self.cell(&array.length)?);
        self.typed(length.and_then(|length| length.try_into().ok()))
            .map(Some)
    }

    pub(super) fn visit(&mut self, array: &Array, position: u32) -> Outcome<()> {
        self.positions[array.register.0] = position;
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return Err(self.fail(Fault::TooMuchWork));
        }
        Ok(())
    }

    fn find(&mut self, array: &'a Array, condition: &'a Node) -> Outcome<Value<'a>> {
        let Some(length) = self.open(array)? else {
            return Ok(NAN);
        };
        for position in 0..length {
            self.visit(array, position)?;
            let truth = self.truth(condition);
            match (truth, truth.cause()) {
                (Truth::TRUE, _) => return Ok(Value::Int(position.into())),
                (Truth::NAN, _) => return Ok(NAN),
                (_, None | Some(Cause::NoMatch)) => {}
                (_, Some(cause)) => return Err(cause),
            }
        }
        Err(Cause::NoMatch)
    }

    fn quantify(
        &mut self,
        quantifier: Quantifier,
        array: &'a Array,
        body: &'a Node,
    ) -> Outcome<Truth> {
        let (connective, decisive) = match quantifier {
            Quantifier::Any => (Connective::Or, Truth::TRUE),
            Quantifier::All => (Connective::And, Truth::FALSE),
        };
        let Some(length) = self.open(array)? else {
            return Ok(Truth::NAN);
        };
        let mut so_far = !decisive;
        for position in 0..length {
            self.visit(array, position)?;
            let truth = self.truth(body);
            if truth == decisive {
                return Ok(decisive);
            } else if truth.cause() != Some(Cause::NoMatch) {
                so_far = so_far.connect(connective, truth);
            }
        }
        Ok(so_far)
    }
}

/// Where both fail, the graver cause is the one to report.
fn both<T>(left: Outcome<T>, right: Outcome<T>) -> Outcome<(T, T)> {
    match (left, right) {
        (Ok(left), Ok(right)) => Ok((left, right)),
        (Err(one), Err(other)) => Err(one.max(other)),
        (Err(cause), _) | (_, Err(cause)) => Err(cause),
    }
}
