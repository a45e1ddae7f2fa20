//! A master behind a forwarded port: by a proxy such as socat or docker-proxy, a tunnel, or NAT.

use rosmon_bed::{Graph, Host, Process};
use serde_json::json;

use super::{LAPTOP, ROBOT, call, guarded, start, troubled, two_hosts};
use crate::rig::{Attach, Library, Puppet, Robot, Run};

/// The listener is first, so the master must tell it of the talker.
fn chat(talker: &Graph, listener: &Graph) -> (Puppet, Puppet) {
    let listener = Puppet::start(listener, Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");
    let talker = Puppet::start(talker, Library::Roscpp, "/talker");
    talker.order("advertise String /chatter plain");
    talker.order("await-subscribers /chatter 1");
    talker.say(&["hello", "again"], &listener);
    (talker, listener)
}

/// The master runs on the laptop, and the robot's nodes call the robot's own port 11311.
fn a_remote_master_is_known_as_such(forward: impl Fn(&Robot, &Host) -> Vec<Process>) {
    for attach in [Attach::Early, Attach::Late] {
        let (robot, laptop) = two_hosts();
        let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
        let there = Robot::graph_at(&laptop, LAPTOP, LAPTOP);
        let _master = there.start_master().unwrap();
        let (rosmon, _forwarders) = attach.order(|| guarded(&robot), || forward(&robot, &laptop));

        let (mut talker, listener) = chat(&here, &here);
        rosmon.await_notice("is on another host, to which that port is forwarded");
        let mut viewer = Puppet::start(&there, Library::Rospy, "/viewer");
        viewer.order("subscribe String /chatter");
        talker.order("await-subscribers /chatter 2");
        viewer.exit_cleanly();
        talker.exit_cleanly();
        assert_only_a_forger_is_reported(rosmon, &here, &listener);
    }
}

fn assert_only_a_forger_is_reported(rosmon: Run, here: &Graph, listener: &Puppet) {
    let update = json!(["/master", "/chatter", []]);
    call(here, &listener.api_uri, "publisherUpdate", &update);

    let culprit = rosmon.await_violation("forged_master_call")["script"].to_string();
    assert!(culprit.contains("stranger.py"), "{culprit}");
    let report = rosmon.stop();
    assert_eq!(report.alarms(), ["forged_master_call"]);
    let (polite, forgeries) = (report.tally("polite"), report.tally("forged_master_call"));
    assert_eq!((polite.steps, forgeries.violations), (2, 1));
}

#[test]
fn a_proxy_to_a_master_on_another_host() {
    a_remote_master_is_known_as_such(|robot, _| {
        vec![start(
            &robot.graph(),
            "forwarder.py",
            &["11311", LAPTOP, "11311"],
        )]
    });
}

#[test]
fn a_tunnel_to_a_master_on_another_host() {
    a_remote_master_is_known_as_such(|robot, laptop| {
        let there = Robot::graph_at(laptop, LAPTOP, LAPTOP);
        vec![
            start(&there, "forwarder.py", &["22", "127.0.0.1", "11311", "90"]),
            start(
                &robot.graph(),
                "forwarder.py",
                &["11311", LAPTOP, "22", "90"],
            ),
        ]
    });
}

#[test]
fn nat_to_a_master_on_another_host() {
    a_remote_master_is_known_as_such(|robot, _| {
        let rules = format!(
            "echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet
             nft 'add table ip n
                  add chain ip n out {{ type nat hook output priority -100; }}
                  add chain ip n post {{ type nat hook postrouting priority 100; }}
                  add rule ip n out fib daddr type local tcp dport 11311 dnat to {LAPTOP}:11311
                  add rule ip n post ip saddr 127.0.0.1 ip daddr {LAPTOP} masquerade'"
        );
        robot.host.shell(&rules).unwrap();
        Vec::new()
    });
}

#[test]
fn a_proxy_to_another_port_of_this_host_hides_no_caller() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::without_master();
        let direct = (robot.graph()).with("ROS_MASTER_URI", "http://127.0.0.1:11400");
        let (rosmon, _servers) = attach.order(
            || guarded(&robot),
            || {
                let proxy = ["11311", "127.0.0.1", "11400"];
                let master = direct.start_master().unwrap();
                (master, start(&direct, "forwarder.py", &proxy))
            },
        );

        let (talker, _listener) = chat(&direct, &robot.graph());
        let forgery = json!(["/talker", "/orders", "std_msgs/String", talker.api_uri]);
        call(
            &direct,
            "http://127.0.0.1:11311",
            "registerPublisher",
            &forgery,
        );

        let culprit = rosmon.await_violation("forged_registration")["script"].clone();
        assert!(
            culprit.as_str().unwrap().ends_with("stranger.py"),
            "{culprit}"
        );
        let report = rosmon.stop();
        assert_eq!(troubled(&report), [("forged_registration", "violated")]);
        assert_eq!(report.tally("forged_registration").violations, 1);
        report.assert_checked("polite", 2, 0);
    }
}

#[test]
fn a_node_that_calls_this_hosts_master_through_a_tunnel_is_no_forger() {
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let there = Robot::graph_at(&laptop, LAPTOP, "127.0.0.1");
    let _master = here.start_master().unwrap();
    let _sshd = start(&here, "forwarder.py", &["22", "127.0.0.1", "11311", "90"]);
    let _ssh = start(&there, "forwarder.py", &["11311", ROBOT, "22", "90"]);
    let rosmon = guarded(&robot);

    let (_talker, listener) = chat(&here, &there);
    rosmon.await_blind("event.forged");
    rosmon.await_notice("tunnel");
    let forgery = json!(["/listener", "/secrets", "std_msgs/String", listener.api_uri]);
    call(
        &here,
        "http://127.0.0.1:11311",
        "registerSubscriber",
        &forgery,
    );

    let alert = rosmon.await_violation("forged_registration");
    assert!(
        alert["message"].as_str().unwrap().contains("/secrets"),
        "{alert}"
    );
    let report = rosmon.stop();
    assert_eq!(report.alarms(), ["forged_registration"]);
    assert_eq!(report.tally("forged_registration").violations, 1);
}
