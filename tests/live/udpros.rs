//! UDPROS links between roscpp nodes.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rosmon_bed::{Graph, Host, Process, Signal, Stream, output_of};
use serde_json::{Value, json};

use crate::rig::{Attach, Events, Library, POLITE, Puppet, Robot, Run};

fn roscpp(graph: &Graph, name: &str) -> Puppet {
    Puppet::start(graph, Library::Roscpp, name)
}

/// Waits until the talker has this many subscribers in all.
fn listen(listener: &Puppet, talker: &Puppet, subscribers: usize) {
    listener.order("subscribe-udp String /chatter 1500");
    talker.order(&format!("await-subscribers /chatter {subscribers}"));
}

fn linked(talkers: &Graph, listeners: &Graph) -> (Puppet, Puppet) {
    let (talker, listener) = (roscpp(talkers, "/talker"), roscpp(listeners, "/listener"));
    talker.order("advertise String /chatter plain");
    listen(&listener, &talker, 1);
    (talker, listener)
}

/// In bursts that fit a socket's buffer, for UDP has no flow control. A String of 1,484
/// bytes just fills a datagram, and the message ids wrap at 255.
fn publish_all_sizes(talker: &Puppet, listeners: &[&Puppet]) {
    let small = ["50 10 identical"; 6];
    let rest = [
        "3 0 numbered",
        "3 1484 numbered",
        "3 1485 numbered",
        "3 9000 identical",
        "1 70000 numbered",
    ];
    for burst in small.into_iter().chain(rest) {
        talker.order(&format!("publish /chatter {burst}"));
        listeners
            .iter()
            .for_each(|it| it.hears_all("/chatter", talker));
    }
}

/// `rosmon events` on the links of /chatter.
struct Links(Process);

impl Links {
    fn start(mut rosmon: Command) -> Self {
        rosmon.args(["events", "--type", "connect,disconnect", "--ring-size", "4"]);
        let rosmon = Process::start("rosmon", &mut rosmon).unwrap();
        rosmon.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(rosmon)
    }

    /// These keys of each of the first events.
    #[track_caller]
    fn first(&self, count: usize, keys: &[&str]) -> Value {
        let lines = self
            .0
            .await_lines(Stream::Stdout, count, |line| line.contains("/chatter"));
        let values = |line: &String| {
            let line: Value = serde_json::from_str(line).unwrap();
            Value::from_iter(keys.iter().map(|&key| line["node_event"][key].clone()))
        };
        lines.unwrap().iter().map(values).collect()
    }
}

#[test]
fn each_message_is_sent_once_and_received_on_each_link() {
    for attach in [Attach::Early, Attach::Late] {
        for has_tcp_listener in [false, true] {
            let robot = Robot::start();
            let (rosmon, (talker, listeners)) = attach.order(
                || Events::start(&robot, &["/chatter"]),
                || {
                    let (talker, listener) = linked(&robot.graph(), &robot.graph());
                    let mut listeners = vec![listener];
                    if has_tcp_listener {
                        listeners.push(roscpp(&robot.graph(), "/by_tcp"));
                        listeners[1].order("subscribe String /chatter");
                        talker.order("await-subscribers /chatter 2");
                    }
                    (talker, listeners)
                },
            );
            let listeners = Vec::from_iter(&listeners);

            publish_all_sizes(&talker, &listeners);

            rosmon.stop().assert_exact("/chatter", &talker, &listeners);
        }
    }
}

#[test]
fn a_latched_message_at_a_links_very_start_counts_once() {
    let robot = Robot::start();
    let [talker, first, second] =
        ["/talker", "/first", "/second"].map(|it| roscpp(&robot.graph(), it));
    let mut rosmon = Run::start(&robot, POLITE);
    talker.order("advertise String /chatter latched");
    talker.order("say /chatter rude");

    // So that it is the filter alone that has to be in time.
    rosmon.signal(Signal::STOP);
    for (before, listener) in [&first, &second].into_iter().enumerate() {
        listen(listener, &talker, before + 1);
        listener.hears_all("/chatter", &talker);
    }
    rosmon.signal(Signal::CONT);

    let report = rosmon.stop();
    report.assert_checked("polite", 1, 1);
    report.assert_nothing_missed();
}

#[test]
fn the_latched_value_of_an_older_link_is_asked_for() {
    const SCENARIO: &str = r#"
Source:
    topic: chatter, work
Property:
    ltl calm: [] work.send => chatter.data != "rude"
"#;
    let robot = Robot::start();
    let [talker, listener] = ["/talker", "/listener"].map(|it| roscpp(&robot.graph(), it));
    talker.link("String", "/work", &[&listener]);
    talker.order("advertise String /chatter latched");
    listen(&listener, &talker, 1);
    talker.say(&["rude"], &listener);
    let rosmon = Run::start(&robot, SCENARIO);

    talker.order("say /work hard");

    rosmon.await_violation("calm");
    rosmon.stop().assert_nothing_missed();
}

/// A full datagram does not fit Ethernet's frames.
#[test]
fn fragments_are_joined_on_the_way_out_and_on_the_way_in() {
    for (attach, is_outbound) in [
        (Attach::Early, true),
        (Attach::Early, false),
        (Attach::Late, false),
    ] {
        let robot = Robot::without_master();
        let laptop = Host::boot("laptop").unwrap();
        robot.host.cable("10.7.0.1", &laptop, "10.7.0.2").unwrap();
        // A bridge shows each packet twice.
        let bridge = "ip address flush dev to-laptop; ip link add name br0 type bridge
            ip link set to-laptop master br0; ip address add 10.7.0.1/24 dev br0; ip link set br0 up";
        robot.host.shell(bridge).unwrap();
        let here = Robot::graph_at(&robot.host, "10.7.0.1", "10.7.0.1");
        let there = Robot::graph_at(&laptop, "10.7.0.2", "10.7.0.1");
        let _master = here.start_master().unwrap();
        let (rosmon, (talker, listener)) = attach.order(
            || Events::start(&robot, &["/chatter"]),
            || {
                if is_outbound {
                    linked(&here, &there)
                } else {
                    linked(&there, &here)
                }
            },
        );

        publish_all_sizes(&talker, &[&listener]);

        rosmon
            .stop()
            .assert_exact("/chatter", &talker, &[&listener]);
    }
}

#[test]
fn a_link_lasts_until_either_node_leaves_it() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (links, (talker, listener)) = attach.order(
            || Links::start(robot.rosmon()),
            || linked(&robot.graph(), &robot.graph()),
        );
        let second = roscpp(&robot.graph(), "/second");

        listen(&second, &talker, 2);
        links.first(2, &[]);
        listener.order("unsubscribe /chatter");
        talker.order("unadvertise /chatter");

        let (first, second) = (listener.process.id(), second.process.id());
        let expected = json!([
            ["connect", "/listener", first, "/talker", "udpros", true],
            ["connect", "/second", second, "/talker", "udpros", true],
            ["disconnect", "/listener", first, "/talker", "udpros", null],
            ["disconnect", "/second", second, "/talker", "udpros", null],
        ]);
        let keys = [
            "type",
            "node",
            "pid",
            "publisher",
            "transport",
            "subscribed",
        ];
        assert_eq!(links.first(4, &keys), expected);
    }
}

#[test]
fn a_reader_that_never_subscribed_is_named() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let talker = roscpp(&robot.graph(), "/talker");
        talker.order("advertise String /chatter plain");

        let (rosmon, reader) = attach.order(
            || Run::guards(&robot, &[]),
            || {
                let reader = robot.launch("udp_reader.py", &[&talker.api_uri]);
                reader.await_text(Stream::Stdout, "up ").unwrap();
                reader
            },
        );

        assert_eq!(
            rosmon.await_violation("unregistered_link")["pid"],
            reader.id()
        );
        assert_eq!(rosmon.stop().records("violation").len(), 1);
    }
}

#[test]
fn what_may_have_been_missed_or_slipped_in_is_a_gap() {
    let robot = Robot::start();
    let talker = roscpp(&robot.graph(), "/talker");
    let rosmon = Run::start(&robot, POLITE);
    talker.order("advertise String /chatter plain");

    // The filter knows only roscpp's way to spell an offer.
    let mut reader = robot.launch("udp_reader.py", &[&talker.api_uri]);
    let up = reader.await_text(Stream::Stdout, "up ").unwrap();
    rosmon.await_blind("its first UDPROS datagrams may have gone unseen");
    talker.order("say /chatter rude");
    rosmon.await_violation("polite");

    let port = &up["up ".len()..];
    robot
        .host
        .shell(&format!("bash -c 'echo rude > /dev/udp/127.0.0.1/{port}'"))
        .unwrap();
    rosmon.await_blind("is not its publisher's");

    // Only the closed port tells that this link is over.
    reader.signal(Signal::KILL).unwrap();
    reader.await_exit().unwrap();
    talker.order("say /chatter anyone");
    rosmon.await_blind("it has no subscriber");
}

#[test]
fn a_lost_datagram_is_a_gap() {
    // By opcode and message id: the first message, the second, and the tail of the last.
    for lost in ["0x0001", "0x0002", "0x0103"] {
        let robot = Robot::start();
        let rosmon = Run::start(&robot, POLITE);
        let (talker, _listener) = linked(&robot.graph(), &robot.graph());
        // A drop would fail the publisher's write, so the datagram goes to a port that nobody names.
        let rules = format!(
            "nft 'add table ip t; add chain ip t c {{ type filter hook output priority 0; }}'
             nft add rule ip t c meta l4proto udp @th,96,16 {lost} udp dport set 9"
        );
        robot.host.shell(&rules).unwrap();

        talker.order("publish /chatter 2 10 numbered");
        talker.order("publish /chatter 1 5000 numbered");

        rosmon.await_blind("a UDPROS datagram was lost");
        let report = rosmon.stop();
        let tally = report.tally("polite");
        assert_eq!((tally.status.as_str(), tally.steps), ("blind", 2), "{lost}");
    }
}

#[test]
fn other_udp_is_not_copied() {
    const FLOOD: &str = "import socket
for port in range(10_000, 10_200):
    for size in [1_000, 30_000]:
        # It is shaped like a link's first datagram.
        start = bytes([1, 0, 0, 0, 0, 1, 1, 0]) + size.to_bytes(4, 'little')
        socket.socket(type=socket.SOCK_DGRAM).sendto(start + bytes(size), ('127.0.0.2', port))";
    let robot = Robot::start();
    robot.host.shell("ip link set lo mtu 1500").unwrap();
    let (talker, listener) = linked(&robot.graph(), &robot.graph());
    let rosmon = Run::start(&robot, POLITE);
    talker.order("advertise String /unwatched plain");
    listener.order("subscribe-udp String /unwatched 1500");
    talker.order("await-subscribers /unwatched 1");
    // By this alert, rosmon has read the offer before it.
    talker.say(&["rude"], &listener);
    rosmon.await_violation("polite");

    for _ in 0..20 {
        talker.order("publish /unwatched 1 50000 numbered");
        listener.hears_all("/unwatched", &talker);
    }
    output_of(robot.graph().command("python3").args(["-c", FLOOD])).unwrap();

    // Of 7 MB. What is copied is calls.
    let copied = rosmon.stop().summary.bytes_copied;
    assert!(copied < 100_000, "{copied} bytes were copied");
}

#[test]
fn a_link_that_its_publisher_drops_after_a_failed_write_is_a_gap() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, POLITE);
    let (talker, listener) = linked(&robot.graph(), &robot.graph());
    talker.say(&["hello"], &listener);
    let forbid = "nft 'add table ip t; add chain ip t c { type filter hook output priority 0; }'
                  nft add rule ip t c meta l4proto udp drop";
    robot.host.shell(forbid).unwrap();

    talker.order("say /chatter rude");
    talker.order("await-subscribers /chatter 0");

    rosmon.await_blind("it has dropped its UDPROS link to /listener");
    assert_eq!(rosmon.stop().tally("polite").status, "blind");
}

const ALIVE: &str = "Source:\n topic: chatter\nProperty:\n ltl alive: [] age(chatter) <= 800ms";

#[test]
fn a_dropped_link_blinds_a_watchdog_in_time_and_a_silent_publisher_trips_it() {
    for (is_dropped, status) in [(true, "blind"), (false, "violated")] {
        let robot = Robot::start();
        let rosmon = Run::start(&robot, ALIVE);
        let (talker, listener) = linked(&robot.graph(), &robot.graph());
        talker.say(&["hello"], &listener);
        if is_dropped {
            let forbid =
                "nft 'add table ip t; add chain ip t c { type filter hook output priority 0; }
                add rule ip t c meta l4proto udp drop'";
            robot.host.shell(forbid).unwrap();
            talker.order("say /chatter unheard");
        }

        // Only time shows that a watchdog stays quiet.
        sleep(Duration::from_millis(1500));

        assert_eq!(rosmon.stop().tally("alive").status, status);
    }
}

#[test]
fn messages_lost_on_the_way_are_a_gap_though_no_message_id_shows_it() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable("10.7.0.1", &laptop, "10.7.0.2").unwrap();
    let here = Robot::graph_at(&robot.host, "10.7.0.1", "10.7.0.1");
    let there = Robot::graph_at(&laptop, "10.7.0.2", "10.7.0.1");
    let _master = here.start_master().unwrap();
    let (talker, _listener) = linked(&there, &here);
    // A drop would fail the publisher's write, so the datagrams go to a port that nobody names.
    let lose = "nft 'add table ip t; add chain ip t c { type filter hook output priority 0; }
        add rule ip t c meta l4proto udp udp dport set 9'";
    for (bursts, is_last, status) in [(0, true, "ok"), (1, true, "blind"), (5, false, "blind")] {
        let rosmon = Run::start(&robot, POLITE);
        talker.order("say /chatter hello");
        sleep(Duration::from_millis(300));

        laptop.shell(lose).unwrap();
        // Five of these are one full round of ids.
        (0..bursts).for_each(|_| talker.order("publish /chatter 51 10 numbered"));
        sleep(Duration::from_millis(50));
        laptop.shell("nft flush ruleset").unwrap();
        if !is_last {
            talker.order("say /chatter again");
        }

        match bursts {
            0 => sleep(Duration::from_millis(300)),
            _ => _ = rosmon.await_blind("a UDPROS datagram was lost"),
        }
        assert_eq!(rosmon.stop().tally("polite").status, status, "{bursts}");
    }
}

#[test]
fn a_repeated_message_is_no_replay_where_an_earlier_link_showed_no_latching() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, POLITE);
    let (talker, listener) = (
        roscpp(&robot.graph(), "/talker"),
        roscpp(&robot.graph(), "/listener"),
    );
    talker.link("String", "/chatter", &[&listener]);
    talker.say(&["rude"], &listener);
    listener.order("unsubscribe /chatter");
    talker.order("await-subscribers /chatter 0");

    listen(&listener, &talker, 1);
    talker.say(&["rude"], &listener);

    assert_eq!(rosmon.stop().tally("polite").violations, 2);
}
