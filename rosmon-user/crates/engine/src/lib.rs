//! Scenarios to automata: events in, verdicts out.
#![forbid(unsafe_code)]

mod belief;
mod binding;
mod blame;
mod budget;
mod checkpoint;
mod clock;
mod episode;
mod explanation;
mod expression;
mod gauges;
mod inspect;
mod instances;
mod logic;
mod notice;
mod presence;
mod property;
mod reasons;
mod review;
mod routes;
mod sight;
#[cfg(test)]
mod tests;
mod triggers;
mod variables;
mod wording;

use std::time::Duration;

pub use belief::Belief;
pub use checkpoint::Unrestorable;
use checkpoint::{Identity, Lineup};
pub use clock::ClockChoice;
use clock::{Clock, Motion, Stall};
pub use explanation::{AlertCause, Explanation};
pub use gauges::{Gauge, Gauges, MAX_GAUGES};
pub use inspect::Compiled;
pub use instances::{MAX_INSTANCES, limit_instance_memory};
pub use logic::{Letter, Monitor, Ruling, Standing};
pub use notice::{Alert, News, Notice, PropertySummary, Status};
use presence::Presence;
use property::{RunningProperty, Shared};
use review::Review;
use rosmon_event::{
    Demand, Event, EventKind, Gap, GapId, Observation, Observer, Origin, Scope, Subject, Time,
};
use rosmon_spec::{Property, Scenario, Span};
use routes::Routes;
pub use variables::MAX_SAMPLES;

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
    RunningProperty::compile(property, &mut Shared::default().variables).map(drop)
}

pub struct Engine {
    properties: Vec<RunningProperty>,
    shared: Shared,
    demand: Demand,
    routes: Routes,
    clock: Clock,
    has_started: bool,
    review: Review,
    /// No property has a deadline before this.
    next_deadline: Time,
    /// The indices of the properties that have a polled test.
    polled: Vec<usize>,
    identity: Identity,
}

impl Engine {
    pub fn new(scenarios: &[Scenario]) -> Result<Self, TooLarge> {
        Self::with_clock(scenarios, ClockChoice::default())
    }

    pub fn with_clock(scenarios: &[Scenario], clock: ClockChoice) -> Result<Self, TooLarge> {
        let (mut shared, mut properties) = (Shared::default(), Vec::new());
        let lineup = Lineup::of(scenarios);
        for entry in &lineup.entries {
            let compiled = RunningProperty::compile(entry.property, &mut shared.variables);
            properties.push(compiled.map_err(|reason| TooLarge {
                scenario: entry.scenario,
                property: entry.property.name.clone(),
                span: entry.property.span,
                reason,
            })?);
        }
        let mut identity = lineup.identity(&properties, &shared.variables, clock);
        let mut properties: Vec<_> = lineup.entries.iter().zip(properties).collect();
        for (entry, running) in &mut properties {
            running.compile_handlers(entry.property, &mut shared.variables);
        }
        identity.slots_with_handlers = shared.variables.extent().slots;
        properties.sort_by_key(|(entry, _)| entry.position);
        let properties = properties.into_iter().map(|(_, it)| it).collect();
        Ok(Self {
            identity,
            ..Self::assemble(properties, shared, clock)
        })
    }

    fn assemble(properties: Vec<RunningProperty>, mut shared: Shared, clock: ClockChoice) -> Self {
        shared.presence = Presence::of(properties.iter().flat_map(RunningProperty::names));
        let mut demand = Demand {
            fields: shared.variables.fields().to_vec(),
            reads_actors: properties.iter().any(RunningProperty::reads_actors),
            ..Demand::default()
        };
        let stepping = properties.iter().flat_map(|it| it.triggers.wanted());
        for events in stepping.chain(shared.variables.wanted()) {
            if !demand.events.contains(&events) {
                demand.events.push(events);
            }
        }
        let is_time_read =
            shared.variables.reads_time() || properties.iter().any(RunningProperty::is_timed);
        Self {
            clock: Clock::new(clock, is_time_read, &mut demand),
            polled: (0..properties.len())
                .filter(|&it| properties[it].is_polled(&shared))
                .collect(),
            properties,
            shared,
            demand,
            routes: Routes::default(),
            has_started: false,
            review: Review::default(),
            next_deadline: Time::MAX,
            identity: Identity::default(),
        }
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    /// What there is to tell since the last call, oldest first.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.shared.notices.0.sort_by_key(|notice| notice.time);
        std::mem::take(&mut self.shared.notices.0)
    }

    pub fn has_notices(&self) -> bool {
        !self.shared.notices.0.is_empty()
    }

    /// How each property stands so far.
    pub fn summaries(&self) -> Vec<PropertySummary> {
        let properties = self.properties.iter();
        properties.map(|it| it.summary(&self.shared)).collect()
    }

    /// Whether an event came, or a live master answered.
    pub fn has_found_graph(&self) -> bool {
        let shared = &self.shared;
        let sees_nothing = shared.gaps.values().any(|it| *it == Scope::Everything);
        shared.presence.has_input || shared.is_attached_late && !sees_nothing
    }

    /// Ends the input. It may leave last notices to take.
    pub fn finish(&mut self) -> Vec<PropertySummary> {
        let never_heard = self.clock.is_missing().then_some(Stall::NeverHeard);
        self.note_stall(never_heard.or(self.clock.stall(self.review.reached)));
        self.for_each_property(RunningProperty::end_jumps);
        self.shared.presence.suggest();
        self.shared.has_ended = true;
        let properties = self.properties.iter_mut();
        properties
            .map(|property| property.finish(&mut self.shared))
            .collect()
    }

    /// Moves time on to where the source has come.
    #[inline]
    fn advance(&mut self, time: Time, event: Option<&Event<'_>>) {
        self.review.reached = time;
        let is_plain = self.has_started && !self.shared.lacks_time;
        let motion = self.clock.read(time, event);
        if !self.polled.is_empty()
            && is_plain
            && let (Motion::To(now), Some(event)) = (&motion, event)
        {
            self.poll_before(event, *now);
        }
        match motion {
            Motion::To(now) if is_plain && now <= self.next_deadline => self.set_time(now),
            motion => self.follow(motion),
        }
        if time >= self.review.next {
            self.review();
        }
    }

    #[inline(never)]
    fn poll_before(&mut self, event: &Event<'_>, now: Time) {
        let instant = now - Duration::from_nanos(1);
        if instant < self.shared.now {
            return;
        }
        self.pass_deadlines_before(instant);
        for &index in &self.polled {
            let property = &mut self.properties[index];
            property.look_before(event, instant);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    #[inline(never)]
    fn follow(&mut self, motion: Motion) {
        match motion {
            Motion::To(now) | Motion::Jump(now) if !self.has_started => {
                self.has_started = true;
                self.shared.now = now;
                self.start_silences();
            }
            Motion::To(now) => {
                self.check_time_runs();
                return self.pass_deadlines_before(now);
            }
            Motion::Jump(now) => self.jump(now),
        }
        self.review.was_simulated = self.clock.is_simulated();
        self.check_time_runs();
    }

    fn start_silences(&mut self) {
        self.shared.variables.start(self.shared.now);
        self.for_each_property(|property, shared| _ = property.note_tests(shared));
    }

    /// An event exactly at a deadline is in time, so only earlier ones pass.
    fn pass_deadlines_before(&mut self, now: Time) {
        while self.next_deadline.max(self.shared.now) < now {
            self.set_time(self.next_deadline);
            self.for_each_property(|property, shared| {
                if property.deadline() <= shared.now {
                    property.wake(true, shared);
                }
            });
        }
        self.set_time(now);
    }

    #[inline]
    fn set_time(&mut self, now: Time) {
        self.shared.now = self.shared.now.max(now);
        self.shared.variables.set_time(self.shared.now);
    }

    fn for_each_property(&mut self, act: impl Fn(&mut RunningProperty, &mut Shared)) {
        self.next_deadline = Time::MAX;
        for property in &mut self.properties {
            act(property, &mut self.shared);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    fn step(&mut self, event: &Event<'_>) {
        let shared = &mut self.shared;
        // Each message is received too, which few rules ask about.
        if event.kind == EventKind::Receive
            && !self
                .routes
                .leads_from_receive(&self.properties, &shared.variables)
        {
            return shared.variables.update(&[], event);
        }
        let route = self.routes.of(event, &self.properties, &shared.variables);
        // A parameter that is told again has its value back. Nothing else is news to a variable.
        let is_of_param = event.kind.subject() == Some(Subject::Param);
        let updates = if event.origin == Origin::Recap && !is_of_param {
            &[][..]
        } else {
            &route.updates
        };
        let is_in_gap = !shared.gaps.is_empty();
        if is_in_gap {
            route
                .steps
                .iter()
                .for_each(|(index, _)| self.properties[*index].allow_for_gaps(shared));
        }
        shared.variables.update(updates, event);
        // This one only says that a parameter is not set: nobody need have deleted it.
        let has_happened = (event.origin, event.kind) != (Origin::Recap, EventKind::DeleteParam);
        for (index, plan) in route.steps.iter().filter(|_| has_happened) {
            self.properties[*index].step(event, plan, shared);
        }
        if is_in_gap {
            updates
                .iter()
                .for_each(|&slot| shared.variables.forget_if_hidden(slot));
        }
        for (index, _) in &route.steps {
            let property = &mut self.properties[*index];
            property.allow_for_gaps(shared);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    fn open_gap(&mut self, gap: &Gap) {
        if !self.shared.gaps.contains_key(&gap.id) {
            let scope = if self.clock.is_hidden_by(&gap.scope) {
                &Scope::Everything
            } else {
                &gap.scope
            };
            self.for_each_property(RunningProperty::allow_for_gaps);
            self.shared.variables.hide(scope);
            if gap.scope == Scope::Everything {
                self.shared.blackout = Some(gap.reason.clone());
            }
            self.shared.gaps.insert(gap.id, scope.clone());
            self.for_each_property(|property, shared| property.open_gap(gap, scope, shared));
        }
    }

    fn close_gap(&mut self, id: GapId, missed: bool) {
        if let Some(scope) = self.shared.gaps.remove(&id) {
            if missed && scope == Scope::Everything {
                self.clock.note_loss(self.review.reached);
            }
            self.for_each_property(RunningProperty::allow_for_gaps);
            self.shared.variables.reveal(&scope);
            self.for_each_property(|property, shared| property.close_gap(id, missed, shared));
        }
    }
}

impl Observer for Engine {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) => {
                self.advance(event.time, Some(&event));
                self.shared.presence.note_event(&event);
                if self.shared.is_attaching {
                    self.note_publisher(&event);
                }
                self.step(&event);
            }
            Observation::Listed(kind, name) => self.shared.presence.note(kind, name),
            Observation::Tick(time) => self.advance(time, None),
            Observation::ForNewcomers(_) => {}
            Observation::Attaching => {
                self.shared.is_attaching = true;
                (self.shared.is_live, self.clock.is_live) = (true, true);
                self.await_streams();
                self.shared.variables.await_params();
            }
            Observation::Ready(time) => {
                self.advance(time, None);
                self.shared.is_attaching = false;
                let unset = self.shared.variables.stop_awaiting_params();
                self.start_silences();
                self.for_each_property(|property, shared| property.judge_without(&unset, shared));
                self.start_reviews();
            }
            Observation::JoinedLate(time) => {
                self.advance(time, None);
                self.shared.is_attached_late = self.shared.is_live;
                self.for_each_property(|property, shared| property.join_late(shared));
            }
            // The source's own times play no part then.
            Observation::GapOpened(_, gap)
                if gap.scope == Scope::Time && self.clock.is_simulated() => {}
            Observation::GapOpened(time, gap) => {
                self.advance(time, None);
                self.open_gap(gap);
            }
            Observation::GapClosed { time, id, missed } => {
                self.advance(time, None);
                self.close_gap(id, missed);
            }
            Observation::ClockOffset(nanos) => self.clock.set_offset(nanos),
            Observation::SimulatedTime(is_simulated) => self.clock.graph_simulates(is_simulated),
        }
    }
}
