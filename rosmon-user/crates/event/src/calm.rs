//! Which messages can raise no alert as things stand. A live source may leave those to wait for
//! its next batch. No verdict depends on this, but only how soon one is reached.

use std::cmp::Ordering;
use std::ops::Bound;

use super::{FieldId, Name, NameMap, NameSet, TopicSet};

/// A range of a field's values. A flag counts as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub low: Bound<f64>,
    pub high: Bound<f64>,
}

/// A message is calm unless its topic is urgent, or one of its fields is outside its band.
#[derive(Debug, Default)]
pub struct Calm {
    urgent_names: NameSet<Name>,
    urgent_sets: Vec<TopicSet>,
    bands: NameMap<FieldId, Band>,
}

/// Of two bounds on the same side. `inward` is the order of one that lies further in.
fn tighter(one: Bound<f64>, other: Bound<f64>, inward: Ordering) -> Bound<f64> {
    use Bound::{Excluded, Included, Unbounded};
    match (one, other) {
        (Unbounded, only) | (only, Unbounded) => only,
        (Included(a) | Excluded(a), Included(b) | Excluded(b)) => match a.partial_cmp(&b) {
            Some(Ordering::Equal) if matches!(one, Excluded(_)) => one,
            order if order == Some(inward) => one,
            _ => other,
        },
    }
}

impl Calm {
    pub fn make_urgent(&mut self, topics: &TopicSet) {
        match topics.matching.literal() {
            Some(name) => _ = self.urgent_names.insert(name.clone()),
            None if self.urgent_sets.contains(topics) => {}
            None => self.urgent_sets.push(topics.clone()),
        }
    }

    pub fn confine(&mut self, field: FieldId, band: Band) {
        let own = self.bands.entry(field).or_insert(band);
        own.low = tighter(own.low, band.low, Ordering::Greater);
        own.high = tighter(own.high, band.high, Ordering::Less);
    }

    pub fn is_urgent(&self, topic: &Name) -> bool {
        self.urgent_names.contains(topic) || self.urgent_sets.iter().any(|it| it.contains(topic))
    }

    pub fn band(&self, field: FieldId) -> Option<Band> {
        self.bands.get(&field).copied()
    }
}
