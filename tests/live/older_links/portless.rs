//! Nodes that list their links without ports, or not at all.

use crate::rig::{Library, POLITE, Puppet, Robot, Run};

const PORTLESS: [&str; 3] = ["rosjava", "rosnodejs", "rosrust"];

#[test]
fn a_link_between_two_such_nodes_is_placed_and_checked() {
    for library in PORTLESS {
        let robot = Robot::start();
        let talker = Puppet::of_other(&robot, library, "/talker");
        let listener = Puppet::of_other(&robot, library, "/listener");
        let other = Puppet::start(&robot.graph(), Library::Roscpp, "/other");
        talker.link("String", "/chatter", &[&listener]);
        talker.link("String", "/news", &[&other]);
        let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);

        talker.order("say /news rude");
        talker.say(&["hello", "rude", "sorry"], &listener);

        let report = rosmon.stop();
        report.assert_checked("polite", 3, 1);
        report.assert_checked("unregistered_link", 2, 0);
        report.assert_nothing_missed();
    }
}

#[test]
fn links_that_cant_be_told_apart_are_blind_and_no_strangers() {
    for (library, status) in [("rosjava", "blind"), ("rosnodejs", "ok"), ("rosrust", "ok")] {
        let robot = Robot::start();
        let talker = Puppet::of_other(&robot, library, "/talker");
        let listener = Puppet::of_other(&robot, library, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        talker.link("String", "/news", &[&listener]);
        let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);

        talker.order("say /news rude");
        talker.say(&["hello"], &listener);
        listener.hears_all("/news", &talker);

        let report = rosmon.stop();
        assert_eq!(report.tally("polite").status, status, "{library}");
        report.assert_checked("unregistered_link", 2, 0);
    }
}

#[test]
fn an_older_eavesdropper_on_such_a_node_is_named_or_leaves_the_guard_blind() {
    for (library, spies, status) in [
        ("rosjava", 1, "violated"),
        ("rosjava", 2, "blind"),
        ("rosnodejs", 2, "violated"),
        ("rosrust", 1, "blind"),
    ] {
        let robot = Robot::start();
        let talker = Puppet::of_other(&robot, library, "/talker");
        let listener = Puppet::of_other(&robot, library, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        let start_spy = |number| {
            let spy = Puppet::of_other(&robot, "rosjava", &format!("/spy_{number}"));
            spy.order(&format!("eavesdrop /chatter {}", talker.api_uri));
            spy
        };
        let spies: Vec<_> = (0..spies).map(start_spy).collect();
        talker.order(&format!("await-subscribers /chatter {}", spies.len() + 1));

        let report = Run::guards(&robot, &[]).stop();

        let tally = report.tally("unregistered_link");
        assert_eq!(tally.status, status, "{library}");
        if status == "violated" {
            assert_eq!(tally.violations, spies.len());
        }
    }
}

#[test]
fn the_guard_sees_again_once_the_connection_that_it_could_not_place_has_gone() {
    let robot = Robot::start();
    let talker = Puppet::of_other(&robot, "rosrust", "/talker");
    talker.order("advertise String /chatter plain");
    let spy = Puppet::of_other(&robot, "rosrust", "/spy");
    spy.order(&format!("eavesdrop /chatter {}", talker.api_uri));
    let rosmon = Run::guards(&robot, &[]);
    rosmon.await_blind("/talker lists no ports");

    drop(spy);

    rosmon.await_record("sighted");
    assert_eq!(rosmon.stop().tally("unregistered_link").status, "blind");
}
