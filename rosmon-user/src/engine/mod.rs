//! Scenarios to automata: events in, verdicts out.

mod belief;
mod episode;
mod expression;
mod logic;
mod notice;
mod property;
mod routes;
mod sight;
#[cfg(test)]
mod tests;
mod triggers;
mod variables;
mod wording;

use std::time::Duration;

use notice::Notices;
pub use notice::{Alert, News, Notice, PropertySummary, Status};
use property::RunningProperty;
use routes::Routes;
use variables::{Slot, Variables};

use crate::event::{Demand, Event, Gap, GapId, NameMap, Observation, Observer, Time};
use crate::spec::Scenario;

pub struct Engine {
    properties: Vec<RunningProperty>,
    variables: Variables,
    demand: Demand,
    routes: Routes,
    /// The open gaps, with the variables that each hides.
    gaps: NameMap<GapId, Vec<Slot>>,
    now: Time,
    /// No property has a deadline before this.
    next_deadline: Time,
    notices: Notices,
}

impl Engine {
    pub fn new(scenarios: &[Scenario]) -> Self {
        let mut variables = Variables::default();
        let properties: Vec<_> = scenarios
            .iter()
            .flat_map(|scenario| &scenario.properties)
            .map(|property| RunningProperty::compile(property, &mut variables))
            .collect();
        let mut demand = Demand {
            fields: variables.fields().to_vec(),
            ..Demand::default()
        };
        for topics in properties.iter().flat_map(|it| it.triggers.traffic()) {
            if !demand.traffic.contains(topics) {
                demand.traffic.push(topics.clone());
            }
        }
        Self {
            properties,
            variables,
            demand,
            routes: Routes::default(),
            gaps: NameMap::default(),
            now: Time::default(),
            next_deadline: Time::MAX,
            notices: Notices::default(),
        }
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    /// What there is to tell since the last call, oldest first.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.notices.0.sort_by_key(|notice| notice.time);
        std::mem::take(&mut self.notices.0)
    }

    /// Ends the input. It may leave last notices to take.
    pub fn finish(&mut self) -> Vec<PropertySummary> {
        let properties = self.properties.iter_mut();
        properties
            .map(|property| property.finish(self.now, &mut self.notices))
            .collect()
    }

    /// An event exactly at a deadline is in time, so only earlier ones pass.
    fn advance(&mut self, now: Time) {
        self.now = now;
        if self.next_deadline < now {
            let passed = now - Duration::from_nanos(1);
            self.for_each_property(|property, _, notices| property.advance(passed, notices));
        }
    }

    fn for_each_property(&mut self, act: impl Fn(&mut RunningProperty, &Variables, &mut Notices)) {
        self.next_deadline = Time::MAX;
        for property in &mut self.properties {
            act(property, &self.variables, &mut self.notices);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    fn step(&mut self, event: &Event<'_>) {
        let route = self.routes.of(event, &self.properties, &self.variables);
        for &slot in &route.updates {
            self.variables.update(slot, event.message);
        }
        for (index, events) in &route.steps {
            let property = &mut self.properties[*index];
            property.step(event, events, &self.variables, &mut self.notices);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
        if !self.gaps.is_empty() {
            for &slot in &route.updates {
                self.variables.forget_if_hidden(slot);
            }
            for (index, _) in &route.steps {
                self.properties[*index].allow_for_gaps(&self.variables);
            }
        }
    }

    fn open_gap(&mut self, time: Time, gap: &Gap) {
        if !self.gaps.contains_key(&gap.id) {
            self.gaps.insert(gap.id, self.variables.hide(&gap.scope));
            self.for_each_property(|it, variables, out| it.open_gap(time, gap, variables, out));
        }
    }

    fn close_gap(&mut self, time: Time, id: GapId, missed: bool) {
        if let Some(hidden) = self.gaps.remove(&id) {
            self.variables.reveal(&hidden);
            self.for_each_property(|it, _, out| it.close_gap(time, id, missed, out));
        }
    }
}

impl Observer for Engine {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) => {
                self.advance(event.time);
                self.step(&event);
            }
            Observation::Tick(time) | Observation::Ready(time) => self.advance(time),
            Observation::JoinedLate(time) => {
                self.advance(time);
                self.for_each_property(|property, _, _| property.join_late());
            }
            Observation::GapOpened(time, gap) => {
                self.advance(time);
                self.open_gap(time, gap);
            }
            Observation::GapClosed { time, id, missed } => {
                self.advance(time);
                self.close_gap(time, id, missed);
            }
            Observation::ClockOffset(_) => {}
        }
    }
}
