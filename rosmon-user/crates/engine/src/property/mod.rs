//! One running property: which of its instances each event steps, and with what.

mod alert;
mod broadcast;
mod clock_faults;
mod coverage;
mod finality;
mod gaps;
mod idleness;
mod initial;
mod keys;
mod options;
mod overload;
mod polling;
mod saved;
mod startup;
mod timing;
mod unjudged;
mod verdicts;
mod warm_up;

use std::hash::{Hash, Hasher};

use rosmon_event::{Event, GapId, Name, NameMap, Origin, Scope, Time, Value};
use rosmon_spec::{Bound, EventPattern, Property, Rule};

pub use self::coverage::CoverageState;
pub use self::saved::SavedProperty;
use super::belief::{Belief, Cause};
use super::binding::{Binding, MAX_PARAMETERS, Mask};
use super::expression::{Expression, Failure, Test};
use super::instances::{InstanceId, Instances};
use super::logic::{self, Alphabet, Letter, Monitor, Ruling, Standing};
use super::notice::Notices;
use super::presence::Presence;
use super::sight::Sight;
use super::triggers::Triggers;
use super::variables::{Moment, ParameterSlot, Slot, Variables};
use super::wording::Wording;

/// What all properties share.
#[derive(Default)]
pub struct Shared {
    pub now: Time,
    pub variables: Variables,
    pub notices: Notices,
    /// A live attach is under way, so a silence means nothing yet.
    pub is_attaching: bool,
    pub is_live: bool,
    /// The live graph ran before the attach.
    pub is_attached_late: bool,
    pub has_ended: bool,
    /// Simulated time has yet to be told, or has stopped.
    pub lacks_time: bool,
    pub presence: Presence,
    /// What each open gap hides.
    pub gaps: NameMap<GapId, Scope>,
    /// The reason of the latest gap that hid everything.
    pub blackout: Option<String>,
}

/// What one kind of event means to a property.
pub struct Plan {
    /// The truth of each named event, before bindings are looked at.
    events: Vec<Belief>,
    /// The true ones that bind parameters.
    binding: Vec<usize>,
    /// Whether a true one steps every instance, as one does that binds no parameter.
    is_named: bool,
    /// The variables that it updates and the property reads.
    slots: Vec<Slot>,
}

/// Where a named event finds a parameter's value.
enum Carrier {
    Node,
    Topic,
    Value(Expression, Vec<Slot>),
}

pub struct RunningProperty {
    name: String,
    options: options::Options,
    keys: keys::Keys,
    wording: Wording,
    pub triggers: Triggers,
    read: Vec<Slot>,
    tests: Vec<Test>,
    /// Of `tests`, when they were last run.
    results: Vec<Belief>,
    parameters: Vec<(String, ParameterSlot)>,
    /// For each named event, the parameters that it binds.
    carriers: Vec<Vec<(usize, Carrier)>>,
    /// For each named event, whether a comparison sets a value that it binds beside that
    /// parameter. Only the other instances can find the two to differ, so it steps them too.
    steps_all: Vec<bool>,
    /// For each named event, its binding in the present step, unless it has none.
    carried: Vec<(bool, Binding)>,
    instances: Instances,
    idleness: idleness::Idleness,
    /// A violation's cause may be a variable, which must be seen to be good again.
    watches_state: bool,
    /// It is not `[] f`, which is judged for ever.
    can_finish: bool,
    clockwork: timing::Clockwork,
    /// The steps that each open gap may hide.
    gaps: Vec<(GapId, Vec<Vec<Belief>>)>,
    /// The same without repeats.
    hidden: Vec<Vec<Belief>>,
    /// The letters of the events that step every instance.
    broadcast: broadcast::Letters,
    /// The results of the comparisons in the `hidden` steps.
    widened: broadcast::Letters,
    meter: Option<Box<overload::Meter>>,
    sight: Sight,
    coverage: coverage::Coverage,
    /// The tests that a topic's silence can fail, and those that read the time.
    silences: Vec<(usize, Slot)>,
    tests_of_time: Vec<(usize, Option<Slot>)>,
    tally: verdicts::Tally,
    /// Buffers, kept so that a step allocates nothing.
    stepped: Vec<InstanceId>,
    events: Vec<Belief>,
    rulings: Vec<Ruling>,
}

impl RunningProperty {
    /// An error says which limit it is past.
    pub fn compile(property: &Property, variables: &mut Variables) -> Result<Self, String> {
        if property.parameters.len() > MAX_PARAMETERS {
            return Err(format!(
                "a property has at most {MAX_PARAMETERS} parameters"
            ));
        }
        let (monitor, alphabet) = logic::compile(property, variables)?;
        Ok(Self::assemble(property, monitor, alphabet, variables))
    }

    pub fn assemble(
        property: &Property,
        monitor: Box<dyn Monitor>,
        alphabet: Alphabet,
        variables: &mut Variables,
    ) -> Self {
        let mut read = Vec::new();
        for test in &alphabet.tests {
            test.collect_slots(&mut read);
        }
        let carriers: Vec<_> = alphabet
            .events
            .iter()
            .map(|event| carriers_of(event, property, variables))
            .collect();
        let feeding: Vec<_> = read
            .iter()
            .flat_map(|&slot| variables.event_patterns(slot))
            .collect();
        let mask_of = |event: &Vec<(usize, Carrier)>| {
            event.iter().fold(0, |mask: Mask, (it, _)| mask | 1 << it)
        };
        let mut event_masks: Vec<_> = carriers.iter().map(mask_of).collect();
        let mut triggers = Triggers::new(alphabet.events, &feeding);
        let is_related = |(parameter, carrier): &(usize, Carrier)| {
            let name = &property.parameters[*parameter];
            matches!(carrier, Carrier::Value(_, slots) if alphabet.tests.iter().any(|it| it.relates(name, slots)))
        };
        let steps_all: Vec<_> = carriers
            .iter()
            .map(|it| it.iter().any(is_related))
            .collect();
        if steps_all.contains(&true)
            || feeding
                .iter()
                .any(|pattern| !triggers.binds_whenever(pattern))
        {
            event_masks.push(0);
        }
        event_masks.sort_unstable();
        event_masks.dedup();
        let clockwork =
            timing::Clockwork::new(&alphabet.tests, &*monitor, !property.parameters.is_empty());
        let carried = carriers
            .iter()
            .flatten()
            .flat_map(|(_, carrier)| match carrier {
                Carrier::Value(_, slots) => &slots[..],
                _ => &[],
            });
        for &slot in read.iter().chain(carried) {
            triggers.note_fields_of(variables.field_patterns(slot));
        }
        let binds_values = carriers
            .iter()
            .flatten()
            .any(|(_, carrier)| matches!(carrier, Carrier::Value(..)));
        let meter = overload::Meter::of(property, &*monitor, &read, variables);
        let instances = Instances::new(monitor, property.parameters.len(), event_masks);
        let options = options::Options::compile(property, variables);
        let keys = keys::Keys::tested_by(&alphabet.tests, variables);
        let mut values = read.clone();
        for (_, carrier) in carriers.iter().flatten() {
            if let Carrier::Value(_, slots) = carrier {
                values.extend(slots);
            }
        }
        let (needs, tests) = (&property.needs, &alphabet.tests);
        let coverage = coverage::Coverage::new(needs.clone(), tests, values, variables);
        let silences = startup::silences(tests, needs, variables);
        let tests_of_time = clock_faults::tests_of_time(tests);
        let parameter = |name: &String| (name.clone(), variables.parameter_slot(name));
        Self {
            name: property.name.clone(),
            options,
            keys,
            parameters: property.parameters.iter().map(parameter).collect(),
            wording: Wording::default(),
            triggers,
            idleness: idleness::Idleness::of(property, &instances, binds_values),
            watches_state: read.iter().any(|&slot| variables.is_state(slot)) && !binds_values,
            can_finish: !matches!(property.rule, Rule::Always(_)),
            read,
            results: vec![Belief::FALSE; alphabet.tests.len()],
            tests: alphabet.tests,
            carried: vec![Default::default(); carriers.len()],
            events: vec![Belief::FALSE; carriers.len()],
            carriers,
            steps_all,
            instances,
            clockwork,
            gaps: Vec::new(),
            hidden: Vec::new(),
            broadcast: Default::default(),
            widened: Default::default(),
            meter,
            sight: Sight::default(),
            coverage,
            silences,
            tests_of_time,
            tally: verdicts::Tally::default(),
            stepped: Vec::new(),
            rulings: Vec::new(),
        }
    }

    /// Apart from the rule, so that what is printed has no bearing on which slots the rules get.
    pub fn compile_handlers(&mut self, property: &Property, variables: &mut Variables) {
        variables.begin_property(property);
        self.keys.add_told(property, variables);
        self.wording = Wording::compile(property, variables);
    }

    /// As they were written.
    pub fn comparisons(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().map(|test| test.source.text.as_str())
    }

    pub fn results(&self) -> &[Belief] {
        &self.results
    }

    pub fn hash_monitors(&self, now: Time, mut hasher: &mut dyn Hasher) {
        for instance in self.instances.ids().map(|id| &self.instances[id]) {
            format!("{:?}", instance.values).hash(&mut hasher);
            instance.monitor.hash_state(now, hasher);
        }
    }

    /// `None` if such an event does not step it. `updated` are the variables that the event feeds.
    pub fn plan(&self, event: &Event<'_>, updated: &[Slot]) -> Option<Plan> {
        let events = self.triggers.step_for(event)?;
        let occurring = (0..events.len()).filter(|&index| events[index] == Belief::TRUE);
        let (plain, binding): (Vec<_>, Vec<_>) =
            occurring.partition(|&index| self.carriers[index].is_empty());
        let slots = self
            .read
            .iter()
            .copied()
            .filter(|slot| updated.contains(slot))
            .collect();
        Some(Plan {
            events,
            is_named: !plain.is_empty() || binding.iter().any(|&index| self.steps_all[index]),
            binding,
            slots,
        })
    }

    #[inline]
    pub fn step(&mut self, event: &Event<'_>, plan: &Plan, shared: &mut Shared) {
        let is_named = plan.is_named || !plan.binding.is_empty();
        let variables = &shared.variables;
        if !is_named && !plan.slots.iter().any(|&slot| variables.was_updated(slot)) {
            return;
        }
        let is_too_early = !is_named && shared.is_attaching && self.clockwork.has_clocked_tests;
        if !is_too_early && !self.options.excepts(event) && !self.lacks_sender(event) {
            self.earn_by_event(plan, &shared.variables);
            if self.parameters.is_empty() {
                std::iter::zip(&mut self.events, &plan.events)
                    .for_each(|(own, truth)| *own = *truth);
                self.step_instance(Instances::FIRST, shared.now, Some(event), is_named, shared);
            } else {
                self.step_bound(event, plan, is_named, shared);
            }
            self.drop_state_if_skipped(shared);
        }
        if self.clockwork.has_clocked_tests {
            self.note_tests(shared);
        }
    }

    #[inline(never)]
    fn step_bound(&mut self, event: &Event<'_>, plan: &Plan, is_named: bool, shared: &mut Shared) {
        if !self.can_afford_step(shared.now) {
            return;
        }
        self.gather(event, plan, shared);
        for position in 0..self.stepped.len() {
            let id = self.stepped[position];
            self.events.copy_from_slice(&plan.events);
            for &index in &plan.binding {
                let (is_carried, binding) = &self.carried[index];
                self.events[index] =
                    (*is_carried && binding.is_part_of(&self.instances[id].binding)).into();
            }
            self.step_instance(id, shared.now, Some(event), is_named, shared);
        }
    }

    /// Finds the instances that the event steps. A message that names one
    /// instance steps no other, though it updates the variables of all.
    fn gather(&mut self, event: &Event<'_>, plan: &Plan, shared: &mut Shared) {
        self.stepped.clear();
        self.instances.drop_longest_resting(shared.now);
        for &index in &plan.binding {
            let (is_carried, binding) = &mut self.carried[index];
            let carried = carry(&self.carriers[index], event, &shared.variables, binding);
            *is_carried = carried == Ok(true);
            if let Err(cause) = carried {
                self.hang(shared.now, cause, shared);
            } else if *is_carried && !self.instances.gather(binding, &mut self.stepped) {
                self.run_out_of_room(shared);
            }
        }
        if (plan.is_named || plan.binding.is_empty()) && !self.gather_moved(event, plan, shared) {
            self.instances
                .gather(&Binding::default(), &mut self.stepped);
        }
        // Also so that alerts come in the same order in every run.
        self.stepped.sort_unstable();
        self.stepped.dedup();
    }

    /// With `self.events` as the truth of the named events. No `event` means that the clock causes it.
    fn step_instance(
        &mut self,
        id: InstanceId,
        time: Time,
        event: Option<&Event<'_>>,
        is_named: bool,
        shared: &mut Shared,
    ) {
        let was = self.instances[id].monitor.standing();
        if was == Standing::Finished || !self.can_afford_step(time) {
            return;
        }
        self.run_tests(
            id,
            event.map_or(Moment::Clock, Moment::Event),
            &mut shared.variables,
        );
        if self.clockwork.has_own_clocked_tests {
            self.note_own_clocked_results(id);
        }
        if shared.lacks_time {
            self.withhold_tests_of_time();
        }
        if !self.silences.is_empty() && !is_named {
            self.excuse_awaited_streams(event.is_some(), &shared.variables);
        }
        let initial = event.filter(|event| event.origin == Origin::Initial);
        if initial.is_some() {
            self.withhold_tests_of_arrival(&shared.variables);
        }
        self.note_results(id);
        if event.is_some() && !is_named && self.results.iter().all(|it| it.is_warming_up()) {
            return self.settle(id, shared);
        }
        let letter = Letter {
            events: &self.events,
            tests: &self.results,
            event,
        };
        let monitor = &mut self.instances[id].monitor;
        if event.is_some_and(|event| event.origin == Origin::Recap) {
            monitor.recall(time, letter);
        } else {
            let timed_event = event.filter(|_| self.clockwork.is_timed);
            let deadline = timed_event
                .filter(|_| self.clockwork.needs_waking)
                .and_then(|_| monitor.deadline());
            match initial {
                None => monitor.step(time, letter, &mut self.rulings),
                Some(event) => _ = self.step_initial(id, time, event, &shared.variables),
            }
            if let Some(event) = timed_event {
                self.note_actor(id, time, event, deadline);
            }
            // A window that is still filling is no reason to call a message's step blind.
            if !is_named {
                self.rulings.retain(
                    |ruling| !matches!(ruling, Ruling::Unknown(cause) if cause.is_warm_up()),
                );
            }
            self.judge_step(id, time, event, was, shared);
        }
        self.charge_for_instances(1);
        if self.clockwork.needs_waking || self.instances[id].episodes.is_open() {
            self.settle(id, shared);
        }
    }

    #[inline(never)]
    fn set_parameters(&self, id: InstanceId, moment: Moment<'_>, variables: &mut Variables) {
        variables.set_keys(&self.keys.tested, moment);
        for ((_, slot), value) in self.parameters.iter().zip(&self.instances[id].values) {
            variables.set_parameter(*slot, value.as_ref());
        }
    }

    #[inline(always)]
    fn run_tests(&mut self, id: InstanceId, moment: Moment<'_>, variables: &mut Variables) {
        if !self.can_afford_step(variables.now()) {
            return self.results.fill(Belief::unknown(Cause::OverBudget));
        }
        if !self.keys.tested.is_empty() || !self.parameters.is_empty() {
            self.set_parameters(id, moment, variables);
        }
        for (index, (test, result)) in (0..).zip(self.tests.iter().zip(&mut self.results)) {
            *result = test.evaluate(variables, Cause::IllTyped(index));
        }
        self.charge_for_visits(variables);
    }
}

fn carriers_of(
    event: &EventPattern,
    property: &Property,
    variables: &mut Variables,
) -> Vec<(usize, Carrier)> {
    let carriers = event.bindings.iter().filter_map(|binding| {
        let parameter = property
            .parameters
            .iter()
            .position(|name| *name == binding.parameter)?;
        let carrier = match &binding.to {
            Bound::Node => Carrier::Node,
            Bound::Topic => Carrier::Topic,
            Bound::Value(term) => {
                let expression = Expression::bound_to(&binding.parameter, term, variables);
                let mut slots = Vec::new();
                expression.collect_slots(&mut slots);
                Carrier::Value(expression, slots)
            }
        };
        Some((parameter, carrier))
    });
    carriers.collect()
}

/// Fills `binding` from the event. False if the event carries no such values.
fn carry(
    carriers: &[(usize, Carrier)],
    event: &Event<'_>,
    variables: &Variables,
    binding: &mut Binding,
) -> Result<bool, Cause> {
    fn text(name: Option<&Name>) -> Option<Value<'_>> {
        name.map(|name| Value::Text(name.as_str().as_bytes()))
    }
    binding.clear();
    for (parameter, carrier) in carriers {
        let value = match carrier {
            Carrier::Node => text(event.node.filter(|_| !event.superseded)),
            Carrier::Topic => text(event.topic),
            Carrier::Value(_, slots) if !slots.iter().all(|&slot| variables.was_updated(slot)) => {
                None
            }
            Carrier::Value(expression, slots) => match expression.evaluate(variables) {
                Ok(value) => Some(value),
                Err(Failure::Missing(cause)) if cause.is_warm_up() => None,
                Err(Failure::Missing(cause)) => return Err(cause),
                Err(_) => {
                    return slots
                        .first()
                        .map_or(Ok(false), |&slot| Err(Cause::Unreadable(slot)));
                }
            },
        };
        if !value.is_some_and(|value| binding.bind(*parameter, value)) {
            return Ok(false);
        }
    }
    Ok(true)
}
