//! The properties that run. Those that start together share an engine, so a later
//! one starts, and an earlier one stops, without a touch to the state of the rest.

mod calm;
mod change;
mod group;
mod history;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub use calm::CalmReview;
use change::PendingChange;
pub use change::{Change, Edit};
use group::Group;
pub use group::Member;
use history::History;
pub use history::{DROPPED_OBLIGATION, Ending};
use rosmon_engine::{
    ClockChoice, Cut, Engine, Misfit, Notice, PropertySummary, Status, TooLarge, Unrestorable,
};
use rosmon_event::{Demand, Glob, Observation, Observer, Rows, Time};
use rosmon_node::Outlet;
use rosmon_report::{Episodes, Window};
use rosmon_spec::{Protection, Scenario};
use rosmon_topology::SourceState;

/// How much is remembered of episodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Memory {
    Nothing,
    Alerts,
    Steps,
    /// Also each property's values throughout.
    Traces,
}

/// All that is to run.
#[derive(Clone, Default)]
pub struct ScenarioSet {
    pub scenarios: Vec<Scenario>,
    /// A name and a text for each of the first scenarios. The others are built in.
    pub texts: Vec<(String, String)>,
    /// What their handlers send to, if they are to run.
    pub outlets: Vec<Arc<Outlet>>,
}

impl ScenarioSet {
    /// One for each scenario, and empty for one that is built in.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.texts.iter().map(|(name, _)| name.clone()).collect();
        names.resize(self.scenarios.len(), String::new());
        names
    }

    pub fn protections(&self) -> Vec<Protection> {
        self.scenarios
            .iter()
            .flat_map(|it| it.gate.iter().cloned())
            .collect()
    }

    /// Those that `exec` handlers name.
    pub fn programs(&self) -> BTreeSet<&str> {
        let properties = self.scenarios.iter().flat_map(|it| &it.properties);
        let commands = properties
            .flat_map(|it| &it.handlers)
            .flat_map(|it| &it.commands);
        commands
            .filter_map(|it| Some(it.first()?.as_str()))
            .collect()
    }
}

pub struct Settings {
    pub clock: ClockChoice,
    pub memory: Memory,
    /// Each with the name of the property that gets it, if that starts later.
    pub exceptions: Vec<(String, Glob)>,
    /// A property whose premise never held ends unchecked.
    pub requires_trigger: bool,
}

impl Settings {
    fn group(&self, names: &[String], scenarios: &[Scenario]) -> Result<Group, TooLarge> {
        Group::new(names, scenarios, self.clock, self.memory)
    }
}

pub struct EngineSet {
    settings: Settings,
    groups: Vec<Group>,
    demand: Demand,
    is_demand_stale: bool,
    /// The source has not been told which messages are calm under the present demand.
    is_calm_stale: bool,
    waiting: VecDeque<Change>,
    pending: Option<PendingChange>,
    source: SourceState,
    history: History,
    /// Of each running scenario but the built-in ones, by its name.
    pub texts: BTreeMap<String, String>,
    pub episodes: Option<Episodes>,
    pub output: Output,
}

/// What the engines have said, and has yet to be taken.
#[derive(Default)]
pub struct Output {
    pub notices: Vec<Notice>,
    pub cuts: Vec<Cut>,
}

impl EngineSet {
    pub fn new(set: &ScenarioSet, settings: Settings) -> Result<Self, TooLarge> {
        let group = settings.group(&set.names(), &set.scenarios)?;
        Ok(Self {
            demand: group.engine.demand().clone(),
            groups: vec![group],
            is_demand_stale: false,
            is_calm_stale: true,
            waiting: VecDeque::new(),
            pending: None,
            source: SourceState::default(),
            history: History::default(),
            texts: set.texts.iter().cloned().collect(),
            episodes: (settings.memory > Memory::Nothing).then(Episodes::default),
            output: Output::default(),
            settings,
        })
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    fn gather_demand(&mut self) {
        (self.demand, self.is_calm_stale) = (Demand::default(), true);
        let pending = self.pending.as_mut().and_then(|it| it.group.as_mut());
        for group in self
            .groups
            .iter_mut()
            .chain(pending)
            .filter(|it| !it.has_ended())
        {
            group.first_field = self.demand.fields.len();
            self.demand.append(group.engine.demand());
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        if let Observation::ForNewcomers(observation) = observation {
            return self.catch_up(*observation);
        }
        self.source.follow(observation);
        for group in &mut self.groups {
            group.observe(observation, self.episodes.as_mut(), &mut self.output);
        }
    }

    /// Only where one engine runs, and no steps are remembered for a report.
    pub fn skim(&mut self, rows: Rows<'_>) -> usize {
        match &mut self.groups[..] {
            [group] if self.episodes.is_none() && !group.has_ended() && group.first_field == 0 => {
                group.engine.skim(rows)
            }
            _ => 0,
        }
    }

    /// For the properties that are about to read a recording.
    pub fn restore(&mut self, state: &[u8]) -> Option<Result<(), Unrestorable>> {
        Some(self.groups.last_mut()?.engine.restore(state))
    }

    /// The input has ended for those that run now.
    pub fn end(&mut self) {
        for group in &mut self.groups {
            group.end(self.episodes.as_mut(), &mut self.output);
        }
        self.episodes.iter_mut().for_each(Episodes::recall_former);
    }

    /// For the next run of a recording.
    pub fn start_over(&mut self) {
        for group in self.groups.iter_mut().filter(|it| !it.has_ended()) {
            group.end(self.episodes.as_mut(), &mut self.output);
            group.start_over();
            for member in &group.members {
                (self.episodes.iter_mut()).for_each(|it| it.set_aside(&member.property.name));
            }
        }
        self.episodes
            .iter_mut()
            .for_each(|it| it.timeline.end_run());
    }

    /// Whether there was anything to check.
    pub fn has_found_graph(&self) -> bool {
        self.groups.is_empty() || self.groups.iter().any(|it| it.engine.has_found_graph())
    }

    /// How the whole run stands, with what properties found before they were replaced or stopped.
    pub fn endings(&self) -> Vec<Ending> {
        let running = self.standings();
        let mut endings = Vec::from_iter(running.map(|(it, own)| (it.property.text.clone(), own)));
        self.history.complete(&mut endings);
        for (_, it) in endings
            .iter_mut()
            .filter(|_| self.settings.requires_trigger)
        {
            if it.was_never_triggered() && matches!(it.status, Status::Ok | Status::Pending) {
                it.status = Status::Unchecked;
                it.unchecked_reason = Some("never triggered: its premise never held".to_owned());
            }
        }
        endings
    }

    /// By the clock that notices are stamped with.
    pub fn now(&self) -> Option<Time> {
        Some(self.groups.first()?.engine.now())
    }

    /// The one in which the property runs.
    pub fn engine_of(&self, property: &str) -> Option<&Engine> {
        Some(&self.groups.iter().find(|it| it.runs(property))?.engine)
    }

    /// Whether it has a `@recovered:` or a `@blind:`.
    pub fn reacts(&self, property: &str) -> bool {
        self.groups.iter().any(|it| it.reacting.contains(property))
    }

    /// How soon a verdict may come with no event.
    pub fn time_to_deadline(&self) -> Duration {
        let each = self.groups.iter().map(|it| it.engine.time_to_deadline());
        each.fold(Duration::MAX, Duration::min)
    }

    pub fn clock(&self) -> ClockChoice {
        self.settings.clock
    }

    /// Once the input has ended.
    pub fn misfits(&self) -> impl Iterator<Item = Misfit> {
        self.groups.iter().flat_map(|it| it.engine.misfits())
    }

    pub fn windows(&self) -> impl Iterator<Item = &Window> {
        self.groups.iter().flat_map(|it| &it.windows)
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        let members = self.groups.iter().flat_map(|group| &group.members);
        members.filter(|it| !it.is_retired)
    }

    pub fn standings(&self) -> impl Iterator<Item = (&Member, PropertySummary)> {
        self.groups.iter().flat_map(Group::standings)
    }
}
