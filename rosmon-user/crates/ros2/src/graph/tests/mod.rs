//! Traffic that the installed DDS libraries can't be made to send, played to a graph as a capture.

mod stage;

use self::stage::{LISTENER, Stage, TALKER, TOPIC_WRITER, number_sample};
use crate::rtps::builder::{Change, Writer};
use crate::rtps::{EntityId, parameters as id};

const LOST: &str = "missed /n from /talker: a sample was lost and not repaired";

#[test]
fn a_repair_puts_the_samples_behind_it_in_order() {
    let mut stage = Stage::chatting(|it| it);
    for number in [1, 3, 4, 1, 2, 3] {
        stage.publish(number);
    }
    assert_eq!(stage.finish(), ["1", "2", "3", "4"]);
}

#[test]
fn a_sample_that_the_writer_has_dropped_is_a_gap() {
    let mut stage = Stage::chatting(|it| it);
    stage.publish(1);
    stage.publish(3);
    stage.send(stage.begin().heartbeat(3..=3, 1).finish());
    stage.wait(100);
    stage.publish(4);
    assert_eq!(stage.finish(), ["1", LOST, "3", "4"]);
}

#[test]
fn a_lost_last_sample_is_a_gap() {
    let mut stage = Stage::chatting(|it| it);
    stage.publish(1);
    stage.send(stage.begin().heartbeat(1..=2, 1).finish());
    stage.wait(11_000);
    assert_eq!(stage.finish(), ["1", LOST]);
}

#[test]
fn a_sample_that_the_readers_filter_leaves_out_is_no_gap() {
    let mut stage = Stage::chatting(|it| it.parameter(id::CONTENT_FILTER, |it| it.string("n > 2")));
    stage.publish(1);
    stage.send(stage.begin().gap(2).finish());
    stage.publish(3);
    assert_eq!(stage.finish(), ["1", "3"]);
}

#[test]
fn a_forged_number_is_a_gap_and_hides_no_later_sample() {
    let mut stage = Stage::chatting(|it| it);
    stage.publish(1);
    stage.send(stage.begin().heartbeat(1 << 40..=1 << 41, 1).finish());
    stage.wait(2000);
    stage.publish(2);
    stage.wait(20_000);
    stage.publish(3);
    assert_eq!(stage.finish(), ["1", LOST, "2", "3"]);
}

#[test]
fn a_malformed_datagram_costs_its_own_sample_alone() {
    let mut stage = Stage::chatting(|it| it);
    stage.publish(1);
    let mut datagram = stage.begin().data(2, &number_sample(2)).finish();
    datagram.truncate(datagram.len() - 4);
    stage.send(datagram);
    stage.publish(2);
    let malformed = "missed /n from /talker: a datagram of it was malformed";
    assert_eq!(stage.finish(), ["1", malformed, "2"]);
}

#[test]
fn fields_are_unknown_in_another_encapsulation_or_layout() {
    let mut stage = Stage::chatting(|it| it);
    let xcdr2 = Change::Value(vec![0, 7, 0, 0, 1, 0, 0, 0]);
    let longer = Change::Value(Writer::sample().u32(2).u32(0).finish());
    let big_endian = Change::Value(vec![0, 0, 0, 0, 0, 0, 0, 3]);
    for (number, change) in (1..).zip([xcdr2, longer, big_endian]) {
        stage.send(stage.begin().data(number, &change).finish());
    }
    assert_eq!(stage.finish(), ["unknown", "unknown", "3"]);
}

#[test]
fn a_sample_waits_for_its_writers_announcement_and_node() {
    let mut stage = Stage::with_listener(|it| it);
    stage.start(TALKER);
    stage.publish(1);
    stage.wait(5);
    stage.announce(TALKER, TOPIC_WRITER, "rt/n", |it| it);
    stage.publish(2);
    stage.list(TALKER, "talker", &[TOPIC_WRITER]);
    assert_eq!(stage.finish(), ["1", "2"]);
}

#[test]
fn a_writer_that_is_never_announced_is_a_gap() {
    let mut stage = Stage::with_listener(|it| it);
    stage.publish(1);
    let told = stage.finish();
    assert!(
        matches!(&told[..], [it] if it.contains("whose name is not known")),
        "{told:?}"
    );
}

#[test]
fn a_secured_participant_is_a_gap() {
    let mut stage = Stage::chatting(|it| it);
    stage.send([&stage.begin().finish()[..], &[0x31, 1, 4, 0, 0, 0, 0, 0]].concat());
    let told = stage.finish();
    assert!(
        matches!(&told[..], [it] if it.contains("is secured")),
        "{told:?}"
    );
}

#[test]
fn the_publishers_of_watched_topics_decide_whether_time_is_simulated() {
    let clock_reader = EntityId([0, 0, 9, 4]);
    let mut stage = Stage::chatting(|it| it);
    stage.announce(LISTENER, clock_reader, "rt/clock", |it| it);
    stage.list(LISTENER, "listener", &[clock_reader]);
    stage.wait(10);
    stage.publish(1);
    stage.announce(TALKER, clock_reader, "rt/clock", |it| it);
    stage.list(TALKER, "talker", &[clock_reader]);
    stage.wait(10);
    stage.publish(2);
    assert_eq!(stage.finish(), ["1", "simulated", "2"]);
}

#[test]
fn a_subscriber_whose_lease_has_run_out_counts_as_none() {
    let mut stage = Stage::chatting(|it| it);
    for number in 1..=2 {
        stage.publish(number);
        stage.wait(60_000);
    }
    let told = stage.finish();
    assert!(told[2].contains("it has no subscriber"), "{told:?}");
}

#[test]
fn samples_that_only_the_writers_own_process_got_are_a_gap() {
    let own_reader = EntityId([0, 0, 9, 4]);
    for (first_seen, is_missed) in [(1, false), (3, true)] {
        let mut stage = Stage::chatting(|it| it);
        stage.announce(TALKER, own_reader, "rt/n", |it| it);
        stage.publish(first_seen);
        let told = stage.finish();
        assert_eq!(told[0].contains("its first samples"), is_missed, "{told:?}");
    }
}
