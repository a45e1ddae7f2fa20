//! rosmon counts exactly what the nodes say that they sent, for each pairing of
//! DDS builds, attached early and late. The packets alone show it.

use rosmon_bed::Ros2 as Library;

use super::copying::WIDE;
use super::network::Network;
use crate::rig::{Attach, Events, Puppet, Robot, Run, matrix};

#[derive(Clone, Copy)]
struct Case {
    publisher: Library,
    subscriber: Library,
    attach: Attach,
}

fn every_kind_of_traffic_is_counted(case: Case) {
    // A topic, its QoS, its number of readers, and the Strings that are published on it.
    const TRAFFIC: [(&str, &str, usize, &str); 8] = [
        ("/small", "plain", 1, "50 20 numbered"),
        ("/small_to_three", "plain", 3, "50 20 numbered"),
        ("/identical_to_three", "plain", 3, "50 20 identical"),
        ("/best_effort", "best-effort", 1, "30 20 numbered"),
        ("/best_effort_to_three", "best-effort", 3, "30 20 numbered"),
        ("/medium_to_three", "plain", 3, "20 5000 numbered"),
        ("/large_to_three", "plain", 3, "2 150000 identical"),
        ("/burst", "plain", 1, "2000 30 numbered"),
    ];
    let robot = Robot::without_master();
    let (rosmon, (talker, listeners)) = case.attach.order(
        || {
            Events::with_flags(
                &robot,
                &TRAFFIC.map(|(topic, ..)| topic),
                &["--type=receive", "--no-probes"],
            )
        },
        || {
            let talker = Puppet::ros2(&robot.domain(case.publisher), "/talker");
            let domain = robot.domain(case.subscriber);
            let listeners = ["/one", "/two", "/fleet/three"].map(|it| Puppet::ros2(&domain, it));
            for (topic, qos, audience, _) in TRAFFIC {
                talker.link_with_qos("String", topic, qos, &listeners.each_ref()[..audience]);
            }
            (talker, listeners)
        },
    );

    for (topic, _, audience, messages) in TRAFFIC {
        talker.order(&format!("publish {topic} {messages}"));
        for listener in &listeners[..audience] {
            listener.hears_all(topic, &talker);
        }
    }

    let log = rosmon.stop();
    for (topic, _, audience, _) in TRAFFIC {
        log.assert_exact(topic, &talker, &listeners.each_ref()[..audience]);
    }
}

fn talk_across(network: &Network, case: Case, kind: &str, topic: &str) -> (Puppet, Puppet) {
    let talker = Puppet::ros2(&network.laptop(case.publisher), "/talker");
    let listener = Puppet::ros2(&network.robot.domain(case.subscriber), "/listener");
    talker.link_with_qos(kind, topic, "plain", &[&listener]);
    (talker, listener)
}

fn images_in_ip_fragments_are_counted(case: Case) {
    let network = Network::start();
    let (rosmon, (camera, viewer)) = case.attach.order(
        || Run::start(&network.robot, WIDE),
        || talk_across(&network, case, "Image", "/image"),
    );

    for width in [1280, 640, 1280] {
        camera.order(&format!("publish /image 1 {width} numbered"));
        viewer.hears_all("/image", &camera);
    }

    let report = rosmon.stop();
    report.assert_checked("wide", 3, 1);
    report.assert_nothing_missed();
}

fn three_megabytes_in_ip_fragments_are_joined(case: Case) {
    let network = Network::start();
    let (rosmon, (talker, listener)) = case.attach.order(
        || Events::start(&network.robot, &["/chatter"]),
        || talk_across(&network, case, "String", "/chatter"),
    );

    for _ in 0..2 {
        talker.order("publish /chatter 1 3000000 numbered");
        listener.hears_all("/chatter", &talker);
    }

    let log = rosmon.stop();
    log.assert_exact("/chatter", &talker, &[&listener]);
}

fn repaired_samples_count_once_and_in_order(case: Case) {
    let network = Network::start();
    let (rosmon, (talker, listener)) = case.attach.order(
        || Events::start(&network.robot, &["/chatter"]),
        || talk_across(&network, case, "String", "/chatter"),
    );

    network.lose_one_packet_in_a_hundred();
    for messages in ["300 40", "40 5000", "2 100000", "300 40"] {
        talker.order(&format!("publish /chatter {messages} numbered"));
    }
    listener.hears_all("/chatter", &talker);

    assert!(network.packets_lost() >= 5);
    let log = rosmon.stop();
    log.assert_exact("/chatter", &talker, &[&listener]);
}

// Every story and every case is in the sample. Cyclone reads from no Fast DDS here, since such a
// pair stalls on the first repair, with or without rosmon. Kilted compares types, and the Cyclone
// peer has an Image of its own.
matrix! {
    [
        every_kind_of_traffic_is_counted,
        images_in_ip_fragments_are_counted,
        three_megabytes_in_ip_fragments_are_joined,
        repaired_samples_count_once_and_in_order,
    ]
    for
    jazzy_early:             Jazzy  Jazzy  Early [always full   full   full],
    jazzy_late:              Jazzy  Jazzy  Late  [full   always full   always],
    kilted_early:            Kilted Kilted Early [full   full   always full],
    kilted_late:             Kilted Kilted Late  [always full   full   full],
    cyclone_early:           Peers  Peers  Early [full   always full   always],
    cyclone_late:            Peers  Peers  Late  [always full   full   full],
    cyclone_to_jazzy_late:   Peers  Jazzy  Late  [full   full   always full],
    cyclone_to_jazzy_early:  Peers  Jazzy  Early [always full   full   full],
}

#[test]
fn a_best_effort_sample_that_is_lost_on_the_way_is_a_gap() {
    let network = Network::start();
    let rosmon = Run::start(&network.robot, crate::rig::POLITE);
    let talker = Puppet::ros2(&network.laptop(Library::Jazzy), "/talker");
    let listener = Puppet::ros2(&network.robot.domain(Library::Jazzy), "/listener");
    talker.link_with_qos("String", "/chatter", "best-effort", &[&listener]);

    network.lose_one_packet_in_a_hundred();
    for _ in 0..20 {
        talker.order("publish /chatter 20 40 numbered");
    }

    let report = rosmon.stop();
    let tally = report.tally("polite");
    assert_eq!(tally.status, "blind");
    assert!((300..400).contains(&tally.steps), "{tally:?}");
}
