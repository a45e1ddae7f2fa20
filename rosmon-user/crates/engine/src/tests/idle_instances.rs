//! Rules with several parameters, on a graph whose names come and go.

use std::collections::BTreeSet;

use EventKind::{Publish, Register, Unpublish, Unregister};
use fastrand::Rng;

use super::*;

const REGISTERED: &str = "ltl: [] $n.send($t) => (not $n.unregister S $n.register)";
const OFFERED_TOO: &str = "ltl: [] $n.send($t) =>
    (not $n.unregister S $n.register) and (not $t.unpublish S $t.publish)";

impl Run {
    /// Nodes with new names each send on two topics, and leave.
    fn host_visitors(&mut self, numbers: std::ops::Range<u32>) {
        for number in numbers {
            let node = format!("visitor{number}");
            self.call(&node, Register);
            for topic in ["t", "u"] {
                self.feed(&node, Publish, topic, Value::Int(0));
                self.send(&node, topic, number.into());
                self.feed(&node, Unpublish, topic, Value::Int(0));
            }
            self.call(&node, Unregister);
            self.wait(1000);
        }
    }

    fn violations(&mut self) -> Vec<Alert> {
        let alerts = self.engine.take_notices().into_iter();
        let alerts = alerts.filter_map(|notice| match notice.news {
            News::Violation(alert) => Some(*alert),
            _ => None,
        });
        alerts.collect()
    }
}

#[test]
fn nodes_that_have_left_are_not_kept() {
    for rule in [
        REGISTERED,
        OFFERED_TOO,
        "ltl: [] $n.send($t) => <>[0,500ms] $n.unregister",
        "ltl: [] $n.register => not <*>[0,500ms] $n.send($t)",
    ] {
        let mut run = Run::new(rule);
        let mut most_bytes = |batches: std::ops::Range<u32>| {
            let sizes = batches.map(|batch| {
                run.host_visitors(batch * 50..(batch + 1) * 50);
                run.engine.checkpoint().len()
            });
            sizes.max().unwrap()
        };
        let (early, late) = (most_bytes(0..15), most_bytes(15..60));
        assert!(late < early * 5 / 4, "{rule}: {early} bytes, then {late}");
        assert_eq!(run.summary().status, Status::Ok, "{rule}");
    }
}

#[test]
fn a_send_is_explained_by_a_recent_departure_and_still_caught_after_an_old_one() {
    let mut run = Run::new(REGISTERED);
    run.host_visitors(0..1000);
    run.send("visitor990", "t", 0);
    run.send("visitor0", "t", 0);
    let tells_of_leaving = |alert: &Alert| {
        let explanation = alert.explanation.as_ref().unwrap();
        explanation
            .written(|time| time.to_string())
            .contains("990.0")
    };
    let told: Vec<_> = run.violations().iter().map(tells_of_leaving).collect();
    assert_eq!(told, [true, false]);
}

#[test]
fn a_pair_stays_if_an_event_that_names_only_its_node_can_be_judged() {
    for rule in [
        "ltl: [] $n.unregister => (*) $n.send($t)",
        "ltl: [] $n.send($t) => not $n.unregister  @validation: print \"fine\"",
        "ltl: [] $n.unregister => <*>[0,1ms] $n.send($t)",
    ] {
        let mut run = Run::new(rule);
        run.host_visitors(0..1000);
        run.violations();
        run.call("visitor0", Unregister);
        let pairs = run
            .violations()
            .into_iter()
            .map(|it| format!("{:?}", it.binding));
        assert_eq!(pairs.collect::<BTreeSet<_>>().len(), 2, "{rule}");
    }
}

#[test]
fn an_id_stays_if_an_event_that_does_not_name_it_can_be_judged() {
    let mut run = Run::new("ltl: [] a.publish => <*>[0,1s] x == $id");
    run.send("b", "t", 7);
    run.wait(60_000);
    run.call("a", Publish);
    assert_eq!(run.violations().len(), 1);
}

#[test]
fn an_id_that_is_only_forbidden_goes_and_is_still_caught() {
    let mut run = Run::new("ltl: [] a.publish => [][0,1s] !(x == $id)");
    let mut size_after = |ids: std::ops::Range<i128>| {
        ids.for_each(|id| run.send("b", "t", id));
        run.engine.checkpoint().len()
    };
    assert!(size_after(0..10) + 10 > size_after(10..1000));
    run.call("a", Publish);
    run.send("b", "t", 7);
    assert_eq!(run.violations().len(), 1);
}

#[test]
fn verdicts_are_those_of_a_plain_list_of_who_is_there_also_across_a_restore() {
    let topics: Vec<_> = (0..30).map(|number| format!("t{number}")).collect();
    let head = format!("Source: topic: {} Property:", topics.join(", "));
    let start = |rule| {
        let scenario = rosmon_spec::parse(&format!("{head} {rule}")).unwrap();
        let engine = Engine::new(&[scenario]).unwrap();
        Run {
            engine,
            ..Run::new(REGISTERED)
        }
    };
    for (seed, rule) in (0..4).zip([REGISTERED, OFFERED_TOO].into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let (mut run, mut resumed) = (start(rule), start(rule));
        let (mut there, mut caught) = (BTreeSet::new(), 0);
        for step in 0..12_000 {
            let (node, topic) = (format!("n{}", random.u8(..80)), &topics[random.usize(..30)]);
            let kinds = [Register, Unregister, Publish, Unpublish, EventKind::Send];
            let kind = kinds[random.usize(..8).min(4)];
            match kind {
                Register => there.insert(node.clone()),
                Unregister => there.remove(&node),
                Publish => there.insert(topic.clone()),
                Unpublish => there.remove(topic),
                _ => false,
            };
            let is_allowed = there.contains(&node) && (rule == REGISTERED || there.contains(topic));
            let expected = usize::from(kind == EventKind::Send && !is_allowed);
            if step == 6000 {
                resumed.engine.restore(&run.engine.checkpoint()).unwrap();
                resumed.now = run.now;
            }
            for run in [&mut run, &mut resumed].into_iter().take(1 + step / 6000) {
                run.feed(&node, kind, topic, Value::Int(0));
                run.wait(2000);
                assert_eq!(run.violations().len(), expected, "seed {seed}, {step}");
            }
            caught += expected;
        }
        assert!(caught > 2000, "{caught}");
        assert!(run.engine.checkpoint() == resumed.engine.checkpoint());
    }
}
