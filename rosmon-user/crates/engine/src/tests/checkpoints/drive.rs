//! Random rules of every kind, and random observations of every kind to give them.

use std::time::Duration;

use fastrand::Rng;
use rosmon_event::{
    Actor, Column, Event, EventKind, FieldId, Gap, GapId, Glob, Message, Name, Observation,
    Observer, Origin, PathStep, Scope, Time, Value,
};
use rosmon_spec::{self, Language, Occasion, Rule, Scenario};

use super::super::Uniform;
use super::super::against_definitions::formula::{Dialect, Tree};
use crate::Engine;
use crate::logic::words::tests::random as words;

const HEAD: &str = "
    Source: topic: t, u  node: a, b  param: limit
    Var: x: t.x  y: u.y default 1 expires 2s
    Event: p: a.register  q: a.unregister  r: t.send and x > 0
           up: $n.register  down: $n.unregister  sent: $n.send(t)
    Property:";

/// Between them, they use every kind of memory, instance and handler.
pub const RULES: [&str; 19] = [
    "ltl: [] x < 2  severity: warning, critical if x > 2  @violation: print \"{y} {age(u)}\"",
    "ltl: [] x <= y + prev(x)",
    "ltl: [] age(t) <= 1500ms",
    "ltl: [] age(t) + age(x > 1) < 6s",
    "ltl: [] rate(t, 3s) >= 0.5 and count(x > 1, 4s) < 2",
    "ltl: [] avg(x, 3s) < 1.4 or dt(u) > 1s",
    "ltl: [] b.publish => all e in t.list: e != y",
    "ltl: [] b.publish => t.list[index(t.list, 1)] < limit",
    "ltl: [] !(x > 0 for 1s)",
    "ltl: [] $n.publish($t) => (not $n.unregister S $n.register)",
    "ltl: [] $n.send($t) => <*>[0,2s] $n.publish($t)",
    "ltl: [] t.x == $id => <>[1s,3s] u.y == $id",
    "ltl: [] $n.register => <>[0,2s] $n.publish  @violation: RESET",
    "ltl: [] a.publish => event.user != \"root\"",
    "ltl: (not p U q) and <> (r and o p)",
    "ltl: [] x == \"text\"",
    "ere: (up sent* down)*  @fail: RESET",
    "fsm: off [ p -> on ] on [ q -> off, r -> on ]",
    "cfg: S -> p S q S | epsilon  @fail: RESET",
];

pub fn scenario(properties: &str) -> Scenario {
    rosmon_spec::parse(&format!("{HEAD} {properties}")).expect(properties)
}

pub fn random_ltl(random: &mut Rng) -> String {
    let dialect = Dialect {
        has_past: true,
        has_future: random.u8(..4) > 0,
        has_bounds: random.u8(..4) > 0,
        atoms: 3,
    };
    let always = if random.u8(..4) > 0 { "[]" } else { "" };
    let handler = ["", "", "@violation: RESET", "@validation: RESET"][random.usize(..4)];
    format!(
        "ltl: {always} {} {handler}",
        Tree::random(random, 3, dialect)
    )
}

/// A random fsm, ere or cfg, two random formulas, and three of `RULES`.
pub fn random_scenario(random: &mut Rng) -> Scenario {
    let symbols = ["p q r", "up down sent"][random.usize(..2)];
    let mut properties = vec![
        format!("ere: {symbols}"),
        random_ltl(random),
        random_ltl(random),
    ];
    properties.extend(random.choose_multiple(RULES.map(str::to_owned), 3));
    let mut scenario = scenario(&properties.join("\n"));
    let property = &mut scenario.properties[0];
    let Rule::Words(rule) = &mut property.rule else {
        unreachable!("it is an ere")
    };
    // In a gap, a wildly ambiguous grammar takes its whole budget at every step, so those are few.
    let logic = [
        words::fsm,
        words::fsm,
        words::ere,
        words::ere,
        words::ere,
        words::cfg,
    ][random.usize(..6)];
    rule.language = logic(random, 3);
    let states = match &rule.language {
        Language::Fsm(states) => states.len(),
        _ => 0,
    };
    property.handlers = words::handlers(random);
    property
        .handlers
        .retain(|it| !matches!(it.occasion, Occasion::State(state) if state >= states));
    scenario
}

/// As `Uniform`, but its arrays hold that value and a 1.
struct WithArrays<'a>(Uniform, &'a [bool]);

impl Message for WithArrays<'_> {
    fn field(&self, field: FieldId) -> Value<'_> {
        self.0.field(field)
    }

    fn read_column(&self, field: FieldId, column: &mut Column) {
        if self.1[field.0] {
            return column.push(0, Value::Int(2));
        }
        column.begin_array(0, 2).unwrap();
        column.push(1, self.field(field));
        column.push(1, Value::Int(1));
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<(), String> {
        self.0.write_json(out)
    }
}

#[derive(Clone, Debug)]
pub enum Input {
    Event {
        kind: EventKind,
        node: &'static str,
        subject: &'static str,
        value: Value<'static>,
        origin: Origin,
    },
    Tick,
    Attaching,
    JoinedLate,
    Ready,
    Open(Gap),
    Close(GapId, bool),
    Simulated(bool),
    Offset(i64),
}

pub type Trace = Vec<(Time, Input)>;

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn random_event(random: &mut Rng) -> Input {
    use EventKind::{DeleteParam, Publish, Register, Send, SetParam, Unregister};
    let kind = pick(
        random,
        &[
            Register,
            Register,
            Unregister,
            Unregister,
            Publish,
            Publish,
            Send,
            Send,
            Send,
            Send,
            Send,
            SetParam,
            DeleteParam,
        ],
    );
    let odd = [
        Value::Float(f64::NAN),
        Value::Text(b"text"),
        Value::Unknown("it is garbled"),
        Value::Nanos(7),
        Value::Bool(true),
    ];
    Input::Event {
        kind,
        node: pick(random, &["a", "a", "a", "b", "b", "c"]),
        subject: if matches!(kind, SetParam | DeleteParam) {
            "limit"
        } else {
            pick(random, &["t", "t", "u"])
        },
        value: if random.u8(..12) == 0 {
            pick(random, &odd)
        } else {
            Value::Int(random.i128(0..4))
        },
        origin: if random.u8(..20) == 0 {
            pick(random, &[Origin::Initial, Origin::Recap])
        } else {
            Origin::Seen
        },
    }
}

fn random_gap(random: &mut Rng, id: GapId, may_hide_calls: bool) -> Gap {
    let [node, topic] = [["a", "b"], ["t", "u"]].map(|names| Name::new(pick(random, &names)));
    let scope = match random.u8(..11) {
        0 | 9 if may_hide_calls => Scope::Everything,
        1 if may_hide_calls => Scope::Calls,
        2 => Scope::Kind(EventKind::Publish),
        3 => Scope::Topic(topic),
        4 => Scope::Prelude(topic),
        5 => Scope::Sender(topic),
        6 => Scope::Unrecorded(Glob::new(pick(random, &["t", "*/t"]))),
        _ => Scope::Publisher { node, topic },
    };
    Gap {
        id,
        scope,
        reason: format!("loss {}", random.u8(..3)),
        is_quiet: random.u8(..4) == 0,
    }
}

pub fn random_trace(random: &mut Rng, length: usize, may_hide_calls: bool) -> Trace {
    let (mut time, mut trace) = (Time::default(), Vec::new());
    let (is_live, is_lossy, is_simulated) = (random.bool(), random.bool(), random.u8(..4) == 0);
    let mut is_open = [false; 2];
    for position in 0..length {
        time = time + Duration::from_millis(pick(random, &[0, 0, 10, 250, 500, 500, 1000, 2000]));
        let input = match (position, random.u8(..60)) {
            (0, _) if is_live => Input::Attaching,
            (1, _) if is_live => Input::JoinedLate,
            (6, _) if is_live => Input::Ready,
            (2, _) | (_, 0) if is_simulated => Input::Simulated(position == 2 || random.bool()),
            (_, 1) if is_live => Input::Offset(random.i64(-5..5) * 1_000_000_000),
            (_, 2..8) if is_lossy => {
                let id = random.usize(..2);
                is_open[id] ^= true;
                match is_open[id] {
                    true => Input::Open(random_gap(random, GapId(id as u64), may_hide_calls)),
                    false => Input::Close(GapId(id as u64), random.bool()),
                }
            }
            (_, 8..12) => Input::Tick,
            (_, 12..28) if is_simulated => Input::Event {
                kind: EventKind::Send,
                node: "simulator",
                subject: "clock",
                // Slower than the wall's, and now and then back at the start.
                value: Value::Nanos(time.as_nanos() / 2 % 9_000_000_000),
                origin: Origin::Seen,
            },
            _ => random_event(random),
        };
        trace.push((time, input));
    }
    trace
}

pub fn feed(engine: &mut Engine, (time, input): &(Time, Input)) {
    let time = *time;
    let observation = match *input {
        Input::Event {
            kind,
            node,
            subject,
            value,
            origin,
        } => {
            let fields = engine.demand().fields.iter();
            let is_length: Vec<_> = fields
                .map(|it| it.path.0.last() == Some(&PathStep::Length))
                .collect();
            let message = WithArrays(Uniform(value), &is_length);
            let actor = Actor {
                peer: Some(format!("host of {node}")),
                process: (node == "a").then(Default::default),
            };
            let (node, subject) = (Name::new(node), Name::new(subject));
            return engine.observe(Observation::Event(Event {
                origin,
                message: kind.has_message().then_some(&message),
                actor: Some(&actor),
                ..Event::new(time, kind, &node, kind.has_topic().then_some(&subject))
            }));
        }
        Input::Tick => Observation::Tick(time),
        Input::Attaching => Observation::Attaching,
        Input::JoinedLate => Observation::JoinedLate(time),
        Input::Ready => Observation::Ready(time),
        Input::Open(ref gap) => Observation::GapOpened(time, gap),
        Input::Close(id, missed) => Observation::GapClosed { time, id, missed },
        Input::Simulated(is_simulated) => Observation::SimulatedTime(is_simulated),
        Input::Offset(nanos) => Observation::ClockOffset(nanos),
    };
    engine.observe(observation);
}
