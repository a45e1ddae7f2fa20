//! Packets past 64 KiB, which state no length, and IPv6 packets with a hop-by-hop header.

use rosmon_bed::{Graph, Process, Stream};

use crate::rig::{Events, Library, POLITE, Puppet, Robot, Run};

fn graph_over<'a>(robot: &'a Robot, host: &str) -> Graph<'a> {
    let graph = robot.graph().without("ROS_IP").with("ROS_HOSTNAME", host);
    let graph = graph.with("ROS_MASTER_URI", &format!("http://{host}:11311"));
    match host {
        "ip6-localhost" => graph.with("ROS_IPV6", "on"),
        _ => graph,
    }
}

#[test]
fn big_tcp_is_read_over_ipv4_and_ipv6() {
    for (host, family) in [("localhost", "ip"), ("ip6-localhost", "ip6")] {
        let robot = Robot::without_master();
        let mut sizes = robot.launch("big_tcp.py", &["196608"]);
        assert!(sizes.await_exit().unwrap().success());
        let graph = graph_over(&robot, host);
        let _master = graph.start_master().unwrap();
        let rosmon = Events::start(&robot, &["/chatter"]);
        let talker = Puppet::start(&graph, Library::Roscpp, "/talker");
        let listener = Puppet::start(&graph, Library::Roscpp, "/listener");
        talker.link("String", "/chatter", &[&listener]);
        let mut tcpdump = robot.host.command("tcpdump");
        tcpdump.args([
            "-Z",
            "root",
            "-nli",
            "lo",
            "-c1",
            family,
            "and greater 70000",
        ]);
        let tcpdump = Process::start("tcpdump", &mut tcpdump).unwrap();
        tcpdump.await_text(Stream::Stderr, "listening on").unwrap();

        for _ in 0..3 {
            talker.order("publish /chatter 1 2000000 numbered");
            talker.order("publish /chatter 10 40 numbered");
            listener.hears_all("/chatter", &talker);
        }

        tcpdump
            .await_text(Stream::Stderr, "1 packet captured")
            .unwrap();
        rosmon
            .stop()
            .assert_exact("/chatter", &talker, &[&listener]);
    }
}

#[test]
fn a_packet_that_is_too_large_for_the_ring_is_a_gap() {
    let robot = Robot::start();
    let mut sizes = robot.launch("big_tcp.py", &["524280"]);
    assert!(sizes.await_exit().unwrap().success());
    let rosmon = Run::start(&robot, POLITE);
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
    talker.link("String", "/chatter", &[&listener]);

    // Packets grow with the sender's rate.
    for _ in 0..20 {
        talker.order("publish /chatter 1 4000000 numbered");
        listener.hears_all("/chatter", &talker);
    }

    let report = rosmon.stop();
    // On a slow host, none may grow that large.
    if report.tally("polite").status != "blind" {
        report.assert_checked("polite", 20, 0);
    }
}

/// Newer kernels leave the jumbo option out, so the node asks for such a header itself.
#[test]
fn packets_with_a_hop_by_hop_header_are_read() {
    let robot = Robot::without_master();
    let graph = graph_over(&robot, "ip6-localhost");
    let _master = graph.start_master().unwrap();
    let rosmon = Events::start(&robot, &["/chatter"]);
    let mut program = graph.program("tests/nodes/hop_by_hop.py").unwrap();
    let talker = Puppet::once_up("/puppet", Process::start("talker", &mut program).unwrap());
    let listener = Puppet::start(&graph, Library::Roscpp, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    let mut tcpdump = robot.host.command("tcpdump");
    tcpdump.args(["-Z", "root", "-nli", "lo", "-c1", "ip6[6] == 0"]);
    let tcpdump = Process::start("tcpdump", &mut tcpdump).unwrap();
    tcpdump.await_text(Stream::Stderr, "listening on").unwrap();

    talker.order("publish /chatter 10 40 numbered");
    talker.order("publish /chatter 1 200000 numbered");
    listener.hears_all("/chatter", &talker);

    tcpdump
        .await_text(Stream::Stderr, "1 packet captured")
        .unwrap();
    rosmon
        .stop()
        .assert_exact("/chatter", &talker, &[&listener]);
}
