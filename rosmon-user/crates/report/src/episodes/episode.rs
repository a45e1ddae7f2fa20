//! One episode with the steps around it, and the JSON from which a page draws it.

use std::sync::Arc;

use rosmon_engine::{Alert, Gauge, News, Notice};
use rosmon_event::Time;
use rosmon_spec::Scalar;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::step::Step;
use crate::json::notice_line;
use crate::keys::{Seconds, Shown};

#[derive(Clone)]
pub struct Episode {
    /// From 1, in the order of their beginnings.
    pub id: u64,
    pub property: String,
    pub formula: String,
    pub binding: Vec<(String, Scalar)>,
    /// The first, and one for each further kind of verdict.
    pub alerts: Vec<Notice>,
    /// When it ended, and after how many violations.
    pub end: Option<(Time, u64)>,
    pub gauges: Vec<Gauge>,
    pub gauges_left_out: usize,
    pub steps: Vec<Arc<Step>>,
    /// How many of `steps` came up to the first alert.
    pub before: usize,
    /// The last of those is the event that raised it; else the clock did.
    pub is_raised_by_event: bool,
    /// The property's events until it ended, or until now.
    pub last_number: u64,
}

impl Episode {
    pub fn alerts(&self) -> impl Iterator<Item = (Time, &Alert)> {
        self.alerts.iter().filter_map(|notice| match &notice.news {
            News::Violation(alert) => Some((notice.time, &**alert)),
            _ => None,
        })
    }
}

#[derive(Serialize)]
struct GaugeJson<'a> {
    name: &'a str,
    limits: Vec<(&'a str, Shown<'a>)>,
    scale: usize,
    is_age: bool,
}

pub(super) fn gauge_json(gauge: &Gauge) -> impl Serialize {
    let limits = gauge.limits.iter();
    GaugeJson {
        name: &gauge.name,
        limits: limits
            .map(|(relation, limit)| (*relation, Shown(limit.as_value())))
            .collect(),
        scale: gauge.scale,
        is_age: gauge.is_age,
    }
}

impl Serialize for Episode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let alerts: Vec<_> = self.alerts.iter().map(notice_line).collect();
        let gauges: Vec<_> = self.gauges.iter().map(gauge_json).collect();
        let steps: Vec<&Step> = self.steps.iter().map(|it| &**it).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", &self.id)?;
        map.serialize_entry("property", &self.property)?;
        map.serialize_entry("formula", &self.formula)?;
        map.serialize_entry("alerts", &alerts)?;
        map.serialize_entry("end", &self.end.map(|(time, _)| Seconds(time)))?;
        map.serialize_entry("violations", &self.end.map(|(_, count)| count))?;
        map.serialize_entry("gauges", &gauges)?;
        map.serialize_entry("gauges_left_out", &self.gauges_left_out)?;
        map.serialize_entry("steps", &steps)?;
        map.serialize_entry("before", &self.before)?;
        map.serialize_entry("is_raised_by_event", &self.is_raised_by_event)?;
        map.serialize_entry("last_number", &self.last_number)?;
        map.end()
    }
}
