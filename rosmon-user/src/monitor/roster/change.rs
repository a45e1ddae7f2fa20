//! Starting, replacing and stopping a scenario while the others run.

use super::{Lane, Member, Roster};
use crate::event::{DemandChange, Event, Observation, Origin};
use crate::spec::{Property, Scenario, Span};

const MAX_WAITING: usize = 8;
const MAX_SCENARIOS: usize = 64;
const MAX_PROPERTIES: usize = 1000;

pub struct Change {
    pub name: String,
    /// With its text. `None` stops the scenario.
    pub scenario: Option<(Scenario, String)>,
    /// Called once it is in force. An error says why it never will be, and nothing has changed.
    pub done: Box<dyn FnOnce(Result<(), String>)>,
}

/// A change whose new properties wait for the source to be ready for them.
pub struct Joining {
    change: Change,
    /// The names of the properties that stay as they are.
    unchanged: Vec<String>,
    /// Until it is admitted.
    pub lane: Option<Lane>,
}

fn means_the_same(running: &Property, new: &Property) -> bool {
    let placeless = |it: &Property| Property {
        span: Span::default(),
        labels: Vec::new(),
        ..it.clone()
    };
    running.name == new.name && placeless(running) == placeless(new)
}

impl Roster {
    /// Changes take effect in turn, as the source comes for them with `take_change`.
    pub fn propose(&mut self, change: Change) {
        if self.waiting.len() == MAX_WAITING {
            return (change.done)(Err(format!("{MAX_WAITING} changes are waiting already")));
        }
        self.waiting.push_back(change);
    }

    /// From the return on, messages must have their fields by the new demand.
    pub fn take_change(&mut self) -> Option<DemandChange> {
        while self.joining.is_none()
            && let Some(change) = self.waiting.pop_front()
        {
            self.prepare(change);
        }
        if !std::mem::take(&mut self.is_demand_stale) {
            return None;
        }
        self.gather_demand();
        let newcomers = self.joining.as_ref().and_then(|it| it.lane.as_ref());
        Some(DemandChange {
            demand: self.demand.clone(),
            newcomers: newcomers.map(|lane| lane.engine.demand().clone()),
        })
    }

    fn prepare(&mut self, change: Change) {
        let (unchanged, lane) = match self.compile(&change) {
            Ok(compiled) => compiled,
            Err(why) => return (change.done)(Err(why)),
        };
        let needs_source = lane.is_some();
        self.joining = Some(Joining {
            change,
            unchanged,
            lane,
        });
        self.is_demand_stale |= needs_source;
        if !needs_source {
            self.admit();
            self.conclude();
        }
    }

    fn compile(&self, change: &Change) -> Result<(Vec<String>, Option<Lane>), String> {
        let Some((scenario, _)) = &change.scenario else {
            return Ok((Vec::new(), None));
        };
        let (own, others): (Vec<_>, Vec<_>) =
            self.members().partition(|it| it.scenario == change.name);
        if self.texts.len() >= MAX_SCENARIOS && !self.texts.contains_key(&change.name) {
            return Err(format!("at most {MAX_SCENARIOS} scenarios run at once"));
        }
        if others.len() + scenario.properties.len() > MAX_PROPERTIES {
            return Err(format!("at most {MAX_PROPERTIES} properties run at once"));
        }
        let (mut unchanged, mut properties) = (Vec::new(), Vec::new());
        for mut property in scenario.properties.iter().cloned() {
            let has =
                |members: &[&Member], name: &str| members.iter().any(|it| it.property.name == name);
            let qualified = format!("{}:{}", change.name, property.name);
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
            if own.iter().any(|it| means_the_same(&it.property, &property)) {
                unchanged.push(property.name);
            } else {
                properties.push(property);
            }
        }
        if properties.is_empty() {
            return Ok((unchanged, None));
        }
        let (names, examples) = ([change.name.clone()], Vec::new());
        let lane = self.settings.lane(
            &names,
            &[Scenario {
                properties,
                examples,
            }],
        );
        Ok((unchanged, Some(lane.map_err(|error| error.to_string())?)))
    }

    /// The new properties take over from those that they replace, with no step between.
    pub fn admit(&mut self) {
        let Some(Joining {
            change,
            unchanged,
            lane,
        }) = &mut self.joining
        else {
            return;
        };
        let is_leaving = |it: &Member| {
            !it.is_retired && it.scenario == change.name && !unchanged.contains(&it.property.name)
        };
        for lane in &mut self.lanes {
            let leaving = lane.members.iter().filter(|it| is_leaving(it));
            if let Some(episodes) = &mut self.episodes {
                leaving.for_each(|it| episodes.forget(&it.property.name));
            }
            lane.retire(is_leaving);
        }
        let before = self.lanes.len();
        self.lanes
            .retain(|lane| lane.members.iter().any(|it| !it.is_retired));
        self.is_demand_stale |= self.lanes.len() < before;
        self.lanes.extend(lane.take());
        match change.scenario.take() {
            Some((_, text)) => self.texts.insert(change.name.clone(), text),
            None => self.texts.remove(&change.name),
        };
    }

    pub fn conclude(&mut self) {
        if let Some(joining) = self.joining.take() {
            (joining.change.done)(Ok(()));
        }
    }

    /// Takes what the source tells the newcomers alone: all that an attach would.
    pub fn greet(&mut self, observation: Observation<'_>) {
        if matches!(observation, Observation::Attaching) {
            self.admit();
        }
        let Some(lane) = self.lanes.last_mut().filter(|_| self.joining.is_some()) else {
            return;
        };
        let mut tell = |observation: Observation<'_>| {
            lane.observe(observation, self.episodes.as_mut(), &mut self.notices);
        };
        match observation {
            Observation::Attaching => {
                tell(observation);
                tell(Observation::ClockOffset(self.backdrop.clock_offset));
                tell(Observation::SimulatedTime(self.backdrop.simulates_time));
            }
            Observation::Event(event) => {
                let origin = Origin::Initial;
                tell(Observation::Event(Event { origin, ..event }));
            }
            Observation::Ready(time) => {
                let gaps = self.backdrop.gaps.values();
                gaps.for_each(|gap| tell(Observation::GapOpened(time, gap)));
                tell(observation);
                self.conclude();
            }
            _ => tell(observation),
        }
    }
}
