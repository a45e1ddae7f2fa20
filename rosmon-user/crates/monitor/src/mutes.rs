//! The properties whose alerts are held back for a while.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rosmon_engine::{News, Notice};

/// One that is forgotten must not last for good.
pub const MAX_MUTE: Duration = Duration::from_secs(24 * 3600);
/// Of one property's open episodes.
const MAX_HELD: usize = 1000;

struct Mute {
    until: Instant,
    /// The alerts of the episodes that have begun since, and still go on.
    held: Vec<Notice>,
}

#[derive(Default)]
pub struct Mutes(BTreeMap<String, Mute>);

impl Mutes {
    /// From now on, whatever was left of an earlier one.
    pub fn begin(&mut self, property: &str, length: Duration) {
        let (until, held) = (
            Instant::now() + length,
            self.end(property).unwrap_or_default(),
        );
        self.0.insert(property.to_owned(), Mute { until, held });
    }

    /// Gives the alerts that are now due after all. `None` if it was not muted.
    pub fn end(&mut self, property: &str) -> Option<Vec<Notice>> {
        Some(self.0.remove(property)?.held)
    }

    pub fn time_left(&self, property: &str) -> Option<Duration> {
        Some(
            self.0
                .get(property)?
                .until
                .saturating_duration_since(Instant::now()),
        )
    }

    pub fn contains(&self, property: &str) -> bool {
        self.0.contains_key(property)
    }

    pub fn first_expired(&self) -> Option<String> {
        let expired = self.0.iter().find(|(_, it)| it.until <= Instant::now());
        expired.map(|(property, _)| property.clone())
    }

    /// Whether it is not to be reported now. The end of an episode is, if its alert was.
    pub fn hold(&mut self, notice: &Notice) -> bool {
        let (property, binding) = match &notice.news {
            News::Violation(alert) => (&alert.property, &alert.binding),
            News::Recovered {
                property, binding, ..
            } => (property, binding),
            _ => return false,
        };
        let Some(Mute { held, .. }) = self.0.get_mut(property) else {
            return false;
        };
        let is_of_it = |it: &mut Notice| matches!(&it.news, News::Violation(alert) if alert.binding == *binding);
        let was_held = held.extract_if(.., is_of_it).count() > 0;
        let is_alert = matches!(notice.news, News::Violation(_));
        if is_alert && held.len() < MAX_HELD {
            held.push(notice.clone());
        }
        is_alert || was_held
    }
}
