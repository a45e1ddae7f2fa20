//! A bounded memory of episodes, each with the steps that led up to it and followed.

mod episode;
mod step;
mod thinning;
mod timeline;
mod window;

use std::cmp::Reverse;
use std::sync::Arc;

pub use episode::Episode;
use rosmon_engine::{Alert, Engine, MAX_GAUGES, News, Notice};
use rosmon_event::{Event, NameMap, Origin, Time};
use serde::Serialize;
use step::{Peers, Step, StepKind};
pub use timeline::Timeline;
pub use window::{SAMPLE_PERIOD, Window};

const MAX_EPISODES: usize = 100;
const STEPS_AFTER: usize = 200;
const MAX_ALERTS: usize = 10;
const MAX_BLIND_NOTICES: usize = 100;

/// For a page to state.
#[derive(Serialize)]
pub struct Limits {
    episodes: usize,
    steps_before: usize,
    rare_steps: usize,
    steps_after: usize,
    gauges: usize,
    text_bytes: usize,
}

pub const LIMITS: Limits = Limits {
    episodes: MAX_EPISODES,
    steps_before: window::STEPS_BEFORE,
    rare_steps: window::RARE_STEPS,
    steps_after: STEPS_AFTER,
    gauges: MAX_GAUGES,
    text_bytes: step::MAX_TEXT_BYTES,
};

#[derive(Default)]
pub struct Episodes {
    /// Oldest first.
    pub kept: Vec<Episode>,
    /// Those of properties that have stopped, for the final reports.
    former: Vec<Episode>,
    /// The first of the times that properties went blind.
    pub blind: Vec<Notice>,
    pub blind_left_out: u64,
    pub timeline: Timeline,
    begun: u64,
    sampled: Time,
    peers: Peers,
    stepped: Vec<usize>,
}

impl Episodes {
    /// Follows an engine that has just taken `event`, or else moved on in time, and given
    /// `notices`. `windows` has one for each of its properties, or none if no steps are wanted.
    pub fn follow(
        &mut self,
        engine: &mut Engine,
        windows: &mut [Window],
        event: Option<&Event<'_>>,
        notices: &[Notice],
    ) {
        let now = engine.now();
        let (earlier, present) = notices.split_at(notices.partition_point(|it| it.time < now));
        for notice in earlier {
            self.take_notice(notice, windows, false);
        }
        self.stepped.clear();
        if let Some(event) = event.filter(|_| !windows.is_empty()) {
            self.take_event(event, engine, windows);
        }
        // Until the engine has been told a time, its clock stands at zero.
        if event.is_some() || now != Time::default() {
            self.timeline.reach(now);
            self.sample(engine, windows, !notices.is_empty());
        }
        for notice in present {
            self.take_notice(notice, windows, true);
        }
    }

    /// Looks at the values that change between events. `has_news` says that they may just have been judged.
    fn sample(&mut self, engine: &Engine, windows: &mut [Window], has_news: bool) {
        let now = engine.now();
        if has_news || !(self.sampled..self.sampled + SAMPLE_PERIOD).contains(&now) {
            self.sampled = now;
            for window in windows.iter_mut().filter(|it| it.is_due_for_sample(now)) {
                let step = window.push(now, StepKind::Clock, window.values(engine));
                extend_open(&mut self.kept, window, &step);
            }
        }
    }

    /// The property has stopped.
    pub fn set_aside(&mut self, property: &str) {
        let own = self.kept.extract_if(.., |it| it.property == property);
        self.former.extend(own);
        make_room(&mut self.former);
    }

    pub fn recall_former(&mut self) {
        self.kept.append(&mut self.former);
        self.kept.sort_by_key(|it| it.id);
        make_room(&mut self.kept);
    }

    fn take_event(&mut self, event: &Event<'_>, engine: &mut Engine, windows: &mut [Window]) {
        self.peers.follow(event);
        if event.origin == Origin::Recap {
            return;
        }
        engine.list_stepped(event, &mut self.stepped);
        let mut step_event = None;
        for &index in &self.stepped {
            let window = &mut windows[index];
            if window.is_closed {
                continue;
            }
            let step_event =
                step_event.get_or_insert_with(|| Arc::new(self.peers.step_event(event)));
            let kind = StepKind::Event(Arc::clone(step_event));
            let step = window.push(engine.now(), kind, window.values(engine));
            extend_open(&mut self.kept, window, &step);
        }
    }

    fn take_notice(&mut self, notice: &Notice, windows: &mut [Window], is_present: bool) {
        self.timeline.note(notice);
        match &notice.news {
            News::Violation(alert) => {
                let index = windows.iter().position(|it| it.property == alert.property);
                let by_event = is_present && index.is_some_and(|it| self.stepped.contains(&it));
                self.take_alert(notice, alert, index.map(|it| &windows[it]), by_event);
            }
            News::Recovered {
                property,
                violations,
                binding,
            } => {
                let mut open = self.kept.iter_mut().filter(|it| it.end.is_none());
                if let Some(it) = open.find(|it| it.property == *property && it.binding == *binding)
                {
                    it.end = Some((notice.time, *violations));
                }
            }
            News::Blind { properties, reason } => {
                if self.blind.len() < MAX_BLIND_NOTICES {
                    self.blind.push(notice.clone());
                } else {
                    self.blind_left_out += 1;
                }
                self.note(notice.time, properties, windows, || {
                    StepKind::Blind(reason.clone())
                });
            }
            News::Sighted { properties } => {
                self.note(notice.time, properties, windows, || StepKind::Sighted);
            }
            News::Unchecked { .. } | News::Checked { .. } | News::Finished { .. } => {}
        }
    }

    fn note(
        &mut self,
        time: Time,
        of: &[String],
        windows: &mut [Window],
        kind: impl Fn() -> StepKind,
    ) {
        for window in windows.iter_mut().filter(|it| of.contains(&it.property)) {
            let step = window.push(time, kind(), Vec::new());
            extend_open(&mut self.kept, window, &step);
        }
    }

    fn take_alert(
        &mut self,
        notice: &Notice,
        alert: &Alert,
        window: Option<&Window>,
        by_event: bool,
    ) {
        let mut open = self.kept.iter_mut().filter(|it| it.end.is_none());
        if let Some(it) =
            open.find(|it| it.property == alert.property && it.binding == alert.binding)
        {
            return it
                .alerts
                .extend((it.alerts.len() < MAX_ALERTS).then(|| notice.clone()));
        }
        let steps = window.into_iter().flat_map(|window| {
            let steps = window.steps();
            steps.filter(|step| window.may_concern(&alert.binding, step))
        });
        let mut steps: Vec<_> = steps.cloned().collect();
        // A `blind` or `sighted` step in the same instant must not be taken for the event.
        while by_event
            && steps
                .pop_if(|it| !matches!(it.kind, StepKind::Event(_)))
                .is_some()
        {}
        self.begun += 1;
        self.kept.push(Episode {
            id: self.begun,
            property: alert.property.clone(),
            formula: window.map(|it| it.formula.clone()).unwrap_or_default(),
            binding: alert.binding.clone(),
            alerts: vec![notice.clone()],
            end: None,
            gauges: window.map(|it| it.gauges.shown.clone()).unwrap_or_default(),
            gauges_left_out: window.map_or(0, |it| it.gauges.left_out),
            before: steps.len(),
            is_raised_by_event: by_event && !steps.is_empty(),
            steps,
            last_number: window.map_or(0, |it| it.count),
        });
        make_room(&mut self.kept);
    }
}

/// The property with the most gives up its middle one, so each keeps its first and its latest.
fn make_room(episodes: &mut Vec<Episode>) {
    while episodes.len() > MAX_EPISODES {
        let mut positions = NameMap::<&str, Vec<usize>>::default();
        for (position, episode) in episodes.iter().enumerate() {
            positions
                .entry(&episode.property)
                .or_default()
                .push(position);
        }
        let most = positions
            .into_values()
            .max_by_key(|it| (it.len(), Reverse(it[0])));
        episodes.remove(most.map_or(0, |it| it[it.len() / 2]));
    }
}

fn extend_open(episodes: &mut [Episode], window: &Window, step: &Arc<Step>) {
    let open = episodes.iter_mut().filter(|it| it.end.is_none());
    for episode in open.filter(|it| it.property == window.property) {
        episode.last_number = window.count;
        let is_in_order = episode
            .steps
            .last()
            .is_none_or(|last| last.time <= step.time);
        if is_in_order && window.may_concern(&episode.binding, step) {
            episode.steps.push(Arc::clone(step));
            thinning::thin(
                &mut episode.steps,
                episode.before,
                STEPS_AFTER,
                &episode.gauges,
            );
        }
    }
}
