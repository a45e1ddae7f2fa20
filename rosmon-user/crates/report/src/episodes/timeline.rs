//! When each property was failing, and when it was blind.

use std::collections::{BTreeMap, HashSet};

use rosmon_engine::{News, Notice};
use rosmon_event::Time;
use serde::{Serialize, Serializer};

use crate::keys::Seconds;

/// Past this, the two that lie closest become one.
const MAX_SPANS: usize = 128;

#[derive(Default)]
struct Spans {
    /// Only the last may lack its end.
    all: Vec<(Time, Option<Time>)>,
    /// The instances that keep the last one open.
    open: HashSet<String>,
}

impl Spans {
    fn begin(&mut self, instance: String, time: Time, keeps_all: bool) {
        if self.open.is_empty() {
            self.all.retain(|_| keeps_all);
            self.all.push((time, None));
        }
        self.open.insert(instance);
        let pause = |at: &usize| self.all[*at].0.since(self.all[at - 1].1.unwrap_or(time));
        if self.all.len() > MAX_SPANS
            && let Some(later) = (1..self.all.len()).min_by_key(pause)
        {
            self.all[later - 1].1 = self.all.remove(later).1;
        }
    }

    fn end(&mut self, instance: &str, time: Time) {
        if self.open.remove(instance) && self.open.is_empty() {
            self.all
                .last_mut()
                .into_iter()
                .for_each(|it| it.1 = Some(time));
        }
    }
}

impl Serialize for Spans {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_seq((self.all.iter()).map(|(from, to)| (Seconds(*from), to.map(Seconds))))
    }
}

#[derive(Default, Serialize)]
struct Track {
    failing: Spans,
    blind: Spans,
}

#[derive(Default, Serialize)]
pub struct Timeline {
    /// Otherwise it keeps only each property's latest spans.
    #[serde(skip)]
    pub keeps_all: bool,
    #[serde(serialize_with = "as_seconds")]
    extent: Option<(Time, Time)>,
    tracks: BTreeMap<String, Track>,
}

fn as_seconds<S: Serializer>(
    extent: &Option<(Time, Time)>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    extent
        .map(|(start, end)| (Seconds(start), Seconds(end)))
        .serialize(serializer)
}

impl Timeline {
    pub(super) fn reach(&mut self, now: Time) {
        // A simulated clock stands at zero until its first message, which may give a Unix time.
        let is_real =
            |(_, end): &(Time, Time)| *end != Time::default() || now < Time::EARLIEST_UNIX;
        let (start, end) = self.extent.filter(is_real).unwrap_or((now, now));
        self.extent = Some((start.min(now), end.max(now)));
    }

    pub(super) fn note(&mut self, Notice { time, news }: &Notice) {
        let keeps_all = self.keeps_all;
        match news {
            News::Violation(alert) => {
                let instance = format!("{:?}", alert.binding);
                self.track(&alert.property)
                    .failing
                    .begin(instance, *time, keeps_all);
            }
            News::Recovered {
                property, binding, ..
            } => {
                self.track(property)
                    .failing
                    .end(&format!("{binding:?}"), *time);
            }
            News::Blind { properties, .. } => (properties.iter())
                .for_each(|it| self.track(it).blind.begin(String::new(), *time, keeps_all)),
            News::Sighted { properties } => {
                (properties.iter()).for_each(|it| self.track(it).blind.end("", *time));
            }
            News::Unchecked { .. } | News::Checked { .. } | News::Finished { .. } => {}
        }
    }

    fn track(&mut self, property: &str) -> &mut Track {
        self.tracks.entry(property.to_owned()).or_default()
    }

    /// A recorded run has ended, and with it all that was open.
    pub fn end_run(&mut self) {
        for spans in self
            .tracks
            .values_mut()
            .flat_map(|it| [&mut it.failing, &mut it.blind])
        {
            spans.open.clear();
            if let Some((_, end @ None)) = spans.all.last_mut() {
                *end = self.extent.map(|it| it.1);
            }
        }
    }

    pub fn forget(&mut self, property: &str) {
        self.tracks.remove(property);
    }

    /// Unless it is failing again.
    pub fn recovered_at(&self, property: &str) -> Option<Time> {
        self.tracks.get(property)?.failing.all.last()?.1
    }
}
