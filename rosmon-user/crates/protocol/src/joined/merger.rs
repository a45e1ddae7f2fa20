//! Makes one stream of two decoders' observations.

use std::cell::RefCell;
use std::rc::Rc;

use rosmon_event::{Event, EventKind, Graphs, Name, NameMap, Observation, Observer, Origin, Time};

use super::gaps::{Gaps, Loss};

/// As many as both decoders keep.
const MAX_PARAMS: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First,
    Second,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::First, Self::Second];

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// What one of two joined decoders takes for its observer.
pub struct Tap<O> {
    side: Side,
    merger: Rc<RefCell<Merger<O>>>,
}

impl<O> Tap<O> {
    pub(super) fn new(side: Side, merger: Rc<RefCell<Merger<O>>>) -> Self {
        Self { side, merger }
    }
}

impl<O: Observer> Observer for Tap<O> {
    #[inline]
    fn observe(&mut self, observation: Observation<'_>) {
        let mut merger = self.merger.borrow_mut();
        match &observation {
            Observation::Event(event)
                if event.kind.is_traffic()
                    && merger.found[self.side as usize]
                    && event.time >= merger.output.now =>
            {
                merger.output.now = event.time;
                merger.output.observer.observe(observation);
            }
            _ => merger.merge(self.side, observation),
        }
    }
}

/// The observer, and the time of the last thing that it was given.
pub struct Output<O: ?Sized> {
    pub now: Time,
    pub observer: O,
}

impl<O: ?Sized> Output<O> {
    /// A decoder that has had no input for a while stamps what it reports too early.
    pub fn advance(&mut self, time: Time) -> Time {
        self.now = self.now.max(time);
        self.now
    }
}

/// The markers that a run from `Attaching` to `Ready` has only once.
#[derive(Default)]
struct Attach {
    has_begun: bool,
    has_joined_late: bool,
    is_ready: [bool; 2],
}

impl Attach {
    /// Whether the observer is to get it.
    fn admits(&mut self, side: Side, observation: Observation<'_>) -> bool {
        match observation {
            Observation::Attaching => !std::mem::replace(&mut self.has_begun, true),
            Observation::JoinedLate(_) => !std::mem::replace(&mut self.has_joined_late, true),
            Observation::Ready(_) => {
                self.is_ready[side as usize] = true;
                self.is_over()
            }
            _ => true,
        }
    }

    fn is_over(&self) -> bool {
        self.is_ready == [true; 2]
    }
}

pub struct Merger<O: ?Sized> {
    found: [bool; 2],
    attach: Attach,
    /// The second decoder has joined something late, which may be no ROS graph.
    may_be_late: bool,
    for_newcomers: Attach,
    simulates_time: [bool; 2],
    /// The graph that holds each parameter whose value is wanted.
    params: NameMap<Name, Side>,
    clock_offset: Option<i64>,
    gaps: Gaps,
    output: Output<O>,
}

impl<O> Merger<O> {
    pub fn new(observer: O) -> Self {
        Self {
            found: [false; 2],
            attach: Attach::default(),
            may_be_late: false,
            for_newcomers: Attach::default(),
            simulates_time: [false; 2],
            params: NameMap::default(),
            clock_offset: None,
            gaps: Gaps::default(),
            output: Output {
                now: Time::MIN,
                observer,
            },
        }
    }
}

impl<O: Observer + ?Sized> Merger<O> {
    pub fn is_live(&self) -> bool {
        self.attach.has_begun
    }

    pub fn is_any_ready(&self) -> bool {
        self.attach.is_ready.contains(&true)
    }

    pub fn note_graphs(&mut self, found: [bool; 2]) {
        for side in Side::BOTH {
            if found[side as usize] {
                self.note_graph(side);
            }
        }
    }

    fn note_graph(&mut self, side: Side) {
        let before = self.found;
        self.found[side as usize] = true;
        if self.found == before {
            return;
        }
        if let [has_first, true] = self.found {
            let graphs = if has_first {
                Graphs::Both
            } else {
                Graphs::Ros2
            };
            self.output.observer.observe(Observation::Graphs(graphs));
        }
        if side == Side::Second && self.may_be_late && !self.attach.is_over() {
            self.merge(side, Observation::JoinedLate(self.output.now));
        }
        self.gaps.note_graphs(self.found, &mut self.output);
    }

    #[inline(never)]
    fn merge(&mut self, side: Side, observation: Observation<'_>) {
        if let Observation::Event(event) = &observation {
            if self.is_others_param(side, event) {
                return;
            }
            if event.origin != Origin::Recap {
                self.note_graph(side);
            }
        }
        let merged = match observation {
            Observation::Tick(_) => return,
            Observation::JoinedLate(time) if side == Side::Second && !self.found[1] => {
                self.output.advance(time);
                self.may_be_late = true;
                return;
            }
            Observation::GapOpened(time, gap) => {
                return self.gaps.open(side, time, gap, &mut self.output);
            }
            Observation::GapClosed { time, id, missed } => {
                return self.gaps.close(side, (time, id, missed), &mut self.output);
            }
            Observation::ForNewcomers(inner) => return self.merge_for_newcomers(side, *inner),
            Observation::SimulatedTime(is_on) => {
                self.simulates_time[side as usize] = is_on;
                Observation::SimulatedTime(self.simulates_time.contains(&true))
            }
            Observation::ClockOffset(nanos) if self.clock_offset.replace(nanos) == Some(nanos) => {
                return;
            }
            _ if !self.attach.admits(side, observation) => return,
            _ => self.in_order(observation),
        };
        self.output.observer.observe(merged);
    }

    /// After a gap, each decoder says that the named parameters which it does not have are not set.
    /// That is no sign of a graph, and is wrong for those that the other graph has.
    fn is_others_param(&mut self, side: Side, event: &Event<'_>) -> bool {
        match (event.kind, event.topic) {
            (EventKind::DeleteParam, Some(name)) if event.origin == Origin::Recap => {
                return !self.found[side as usize] && self.found[side.other() as usize]
                    || self.params.get(name) == Some(&side.other());
            }
            (EventKind::DeleteParam, Some(name)) => _ = self.params.remove(name),
            (EventKind::SetParam, Some(name))
                if event.message.is_some() && self.params.len() < MAX_PARAMS =>
            {
                self.params.insert(name.clone(), side);
            }
            _ => {}
        }
        false
    }

    fn merge_for_newcomers(&mut self, side: Side, observation: Observation<'_>) {
        if matches!(&observation, Observation::Event(event) if self.is_others_param(side, event)) {
            return;
        }
        if self.for_newcomers.admits(side, observation) {
            let observation = self.in_order(observation);
            (self.output.observer).observe(Observation::ForNewcomers(&observation));
        }
        if self.for_newcomers.is_over() {
            self.for_newcomers = Attach::default();
        }
    }

    fn in_order<'a>(&mut self, observation: Observation<'a>) -> Observation<'a> {
        let output = &mut self.output;
        match observation {
            Observation::Event(event) => Observation::Event(Event {
                time: output.advance(event.time),
                ..event
            }),
            Observation::JoinedLate(time) => Observation::JoinedLate(output.advance(time)),
            Observation::Ready(time) => Observation::Ready(output.advance(time)),
            other => other,
        }
    }

    pub fn tick(&mut self, time: Time) {
        let time = self.output.advance(time);
        self.output.observer.observe(Observation::Tick(time));
    }

    pub fn begin_loss(&mut self, loss: Loss) {
        self.gaps.begin_loss(loss);
    }

    pub fn end_loss(&mut self) {
        self.gaps.end_loss(&mut self.output);
    }

    pub fn take_owed_recaps(&mut self) -> [bool; 2] {
        self.gaps.take_owed_recaps()
    }

    pub fn finish(&mut self) {
        let late = match self.attach.is_ready {
            [false, true] => Some(Side::First),
            [true, false] => Some(Side::Second),
            _ => None,
        };
        self.gaps.finish(late, &mut self.output);
    }
}
