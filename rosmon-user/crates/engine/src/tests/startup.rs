//! When the silence of a stream begins to count, on a live graph.

use super::*;

const WATCHDOGS: &str = "ltl: [] age(t) <= 300ms and age(u) <= 300ms
                         ltl: [] y > 0 => age(t) <= 300ms";

impl Run {
    fn attach(properties: &str, snapshot: impl FnOnce(&mut Self)) -> Self {
        let mut run = Self::on_empty_graph(properties);
        run.engine.observe(Observation::Attaching);
        snapshot(&mut run);
        run.engine.observe(Observation::Ready(run.now));
        run
    }

    /// The alerts of this many tenths of a second, in each of which `meanwhile` happens.
    fn alarms_over(&mut self, tenths: u32, meanwhile: impl Fn(&mut Self)) -> Vec<String> {
        for _ in 0..tenths {
            meanwhile(self);
            self.wait(100);
        }
        let told = self.told().into_iter();
        told.filter(|it| it.starts_with("violation")).collect()
    }
}

#[test]
fn streams_may_begin_in_any_order_but_to_drive_without_one_is_a_violation() {
    let mut run = Run::attach(WATCHDOGS, |_| {});
    assert_eq!(run.alarms_over(1000, |_| {}), [""; 0]);
    assert_eq!(run.alarms_over(50, |run| run.send("b", "u", 0)), [""; 0]);
    assert_eq!(
        run.alarms_over(1, |run| run.send("b", "u", 1)),
        ["violation V2"]
    );
    assert_eq!(run.alarms_over(5, |_| {}), ["violation V1"]);
}

#[test]
fn one_that_is_offered_and_never_begins_is_unchecked_and_then_violated() {
    let mut run = Run::attach("ltl: [] age(t) <= 300ms", |_| {});
    run.call("a", EventKind::Publish);
    assert_eq!(run.alarms_over(290, |_| {}), [""; 0]);
    assert_eq!(run.engine.summaries()[0].status, Status::Unchecked);
    assert_eq!(run.alarms_over(20, |_| {}), ["violation V1"]);
}

#[test]
fn one_that_had_a_publisher_at_the_attach_counts_at_once() {
    let offer = |run: &mut Run| run.call("a", EventKind::Publish);
    let mut run = Run::attach("ltl: [] age(t) <= 300ms", offer);
    assert_eq!(run.alarms_over(4, |_| {}), ["violation V1"]);
}

#[test]
fn the_time_of_another_bag_starts_ages_over() {
    let mut run = Run::attach("ltl: [] age(t) <= 300ms", |run| {
        run.engine.observe(Observation::SimulatedTime(true));
    });
    for start in [1_000, 1_200, 90_000] {
        let play = |run: &mut Run| {
            let now = Value::Nanos(run.now.as_nanos() + start * 1_000_000_000);
            run.feed("a", EventKind::Send, "clock", now);
            run.send("a", "t", 0);
        };
        assert_eq!(run.alarms_over(10, play), [""; 0]);
    }
    assert_eq!(run.summary().status, Status::Ok);
}
