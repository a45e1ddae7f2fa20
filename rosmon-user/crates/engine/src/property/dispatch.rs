//! Which of a property's instances an event steps, and with which named events true.

use rosmon_event::{Event, Name, Origin, Value};
use rosmon_spec::{Bound, EventPattern, Property};

use super::reporter::BoundNames;
use super::stepper::Stepper;
use crate::binding::{Binding, Mask};
use crate::expression::{Expression, Failure, Test};
use crate::instances::{InstanceId, MIN_INSTANCES_TO_SKIP};
use crate::logic::{ANY_TRUTH, Alphabet, Letter};
use crate::shared::Shared;
use crate::slot::Slot;
use crate::triggers::Triggers;
use crate::truth::{Cause, Truth};
use crate::variables::{Moment, Variables};

/// With the table full, idle instances are looked for at every so many refusals.
const SWEEP_PERIOD: u16 = 10_000;

/// What one kind of event means to a property.
pub struct Plan {
    /// The truth of each named event, before bindings are looked at.
    events: Vec<Truth>,
    /// The true ones that bind parameters.
    binding: Vec<usize>,
    /// Whether a true one steps every instance, as one does that binds no parameter.
    steps_all: bool,
    /// The variables that it updates and the property reads.
    pub slots: Vec<Slot>,
}

impl Plan {
    pub fn events(&self) -> &[Truth] {
        &self.events
    }

    /// Whether the rule names the event. Otherwise it only reads a variable that the event updates.
    #[inline]
    pub fn is_named(&self) -> bool {
        self.steps_all || !self.binding.is_empty()
    }
}

/// Where a named event finds a parameter's value.
enum ValueSource {
    Node,
    Topic,
    Value(Expression, Vec<Slot>),
}

/// How one named event binds parameters.
struct Binder {
    /// Each with the index of its parameter.
    sources: Vec<(usize, ValueSource)>,
    /// A comparison sets a value that it binds beside that parameter. Only the other
    /// instances can find the two to differ, so the event steps them too.
    steps_all: bool,
    /// In the present step, if `is_bound`.
    binding: Binding,
    is_bound: bool,
}

pub struct Dispatcher {
    pub triggers: Triggers,
    /// One for each named event.
    binders: Vec<Binder>,
    /// The sets of parameters that events bind.
    pub event_masks: Vec<Mask>,
    /// A buffer, kept so that a step allocates nothing.
    stepped: Vec<InstanceId>,
}

impl Dispatcher {
    /// `read` are the variables that the alphabet's tests read.
    pub fn new(
        property: &Property,
        alphabet: &Alphabet,
        read: &[Slot],
        variables: &mut Variables,
    ) -> Self {
        let binder = |event| Binder::compile(event, property, &alphabet.tests, variables);
        let binders: Vec<_> = alphabet.events.iter().map(|it| &**it).map(binder).collect();
        let feeding = read.iter().flat_map(|&it| variables.event_patterns(it));
        let feeding: Vec<_> = feeding.collect();
        let mut triggers = Triggers::new(alphabet.events.clone(), &feeding);
        let mut event_masks: Vec<_> = binders.iter().map(Binder::mask).collect();
        if binders.iter().any(|it| it.steps_all)
            || feeding.iter().any(|it| !triggers.binds_whenever(it))
        {
            event_masks.push(0);
        }
        event_masks.sort_unstable();
        event_masks.dedup();
        for slot in (read.iter().copied()).chain(binders.iter().flat_map(Binder::slots)) {
            triggers.note_fields_of(variables.field_patterns(slot));
        }
        Self {
            triggers,
            binders,
            event_masks,
            stepped: Vec::new(),
        }
    }

    /// The variables whose values parameters are bound to.
    pub fn bound_slots(&self) -> impl Iterator<Item = Slot> {
        self.binders.iter().flat_map(Binder::slots)
    }

    pub fn binds_values(&self) -> bool {
        (self.first_parameter(|it| matches!(it, ValueSource::Value(..)))).is_some()
    }

    pub fn bound_names(&self) -> BoundNames {
        let topic = self.first_parameter(|it| matches!(it, ValueSource::Topic));
        BoundNames {
            node: self.first_parameter(|it| matches!(it, ValueSource::Node)),
            subject: self.triggers.bound_subject().zip(topic),
        }
    }

    fn first_parameter(&self, is_sought: fn(&ValueSource) -> bool) -> Option<usize> {
        let mut sources = self.binders.iter().flat_map(|it| &it.sources);
        Some(sources.find(|(_, source)| is_sought(source))?.0)
    }

    /// `None` if such an event is no step. `slots` are the variables that it updates and the property reads.
    pub fn plan(&self, event: &Event<'_>, slots: Vec<Slot>) -> Option<Plan> {
        let events = self.triggers.step_for(event)?;
        let occurring = (0..events.len()).filter(|&index| events[index] == Truth::TRUE);
        let (plain, binding): (Vec<_>, Vec<_>) =
            occurring.partition(|&index| self.binders[index].sources.is_empty());
        Some(Plan {
            events,
            steps_all: !plain.is_empty() || binding.iter().any(|&it| self.binders[it].steps_all),
            binding,
            slots,
        })
    }

    #[inline]
    pub fn dispatch(
        &mut self,
        event: &Event<'_>,
        plan: &Plan,
        stepper: &mut Stepper,
        shared: &mut Shared,
    ) {
        if stepper.comparisons.has_parameters() {
            return self.dispatch_by_binding(event, plan, stepper, shared);
        }
        std::iter::zip(&mut stepper.events, &plan.events).for_each(|(own, truth)| *own = *truth);
        stepper.step(InstanceId::FIRST, Some(event), plan.is_named(), shared);
    }

    #[inline(never)]
    fn dispatch_by_binding(
        &mut self,
        event: &Event<'_>,
        plan: &Plan,
        stepper: &mut Stepper,
        shared: &mut Shared,
    ) {
        if !stepper.meter.can_afford_step(shared.now) {
            return;
        }
        self.gather(event, plan, stepper, shared);
        for &id in &self.stepped {
            stepper.events.copy_from_slice(&plan.events);
            for &index in &plan.binding {
                let (binder, own) = (&self.binders[index], &stepper.instances[id].binding);
                stepper.events[index] = (binder.is_bound && binder.binding.is_part_of(own)).into();
            }
            stepper.step(id, Some(event), plan.is_named(), shared);
        }
    }

    /// Finds the instances that the event steps. A message that names one
    /// instance steps no other, though it updates the variables of all.
    fn gather(
        &mut self,
        event: &Event<'_>,
        plan: &Plan,
        stepper: &mut Stepper,
        shared: &mut Shared,
    ) {
        self.stepped.clear();
        stepper.instances.drop_longest_resting(shared.now);
        for &index in &plan.binding {
            let binder = &mut self.binders[index];
            let bound = binder.bind(event, &shared.variables);
            binder.is_bound = bound == Ok(true);
            if let Err(cause) = bound {
                stepper.note_unjudged(cause, event, shared);
            } else if binder.is_bound
                && !stepper.instances.gather(&binder.binding, &mut self.stepped)
            {
                self.sweep_now_and_then(stepper, shared);
                stepper.note_unjudged(Cause::TooMuchState, event, shared);
            }
        }
        if (plan.steps_all || plan.binding.is_empty())
            && !self.gather_moved(event, plan, stepper, shared)
        {
            (stepper.instances).gather(&Binding::default(), &mut self.stepped);
        }
        // Also so that alerts come in the same order in every run.
        self.stepped.sort_unstable();
        self.stepped.dedup();
    }

    fn sweep_now_and_then(&self, stepper: &mut Stepper, shared: &Shared) {
        let (instances, refusals) = (
            &mut stepper.instances,
            &mut stepper.reporter.counts.refusals,
        );
        if *refusals == 0 {
            for id in instances.ids().collect::<Vec<_>>() {
                if !self.stepped.contains(&id) {
                    instances.drop_if_idle(id, shared.now);
                }
            }
        }
        *refusals = refusals.wrapping_add(1) % SWEEP_PERIOD;
    }

    /// An event that names no instance steps them all, and leaves most just as they are. An
    /// instance that one letter leaves so is not looked at for that letter again until it has
    /// changed. So a heartbeat costs no more beside a thousand open goals than beside one.
    ///
    /// Adds to `stepped`, which has those that the event names, the others that it may move.
    /// False, with nothing added, if every instance must take the step.
    fn gather_moved(
        &mut self,
        event: &Event<'_>,
        plan: &Plan,
        stepper: &mut Stepper,
        shared: &mut Shared,
    ) -> bool {
        if stepper.instances.count() < MIN_INSTANCES_TO_SKIP
            || event.origin == Origin::Recap
            || stepper.traits.timing.has_own_clocked_tests
        {
            return false;
        }
        stepper.run_tests(
            InstanceId::FIRST,
            Moment::Event(event),
            &mut shared.variables,
        );
        let mut truths = plan.events.clone();
        for &index in &plan.binding {
            truths[index] = Truth::FALSE;
        }
        let mut may_be_no_step = !plan.is_named();
        for (test, &result) in (stepper.comparisons.tests.iter()).zip(&stepper.comparisons.results)
        {
            may_be_no_step &= test.reads_parameter() || result.is_warming_up();
            truths.push(if test.reads_parameter() {
                ANY_TRUTH
            } else {
                result
            });
        }
        if may_be_no_step {
            return false;
        }
        let changed = stepper.instances.take_changed_since_step(&truths);
        let (events, tests) = truths.split_at(plan.events.len());
        let letter = Letter {
            events,
            tests,
            event: None,
        };
        let (instances, idle_policy) = (&stepper.instances, stepper.traits.idle_policy);
        let is_moved = |&id: &InstanceId| {
            idle_policy.may_drop(id, instances) || !instances[id].is_unmoved_by(letter)
        };
        self.stepped
            .extend(changed.iter().copied().filter(is_moved));
        stepper.meter.charge_for_instances(changed.len());
        self.stepped.sort_unstable();
        self.stepped.dedup();
        let unmoved = (stepper.instances).counting_steps_besides(&self.stepped, &changed);
        stepper.count_uneventful_steps(unmoved as u64, shared);
        true
    }
}

impl Binder {
    fn compile(
        event: &EventPattern,
        property: &Property,
        tests: &[Test],
        variables: &mut Variables,
    ) -> Self {
        let mut steps_all = false;
        let sources = event.bindings.iter().filter_map(|binding| {
            let name = &binding.parameter;
            let parameter = property.parameters.iter().position(|it| it == name)?;
            let source = match &binding.to {
                Bound::Node => ValueSource::Node,
                Bound::Topic => ValueSource::Topic,
                Bound::Value(term) => {
                    let expression = Expression::bound_to(name, term, variables);
                    let mut slots = Vec::new();
                    expression.collect_slots(&mut slots);
                    steps_all |= tests.iter().any(|it| it.relates(name, &slots));
                    ValueSource::Value(expression, slots)
                }
            };
            Some((parameter, source))
        });
        Self {
            sources: sources.collect(),
            steps_all,
            binding: Binding::default(),
            is_bound: false,
        }
    }

    fn mask(&self) -> Mask {
        (self.sources.iter()).fold(0, |mask, (parameter, _)| mask | 1 << parameter)
    }

    fn slots(&self) -> impl Iterator<Item = Slot> {
        let slots = self.sources.iter().flat_map(|(_, source)| match source {
            ValueSource::Value(_, slots) => &slots[..],
            _ => &[],
        });
        slots.copied()
    }

    /// Fills `binding` from the event. False if the event carries no such values.
    fn bind(&mut self, event: &Event<'_>, variables: &Variables) -> Result<bool, Cause> {
        fn text(name: Option<&Name>) -> Option<Value<'_>> {
            name.map(|name| Value::Text(name.as_str().as_bytes()))
        }
        self.binding.clear();
        for (parameter, source) in &self.sources {
            let value = match source {
                ValueSource::Node => text(event.node.filter(|_| !event.superseded)),
                ValueSource::Topic => text(event.topic),
                ValueSource::Value(_, slots)
                    if !slots.iter().all(|&it| variables.was_updated(it)) =>
                {
                    None
                }
                ValueSource::Value(expression, slots) => match expression.evaluate(variables) {
                    Ok(value) => Some(value),
                    Err(Failure::Missing(cause)) if cause.is_warm_up() => None,
                    Err(Failure::Missing(cause)) => return Err(cause),
                    Err(_) => {
                        return (slots.first()).map_or(Ok(false), |&it| Err(Cause::Unreadable(it)));
                    }
                },
            };
            if !value.is_some_and(|value| self.binding.bind(*parameter, value)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
