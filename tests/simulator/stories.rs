//! Cases that last too long, or are too rare, for the seeds to bring them.

use rosmon_engine::Status;

use crate::case::{Case, MS, Micros, Protocol, Step, Subscription, Topic, Transport};
use crate::rules::{Kind, Rule};
use crate::world::World;
use crate::{invariants, run};

const SUBSCRIPTION: Subscription = Subscription { node: 0, topic: 0 };
const PUBLISH: Step = Step::Publish {
    topic: 0,
    x: 0,
    skips: false,
};

/// Of one rule on a topic with one link. Times are in milliseconds.
fn status(kind: Kind, attach: Micros, story: &[(Micros, Step)]) -> Status {
    let start = [
        (10, Step::Advertise(0)),
        (20, Step::Subscribe(SUBSCRIPTION, Transport::default())),
    ];
    let steps = start.iter().chain(story);
    let case = Case {
        protocol: Protocol::Tcpros,
        topics: [Topic::default(); 3],
        simulates_time: false,
        rules: vec![Rule { kind, topic: 0 }],
        attach: attach * MS,
        latency: MS,
        steps: steps.map(|(at, step)| (at * MS, step.clone())).collect(),
        end: 12_000 * MS,
    };
    let world = World::of(&case);
    let outcome = run::run(&case, &world);
    if let Err(breach) = invariants::check(&case, &world, &outcome) {
        panic!("{}: {}", breach.invariant, breach.details);
    }
    outcome.summaries[0].status
}

#[test]
fn a_clean_exit_is_no_zombie_however_long_its_backlog() {
    for (stall, expected) in [(2000, Status::Ok), (9000, Status::Blind)] {
        let story = [
            (200, PUBLISH),
            (300, Step::Stall(SUBSCRIPTION, stall * MS)),
            (400, PUBLISH),
            (500, Step::Exit(0)),
        ];
        assert_eq!(status(Kind::NoZombie, 0, &story), expected, "{stall}");
    }
}

#[test]
fn a_publisher_that_has_outlived_its_master_is_no_zombie() {
    let story = [(100, Step::RestartMaster), (5000, PUBLISH), (6000, PUBLISH)];
    assert_eq!(status(Kind::NoZombie, 1000, &story), Status::Blind);
    assert_eq!(status(Kind::Bounded, 1000, &story), Status::Ok);
}
