//! ROS parameters across an attach and a gap, which no recording has.

use EventKind::{DeleteParam, SetParam};

use super::*;

fn attaching(properties: &str) -> Run {
    let mut run = Run::new(properties);
    run.engine.observe(Observation::Attaching);
    run.origin = Origin::Initial;
    run
}

impl Run {
    fn set(&mut self, param: &str, value: i128) {
        self.feed("master", SetParam, param, Value::Int(value));
    }

    fn be_ready(&mut self) {
        self.engine.observe(Observation::Ready(self.now));
        self.origin = Origin::Seen;
    }
}

#[test]
fn a_default_does_not_stand_in_for_a_value_that_the_attach_is_yet_to_read() {
    let mut run = attaching("ltl: [] low <= high1  ltl: [] x <= high1  ltl: [] low <= high");
    run.send("a", "t", 3);
    run.set("low", 2);
    run.set("high", 5);
    run.be_ready();
    assert_eq!(run.told(), [""; 0]);
    let steps: Vec<_> = run.engine.finish().iter().map(|it| it.steps).collect();
    assert_eq!(steps, [1, 1, 1]);
}

#[test]
fn one_that_turns_out_not_to_be_set_is_judged_when_the_attach_ends() {
    let mut run = attaching("ltl: [] low <= high1  ltl: [] low <= high");
    run.set("low", 2);
    assert_eq!(run.told(), [""; 0]);
    run.be_ready();
    assert_eq!(run.told(), ["violation V1"]);
    assert_eq!(run.engine.summaries()[1].verdict, Status::Blind);
}

#[test]
fn after_a_gap_a_recap_brings_back_values_and_defaults_but_no_deletion() {
    let mut run = Run::new(
        "ltl: [] t.send => x <= low  ltl: [] t.send => x <= high1  ltl: [] !<*> high.delete_param or !t.send",
    );
    run.set("low", 2);
    run.open_gap(1, Scope::Calls);
    run.close_gap(1, true);
    run.send("a", "t", 3);
    assert!(run.told().iter().all(|it| !it.starts_with("violation")));

    run.origin = Origin::Recap;
    run.set("low", 2);
    run.feed("master", DeleteParam, "high", Value::Int(0));
    run.origin = Origin::Seen;
    run.send("a", "t", 3);
    let violations: Vec<_> = run.engine.finish().iter().map(|it| it.violations).collect();
    assert_eq!(violations, [1, 1, 0]);
}
