//! When a property's `@blind:` and `@recovered:` run.

use std::collections::BTreeMap;
use std::time::Duration;

use rosmon_engine::News;
use rosmon_event::Time;
use rosmon_spec::Occasion;

use super::EngineSet;
use super::engine_set::DROPPED_OBLIGATION;

/// A property that sees again has yet to judge what it sees.
const CALM: Duration = Duration::from_secs(1);

#[derive(Default)]
struct State {
    /// A handler has told the robot of trouble, and none yet of its end.
    owes_recovery: bool,
    /// A spell has begun for which `@blind:` has yet to run.
    owes_blind: bool,
    /// It lasts until the property has seen for `CALM`.
    is_in_spell: bool,
    calm_at: Time,
    review_at: Option<Time>,
}

/// Its times are the source's.
pub struct Reactions {
    states: BTreeMap<String, State>,
    /// No review is due before this.
    pub next_review: Time,
}

impl Default for Reactions {
    fn default() -> Self {
        Self {
            states: BTreeMap::new(),
            next_review: Time::MAX,
        }
    }
}

impl Reactions {
    /// Of what has been reported.
    pub fn note(&mut self, news: &News, now: Time, engines: &EngineSet) {
        let properties = match news {
            News::Violation(alert) => std::slice::from_ref(&alert.property),
            News::Recovered { property, .. } => std::slice::from_ref(property),
            News::Blind { properties, reason } if reason != DROPPED_OBLIGATION => properties,
            News::Sighted { properties } => properties,
            _ => return,
        };
        for property in properties.iter().filter(|it| engines.reacts(it)) {
            let state = self.states.entry(property.clone()).or_default();
            match news {
                News::Violation(_) => state.owes_recovery = true,
                News::Blind { .. } => {
                    state.owes_blind |= !std::mem::replace(&mut state.is_in_spell, true)
                }
                News::Sighted { .. } => state.calm_at = now + CALM,
                _ => {}
            }
            (state.review_at, self.next_review) = (Some(now), now);
        }
    }

    /// A spell that has come and gone during the mute sets nothing off.
    pub fn end_mute(&mut self, property: &str, now: Time, engines: &EngineSet) {
        if let Some(state) = self.states.get_mut(property) {
            let summary = engines
                .engine_of(property)
                .and_then(|it| it.summary(property));
            state.owes_blind &= summary.is_some_and(|it| it.is_blind);
            (state.review_at, self.next_review) = (Some(now), now);
        }
    }

    /// The handlers that are to run now, if their properties have them.
    pub fn review(
        &mut self,
        now: Time,
        engines: &EngineSet,
        is_muted: impl Fn(&str) -> bool,
    ) -> Vec<(String, Occasion)> {
        let mut due = Vec::new();
        self.states.retain(|property, state| {
            if state.review_at.take_if(|it| *it <= now).is_none() || is_muted(property) {
                return true;
            }
            let engine = engines.engine_of(property);
            let Some((engine, summary)) = engine.zip(engine.and_then(|it| it.summary(property)))
            else {
                return false;
            };
            if std::mem::take(&mut state.owes_blind)
                && engine.respond(property, Occasion::Blind).is_some()
            {
                due.push((property.clone(), Occasion::Blind));
                state.owes_recovery = true;
            }
            if !summary.is_blind && now < state.calm_at {
                state.review_at = Some(state.calm_at);
            } else if !summary.is_blind {
                state.is_in_spell = false;
                if summary.open_episodes == 0 && std::mem::take(&mut state.owes_recovery) {
                    due.push((property.clone(), Occasion::Recovered));
                }
            }
            true
        });
        self.next_review = self
            .states
            .values()
            .filter_map(|it| it.review_at)
            .fold(Time::MAX, Time::min);
        due
    }
}
