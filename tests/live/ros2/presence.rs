//! What the robot sees of rosmon, and what rosmon says of what it can't see.

use rosmon_bed::{Domain, Ros2};

use crate::rig::{Attach, POLITE, Puppet, Robot, Run};

/// How many subscribe to /chatter, and every node, as this one has them.
fn census(node: &Puppet) -> String {
    node.order("census /chatter");
    node.reported("census ").pop().unwrap()
}

#[test]
fn the_nodes_list_no_new_node_and_no_new_subscriber() {
    for ros in [Ros2::Jazzy, Ros2::Kilted] {
        let robot = Robot::without_master();
        let (talker, listener) = Puppet::chatting_in(&robot.domain(ros));
        for node in [&talker, &listener] {
            node.order("await-nodes 2");
        }

        let rosmon = Run::start(&robot, POLITE);
        talker.say(&["hello", "rude"], &listener);
        rosmon.await_violation("polite");

        for node in [&talker, &listener] {
            assert_eq!(census(node), "1 /listener /talker");
        }
        talker.order("await-subscribers /chatter 1");
        rosmon.stop().assert_checked("polite", 2, 1);
    }
}

fn latch_a_rude_word(domain: &Domain) -> (Puppet, Puppet) {
    let [talker, listener] = ["/talker", "/listener"].map(|name| Puppet::ros2(domain, name));
    talker.link_with_qos("String", "/chatter", "latched", &[&listener]);
    talker.say(&["rude"], &listener);
    (talker, listener)
}

#[test]
fn a_value_that_was_latched_before_the_attach_is_fetched_once() {
    for ros in Ros2::ALL {
        let robot = Robot::without_master();
        let (talker, listener) = latch_a_rude_word(&robot.domain(ros));

        let rosmon = Run::start(&robot, POLITE);
        rosmon.await_violation("polite");
        // The reader that fetched it has left.
        talker.order("await-subscribers /chatter 1");
        talker.say(&["sorry"], &listener);

        rosmon.stop().assert_checked("polite", 2, 1);
    }
}

#[test]
fn a_passive_rosmon_is_blind_to_a_graph_that_is_older_than_it() {
    let robot = Robot::without_master();
    let _nodes = latch_a_rude_word(&robot.domain(Ros2::Jazzy));

    let report = Run::with_flags(&robot, POLITE, &["--passive"]).stop();

    assert_eq!(report.tally("polite").status, "blind");
}

#[test]
fn without_probes_shared_memory_is_blind_with_the_fix_named() {
    for (ros, attach) in [(Ros2::Jazzy, Attach::Late), (Ros2::Kilted, Attach::Early)] {
        let robot = Robot::without_master();
        let (rosmon, (talker, listener)) = attach.order(
            || Run::with_flags(&robot, POLITE, &["--no-probes"]),
            || Puppet::chatting_in(&Domain::on(&robot.host, ros)),
        );

        talker.say(&["hello", "rude"], &listener);

        rosmon.await_blind("FASTDDS_BUILTIN_TRANSPORTS=UDPv4");
        let report = rosmon.stop();
        let tally = report.tally("polite");
        assert_eq!((tally.status.as_str(), tally.steps), ("blind", 0));
    }
}
