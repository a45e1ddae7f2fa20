//! What becomes of a property's idle instances. One may go only if no verdict goes with it.

use rosmon_event::Time;
use rosmon_spec::{Formula, FutureOperator, Occasion, PastOperator, Property, Rule, UntilOperator};

use crate::instances::{InstanceId, Instances};
use crate::logic::MonitorStatus;
use crate::truth::{Cause, Truth};

#[derive(Clone, Copy)]
enum Treatment {
    Keep,
    /// It takes steps until it is among those that have been idle longest.
    Rest,
    Drop,
}

#[derive(Clone, Copy)]
pub struct IdlePolicy {
    /// Of those that bind every parameter, and so give verdicts.
    whole: Treatment,
    partial: Treatment,
}

impl IdlePolicy {
    pub fn of(property: &Property, instances: &Instances, binds_values: bool) -> Self {
        let rests_if = |may_go| {
            if may_go {
                Treatment::Rest
            } else {
                Treatment::Keep
            }
        };
        let rules_only_when_named = rules_only_when_named(property);
        // An id comes and goes with its messages, and may never be seen again. Only a
        // formula under `[]` can still be violated for one that is back in its first state.
        let ids_may_go = !matches!(&property.rule, Rule::Always(formula) if !holds_while_unnamed(formula, property));
        Self {
            whole: if binds_values && ids_may_go || !instances.has_partial_events() {
                Treatment::Drop
            } else {
                rests_if(rules_only_when_named)
            },
            partial: rests_if(rules_only_when_named || !instances.combines_values()),
        }
    }

    /// Whether `apply` may drop it with no change to it, once another instance has changed.
    pub fn may_drop(&self, id: InstanceId, instances: &Instances) -> bool {
        matches!(self.whole, Treatment::Drop)
            && instances.gives_verdicts(id)
            && instances[id].monitor.status() == MonitorStatus::Fresh
    }

    /// After any change to the instance.
    pub fn apply(&self, id: InstanceId, instances: &mut Instances, now: Time) {
        let is_whole = instances.gives_verdicts(id);
        match if is_whole { self.whole } else { self.partial } {
            Treatment::Keep => {}
            Treatment::Rest => instances.rest_if_idle(id, now),
            Treatment::Drop => instances.drop_if_idle(id, now),
        }
    }
}

/// Whether an instance has nothing to say until an event binds all of its parameters.
/// Otherwise an idle one still answers for its pair at events that name only the node.
fn rules_only_when_named(property: &Property) -> bool {
    let Rule::Always(formula) = &property.rule else {
        return false;
    };
    property.handler(Occasion::Validation).is_none() && holds_while_unnamed(formula, property)
}

fn holds_while_unnamed(formula: &Formula, property: &Property) -> bool {
    truth_while_unnamed(formula, property.parameters.len()) == Truth::TRUE
}

/// At any step, if no event binds all `parameters`. One that does makes the instance again,
/// with the obligations that it would have had.
fn truth_while_unnamed(formula: &Formula, parameters: usize) -> Truth {
    let truth = |operand| truth_while_unnamed(operand, parameters);
    let any = Truth::unknown(Cause::Gap);
    match formula {
        Formula::Constant(constant) => (*constant).into(),
        Formula::Occurs(pattern) => {
            let mut bound: Vec<_> = pattern.bindings.iter().map(|it| &it.parameter).collect();
            bound.sort_unstable();
            bound.dedup();
            any.and((bound.len() < parameters).into())
        }
        Formula::Not(operand) => !truth(operand),
        Formula::Connect(connective, left, right) => truth(left).connect(*connective, truth(right)),
        Formula::Past(PastOperator::SoFar, _, held)
        | Formula::Future(FutureOperator::Always, _, held)
        | Formula::Until(UntilOperator::WeakUntil, _, held, _)
        | Formula::Until(UntilOperator::Release, _, _, held) => any.or(truth(held)),
        Formula::Future(_, _, start)
        | Formula::Until(_, _, _, start)
        | Formula::Past(_, _, start)
        | Formula::Since(_, _, start)
        | Formula::Lasted(_, start) => any.and(truth(start)),
        Formula::Compare(_) => any,
    }
}
