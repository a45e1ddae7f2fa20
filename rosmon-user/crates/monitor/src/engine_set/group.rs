//! An engine, and the properties that started with it.

use std::collections::HashSet;
use std::time::Duration;

use rosmon_engine::{ClockChoice, Engine, News, PropertySummary, TooLarge};
use rosmon_event::{Column, Event, FieldId, Graphs, Message, Observation, Observer, Time, Value};
use rosmon_report::{Episodes, SAMPLE_PERIOD, Window};
use rosmon_spec::{Property, Scenario, guarded_by};

use super::history::merge;
use super::{Memory, Output};

/// Between two observations.
const MAX_FILLING_TICKS: usize = 4096;

pub struct Member {
    /// The name of its scenario, which is empty for a guard.
    pub scenario: String,
    pub property: Property,
    /// It was stopped or replaced. It steps on, unheard, for as long as its engine runs.
    pub is_retired: bool,
}

impl Member {
    /// A guard of the other ROS has nothing to check.
    fn is_left_out(&self, graphs: Graphs) -> bool {
        let name = self.property.name.trim_start_matches("guard:");
        self.scenario.is_empty() && !guarded_by(name).overlaps(graphs)
    }
}

pub struct Group {
    pub engine: Engine,
    /// In the engine's order.
    pub members: Vec<Member>,
    /// Where its fields begin in the demand of all groups.
    pub first_field: usize,
    /// The properties that have a `@recovered:` or a `@blind:`.
    pub reacting: HashSet<String>,
    pub windows: Vec<Window>,
    memory: Memory,
    /// A value in one of the windows changes between events.
    drifts: bool,
    /// The source's time of the latest event or tick, if anything drifts.
    reached: Option<Time>,
    graphs: Graphs,
    /// Once its input has ended.
    final_summaries: Option<Vec<PropertySummary>>,
    /// What it is built from, and how the earlier runs of a recording ended.
    scenarios: Vec<Scenario>,
    clock: ClockChoice,
    earlier_runs: Vec<PropertySummary>,
}

impl Group {
    pub fn new(
        names: &[String],
        scenarios: &[Scenario],
        clock: ClockChoice,
        memory: Memory,
    ) -> Result<Self, TooLarge> {
        let mut engine = Engine::with_clock(scenarios, clock)?;
        let mut members = Vec::new();
        for (name, scenario) in names.iter().zip(scenarios) {
            members.extend(scenario.properties.iter().map(|property| Member {
                scenario: name.clone(),
                property: property.clone(),
                is_retired: false,
            }));
        }
        let drawn = members.iter().filter(|_| memory >= Memory::Steps);
        let windows = Vec::from_iter(
            drawn.map(|it| Window::new(&it.property, &mut engine, memory == Memory::Traces)),
        );
        let properties = members.iter().map(|it| &it.property);
        let reacting =
            properties.filter(|it| it.handlers.iter().any(|it| !it.occasion.is_verdict()));
        Ok(Self {
            reacting: reacting.map(|it| it.name.clone()).collect(),
            drifts: windows.iter().any(|it| it.gauges.drifts),
            windows,
            memory,
            reached: None,
            engine,
            members,
            first_field: 0,
            graphs: Graphs::default(),
            final_summaries: None,
            scenarios: scenarios.to_vec(),
            clock,
            earlier_runs: Vec::new(),
        })
    }

    /// Once it has ended: begins again with a new engine, and keeps the counts.
    pub fn start_over(&mut self) {
        self.earlier_runs = self.summaries();
        self.engine = Engine::with_clock(&self.scenarios, self.clock).expect("it compiled before");
        for (window, member) in self.windows.iter_mut().zip(&self.members) {
            *window = Window::new(
                &member.property,
                &mut self.engine,
                self.memory == Memory::Traces,
            );
            window.is_closed = member.is_retired;
        }
        (self.final_summaries, self.graphs, self.reached) = (None, Graphs::default(), None);
    }

    fn summaries(&self) -> Vec<PropertySummary> {
        let own = self.final_summaries.clone();
        let mut summaries = own.unwrap_or_else(|| self.engine.summaries());
        for (earlier, later) in self.earlier_runs.iter().zip(&mut summaries) {
            merge(earlier, later);
        }
        summaries
    }

    pub fn has_ended(&self) -> bool {
        self.final_summaries.is_some()
    }

    pub fn observe(
        &mut self,
        observation: Observation<'_>,
        mut episodes: Option<&mut Episodes>,
        output: &mut Output,
    ) {
        if self.has_ended() {
            return;
        }
        if self.drifts
            && let Observation::Event(Event { time, .. }) | Observation::Tick(time) = observation
        {
            self.fill_until(time, episodes.as_deref_mut(), output);
        }
        match observation {
            Observation::Graphs(graphs) => self.graphs = graphs,
            Observation::Event(
                event @ Event {
                    message: Some(message),
                    ..
                },
            ) if self.first_field > 0 => {
                let message = Some(&Shifted(message, self.first_field) as &dyn Message);
                self.engine
                    .observe(Observation::Event(Event { message, ..event }));
            }
            _ => self.engine.observe(observation),
        }
        if episodes.is_none() && !self.engine.has_notices() {
            return;
        }
        let event = match &observation {
            Observation::Event(event) => Some(event),
            _ => None,
        };
        self.forward_notices(event, episodes, output);
    }

    /// A recording has no ticks, so a rate would seem to stand still through a silence. These come
    /// just after each deadline too, for the plots to show what was judged.
    #[inline(never)]
    fn fill_until(&mut self, time: Time, mut episodes: Option<&mut Episodes>, output: &mut Output) {
        let mut reached = self.reached.replace(time).unwrap_or(time);
        let start = reached;
        for _ in 0..MAX_FILLING_TICKS {
            let period = SAMPLE_PERIOD.max(reached.since(start) / 8);
            reached =
                reached + period.min(self.engine.time_to_deadline()) + Duration::from_nanos(1);
            if reached >= time {
                return;
            }
            self.engine.observe(Observation::Tick(reached));
            self.forward_notices(None, episodes.as_deref_mut(), output);
        }
    }

    pub fn end(&mut self, episodes: Option<&mut Episodes>, output: &mut Output) {
        if !self.has_ended() {
            self.final_summaries = Some(self.engine.finish());
            self.forward_notices(None, episodes, output);
        }
    }

    fn forward_notices(
        &mut self,
        event: Option<&Event<'_>>,
        episodes: Option<&mut Episodes>,
        output: &mut Output,
    ) {
        let mut own = self.engine.take_notices();
        own.retain_mut(|notice| self.keep_active(&mut notice.news));
        if let Some(episodes) = episodes {
            episodes.follow(&mut self.engine, &mut self.windows, event, &own);
        }
        output.notices.append(&mut own);
        let cuts = self.engine.take_cuts().into_iter();
        output
            .cuts
            .extend(cuts.filter(|it| self.runs(&it.property)));
    }

    /// Takes the properties that are retired or left out from the news, and says whether any is left.
    fn keep_active(&self, news: &mut News) -> bool {
        let is_active = |name: &String| {
            let mut retired = self.members.iter().filter(|it| it.is_retired);
            retired.all(|it| it.property.name != *name)
        };
        let is_left_out = |name: &String| {
            let mut guards = self.members.iter().filter(|it| it.is_left_out(self.graphs));
            guards.any(|it| it.property.name == *name)
        };
        match news {
            News::Violation(alert) => is_active(&alert.property),
            News::Recovered { property, .. } | News::Finished { property, .. } => {
                is_active(property)
            }
            News::Blind { properties, .. }
            | News::Sighted { properties }
            | News::Unchecked { properties, .. }
            | News::Checked { properties } => {
                properties.retain(|name| is_active(name) && !is_left_out(name));
                !properties.is_empty()
            }
        }
    }

    pub fn runs(&self, property: &str) -> bool {
        !self.has_ended()
            && self
                .members
                .iter()
                .any(|it| !it.is_retired && it.property.name == property)
    }

    pub fn retire(&mut self, is_leaving: impl Fn(&Member) -> bool) {
        for (index, member) in self.members.iter_mut().enumerate() {
            member.is_retired |= is_leaving(member);
            if let Some(window) = self.windows.get_mut(index) {
                window.is_closed = member.is_retired;
            }
        }
    }

    /// How each property stands that is neither retired nor left out.
    pub fn standings(&self) -> impl Iterator<Item = (&Member, PropertySummary)> {
        self.members
            .iter()
            .zip(self.summaries())
            .filter(|(it, _)| !it.is_retired)
            .filter(|(it, own)| !it.is_left_out(self.graphs) || own.violations > 0)
            .map(|(member, mut summary)| {
                summary.is_built_in = member.scenario.is_empty();
                (member, summary)
            })
    }
}

/// A message whose fields are numbered from further on.
struct Shifted<'a>(&'a dyn Message, usize);

impl Message for Shifted<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        self.0.field(FieldId(field.0 + self.1))
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        self.0.read_column(FieldId(field.0 + self.1), column);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        self.0.write_json(out)
    }
}
