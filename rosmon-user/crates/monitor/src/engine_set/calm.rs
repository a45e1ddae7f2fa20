//! Which messages can draw no alert from any running property.

use std::sync::Arc;
use std::time::Duration;

use rosmon_event::Calm;

use super::EngineSet;

#[derive(Default)]
pub struct CalmReview {
    /// `None` if the last still holds.
    pub change: Option<Arc<Calm>>,
    /// How soon the next review is due, even if nothing happens. `None` while no message is calm.
    pub holds_for: Option<Duration>,
}

impl EngineSet {
    pub fn review_calm(&mut self) -> CalmReview {
        // No message is calm from a change of demand on, and newcomers may need any of them.
        if self.pending.is_some() || self.is_demand_stale {
            return CalmReview::default();
        }
        let (mut has_changed, mut holds_for) =
            (std::mem::take(&mut self.is_calm_stale), Duration::MAX);
        for group in self.groups.iter_mut().filter(|it| !it.has_ended()) {
            let (is_news, own) = group.engine.review_calm();
            (has_changed, holds_for) = (has_changed || is_news, holds_for.min(own));
        }
        let gather = || {
            let mut calm = Calm::default();
            for group in self.groups.iter().filter(|it| !it.has_ended()) {
                group.engine.add_calm_to(&mut calm, group.first_field);
            }
            Arc::new(calm)
        };
        CalmReview {
            change: has_changed.then(gather),
            holds_for: Some(holds_for),
        }
    }
}
