//! `--diagnostics`: each property's state for the robot's own tools, and a heartbeat.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use rosmon_engine::PropertySummary;
use rosmon_event::{Content, Name, Time, Usage};
use rosmon_node::Node;
use rosmon_spec::{Scalar, Severity, Target};

use super::EngineSet;
use super::mutes::Mutes;

const BEAT_PERIOD: Duration = Duration::from_millis(100);
const STATES_PERIOD: Duration = Duration::from_secs(1);
/// A monitor that is further behind the traffic than this no longer guards the robot.
const MAX_LAG: Duration = Duration::from_millis(500);
/// With texts this long, so many fit one datagram.
const STATES_PER_MESSAGE: usize = 16;
const MAX_TEXT_BYTES: usize = 1000;

/// As `diagnostic_msgs/DiagnosticStatus` numbers them.
#[derive(Clone, Copy)]
enum Level {
    Ok,
    Warn,
    Error,
    Stale,
}

pub struct Diagnostics {
    pub states: Arc<Target>,
    pub heartbeat: Arc<Target>,
    host: String,
    next_beat: Instant,
    next_states: Instant,
    /// The states go out again at the next beat.
    pub has_news: bool,
    /// As last published, so that an episode which is over at once still shows.
    episodes: HashMap<String, u64>,
}

fn text(text: &str) -> Content<Scalar> {
    Content::Value(Scalar::Text(
        text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into(),
    ))
}

impl Default for Diagnostics {
    fn default() -> Self {
        let topic = |name, type_name: &str| {
            Arc::new(Target {
                usage: Usage::Publish,
                name: Name::new(name),
                type_name: type_name.to_owned(),
                is_latched: false,
            })
        };
        Self {
            states: topic("/diagnostics", "diagnostic_msgs/DiagnosticArray"),
            heartbeat: topic("/rosmon/heartbeat", "std_msgs/Bool"),
            host: rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            next_beat: Instant::now(),
            next_states: Instant::now(),
            has_news: false,
            episodes: HashMap::new(),
        }
    }
}

impl Diagnostics {
    pub fn time_to_beat(&self) -> Duration {
        self.next_beat.saturating_duration_since(Instant::now())
    }

    /// To be called on each tick, with the Unix time up to which all has been checked.
    pub fn poll(&mut self, reached: Time, engines: &EngineSet, mutes: &Mutes, node: &Node) {
        let now = Instant::now();
        if now < self.next_beat {
            return;
        }
        self.next_beat = (self.next_beat + BEAT_PERIOD).max(now + BEAT_PERIOD / 2);
        if (Time::default() + UNIX_EPOCH.elapsed().unwrap_or_default()).since(reached) <= MAX_LAG {
            // To twist_mux, this is a lock that is open until it times out.
            node.send(
                Arc::clone(&self.heartbeat),
                Content::fields([("data", Content::Value(Scalar::Bool(false)))]),
            );
        }
        if !std::mem::take(&mut self.has_news) && now < self.next_states {
            return;
        }
        self.next_states = now + STATES_PERIOD;
        let standings = Vec::from_iter(engines.standings());
        let stamp = Content::Value(Scalar::Nanos(engines.now().unwrap_or(reached).as_nanos()));
        for some in standings.chunks(STATES_PER_MESSAGE) {
            let states = some.iter().map(|(member, it)| {
                self.state(it, &member.property.text, mutes.contains(&it.name))
            });
            let header = Content::fields([("stamp", stamp.clone())]);
            let message = Content::fields([
                ("header", header),
                ("status", Content::Elements(states.collect())),
            ]);
            node.send(Arc::clone(&self.states), message);
        }
        self.episodes = standings
            .into_iter()
            .map(|(_, it)| (it.name, it.episodes))
            .collect();
    }

    fn state(&self, property: &PropertySummary, formula: &str, is_muted: bool) -> Content<Scalar> {
        let is_failing = property.open_episodes > 0
            || property.episodes > self.episodes.get(&property.name).copied().unwrap_or(0);
        let (level, message) = match (&property.blind_reason, &property.unchecked_reason) {
            (Some(reason), _) if property.is_blind => (Level::Stale, format!("blind: {reason}")),
            _ if is_failing && is_muted => (Level::Warn, format!("violated, and muted: {formula}")),
            _ if is_failing && property.severity == Severity::Info => {
                (Level::Warn, format!("violated: {formula}"))
            }
            _ if is_failing => (Level::Error, format!("violated: {formula}")),
            (_, Some(reason)) => (Level::Stale, format!("unchecked: {reason}")),
            _ if is_muted => (Level::Warn, "muted".to_owned()),
            _ => (Level::Ok, "ok".to_owned()),
        };
        let values = [
            ("status", property.status.as_str().to_owned()),
            ("severity", property.severity.as_str().to_owned()),
            ("steps", property.steps.to_string()),
            ("violations", property.violations.to_string()),
            ("episodes", property.episodes.to_string()),
        ];
        let values = values
            .map(|(key, value)| Content::fields([("key", text(key)), ("value", text(&value))]));
        Content::fields([
            ("level", Content::Value(Scalar::Int(level as i128))),
            ("name", text(&format!("rosmon: {}", property.name))),
            ("message", text(&message)),
            ("hardware_id", text(&self.host)),
            ("values", Content::Elements(values.into())),
        ])
    }
}
