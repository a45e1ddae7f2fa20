//! Nodes whose API can't be reached from this host, where a refusal is no sign of a crash.

use rosmon_bed::{Signal, Stream};
use serde_json::json;

use super::{LAPTOP, ROBOT, call, guarded, start, troubled, two_hosts};
use crate::hosts::watch::Watch;
use crate::rig::{Attach, Library, Puppet, Robot, Run};

#[test]
fn a_remote_subscriber_that_cannot_be_called_has_not_crashed() {
    for (attach, address) in [
        (Attach::Early, "127.0.0.1"),
        (Attach::Late, "127.0.0.1"),
        (Attach::Late, LAPTOP),
    ] {
        let (robot, laptop) = two_hosts();
        let firewall =
            "nft 'add table ip t; add chain ip t c { type filter hook input priority 0; }
            add rule ip t c iifname to-robot tcp flags == syn reject with tcp reset'";
        laptop.shell(firewall).unwrap();
        let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
        let there = Robot::graph_at(&laptop, address, ROBOT);
        let _master = here.start_master().unwrap();
        let ((rosmon, mut events), (talker, mut viewer)) = attach.order(
            || (guarded(&robot), Watch::start(robot.rosmon(), &[])),
            || {
                let talker = Puppet::start(&here, Library::Roscpp, "/talker");
                let viewer = Puppet::start(&there, Library::Rospy, "/viewer");
                talker.link("String", "/chatter", &[&viewer]);
                (talker, viewer)
            },
        );
        talker.say(&["hello"], &viewer);

        talker.order("unadvertise /chatter");
        events.await_event("/viewer", "disconnect");
        // For this long rosmon tries the API of a node whose link has closed.
        std::thread::sleep(std::time::Duration::from_millis(1200));
        viewer.exit_cleanly();

        let left = events.await_event("/viewer", "unregister");
        assert_eq!(left["reason"], "shutdown", "{attach:?} at {address}");
        events.stop();
        assert_eq!(troubled(&rosmon.stop()), [], "{attach:?} at {address}");
    }
}

#[test]
fn the_death_of_a_remote_subscriber_is_a_crash_or_a_stated_doubt() {
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let _master = here.start_master().unwrap();
    let rosmon = guarded(&robot);
    let talker = Puppet::start(&here, Library::Roscpp, "/talker");
    let viewers = [("/callable", LAPTOP), ("/hidden", "127.0.0.1")].map(|(name, address)| {
        let there = Robot::graph_at(&laptop, address, ROBOT);
        Puppet::start(&there, Library::Rospy, name)
    });
    talker.link("String", "/chatter", &[&viewers[0], &viewers[1]]);

    drop(viewers);

    assert_eq!(rosmon.await_violation("node_crashed")["node"], "/callable");
    rosmon.await_blind("/hidden has closed a link");
    assert_eq!(rosmon.stop().tally("node_crashed").violations, 1);
}

#[test]
fn a_name_that_resolves_only_after_the_attach_does_not_make_an_old_death_news() {
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let there = Robot::graph_at(&laptop, LAPTOP, ROBOT).with("ROS_HOSTNAME", "late.test");
    let _master = here.start_master().unwrap();
    let mut dead = Puppet::start(&there, Library::Roscpp, "/dead");
    dead.order("advertise String /chatter plain");
    dead.process.signal(Signal::KILL).unwrap();
    dead.process.await_exit().unwrap();
    let settings = "echo nameserver 127.0.0.11 > resolv.conf
        mount --bind resolv.conf /etc/resolv.conf";
    robot.host.shell(settings).unwrap();
    let listener = Puppet::start(&here, Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");
    let rosmon = guarded(&robot);
    let events = Watch::start(robot.rosmon(), &["--topic=/chatter"]);
    rosmon.await_blind("does not resolve");
    events
        .0
        .await_text(Stream::Stderr, "does not resolve")
        .unwrap();

    let _names = start(&here, "name_server.py", &["late.test", LAPTOP, "0"]);

    let left = events.await_event("/dead", "unregister");
    assert_eq!(
        (&left["reason"], &left["initial"]),
        (&"crashed".into(), &true.into())
    );
    assert_eq!(rosmon.stop().alarms(), [""; 0]);
}

#[test]
fn a_remote_node_with_no_link_is_found_dead_or_silent() {
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let there = Robot::graph_at(&laptop, LAPTOP, ROBOT);
    let _master = here.start_master().unwrap();
    let [killed, cut_off] =
        ["/killed", "/cut_off"].map(|it| Puppet::start(&there, Library::Rospy, it));
    let rosmon = guarded(&robot);

    drop(killed);
    let rules = format!(
        "nft 'add table ip t; add chain ip t c {{ type filter hook input priority 0; }}
              add rule ip t c tcp dport {} drop'",
        cut_off.api_port()
    );
    laptop.shell(&rules).unwrap();
    assert_eq!(rosmon.await_violation("node_crashed")["node"], "/killed");
    rosmon.await_blind("/cut_off does not answer");

    // Whether this takes the name from a running node can't be told either.
    let _twin = Puppet::start(&here, Library::Rospy, "/cut_off");
    let report = rosmon.stop();
    let expected = [("name_takeover", "blind"), ("node_crashed", "violated")];
    assert_eq!(troubled(&report), expected);
    assert_eq!(report.tally("node_crashed").violations, 1);
}

#[test]
fn a_node_that_nothing_shows_to_be_alive_leaves_its_guard_blind() {
    let (robot, laptop) = two_hosts();
    let _master = Robot::graph_at(&robot.host, ROBOT, ROBOT)
        .start_master()
        .unwrap();
    let rosmon = guarded(&robot);

    drop(Puppet::start(
        &Robot::graph_at(&laptop, "127.0.0.1", ROBOT),
        Library::Rospy,
        "/hidden",
    ));

    assert_eq!(troubled(&rosmon.stop()), [("node_crashed", "blind")]);
}

#[test]
fn a_rule_on_the_calls_to_a_remote_node_is_blind() {
    const SCENARIO: &str = r#"
Source:
    node: near, far
Property:
    ltl near_runs_on: [] near.node_call => event.method != "shutdown"
    ltl far_runs_on: [] far.node_call => event.method != "shutdown""#;
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let there = Robot::graph_at(&laptop, LAPTOP, ROBOT);
    let _master = here.start_master().unwrap();
    let near = Puppet::start(&here, Library::Rospy, "/near");
    let far = Puppet::start(&there, Library::Rospy, "/far");
    let rosmon = Run::with_flags(&robot, SCENARIO, &["--guards"]);

    call(&there, &near.api_uri, "getPid", &json!(["/rosnode"]));
    call(&there, &far.api_uri, "shutdown", &json!(["/rosnode", ""]));

    rosmon.await_blind("/far is on another host");
    let report = rosmon.stop();
    report.assert_checked("near_runs_on", 1, 0);
    assert_eq!(report.tally("far_runs_on").status, "blind");
}
