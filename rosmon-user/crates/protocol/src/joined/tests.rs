//! Two scripted decoders, and what their one observer gets.

use std::collections::VecDeque;

use rosmon_event::{Demand, Event, EventKind, Gap, GapId, Name, Observation, Origin, Scope};

use super::*;

#[derive(Clone, Copy)]
enum Act {
    /// It finds its graph without an event.
    Find,
    Send,
    Open(u64),
    Close(u64),
    Ready,
    JoinLate,
    Simulate(bool),
    /// It has all that newcomers need.
    Survey,
}
use Act::*;

struct Scripted<'o> {
    name: &'static str,
    /// Its gap for a loss has this id.
    loss_id: u64,
    observer: Box<dyn Observer + 'o>,
    /// What falls due, and at which second.
    script: VecDeque<(i64, Act)>,
    now: Time,
    has_found_graph: bool,
    is_surveyed: bool,
}

fn second(count: i64) -> Time {
    Time::from_nanos(count * 1_000_000_000)
}

impl Scripted<'_> {
    fn emit(&mut self, origin: Origin, is_for_newcomers: bool) {
        let node = Name::new(self.name);
        let event = Event::new(self.now, EventKind::Register, &node, None);
        let event = Observation::Event(Event { origin, ..event });
        self.observer.observe(match is_for_newcomers {
            true => Observation::ForNewcomers(&event),
            false => event,
        });
    }

    fn act(&mut self, act: Act) {
        let time = self.now;
        match act {
            Find => self.has_found_graph = true,
            Send => {
                self.has_found_graph = true;
                self.emit(Origin::Seen, false);
            }
            Open(id) => {
                let gap = Gap {
                    id: GapId(id),
                    scope: Scope::Everything,
                    reason: String::new(),
                    is_quiet: false,
                };
                self.observer.observe(Observation::GapOpened(time, &gap));
            }
            Close(id) => {
                let (id, missed) = (GapId(id), true);
                (self.observer).observe(Observation::GapClosed { time, id, missed });
            }
            Ready => self.observer.observe(Observation::Ready(time)),
            JoinLate => self.observer.observe(Observation::JoinedLate(time)),
            Simulate(is_on) => self.observer.observe(Observation::SimulatedTime(is_on)),
            Survey => self.is_surveyed = true,
        }
    }

    fn advance(&mut self, time: Time) {
        while let Some((due, act)) = self.script.pop_front_if(|(due, _)| second(*due) <= time) {
            self.now = second(due);
            self.act(act);
        }
        self.now = self.now.max(time);
    }
}

impl Decoder for Scripted<'_> {
    type Request = ();
    type Answer = Act;

    fn segment(&mut self, time: Time, _: &Segment<'_>, _: impl FnOnce() -> Option<FirstBytes>) {
        self.advance(time);
    }

    fn datagram(&mut self, time: Time, _: &[u8]) {
        self.advance(time);
    }

    fn unfiltered_packet(&mut self, time: Time, _: &[u8], _: usize) {
        self.advance(time);
    }

    fn answer(&mut self, time: Time, act: Act) {
        self.advance(time);
        self.act(act);
    }

    fn tick(&mut self, time: Time) {
        self.advance(time);
        self.observer.observe(Observation::Tick(time));
    }

    fn next_deadline(&self) -> Time {
        self.script
            .front()
            .map_or(Time::MAX, |(due, _)| second(*due))
    }

    fn next_request(&mut self) -> Option<()> {
        None
    }

    fn packets_lost(&mut self, _: Time) {
        self.act(Open(self.loss_id));
    }

    fn packets_missing(&mut self, _: String) {
        self.act(Open(self.loss_id + 1));
        self.act(Close(self.loss_id + 1));
    }

    fn clock_stepped(&mut self, offset: i64) {
        self.observer.observe(Observation::ClockOffset(offset));
        self.packets_missing(String::new());
    }

    fn set_demand(&mut self, _: DemandChange) {}

    fn finish(mut self) {
        if !self.has_found_graph {
            self.act(Open(self.loss_id + 9));
        }
    }
}

impl Joinable for Scripted<'_> {
    fn has_found_graph(&self) -> bool {
        self.has_found_graph
    }

    fn describe(&self) -> String {
        self.name.to_owned()
    }

    fn recap(&mut self) {
        self.emit(Origin::Recap, false);
    }

    fn hold_newcomers(&mut self) {}

    fn can_attach_newcomers(&self) -> bool {
        self.is_surveyed
    }

    fn attach_newcomers(&mut self) {
        self.is_surveyed = false;
        for marker in [Observation::Attaching, Observation::JoinedLate(self.now)] {
            self.observer.observe(Observation::ForNewcomers(&marker));
        }
        self.emit(Origin::Recap, true);
        (self.observer).observe(Observation::ForNewcomers(&Observation::Ready(self.now)));
    }
}

#[derive(Default)]
struct Log(Vec<String>);

fn words(observation: Observation<'_>) -> String {
    let at = |time: Time| time.as_nanos() / 1_000_000_000;
    match observation {
        Observation::Event(it) if it.origin == Origin::Recap => {
            format!("recap {}", it.node.unwrap())
        }
        Observation::Event(it) => format!("{}@{}", it.node.unwrap(), at(it.time)),
        Observation::Tick(time) => format!("tick@{}", at(time)),
        Observation::JoinedLate(_) => "late".to_owned(),
        Observation::GapOpened(time, gap) => format!("open {}@{}", gap.id.0, at(time)),
        Observation::GapClosed { time, id, missed } => {
            format!(
                "{} {}@{}",
                if missed { "missed" } else { "void" },
                id.0,
                at(time)
            )
        }
        Observation::Listed(..) => "listed".to_owned(),
        Observation::Attaching => "attaching".to_owned(),
        Observation::SimulatedTime(is_on) => format!("simulated {is_on}"),
        Observation::MasterEnded(has_ended) => format!("ended {has_ended}"),
        Observation::Graphs(graphs) => format!("{graphs:?}"),
        Observation::Ready(time) => format!("ready@{}", at(time)),
        Observation::ClockOffset(nanos) => format!("offset {nanos}"),
        Observation::ForNewcomers(inner) => format!("({})", words(*inner)),
    }
}

impl Observer for Log {
    fn observe(&mut self, observation: Observation<'_>) {
        self.0.push(words(observation));
    }
}

type Pair<'o> = Joined<'o, Scripted<'o>, Scripted<'o>>;

/// What the observer gets of the decoders /a and /b, after `Attaching`.
fn observed(a: &[(i64, Act)], b: &[(i64, Act)], drive: impl FnOnce(&mut Pair<'_>)) -> String {
    fn scripted<'o>(
        name: &'static str,
        loss_id: u64,
        script: &[(i64, Act)],
        mut tap: impl Observer + 'o,
    ) -> Scripted<'o> {
        tap.observe(Observation::Attaching);
        Scripted {
            name,
            loss_id,
            observer: Box::new(tap),
            script: script.iter().copied().collect(),
            now: Time::default(),
            has_found_graph: false,
            is_surveyed: false,
        }
    }
    let mut log = Log::default();
    let mut joined = Joined::new(
        &mut log,
        |_| {},
        |tap| scripted("a", 10, a, tap),
        |tap| scripted("b", 20, b, tap),
    );
    drive(&mut joined);
    joined.finish();
    assert_eq!(log.0.remove(0), "attaching");
    log.0.join(", ")
}

fn until(seconds: i64) -> impl FnOnce(&mut Pair<'_>) {
    move |joined| joined.tick(second(seconds))
}

#[test]
fn what_falls_due_comes_in_order_of_time_with_each_marker_once() {
    let a = [(1, JoinLate), (1, Send), (3, Ready), (4, Send), (7, Send)];
    let b = [(2, JoinLate), (2, Send), (5, Ready), (6, Send)];
    assert_eq!(
        observed(&a, &b, until(9)),
        "late, /a@1, Both, /b@2, /a@4, ready@5, /b@6, /a@7, tick@9"
    );
}

#[test]
fn an_input_for_one_comes_after_what_is_due_for_the_other() {
    let log = observed(&[(1, Send), (5, Send)], &[(3, Send)], |joined| {
        joined.answer(second(4), Either::First(Send));
        joined.answer(second(6), Either::Second(Send));
    });
    assert_eq!(log, "/a@1, Both, /b@3, /a@4, /a@5, /b@6");
}

#[test]
fn the_first_ones_doubts_do_not_blind_the_second_ones_graph() {
    let a = [(1, Open(1)), (2, Close(1)), (4, Open(2)), (5, Close(2))];
    assert_eq!(
        observed(&a, &[(3, Send)], until(9)),
        "open 1@1, Ros2, void 1@1, /b@3, tick@9"
    );
}

#[test]
fn they_count_again_once_it_has_a_graph_of_its_own() {
    let a = [
        (2, Open(1)),
        (3, Close(1)),
        (4, Open(2)),
        (5, Send),
        (6, Close(2)),
    ];
    assert_eq!(
        observed(&a, &[(1, Send)], until(9)),
        "Ros2, /b@1, Both, open 1@1, missed 1@1, open 2@1, /a@5, missed 2@6, recap /b, tick@9"
    );
}

#[test]
fn the_second_ones_doubts_wait_for_its_graph() {
    let (a, b) = ([(1, Send)], [(2, Open(2)), (4, Find)]);
    assert_eq!(observed(&a, &b, until(3)), "/a@1, tick@3");
    assert_eq!(observed(&a, &b, until(5)), "/a@1, Both, open 2@1, tick@5");
}

#[test]
fn the_second_one_has_joined_late_only_if_its_attach_finds_a_graph() {
    let (a, b) = ([(3, Ready)], [(1, JoinLate), (2, Send), (4, Ready)]);
    assert_eq!(
        observed(&a, &b, until(5)),
        "Ros2, late, /b@2, ready@4, tick@5"
    );
    let b = [(1, JoinLate), (2, Ready), (4, Send)];
    assert_eq!(observed(&a, &b, until(5)), "ready@3, Ros2, /b@4, tick@5");
}

#[test]
fn a_run_that_ends_while_one_without_a_graph_holds_up_the_attach_has_a_gap() {
    let a = [(1, Send), (2, Ready)];
    assert_eq!(observed(&a, &[], until(3)), "/a@1, tick@3, open 29@3");
}

#[test]
fn with_no_graph_at_all_every_doubt_stands() {
    assert_eq!(
        observed(&[(1, Open(1)), (2, Close(1))], &[], until(3)),
        "open 1@1, tick@3, open 19@3, missed 1@3, open 29@3"
    );
}

#[test]
fn a_loss_is_one_gap_until_both_have_recovered() {
    let (a, b) = ([(1, Send), (3, Close(10))], [(1, Send), (5, Close(20))]);
    let log = observed(&a, &b, |joined| {
        joined.tick(second(2));
        joined.packets_lost(second(2));
        joined.clock_stepped(7);
        joined.tick(second(6));
    });
    assert_eq!(
        log,
        "/a@1, Both, /b@1, tick@2, open 10@2, offset 7, open 11@2, missed 11@2, missed 10@5, recap /a, tick@6"
    );
}

#[test]
fn a_decoder_without_a_graph_does_not_prolong_a_loss() {
    let lose = |joined: &mut Pair<'_>| {
        joined.tick(second(2));
        joined.packets_lost(second(2));
        joined.tick(second(6));
    };
    assert_eq!(
        observed(&[(1, Send), (3, Close(10))], &[(5, Close(20))], lose),
        "/a@1, tick@2, open 10@2, missed 10@3, tick@6"
    );
    assert_eq!(
        observed(&[(5, Close(10))], &[(1, Send), (3, Close(20))], lose),
        "Ros2, /b@1, tick@2, open 20@2, missed 20@3, tick@6"
    );
}

#[test]
fn time_is_simulated_while_either_graph_says_so() {
    let a = [(1, Find), (2, Simulate(false)), (4, Simulate(false))];
    let b = [(1, Simulate(true)), (3, Simulate(false)), (3, Find)];
    assert_eq!(
        observed(&a, &b, until(5)),
        "simulated true, simulated true, simulated false, simulated false, Both, tick@5"
    );
}

#[test]
fn newcomers_get_one_run_when_both_can_give_theirs() {
    let (a, b) = ([(1, Find), (2, Survey)], [(1, Find), (4, Survey)]);
    let log = observed(&a, &b, |joined| {
        let (demand, newcomers) = (Demand::default(), Some(Demand::default()));
        joined.set_demand(DemandChange { demand, newcomers });
        [3, 5, 6]
            .map(second)
            .into_iter()
            .for_each(|time| joined.tick(time));
    });
    assert_eq!(
        log,
        "Both, tick@3, (attaching), (late), (recap /a), (recap /b), (ready@5), tick@5, tick@6"
    );
}
