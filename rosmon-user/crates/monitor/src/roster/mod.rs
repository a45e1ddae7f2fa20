//! The properties that run. Those that start together share an engine, so a later
//! one starts, and an earlier one stops, without a touch to the state of the rest.

mod backdrop;
mod change;
mod history;
mod lane;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use backdrop::Backdrop;
use change::Joining;
pub use change::{Change, Edit};
pub use history::Ending;
use history::History;
use lane::Lane;
pub use lane::Member;
use rosmon_engine::{ClockChoice, Notice, PropertySummary, TooLarge, Unrestorable};
use rosmon_event::{Demand, Glob, Observation, Time};
use rosmon_report::Episodes;
use rosmon_spec::Scenario;

/// How much is remembered of episodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Memory {
    Nothing,
    Alerts,
    Steps,
}

/// All that is to run.
#[derive(Clone)]
pub struct Lineup {
    pub scenarios: Vec<Scenario>,
    /// A name and a text for each of the first scenarios. The others are built in.
    pub texts: Vec<(String, String)>,
}

impl Lineup {
    /// One for each scenario, and empty for one that is built in.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.texts.iter().map(|(name, _)| name.clone()).collect();
        names.resize(self.scenarios.len(), String::new());
        names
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
}

impl Settings {
    fn lane(&self, names: &[String], scenarios: &[Scenario]) -> Result<Lane, TooLarge> {
        Lane::new(names, scenarios, self.clock, self.memory == Memory::Steps)
    }
}

pub struct Roster {
    settings: Settings,
    lanes: Vec<Lane>,
    demand: Demand,
    is_demand_stale: bool,
    waiting: VecDeque<Change>,
    joining: Option<Joining>,
    backdrop: Backdrop,
    history: History,
    /// Of each running scenario but the built-in ones, by its name.
    pub texts: BTreeMap<String, String>,
    pub episodes: Option<Episodes>,
    /// Those that have yet to be taken.
    pub notices: Vec<Notice>,
}

impl Roster {
    pub fn new(lineup: &Lineup, settings: Settings) -> Result<Self, TooLarge> {
        let lane = settings.lane(&lineup.names(), &lineup.scenarios)?;
        Ok(Self {
            demand: lane.engine.demand().clone(),
            lanes: vec![lane],
            is_demand_stale: false,
            waiting: VecDeque::new(),
            joining: None,
            backdrop: Backdrop::default(),
            history: History::default(),
            texts: lineup.texts.iter().cloned().collect(),
            episodes: (settings.memory > Memory::Nothing).then(Episodes::default),
            notices: Vec::new(),
            settings,
        })
    }

    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    fn gather_demand(&mut self) {
        self.demand = Demand::default();
        let joining = self.joining.as_mut().and_then(|it| it.lane.as_mut());
        for lane in self
            .lanes
            .iter_mut()
            .chain(joining)
            .filter(|it| !it.has_ended())
        {
            lane.first_field = self.demand.fields.len();
            self.demand.append(lane.engine.demand());
        }
    }

    pub fn observe(&mut self, observation: Observation<'_>) {
        self.backdrop.follow(observation);
        for lane in &mut self.lanes {
            lane.observe(observation, self.episodes.as_mut(), &mut self.notices);
        }
    }

    /// For the properties that are about to read a recording.
    pub fn restore(&mut self, state: &[u8]) -> Option<Result<(), Unrestorable>> {
        Some(self.lanes.last_mut()?.engine.restore(state))
    }

    /// The input has ended for those that run now.
    pub fn end(&mut self) {
        for lane in &mut self.lanes {
            lane.end(self.episodes.as_mut(), &mut self.notices);
        }
        self.episodes.iter_mut().for_each(Episodes::recall_former);
    }

    /// For the next run of a recording.
    pub fn start_over(&mut self) {
        for lane in self.lanes.iter_mut().filter(|it| !it.has_ended()) {
            lane.end(self.episodes.as_mut(), &mut self.notices);
            lane.start_over();
            for member in &lane.members {
                (self.episodes.iter_mut()).for_each(|it| it.set_aside(&member.property.name));
            }
        }
    }

    /// Whether there was anything to check.
    pub fn has_found_graph(&self) -> bool {
        self.lanes.is_empty() || self.lanes.iter().any(|it| it.engine.has_found_graph())
    }

    /// How the whole run stands, with what properties found before they were replaced or stopped.
    pub fn endings(&self) -> Vec<Ending> {
        let running = self.standings();
        let mut endings = Vec::from_iter(running.map(|(it, own)| (it.property.text.clone(), own)));
        self.history.complete(&mut endings);
        endings
    }

    /// By the clock that notices are stamped with.
    pub fn now(&self) -> Option<Time> {
        Some(self.lanes.first()?.engine.now())
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        let members = self.lanes.iter().flat_map(|lane| &lane.members);
        members.filter(|it| !it.is_retired)
    }

    pub fn standings(&self) -> impl Iterator<Item = (&Member, PropertySummary)> {
        self.lanes.iter().flat_map(Lane::standings)
    }
}
