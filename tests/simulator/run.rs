//! The live loop over the model: its packets through the filter and a ring, merged with
//! answers and ticks, into the real graph and engine set.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use rosmon_engine::{ClockChoice, News, PropertySummary};
use rosmon_event::{
    Demand, DemandChange, Event, EventKind, FieldId, FieldPath, Gap, Glob, Name, Observation,
    Observer, Origin, PathStep, Scope, Time, Value, WantedField,
};
use rosmon_monitor::EngineSet;
use rosmon_monitor::engine_set::{Change, Edit, Memory, ScenarioSet, Settings};
use rosmon_protocol::Decoder;

use crate::answers::topic_index;
use crate::case::{CLOCK, Case, MS, Micros, Millis, Overflow, Protocol, Step, TOPICS};
use crate::ros1::Ros1Host;
use crate::rtps::RtpsHost;
use crate::rules::{self, Rule};
use crate::world::{NEVER, World, topic_name};

const START: i64 = 1_800_000_000_000_000_000;
/// The kernel hands over a block of the ring this long after its first packet.
const RING_DELAY: Micros = 4 * MS;

pub fn time(micros: Micros) -> Time {
    Time::from_nanos(START + micros * 1000)
}

fn micros(time: Time) -> Micros {
    (time.as_nanos().saturating_sub(START).saturating_add(999) / 1000).min(NEVER)
}

/// What rosmon made of a case.
#[derive(Default)]
pub struct Outcome {
    /// Each set of rules, from when it was `ready`.
    pub lineups: Vec<(Micros, Vec<Rule>)>,
    pub sends: [Vec<Send>; 2],
    pub alerts: Vec<Alert>,
    pub blind_notices: Vec<BlindNotice>,
    pub summaries: Vec<PropertySummary>,
    pub packets_lost: u64,
    /// What each gap hid that may have hidden something, and when it ended.
    pub misses: Vec<(Scope, Micros)>,
    /// Every gap, quiet ones too.
    pub gaps: Vec<(Gap, Range<Micros>)>,
}

impl Outcome {
    /// Its messages and gaps, a line each.
    pub fn timeline(&self) -> String {
        let sends = TOPICS.iter().zip(&self.sends).flat_map(|(topic, sends)| {
            let line = move |it: &Send| (it.time, format!("send on /{topic}: {:?}", it.content));
            sends.iter().map(line)
        });
        let gaps = self.gaps.iter().map(|(gap, span)| {
            let (scope, end) = (&gap.scope, Millis(span.end));
            (span.start, format!("{scope:?} to {end}: {}", gap.reason))
        });
        let mut lines = Vec::from_iter(gaps.chain(sends));
        lines.sort_by_key(|(time, _)| *time);
        let line = |(time, text): &(Micros, String)| format!("\n  {:>12}  {text}", Millis(*time));
        lines.iter().map(line).collect()
    }
}

pub struct Send {
    pub time: Micros,
    /// Its `n` and `x`.
    pub content: Option<(u32, i32)>,
    /// No verdict relied on its place among the others.
    pub is_in_gap: bool,
}

pub struct BlindNotice {
    pub time: Micros,
    pub reason: String,
}

pub struct Alert {
    pub property: String,
    /// The inputs between which it was raised.
    pub between: [Micros; 2],
}

/// Whether a gap of this scope hides the topic's messages.
pub fn hides(scope: &Scope, topic: usize) -> bool {
    match scope {
        Scope::Publisher { topic: name, .. } | Scope::Topic(name) => {
            topic_index(name) == Some(topic)
        }
        _ => *scope == Scope::Everything,
    }
}

struct Recorder {
    engines: EngineSet,
    outcome: Outcome,
    /// Those that have yet to take effect.
    proposed: VecDeque<Vec<Rule>>,
    /// For each watched topic, its `n`, which its `x` follows.
    fields: [Option<usize>; 2],
    gaps: Vec<Gap>,
    is_ready: bool,
    now: Micros,
}

impl Recorder {
    /// Adds the fields by which a message is recognised.
    fn widen(&mut self, mut demand: Demand) -> Demand {
        for topic in 0..CLOCK {
            let name = topic_name(topic);
            let is_watched = demand.for_topic(&Name::new(&name)).is_some();
            self.fields[topic] = is_watched.then_some(demand.fields.len());
            // A watch that begins later is a new attach, which may meet a backlog.
            if !is_watched {
                self.outcome.sends[topic].clear();
            }
            let wanted = ["n", "x"].map(|field| WantedField {
                kind: EventKind::Send,
                topic: Glob::new(&name),
                path: FieldPath(vec![PathStep::Field(field.to_owned())]),
                needs_latched_value: false,
            });
            demand
                .fields
                .extend(wanted.into_iter().filter(|_| is_watched));
        }
        demand
    }

    fn note_send(&mut self, event: &Event<'_>) -> Option<()> {
        let (topic, message) = (topic_index(event.topic?)?, event.message?);
        let first = (*self.fields.get(topic)?)?;
        let content = match [first, first + 1].map(|field| message.field(FieldId(field))) {
            [Value::Int(n), Value::Int(x)] => Some((n as u32, x as i32)),
            _ => None,
        };
        let is_in_gap = self.gaps.iter().any(|gap| hides(&gap.scope, topic));
        self.outcome.sends[topic].push(Send {
            time: micros(event.time),
            content,
            is_in_gap,
        });
        Some(())
    }

    fn take_notices(&mut self, now: Micros) {
        let between = [std::mem::replace(&mut self.now, now), now];
        for notice in self.engines.output.notices.drain(..) {
            match notice.news {
                News::Violation(alert) => self.outcome.alerts.push(Alert {
                    property: alert.property,
                    between,
                }),
                News::Blind { reason, .. } => {
                    self.outcome
                        .blind_notices
                        .push(BlindNotice { time: now, reason });
                }
                _ => {}
            }
        }
    }

    fn take_change(&mut self) -> Option<DemandChange> {
        let change = self.is_ready.then(|| self.engines.take_change())??;
        Some(DemandChange {
            demand: self.widen(change.demand),
            ..change
        })
    }

    fn note_lineup(&mut self) {
        let rules = self.proposed.pop_front().expect("a change was proposed");
        self.outcome.lineups.push((self.now, rules));
    }
}

/// Lets the loop reach the recorder while the graph holds it.
struct Shared<'a>(&'a RefCell<Recorder>);

impl Observer for Shared<'_> {
    fn observe(&mut self, observation: Observation<'_>) {
        let recorder = &mut *self.0.borrow_mut();
        recorder.engines.observe(observation);
        let now = match observation {
            Observation::Event(event) => {
                if (event.kind, event.origin) == (EventKind::Send, Origin::Seen) {
                    recorder.note_send(&event);
                }
                event.time
            }
            Observation::GapOpened(time, gap) => {
                recorder.gaps.push(gap.clone());
                (recorder.outcome.gaps).push((gap.clone(), micros(time)..NEVER));
                time
            }
            Observation::GapClosed { time, id, missed } => {
                let spans = recorder.outcome.gaps.iter_mut().filter(|it| it.0.id == id);
                spans.for_each(|(.., span)| span.end = micros(time) + 1);
                let closed = recorder.gaps.extract_if(.., |gap| gap.id == id);
                let misses = closed.filter(|_| missed).map(|it| (it.scope, micros(time)));
                recorder.outcome.misses.extend(misses);
                time
            }
            Observation::Tick(time) | Observation::Ready(time) => time,
            _ => time(recorder.now),
        };
        recorder.take_notices(micros(now));
        if matches!(observation, Observation::Ready(_)) {
            recorder.is_ready = true;
            recorder.note_lineup();
        }
    }
}

fn lineup(rules: &[Rule]) -> ScenarioSet {
    let text = rules::scenario(rules);
    ScenarioSet {
        scenarios: vec![rosmon_spec::parse(&text).expect("the model's rules are well formed")],
        texts: vec![("model".to_owned(), text)],
        outlets: Vec::new(),
    }
}

pub fn run(case: &Case, world: &World) -> Outcome {
    let settings = Settings {
        requires_trigger: false,
        clock: ClockChoice::default(),
        memory: Memory::Nothing,
        exceptions: Vec::new(),
    };
    let mut recorder = Recorder {
        engines: EngineSet::new(&lineup(&case.rules), settings).unwrap(),
        outcome: Outcome::default(),
        proposed: [case.rules.clone()].into(),
        fields: [None; 2],
        gaps: Vec::new(),
        is_ready: false,
        now: case.attach,
    };
    let demand = recorder.widen(recorder.engines.demand().clone());
    let recorder = RefCell::new(recorder);
    let mut observer = Shared(&recorder);
    match case.protocol {
        Protocol::Tcpros => watch::<Ros1Host>(case, world, demand, &mut observer, &recorder),
        Protocol::Rtps => watch::<RtpsHost>(case, world, demand, &mut observer, &recorder),
    }
    let mut recorder = recorder.into_inner();
    recorder.engines.end();
    recorder.take_notices(case.end);
    let open = recorder.gaps.drain(..).filter(|gap| !gap.is_quiet);
    let open = open.map(|gap| (gap.scope, NEVER));
    recorder.outcome.misses.extend(open);
    recorder.outcome.summaries = recorder.engines.standings().map(|(_, it)| it).collect();
    recorder.outcome
}

pub enum Delivery<A> {
    /// Before the next packet.
    Now(A),
    At(Micros, A),
}

/// What lies around one protocol's graph: the wire, the kernel's filter, and whoever answers.
pub trait Host<'a> {
    type Graph: Decoder<Request = Self::Request, Answer = Self::Answer>;
    type Request;
    type Answer;
    type Packet;

    fn new(case: &'a Case, world: &'a World) -> Self;
    fn graph(&self, demand: Demand, start: Time, observer: &'a mut dyn Observer) -> Self::Graph;
    /// With when it is there.
    fn first_answer(&mut self) -> (Micros, Self::Answer);
    fn next_packet_at(&mut self) -> Micros;
    /// Takes the next packet off the wire, and gives what the filter copies of it.
    fn capture(&mut self) -> Option<Self::Packet>;
    fn give(&mut self, graph: &mut Self::Graph, time: Time, packet: Self::Packet);
    fn answer(&mut self, request: Self::Request, now: Micros) -> Option<Delivery<Self::Answer>>;
}

fn watch<'a, H: Host<'a>>(
    case: &'a Case,
    world: &'a World,
    demand: Demand,
    observer: &'a mut dyn Observer,
    recorder: &'a RefCell<Recorder>,
) {
    let host = H::new(case, world);
    let monitor = Monitor {
        graph: host.graph(demand, time(case.attach), observer),
        host,
        recorder,
        ring: Vec::new(),
        pending: Vec::new(),
        changes_made: Default::default(),
        clock_offset: 0,
        now: case.attach,
    };
    monitor.run(case);
}

enum Captured<P> {
    Packet(Micros, P),
    Drops(u64),
}

struct Monitor<'a, H: Host<'a>> {
    graph: H::Graph,
    host: H,
    recorder: &'a RefCell<Recorder>,
    ring: Vec<Captured<H::Packet>>,
    /// The next one last.
    pending: Vec<(Micros, H::Answer)>,
    /// Reloads that the engine set has concluded, and the recorder has yet to note.
    changes_made: std::rc::Rc<std::cell::Cell<usize>>,
    clock_offset: i64,
    /// The model's time, which the graph's may be behind.
    now: Micros,
}

impl<'a, H: Host<'a>> Monitor<'a, H> {
    fn run(mut self, case: &Case) {
        self.serve_requests();
        let (at, first) = self.host.first_answer();
        self.sleep(at, None);
        self.graph.answer(time(case.attach), first);
        self.serve_requests();
        let is_own = |step: &Step| {
            matches!(
                step,
                Step::Pause(..) | Step::Reload(_) | Step::ShiftClock(_)
            )
        };
        let steps = case.steps.iter();
        for (at, step) in steps.filter(|(at, step)| *at >= case.attach && is_own(step)) {
            self.run_until(*at);
            match step {
                Step::Pause(span, overflow) => self.sleep(case.end.min(at + span), *overflow),
                Step::Reload(rules) => self.reload(rules),
                Step::ShiftClock(step) => {
                    self.clock_offset += step * 1000;
                    self.graph.clock_stepped(self.clock_offset);
                }
                _ => {}
            }
        }
        self.run_until(case.end);
        self.graph.finish();
    }

    fn reload(&mut self, rules: &[Rule]) {
        let (mut recorder, made) = (self.recorder.borrow_mut(), self.changes_made.clone());
        recorder.proposed.push_back(rules.to_vec());
        recorder.engines.propose(Change {
            edit: Edit::All(lineup(rules)),
            done: Box::new(move |result| {
                result.expect("the reload is accepted");
                made.update(|count| count + 1);
            }),
        });
    }

    fn run_until(&mut self, end: Micros) {
        self.read_ring();
        while self.now < end {
            let packet = self.host.next_packet_at() + RING_DELAY;
            let answer = self.pending.last().map_or(NEVER, |(at, _)| *at);
            let deadline = micros(self.graph.next_deadline());
            self.sleep(
                packet.min(answer).min(deadline).clamp(self.now + 1, end),
                None,
            );
            self.read_ring();
        }
    }

    /// Meanwhile the filter runs by the modes that it has.
    fn sleep(&mut self, until: Micros, overflow: Option<Overflow>) {
        self.now = self.now.max(until);
        let mut drops = 0;
        while let at = self.host.next_packet_at()
            && at <= self.now
        {
            match self.host.capture() {
                Some(_) if overflow.is_some_and(|it| self.ring.len() >= it.room) => drops += 1,
                Some(packet) => self.ring.push(Captured::Packet(at, packet)),
                None => {}
            }
        }
        if let Some(overflow) = overflow.filter(|_| drops > 0) {
            let place = if overflow.is_told_early {
                0
            } else {
                self.ring.len()
            };
            self.ring.insert(place, Captured::Drops(drops));
        }
    }

    fn read_ring(&mut self) {
        for captured in std::mem::take(&mut self.ring) {
            match captured {
                Captured::Packet(at, packet) => {
                    self.take_answers(at);
                    self.host.give(&mut self.graph, time(at), packet);
                }
                Captured::Drops(count) => {
                    self.recorder.borrow_mut().outcome.packets_lost += count;
                    self.graph.packets_lost(time(self.now));
                }
            }
            self.serve_requests();
        }
        self.take_answers(self.now);
        self.graph.tick(time(self.now));
        let change = self.recorder.borrow_mut().take_change();
        change.into_iter().for_each(|it| self.graph.set_demand(it));
        self.serve_requests();
    }

    fn take_answers(&mut self, until: Micros) {
        while let Some((at, answer)) = self.pending.pop_if(|(at, _)| *at <= until) {
            self.graph.answer(time(at), answer);
            self.serve_requests();
        }
    }

    fn serve_requests(&mut self) {
        for _ in 0..self.changes_made.take() {
            self.recorder.borrow_mut().note_lineup();
        }
        while let Some(request) = self.graph.next_request() {
            match self.host.answer(request, self.now) {
                Some(Delivery::Now(answer)) => self.graph.answer(time(0), answer),
                Some(Delivery::At(at, answer)) => {
                    let place = self.pending.partition_point(|(other, _)| *other > at);
                    self.pending.insert(place, (at, answer));
                }
                None => {}
            }
        }
    }
}
