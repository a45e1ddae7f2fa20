//! Starting, replacing and stopping scenarios while the others run.

use std::collections::HashMap;

use rosmon_engine::{News, Notice, PropertySummary};
use rosmon_event::{DemandChange, Event, Observation, Origin, Time};
use rosmon_spec::{Property, Scenario, Span};

use super::history::DROPPED_OBLIGATION;
use super::{EngineSet, Group, Member, ScenarioSet};

const MAX_WAITING: usize = 8;
const MAX_SCENARIOS: usize = 64;
const MAX_PROPERTIES: usize = 1000;

pub enum Edit {
    One {
        name: String,
        /// With its text. `None` stops the scenario.
        scenario: Option<(Scenario, String)>,
    },
    /// Whatever it lacks is stopped.
    All(ScenarioSet),
}

/// The properties that stay as they are, each with the name of its scenario from now on.
type Unchanged = HashMap<String, String>;

pub struct Change {
    pub edit: Edit,
    /// Called once it is in force. An error says why it never will be, and nothing has changed.
    pub done: Box<dyn FnOnce(Result<(), String>)>,
}

/// A change whose new properties wait for the source to be ready for them.
pub struct PendingChange {
    change: Change,
    unchanged: Unchanged,
    /// Until it is admitted.
    pub group: Option<Group>,
}

/// Whatever their names, and wherever they stand.
fn means_the_same(running: &Property, new: &Property) -> bool {
    let placeless = |it: &Property| Property {
        name: String::new(),
        span: Span::default(),
        labels: Vec::new(),
        ..it.clone()
    };
    placeless(running) == placeless(new)
}

/// A name gains or loses its scenario's in front as other files come and go.
fn has_name(running: &Member, scenario: &str, name: &str) -> bool {
    let prefix = format!("{scenario}:");
    let [own, new] =
        [&running.property.name, name].map(|it| it.strip_prefix(&prefix).unwrap_or(it));
    running.property.name == name || (running.scenario == scenario && own == new)
}

/// A dropped obligation is a blind spell of an instant. Whatever else was told of the property ends with it.
fn notices_of_leaving(summary: &PropertySummary, time: Time) -> impl Iterator<Item = Notice> {
    let properties = || vec![summary.name.clone()];
    let blind = summary.has_obligation.then(|| News::Blind {
        properties: properties(),
        reason: DROPPED_OBLIGATION.to_owned(),
    });
    let sighted = (summary.has_obligation || summary.is_blind).then(|| News::Sighted {
        properties: properties(),
    });
    let news = blind.into_iter().chain(sighted);
    news.map(move |news| Notice { time, news })
}

impl EngineSet {
    /// Changes take effect in turn, each at a call of `take_change`.
    pub fn propose(&mut self, change: Change) {
        if self.waiting.len() == MAX_WAITING {
            return (change.done)(Err(format!("{MAX_WAITING} changes are waiting already")));
        }
        self.waiting.push_back(change);
    }

    /// From the return on, messages must have their fields by the new demand.
    pub fn take_change(&mut self) -> Option<DemandChange> {
        while self.pending.is_none()
            && let Some(change) = self.waiting.pop_front()
        {
            self.prepare(change);
        }
        if !std::mem::take(&mut self.is_demand_stale) {
            return None;
        }
        self.gather_demand();
        let newcomers = self.pending.as_ref().and_then(|it| it.group.as_ref());
        Some(DemandChange {
            demand: self.demand.clone(),
            newcomers: newcomers.map(|group| group.engine.demand().clone()),
        })
    }

    fn prepare(&mut self, change: Change) {
        let compiled = match &change.edit {
            Edit::One { scenario: None, .. } => Ok(Default::default()),
            Edit::One {
                name,
                scenario: Some((scenario, _)),
            } => self.compile_one(name, scenario),
            Edit::All(set) => self.compile_all(set),
        };
        let (unchanged, group) = match compiled {
            Ok(compiled) => compiled,
            Err(why) => return (change.done)(Err(why)),
        };
        let needs_source = group.is_some();
        self.pending = Some(PendingChange {
            change,
            unchanged,
            group,
        });
        self.is_demand_stale |= needs_source;
        if !needs_source {
            self.admit();
            self.conclude();
        }
    }

    fn compile_all(&self, set: &ScenarioSet) -> Result<(Unchanged, Option<Group>), String> {
        let (names, mut scenarios) = (set.names(), set.scenarios.clone());
        let mut unchanged = Unchanged::new();
        for (name, scenario) in names.iter().zip(&mut scenarios) {
            scenario.properties.retain(|new| {
                let running = self
                    .members()
                    .find(|it| has_name(it, name, &new.name) && means_the_same(&it.property, new));
                unchanged.extend(running.map(|it| (it.property.name.clone(), name.clone())));
                running.is_none()
            });
        }
        Ok((unchanged, self.group_for(&names, &scenarios)?))
    }

    fn compile_one(
        &self,
        name: &str,
        scenario: &Scenario,
    ) -> Result<(Unchanged, Option<Group>), String> {
        let (own, others): (Vec<_>, Vec<_>) = self.members().partition(|it| it.scenario == name);
        if self.texts.len() >= MAX_SCENARIOS && !self.texts.contains_key(name) {
            return Err(format!("at most {MAX_SCENARIOS} scenarios run at once"));
        }
        if others.len() + scenario.properties.len() > MAX_PROPERTIES {
            return Err(format!("at most {MAX_PROPERTIES} properties run at once"));
        }
        let (mut unchanged, mut properties) = (Unchanged::new(), Vec::new());
        for mut property in scenario.properties.iter().cloned() {
            let has =
                |members: &[&Member], name: &str| members.iter().any(|it| it.property.name == name);
            let qualified = format!("{name}:{}", property.name);
            if has(&others, &property.name) || has(&own, &qualified) {
                property.name = qualified;
            }
            let exceptions = self
                .settings
                .exceptions
                .iter()
                .filter(|(name, _)| *name == property.name);
            let exceptions: Vec<_> = exceptions.map(|(_, glob)| glob.clone()).collect();
            property.exceptions.extend(exceptions);
            let is_it = |it: &Property| it.name == property.name && means_the_same(it, &property);
            if own.iter().any(|it| is_it(&it.property)) {
                unchanged.insert(property.name, name.to_owned());
            } else {
                properties.push(property);
            }
        }
        let scenario = Scenario::from(properties);
        Ok((unchanged, self.group_for(&[name.to_owned()], &[scenario])?))
    }

    fn group_for(&self, names: &[String], scenarios: &[Scenario]) -> Result<Option<Group>, String> {
        let is_needed = scenarios.iter().any(|it| !it.properties.is_empty());
        let group = is_needed.then(|| self.settings.group(names, scenarios));
        group.transpose().map_err(|error| error.to_string())
    }

    /// The new properties take over from those that they replace, with no step between.
    pub fn admit(&mut self) {
        let Some(PendingChange {
            change,
            unchanged,
            group,
        }) = &mut self.pending
        else {
            return;
        };
        let is_leaving = |it: &Member| {
            let is_edited = match &change.edit {
                Edit::One { name, .. } => it.scenario == *name,
                Edit::All(_) => true,
            };
            !it.is_retired && is_edited && !unchanged.contains_key(&it.property.name)
        };
        for group in &mut self.groups {
            for (member, summary) in group.standings().filter(|(it, _)| is_leaving(it)) {
                let (name, has_ended) = (&member.property.name, group.has_ended());
                match &mut self.episodes {
                    // Its successor reads the whole recording again.
                    Some(episodes) if has_ended => episodes.kept.retain(|it| it.property != *name),
                    Some(episodes) => episodes.set_aside(name),
                    None => {}
                }
                self.episodes
                    .iter_mut()
                    .for_each(|it| it.timeline.forget(name));
                if !has_ended {
                    self.output
                        .notices
                        .extend(notices_of_leaving(&summary, group.engine.now()));
                    self.history.add(&member.property.text, summary);
                }
            }
            group.retire(is_leaving);
            for member in &mut group.members {
                if let Some(scenario) = unchanged.get(&member.property.name) {
                    scenario.clone_into(&mut member.scenario);
                }
            }
        }
        let before = self.groups.len();
        self.groups
            .retain(|group| group.members.iter().any(|it| !it.is_retired));
        self.is_demand_stale |= self.groups.len() < before;
        self.groups.extend(group.take());
        match &mut change.edit {
            Edit::One { name, scenario } => match scenario.take() {
                Some((_, text)) => drop(self.texts.insert(name.clone(), text)),
                None => drop(self.texts.remove(name)),
            },
            Edit::All(set) => self.texts = set.texts.drain(..).collect(),
        }
    }

    /// Its properties go on as they are. An error says why it can't be.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), String> {
        if self.pending.is_some() || !self.waiting.is_empty() {
            return Err("another change is under way".to_owned());
        }
        if self.texts.contains_key(to) {
            return Err(format!("a scenario `{to}` runs already"));
        }
        let text = self.texts.remove(from);
        self.texts.extend(text.map(|it| (to.to_owned(), it)));
        let members = self.groups.iter_mut().flat_map(|it| &mut it.members);
        (members.filter(|it| it.scenario == from)).for_each(|it| to.clone_into(&mut it.scenario));
        Ok(())
    }

    pub fn conclude(&mut self) {
        if let Some(pending) = self.pending.take() {
            (pending.change.done)(Ok(()));
        }
    }

    /// Takes an observation that is for the newcomers alone.
    #[cold]
    pub(super) fn catch_up(&mut self, observation: Observation<'_>) {
        if matches!(observation, Observation::Attaching) {
            self.admit();
        }
        let Some(group) = self.groups.last_mut().filter(|_| self.pending.is_some()) else {
            return;
        };
        let mut emit = |observation: Observation<'_>| {
            group.observe(observation, self.episodes.as_mut(), &mut self.output);
        };
        match observation {
            Observation::Attaching => {
                emit(observation);
                emit(Observation::ClockOffset(self.source.clock_offset));
                emit(Observation::SimulatedTime(self.source.simulates_time));
                emit(Observation::Graphs(self.source.graphs));
                for (kind, name) in &self.source.listed {
                    emit(Observation::Listed(*kind, name));
                }
            }
            Observation::Event(event) => {
                let origin = Origin::Initial;
                emit(Observation::Event(Event { origin, ..event }));
            }
            Observation::Ready(time) => {
                let gaps = self.source.gaps.values();
                gaps.for_each(|gap| emit(Observation::GapOpened(time, gap)));
                emit(observation);
                self.conclude();
            }
            _ => emit(observation),
        }
    }
}
