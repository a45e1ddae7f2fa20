//! Terms and comparisons, evaluated over the variables.

mod compile;
mod limit;
mod remembered;
mod shape;
mod steadiness;

use std::cell::Cell;
use std::sync::Arc;

use rosmon_event::{Time, Value};
use rosmon_spec::{Comparison, Relation, Scalar, Term};

use self::compile::Compiler;
pub use self::limit::Limit;
pub use self::steadiness::Steadiness;
use crate::slot::Slot;
use crate::truth::{Cause, Truth};
use crate::variables::{Context, Memory, Node, Threshold, Variables, compare, number};

/// For evaluations that belong to no property's list of tests.
const FAULTY: Cause = Cause::IllTyped(0);

/// A compiled term.
pub struct Expression(Node);

/// Why an expression has no value.
pub enum Failure {
    Missing(Cause),
    IllTyped,
}

impl Expression {
    pub fn compile(term: &Term, variables: &mut Variables) -> Self {
        Self(Compiler::new(variables).term(term))
    }

    /// The value that it gives to the `$` parameter of this name.
    pub fn bound_to(parameter: &str, term: &Term, variables: &mut Variables) -> Self {
        let is_frame = variables.parameters.is_frame(parameter);
        Self(Compiler::new(variables).term(term).framed_if(is_frame))
    }

    /// Adds the variables that it reads, and that `slots` lacks.
    pub fn collect_slots(&self, slots: &mut Vec<Slot>) {
        self.0.collect_slots(slots);
    }

    pub fn evaluate<'a>(&'a self, variables: &'a Variables) -> Result<Value<'a>, Failure> {
        variables
            .context(FAULTY)
            .value(&self.0)
            .or_else(|cause| match self.0 {
                _ if cause == FAULTY => Err(Failure::IllTyped),
                Node::Slot(slot) => variables.read(slot).shown().ok_or(Failure::Missing(cause)),
                _ => Err(Failure::Missing(cause)),
            })
    }
}

/// A compiled comparison.
pub struct Test {
    pub source: Arc<Comparison>,
    node: Node,
    limit: Option<Limit>,
    slots: Vec<Slot>,
    is_clock_driven: bool,
    reads_parameter: bool,
    /// It is an inequality, and so holds or fails by some margin.
    pub is_graded: bool,
    /// Between its sides, when it was last evaluated.
    distance: Cell<f64>,
}

fn reads(comparison: &Comparison, is_sought: &dyn Fn(&Term) -> bool) -> bool {
    comparison.left.has_part(is_sought) || comparison.right.has_part(is_sought)
}

impl Test {
    pub fn compile(source: &Arc<Comparison>, variables: &mut Variables) -> Self {
        let node = Compiler::new(variables).comparison(source);
        let mut is_clock_driven = false;
        node.for_each_slot(&mut |slot, _| {
            is_clock_driven |= variables.get(slot).memory.is_clock_driven()
        });
        let mut slots = Vec::new();
        node.collect_slots(&mut slots);
        let is_equality = matches!(source.relation, Relation::Equal | Relation::NotEqual);
        let is_of_start = [&source.left, &source.right].contains(&&Term::uptime());
        Self {
            is_graded: !is_equality && !is_of_start,
            distance: Cell::new(f64::NAN),
            slots,
            source: Arc::clone(source),
            limit: Limit::of(&node, variables),
            node,
            is_clock_driven,
            reads_parameter: reads(source, &|part| matches!(part, Term::Parameter(_))),
        }
    }

    /// The variables that it reads.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn has_part(&self, is_sought: &dyn Fn(&Term) -> bool) -> bool {
        reads(&self.source, is_sought)
    }

    /// The variable whose first value it is waiting for, if that is why its `result` is unknown.
    pub fn awaited_slot(&self, result: Truth, variables: &Variables) -> Option<Slot> {
        match result.cause()? {
            Cause::NoValueYet(slot) => Some(slot),
            Cause::Gap if !self.is_clock_driven => {
                (self.slots.iter().copied()).find(|&it| !variables.get(it).was_read)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn evaluate(&self, variables: &Variables, if_ill_typed: Cause) -> Truth {
        let quick = self
            .limit
            .as_ref()
            .and_then(|limit| limit.evaluate(variables));
        let Some((truth, distance)) = quick else {
            return self.evaluate_fully(variables, if_ill_typed);
        };
        self.distance.set(distance);
        truth
    }

    #[inline(never)]
    fn evaluate_fully(&self, variables: &Variables, if_ill_typed: Cause) -> Truth {
        let mut context = variables.context(if_ill_typed);
        let truth = match &self.node {
            Node::Compare(relation, sides) if self.is_graded => {
                let (truth, distance) = context.measure(*relation, sides);
                self.distance.set(distance);
                truth
            }
            node => context.truth(node),
        };
        variables.count_visits(context.visits);
        truth
    }

    /// If it compares one variable with a constant.
    pub fn limit(&self) -> Option<&Limit> {
        self.limit.as_ref()
    }

    /// As if it had just been evaluated.
    pub fn set_distance(&self, distance: f64) {
        self.distance.set(distance);
    }

    /// Between its sides, if it has just been evaluated. NaN if they are no numbers.
    #[inline]
    pub fn distance(&self) -> f64 {
        self.distance.get()
    }

    /// Adds the elements of arrays that decide it, each with its value.
    pub fn name_deciding_elements(
        &self,
        variables: &Variables,
        named: &mut Vec<(String, Option<Scalar>)>,
    ) {
        variables
            .context(FAULTY)
            .name_deciding_elements(&self.node, named);
    }

    /// Evaluates it again, for the fault that this finds.
    pub fn examine<'a>(&'a self, variables: &'a Variables) -> Context<'a> {
        let mut context = variables.context(FAULTY);
        context.truth(&self.node);
        context
    }

    /// Whether its result may differ from one instance to the next.
    pub fn reads_parameter(&self) -> bool {
        self.reads_parameter
    }

    /// Whether it sets the parameter beside one of these variables.
    pub fn relates(&self, parameter: &str, slots: &[Slot]) -> bool {
        self.slots.iter().any(|it| slots.contains(it))
            && reads(
                &self.source,
                &|part| matches!(part, Term::Parameter(it) if **it == *parameter),
            )
    }

    /// Whether an instance's result changes only with the keys of the event.
    pub fn reads_no_variable(&self) -> bool {
        self.slots.is_empty() && !reads(&self.source, &|part| *part == Term::Now)
    }

    /// Whether its margin is least just before an event, as that of an age or a rate is.
    pub fn wears_down(&self, variables: &Variables) -> bool {
        let is_silence = |slot: &Slot| {
            matches!(
                variables.get(*slot).memory,
                Memory::Age(_) | Memory::Count(_)
            )
        };
        self.is_graded && self.slots.iter().any(is_silence)
    }

    pub fn is_clock_driven(&self) -> bool {
        self.is_clock_driven
    }

    /// The earliest time at which its result may differ with no event.
    pub fn next_change(&self, variables: &Variables) -> Option<Time> {
        let mut earliest = None;
        self.for_each_clock(variables, |memory, threshold| {
            earliest = memory
                .next_change(variables.now(), threshold)
                .into_iter()
                .chain(earliest)
                .min();
        });
        earliest
    }

    /// Whether it has an age that is not plainly compared with a limit.
    pub fn is_polled(&self, variables: &Variables) -> bool {
        let mut is_polled = false;
        self.for_each_clock(variables, |memory, threshold| {
            is_polled |= matches!(memory, Memory::Age(_)) && threshold.is_none();
        });
        is_polled
    }

    /// Whether a time limit in it is reached now, and passed an instant later.
    pub fn is_at_limit(&self, variables: &Variables) -> bool {
        let mut is_at_limit = false;
        self.for_each_clock(variables, |memory, threshold| {
            is_at_limit |= memory.is_at_limit(variables.now(), threshold);
        });
        is_at_limit
    }

    /// Visits each memory in it that the clock drives. One that is compared with
    /// something that only events change comes with that threshold.
    fn for_each_clock(
        &self,
        variables: &Variables,
        mut visit: impl FnMut(&Memory, Option<&Threshold<'_>>),
    ) {
        if !self.is_clock_driven {
            return;
        }
        // An expiry is an edge of its own, at which all is looked at afresh.
        let is_steady = |slot| {
            let memory = &variables.get(slot).memory;
            !memory.is_window() && !matches!(memory, Memory::Age(_))
        };
        self.node.for_each_slot(&mut |slot, side| {
            let memory = &variables.get(slot).memory;
            if !memory.is_clock_driven() {
                return;
            }
            let Some(side) = side.filter(|side| side.other.is_steady(&is_steady)) else {
                return visit(memory, None);
            };
            let limit = variables.context(FAULTY).value(side.other).ok();
            let judge = |value: Value<'_>| compare(value, side.relation, limit?);
            let level = limit.and_then(number).unwrap_or(f64::NAN);
            visit(
                memory,
                Some(&Threshold {
                    level,
                    judge: &judge,
                }),
            );
        });
    }
}
