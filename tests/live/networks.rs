//! Counts stay exact on networks other than a perfect IPv4 one.

use rosmon_bed::{Host, Process, Stream};

use crate::rig::{Attach, Events, Library, Puppet, Robot, Run};

#[test]
fn ipv6_traffic_is_counted() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::without_master();
        let graph = robot
            .graph()
            .without("ROS_IP")
            .with("ROS_IPV6", "on")
            .with("ROS_HOSTNAME", "ip6-localhost")
            .with("ROS_MASTER_URI", "http://ip6-localhost:11311");
        let _master = graph.start_master().unwrap();
        let (rosmon, (cpp, py)) = attach.order(
            || Events::start(&robot, &["/from_*"]),
            || {
                let cpp = Puppet::start(&graph, Library::Roscpp, "/cpp");
                let py = Puppet::start(&graph, Library::Rospy, "/py");
                cpp.link("String", "/from_cpp", &[&py]);
                py.link("String", "/from_py", &[&cpp]);
                (cpp, py)
            },
        );
        let ipv4 = robot.host.shell("ss -4Htn state established").unwrap();
        assert_eq!(ipv4, "", "nothing should use IPv4");

        let links = [("/from_cpp", &cpp, &py), ("/from_py", &py, &cpp)];
        for (topic, talker, listener) in links {
            talker.order(&format!("publish {topic} 200 40 numbered"));
            talker.order(&format!("publish {topic} 1 3000000 numbered"));
            listener.hears_all(topic, talker);
        }

        let log = rosmon.stop();
        for (topic, talker, listener) in links {
            log.assert_exact(topic, talker, &[listener]);
            let story = log.story(&talker.name);
            assert!(
                story[0].starts_with("register"),
                "{} is genuine",
                talker.name
            );
        }
    }
}

/// The faults are on the way, so the robot's tap sees holes filled out of order and
/// doubles in what comes in, and retransmissions in what goes out.
#[test]
fn traffic_that_is_lost_reordered_and_duplicated_is_counted() {
    let robot = Robot::without_master();
    let between = Host::boot("relay").unwrap();
    let laptop = Host::boot("laptop").unwrap();
    for (host, address) in [(&robot.host, "10.0.1.1"), (&laptop, "10.0.1.2")] {
        host.cable(address, &between, "10.0.9.9").unwrap();
        // Packets of the wire's size, not offloaded bundles of them.
        host.shell("ip link set to-relay gso_max_segs 1").unwrap();
    }
    let unused = Robot::graph_at(&between, "10.0.9.9", "10.0.9.9");
    let mut relay = unused.program("tests/nodes/relay.py").unwrap();
    let relay = Process::start("relay", relay.args(["to-robot", "to-laptop"])).unwrap();
    relay.await_text(Stream::Stdout, "up").unwrap();
    let here = Robot::graph_at(&robot.host, "10.0.1.1", "10.0.1.1");
    let there = Robot::graph_at(&laptop, "10.0.1.2", "10.0.1.1");
    let _master = here.start_master().unwrap();
    let rosmon = Events::start(&robot, &["/outward", "/inward"]);
    let guards = Run::guards(&robot, &[]);
    let near = Puppet::start(&here, Library::Roscpp, "/near");
    let far = Puppet::start(&there, Library::Rospy, "/far");
    near.link("String", "/outward", &[&far]);
    far.link("String", "/inward", &[&near]);

    relay.order("misbehave").unwrap();
    let links = [("/outward", &near, &far), ("/inward", &far, &near)];
    for (topic, talker, listener) in links {
        talker.order(&format!("publish {topic} 2000 500 numbered"));
        talker.order(&format!("publish {topic} 3 300000 numbered"));
        listener.hears_all(topic, talker);
    }
    for host in [&robot.host, &laptop] {
        let sockets = host.shell("ss -Htni").unwrap();
        assert!(sockets.contains("retrans:"), "nothing was lost: {sockets}");
    }
    relay.order("count").unwrap();
    for fate in ["lost", "repeated", "overtaken", "echoed"] {
        relay.await_text(Stream::Stdout, fate).unwrap();
    }
    // Calls cross it too.
    far.link("String", "/later", &[&near]);

    let report = guards.stop();
    assert_eq!(report.alarms(), [""; 0]);
    report.assert_nothing_missed();
    let log = rosmon.stop();
    for (topic, talker, listener) in links {
        log.assert_exact(topic, talker, &[listener]);
    }
}
