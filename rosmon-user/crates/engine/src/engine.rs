//! The engine's interface: observations in, notices and summaries out.

use std::hash::Hasher;
use std::time::Duration;

use rosmon_event::{
    Demand, Event, EventKind, Gap, GapId, Observation, Observer, Origin, Rows, Scope, Time, Value,
};
use rosmon_spec::{Occasion, Property, Scenario, Span};

use crate::checkpoint::{self, CompileOrder, Entry, Identity, Unrestorable};
use crate::clock::{Clock, ClockChoice};
use crate::family::Family;
use crate::gauges::Gauges;
use crate::notice::{Actions, Cut, Misfit, Notice, PropertySummary};
use crate::properties::Properties;
use crate::property::RunningProperty;
use crate::seen_names::SeenNames;
use crate::shared::Shared;
use crate::timekeeper::{Timekeeper, start_silences};
use crate::truth::Truth;
use crate::variables::Variables;

/// A rule that is well formed, but past a limit once it is compiled.
#[derive(Debug, thiserror::Error)]
#[error("{property}: {reason}")]
pub struct TooLarge {
    /// An index into the scenarios given.
    pub scenario: usize,
    pub property: String,
    pub span: Span,
    pub reason: String,
}

/// An error says which limit the property is past, once it is compiled.
pub fn fits(property: &Property) -> Result<(), String> {
    RunningProperty::compile(&property.example(), &mut Variables::default()).map(drop)
}

/// Those of the families come with their positions.
fn in_given_order(
    mut plain: Vec<PropertySummary>,
    mut of_families: Vec<(usize, PropertySummary)>,
) -> Vec<PropertySummary> {
    of_families.sort_by_key(|(position, _)| *position);
    for (position, summary) in of_families {
        plain.insert(position, summary);
    }
    plain
}

pub struct Engine {
    pub(crate) properties: Properties,
    /// In the order of the `CompileOrder`. They are not among the `properties`.
    pub(crate) families: Vec<Family>,
    pub(crate) shared: Shared,
    pub(crate) timekeeper: Timekeeper,
    demand: Demand,
    identity: Identity,
}

impl Engine {
    pub fn new(scenarios: &[Scenario]) -> Result<Self, TooLarge> {
        Self::with_clock(scenarios, ClockChoice::default())
    }

    pub fn with_clock(scenarios: &[Scenario], clock: ClockChoice) -> Result<Self, TooLarge> {
        let (mut variables, mut properties) = (Variables::default(), Vec::new());
        let mut order = CompileOrder::of(scenarios);
        let too_large = |entry: &Entry<'_>, reason| TooLarge {
            scenario: entry.scenario,
            property: entry.property.name.clone(),
            span: entry.property.span,
            reason,
        };
        let mut families = Vec::new();
        for entry in &order.entries {
            match Family::of(entry.property, entry.position, clock) {
                Some(family) => families.push(family.map_err(|it| too_large(entry, it.reason))?),
                None => {
                    let compiled = RunningProperty::compile(entry.property, &mut variables);
                    properties.push(compiled.map_err(|reason| too_large(entry, reason))?);
                }
            }
        }
        order.leave_out_split();
        let mut identity = order.identity(&properties, &variables, clock);
        let mut properties: Vec<_> = order.entries.iter().zip(properties).collect();
        for (entry, running) in &mut properties {
            running.compile_handlers(entry.property, &mut variables);
        }
        identity.slots_with_handlers = variables.index_limits().slots;
        properties.sort_by_key(|(entry, _)| entry.position);
        let properties = properties.into_iter().map(|(_, it)| it).collect();
        Ok(Self {
            identity,
            ..Self::assemble((properties, families), variables, clock)
        })
    }

    pub(crate) fn assemble(
        (properties, mut families): (Vec<RunningProperty>, Vec<Family>),
        variables: Variables,
        clock: ClockChoice,
    ) -> Self {
        let mut demand = Demand {
            fields: variables.fields().to_vec(),
            reads_actors: properties.iter().any(RunningProperty::reads_actors),
            ..Demand::default()
        };
        let stepping = properties.iter().flat_map(|it| it.triggers().wanted());
        for events in stepping.chain(variables.wanted()) {
            if !demand.events.contains(&events) {
                demand.events.push(events);
            }
        }
        for family in &mut families {
            let theirs = family.demand();
            family.first_field = demand.fields.len();
            demand.reads_actors |= theirs.reads_actors;
            demand.append(&theirs);
        }
        let is_time_read = variables.reads_time()
            || properties.iter().any(RunningProperty::is_timed)
            || families.iter().any(Family::reads_time);
        let seen_names = SeenNames::of(properties.iter().flat_map(RunningProperty::names));
        Self {
            timekeeper: Timekeeper::new(Clock::new(clock, is_time_read, &mut demand)),
            properties: Properties::new(properties, &variables),
            families,
            shared: Shared {
                variables,
                seen_names,
                ..Shared::default()
            },
            demand,
            identity: Identity::default(),
        }
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    /// By the clock that notices are stamped with.
    pub fn now(&self) -> Time {
        self.shared.now
    }

    /// What there is to report since the last call, oldest first.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.shared.notices.0.sort_by_key(|notice| notice.time);
        std::mem::take(&mut self.shared.notices.0)
    }

    pub fn has_notices(&self) -> bool {
        !self.shared.notices.0.is_empty() || !self.shared.notices.1.is_empty()
    }

    pub fn take_cuts(&mut self) -> Vec<Cut> {
        std::mem::take(&mut self.shared.notices.1)
    }

    /// How each property stands so far.
    pub fn summaries(&self) -> Vec<PropertySummary> {
        let plain = self.properties.iter().map(|it| it.summary(&self.shared));
        let of_families = self.families.iter().map(|it| (it.position, it.summary()));
        in_given_order(plain.collect(), of_families.collect())
    }

    /// How one of them stands.
    pub fn summary(&self, property: &str) -> Option<PropertySummary> {
        let plain = self.properties.iter().find(|it| it.name() == property);
        let family = || self.families.iter().find(|it| it.name() == property);
        (plain.map(|it| it.summary(&self.shared))).or_else(|| family().map(Family::summary))
    }

    /// What a property's `@recovered:` or `@blind:` says and does at present, if it has that handler.
    pub fn respond(&self, property: &str, occasion: Occasion) -> Option<(String, Actions)> {
        let Some(plain) = self.properties.iter().find(|it| it.name() == property) else {
            let family = self.families.iter().find(|it| it.name() == property)?;
            return family.blank().respond(property, occasion);
        };
        let (handlers, variables) = (plain.handlers(), &self.shared.variables);
        let actions = handlers.actions(occasion, variables)?;
        Some((handlers.message(occasion, variables), actions))
    }

    /// How soon a verdict may come with no event. Simulated time moves by events alone.
    pub fn time_to_deadline(&self) -> Duration {
        match self.timekeeper.clock.is_simulated() {
            true => Duration::MAX,
            false => self.due().deadline.since(self.now()),
        }
    }

    /// Once the input has ended: what the properties use, and it has not borne out.
    pub fn misfits(&self) -> Vec<Misfit> {
        let plain = self
            .properties
            .iter()
            .flat_map(|it| it.misfits(&self.shared));
        plain
            .chain(self.families.iter().flat_map(Family::misfits))
            .collect()
    }

    /// Whether an event came, or a live graph answered.
    pub fn has_found_graph(&self) -> bool {
        let shared = &self.shared;
        let sees_nothing = shared.gaps.values().any(|it| *it == Scope::Everything);
        shared.seen_names.has_input || shared.is_attached_late && !sees_nothing
    }

    /// Ends the input. It may leave last notices to take.
    pub fn finish(&mut self) -> Vec<PropertySummary> {
        self.timekeeper
            .finish(&mut self.properties, &mut self.shared);
        self.shared.seen_names.suggest();
        self.shared.has_ended = true;
        let mut summaries = Vec::new();
        self.for_each_property(&mut |property, shared| summaries.push(property.finish(shared)));
        let (families, notices) = (self.families.iter_mut(), &mut self.shared.notices);
        in_given_order(
            summaries,
            families
                .map(|it| (it.position, it.finish(notices)))
                .collect(),
        )
    }

    /// All that later verdicts depend on. Notices that have not been taken are no part of it.
    pub fn checkpoint(&self) -> Vec<u8> {
        checkpoint::save(&self.identity, self)
    }

    /// Makes a new engine carry on from a checkpoint, with the summary's counts at zero.
    /// An error leaves it as it was.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Unrestorable> {
        let identity = std::mem::take(&mut self.identity);
        let result = checkpoint::restore(bytes, &identity, self);
        self.identity = identity;
        result
    }

    /// For one of its own properties. They read only what the rule reads already.
    pub fn gauges(&mut self, property: &Property) -> Gauges {
        Gauges::of(property, &mut self.shared.variables)
    }

    /// In the order of `gauges.shown`. `None` is unknown.
    pub fn read<'a>(&'a self, gauges: &'a Gauges) -> impl Iterator<Item = Option<Value<'a>>> {
        gauges.read(&self.shared.variables)
    }

    /// Puts in `stepped` the index of each property that the latest event, which is this, has stepped.
    pub fn list_stepped(&mut self, event: &Event<'_>, stepped: &mut Vec<usize>) {
        stepped.clear();
        stepped.extend(self.properties.stepped_by(event, &self.shared.variables));
        let mut skipped: Vec<_> = self.families.iter().map(|it| it.position).collect();
        skipped.sort_unstable();
        for index in stepped.iter_mut() {
            *index = skipped
                .iter()
                .fold(*index, |index, it| index + usize::from(*it <= index));
        }
        stepped.extend(
            self.families
                .iter()
                .filter(|it| it.was_stepped)
                .map(|it| it.position),
        );
    }

    /// Of every monitor, with times taken relative to the present. Variables are left out.
    pub fn hash_monitors(&self, hasher: &mut dyn Hasher) {
        for property in self.properties.iter() {
            property.hash_monitors(self.shared.now, hasher);
        }
    }

    /// How each comparison came out when it was last run.
    pub fn comparison_results(&self) -> impl Iterator<Item = Truth> {
        (self.properties.iter().flat_map(RunningProperty::results)).copied()
    }

    #[cfg(test)]
    pub fn work_done(&self) -> u64 {
        self.properties.iter().map(RunningProperty::work_done).sum()
    }

    fn for_each_property(&mut self, act: &mut dyn FnMut(&mut RunningProperty, &mut Shared)) {
        self.properties.for_each(&mut self.shared, act);
    }

    fn advance(&mut self, time: Time) {
        (self.timekeeper).advance(time, None, &mut self.properties, &mut self.shared);
    }

    fn begin_attach(&mut self) {
        let shared = &mut self.shared;
        (
            shared.is_attaching,
            shared.is_live,
            self.timekeeper.clock.is_live,
        ) = (true, true, true);
        // Until the attach shows a publisher, each stream is taken to be still starting.
        let silences = self.properties.iter().flat_map(RunningProperty::silences);
        shared.variables.await_streams(silences);
        shared.variables.await_params();
    }

    /// A stream that had a publisher at the attach is under way, so its silence counts at once.
    fn note_publisher(&mut self, event: &Event<'_>) {
        if let (EventKind::Publish, Some(topic)) = (event.kind, event.topic) {
            let variables = &mut self.shared.variables;
            variables
                .stop_awaiting(|_, variable| variable.subjects().any(|it| it.name.matches(topic)));
        }
    }

    fn end_attach(&mut self) {
        self.shared.is_attaching = false;
        let unset = self.shared.variables.stop_awaiting_params();
        start_silences(&mut self.properties, &mut self.shared);
        self.for_each_property(&mut |property, shared| property.end_attach(&unset, shared));
        self.timekeeper.start_reviews();
    }

    pub(crate) fn open_gap(&mut self, gap: &Gap) {
        if !self.shared.gaps.contains_key(&gap.id) {
            let scope = match self.timekeeper.clock.is_hidden_by(&gap.scope) {
                true => &Scope::Everything,
                false => &gap.scope,
            };
            self.for_each_property(&mut RunningProperty::allow_for_gaps);
            self.shared.variables.hide(scope);
            if gap.scope == Scope::Everything {
                self.shared.total_gap_reason = Some(gap.reason.clone());
            }
            self.shared.gaps.insert(gap.id, scope.clone());
            self.for_each_property(&mut |property, shared| property.open_gap(gap, scope, shared));
        }
    }

    fn close_gap(&mut self, id: GapId, missed: bool) {
        if let Some(scope) = self.shared.gaps.remove(&id) {
            if missed && scope == Scope::Everything {
                self.timekeeper
                    .clock
                    .note_loss(self.timekeeper.review.reached);
            }
            self.for_each_property(&mut RunningProperty::allow_for_gaps);
            self.shared.variables.reveal(&scope);
            self.for_each_property(&mut |property, shared| property.close_gap(id, missed, shared));
        }
    }
}

impl Observer for Engine {
    fn observe(&mut self, observation: Observation<'_>) {
        let clock = &mut self.timekeeper.clock;
        match observation {
            Observation::Event(event) => {
                let (properties, shared) = (&mut self.properties, &mut self.shared);
                self.timekeeper
                    .advance(event.time, Some(&event), properties, shared);
                shared.seen_names.note_event(&event);
                if shared.is_attaching {
                    self.note_publisher(&event);
                }
                self.properties.step(&event, &mut self.shared);
            }
            Observation::Listed(kind, name) => self.shared.seen_names.note(kind, name),
            Observation::Tick(time) => self.advance(time),
            Observation::ForNewcomers(_) | Observation::Graphs(_) | Observation::MasterEnded(_) => {
            }
            Observation::Attaching => self.begin_attach(),
            Observation::Ready(time) => {
                self.advance(time);
                self.end_attach();
            }
            Observation::JoinedLate(time) => {
                self.advance(time);
                self.shared.is_attached_late = self.shared.is_live;
                self.for_each_property(&mut |property, shared| property.join_late(shared));
            }
            // The source's own times play no part then.
            Observation::GapOpened(_, gap) if gap.scope == Scope::Time && clock.is_simulated() => {}
            Observation::GapOpened(time, gap) => {
                self.advance(time);
                self.open_gap(gap);
            }
            Observation::GapClosed { time, id, missed } => {
                self.advance(time);
                self.close_gap(id, missed);
            }
            Observation::ClockOffset(nanos) => clock.set_offset(nanos),
            Observation::SimulatedTime(is_simulated) => clock.graph_simulates(is_simulated),
        }
        for family in &mut self.families {
            family.observe(observation, &mut self.shared.notices);
        }
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        let (properties, shared) = (&mut self.properties, &mut self.shared);
        if shared.is_live || !self.families.is_empty() || rows.event.origin != Origin::Seen {
            return 0;
        }
        let times = self.timekeeper.uneventful(rows.times(), properties, shared);
        let reach = |time, shared: &mut Shared| {
            self.timekeeper.review.reached = time;
            shared.set_time(time);
        };
        properties.skim((rows, times), shared, reach).unwrap_or(0)
    }
}
