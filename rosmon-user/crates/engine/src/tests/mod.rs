mod against_definitions;
mod blindness;
mod budgets;
mod calm;
mod checkpoints;
mod first_values;
mod histories;
mod idle_instances;
mod initial;
mod params;
mod skimming;
mod startup;

use std::time::Duration;

use rosmon_event::{
    Event, EventKind, FieldId, Gap, GapId, Message, Name, NameKind, Observation, Observer, Origin,
    Scope, Time, Value,
};
use rosmon_spec::Scenario;

use super::*;

/// A message whose every field has this value.
struct Uniform(Value<'static>);

impl Message for Uniform {
    fn field(&self, _: FieldId) -> Value<'_> {
        self.0
    }

    fn write_json(&self, _: &mut Vec<u8>) -> Result<(), String> {
        Err("the engine prints no message".to_owned())
    }
}

/// An engine over nodes `a` and `b`, topics `t` and `u` and parameters `low` and `high`, fed by hand.
struct Run {
    engine: Engine,
    now: Time,
    origin: Origin,
    superseded: bool,
}

impl Run {
    /// All those names exist.
    fn new(properties: &str) -> Self {
        let mut run = Self::on_empty_graph(properties);
        let names = [
            (NameKind::Node, ["a", "b"]),
            (NameKind::Topic, ["t", "u"]),
            (NameKind::Param, ["low", "high"]),
        ];
        for (kind, names) in names {
            for name in names.map(Name::new) {
                run.engine.observe(Observation::Listed(kind, &name));
            }
        }
        run
    }

    fn on_empty_graph(properties: &str) -> Self {
        let text = format!(
            "Source: topic: t, u  node: a, b, * as anyone  param: low, high
             Var: x: t.x  y: u.y  x0: t.x default 0  y0: u.y default 0  high1: high default 1
             Property: {properties}"
        );
        Self {
            engine: Engine::new(&[rosmon_spec::parse(&text).expect(properties)]).unwrap(),
            now: Time::default(),
            origin: Origin::Seen,
            superseded: false,
        }
    }

    fn feed(&mut self, node: &str, kind: EventKind, topic: &str, value: Value<'static>) {
        let (node, topic, message) = (Name::new(node), Name::new(topic), Uniform(value));
        let topic = kind.has_topic().then_some(&topic);
        self.engine.observe(Observation::Event(Event {
            origin: self.origin,
            superseded: self.superseded,
            message: kind.has_message().then_some(&message),
            ..Event::new(self.now, kind, &node, topic)
        }));
    }

    fn call(&mut self, node: &str, kind: EventKind) {
        self.feed(node, kind, "t", Value::Int(0));
    }

    fn send(&mut self, node: &str, topic: &str, value: i128) {
        self.feed(node, EventKind::Send, topic, Value::Int(value));
    }

    fn wait(&mut self, milliseconds: u64) {
        self.now = self.now + Duration::from_millis(milliseconds);
        self.engine.observe(Observation::Tick(self.now));
    }

    fn join_late(&mut self) {
        self.engine.observe(Observation::JoinedLate(self.now));
    }

    fn open_gap(&mut self, id: u64, scope: Scope) {
        let (id, reason) = (GapId(id), "lost".to_owned());
        let gap = Gap {
            id,
            scope,
            reason,
            is_quiet: false,
        };
        self.engine.observe(Observation::GapOpened(self.now, &gap));
    }

    fn close_gap(&mut self, id: u64, missed: bool) {
        let (time, id) = (self.now, GapId(id));
        self.engine
            .observe(Observation::GapClosed { time, id, missed });
    }

    /// The notices since the last call, in brief.
    fn told(&mut self) -> Vec<String> {
        let brief = |notice: Notice| match notice.news {
            News::Violation(alert) => format!("violation {}", alert.property),
            News::Recovered { property, .. } => format!("recovered {property} at {}", notice.time),
            News::Blind { properties, .. } => format!("blind {}", properties.join(" ")),
            News::Sighted { properties } => format!("sighted {}", properties.join(" ")),
            News::Unchecked { properties, .. } => format!("unchecked {}", properties.join(" ")),
            News::Finished { property, .. } => format!("finished {property}"),
            News::Checked { properties } => format!("checked {}", properties.join(" ")),
        };
        self.engine.take_notices().into_iter().map(brief).collect()
    }

    fn summary(&mut self) -> PropertySummary {
        self.engine.finish().remove(0)
    }
}

fn publisher(node: &str, topic: &str) -> Scope {
    let (node, topic) = (Name::new(node), Name::new(topic));
    Scope::Publisher { node, topic }
}

#[test]
fn an_event_recovers_by_silence_but_a_state_only_when_seen_good() {
    let mut run = Run::new("ltl: [] !a.send  ltl: [] x < 5");
    run.send("a", "t", 9);
    run.wait(1000);
    run.send("a", "t", 9);
    assert_eq!(run.told(), ["violation V1", "violation V2"]);
    run.wait(9000);
    assert_eq!(run.told(), ["recovered V1 at 2.0"]);
    run.send("b", "t", 1);
    run.wait(1);
    assert_eq!(run.told(), ["recovered V2 at 10.0"]);
    let summary = run.summary();
    assert_eq!((summary.violations, summary.episodes), (2, 1));
}

#[test]
fn a_state_that_stays_bad_does_not_recover_between_events() {
    let mut run = Run::new("ltl: [] a.publish => x > 5");
    run.send("b", "t", 1);
    run.call("a", EventKind::Publish);
    run.send("b", "t", 2);
    run.wait(3000);
    assert_eq!(run.told(), ["violation V1"]);
    run.send("b", "t", 9);
    run.wait(1);
    assert_eq!(run.told(), ["recovered V1 at 3.0"]);
}

#[test]
fn a_superseded_send_counts_for_the_topic_but_not_the_node() {
    let mut run = Run::new("ltl: [] !a.send  ltl: [] !t.send  ltl: [] x < 5");
    run.superseded = true;
    run.send("a", "t", 9);
    assert_eq!(run.told(), ["violation V2", "violation V3"]);
}

#[test]
fn the_demand_names_each_field_once_and_wants_its_latched_value() {
    let run = Run::new("ltl: [] a.send(t) => x < x0  ltl: [] b.register => y > 0");
    let demand = run.engine.demand();
    let fields = demand.fields.iter();
    let fields: Vec<_> = fields
        .map(|it| (it.path.to_string(), it.needs_latched_value))
        .collect();
    assert_eq!(fields, [("x".to_owned(), true), ("y".to_owned(), true)]);
    let traffic: Vec<_> = demand
        .events
        .iter()
        .filter(|(kind, _)| kind.is_traffic())
        .filter_map(|(_, it)| Some(it.as_ref()?.matching.to_string()))
        .collect();
    assert_eq!(traffic, ["/t", "/u"]);
}
