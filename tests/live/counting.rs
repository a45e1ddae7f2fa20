//! rosmon counts exactly what the nodes say that they sent and got, for each
//! pairing of client libraries, attached early and late.

use std::thread::sleep;
use std::time::Duration;

use rosmon_bed::{Graph, Host, Signal};

use crate::rig::{Attach, Events, Library, Puppet, Robot, Run, matrix};

#[derive(Clone, Copy)]
struct Case {
    publisher: Library,
    subscriber: Library,
    attach: Attach,
}

impl Case {
    fn talker(self, graph: &Graph, name: &str) -> Puppet {
        Puppet::start(graph, self.publisher, name)
    }

    fn listener(self, graph: &Graph, name: &str) -> Puppet {
        Puppet::start(graph, self.subscriber, name)
    }
}

fn every_kind_of_traffic_is_counted(case: Case) {
    // A topic, its type, its number of subscribers, and what is published on it.
    const TRAFFIC: [(&str, &str, usize, &str); 10] = [
        ("/small", "String", 1, "50 20 numbered"),
        ("/small_to_three", "String", 3, "50 20 numbered"),
        ("/identical", "String", 1, "50 20 identical"),
        ("/identical_to_three", "String", 3, "50 20 identical"),
        ("/empty", "Empty", 1, "50 0 identical"),
        ("/empty_to_three", "Empty", 3, "50 0 identical"),
        ("/large", "String", 1, "4 3000000 numbered"),
        ("/large_to_three", "String", 3, "2 3000000 identical"),
        ("/burst", "String", 1, "10000 30 numbered"),
        ("/burst_to_three", "String", 3, "2000 30 numbered"),
    ];
    let robot = Robot::start();
    let graph = robot.graph();
    let (rosmon, (talker, listeners)) = case.attach.order(
        || Events::start(&robot, &TRAFFIC.map(|(topic, ..)| topic)),
        || {
            let talker = case.talker(&graph, "/talker");
            let listeners = ["/one", "/two", "/three"].map(|name| case.listener(&graph, name));
            for (topic, kind, audience, _) in TRAFFIC {
                talker.link(kind, topic, &listeners.each_ref()[..audience]);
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

fn a_latched_replay_is_a_receive_but_no_send(case: Case) {
    let robot = Robot::start();
    let graph = robot.graph();
    let (rosmon, (talker, first)) = case.attach.order(
        || Events::start(&robot, &["/mode", "/map"]),
        || {
            let talker = case.talker(&graph, "/talker");
            let first = case.listener(&graph, "/first");
            talker.order("advertise String /mode latched");
            first.order("subscribe String /mode");
            talker.order("await-subscribers /mode 1");
            // The map is on the wire only as replays, and rospy renumbers its Header in each.
            talker.order("advertise Image /map latched");
            talker.order("publish /map 1 1280 numbered");
            (talker, first)
        },
    );

    talker.order("say /mode manual");
    first.order("subscribe Image /map");
    first.hears_all("/mode", &talker);
    first.hears_all("/map", &talker);

    let second = case.listener(&graph, "/second");
    second.order("subscribe String /mode");
    second.order("subscribe Image /map");
    second.hears_all("/mode", &talker);
    second.hears_all("/map", &talker);

    // The same bytes, published again, are a send again.
    talker.order("say /mode manual");
    first.hears_all("/mode", &talker);
    second.hears_all("/mode", &talker);

    let log = rosmon.stop();
    log.assert_exact("/mode", &talker, &[&first, &second]);
    log.assert_exact("/map", &talker, &[&first, &second]);
}

fn a_clean_exit_with_a_backlog_is_no_zombie(case: Case) {
    const SCENARIO: &str = "
Source:
    topic: chatter
    node: talker, listener
Event:
    advertised: talker.publish
    closed: talker.unregister
    sent: talker.send
    heard: listener.receive
Property:
    ltl no_zombie: [] sent => (not closed S advertised)
    ltl count_sends: [] !sent
    ltl count_receives: [] !heard
    ltl count_exits: [] !closed
";
    let robot = Robot::start();
    let graph = robot.graph();
    // The sender's socket can hold the whole backlog, and the receiver's little of it.
    let buffers = "cd /proc/sys/net/ipv4
        echo 4096 4194304 4194304 > tcp_wmem
        echo 4096 131072 131072 > tcp_rmem";
    robot.host.shell(buffers).unwrap();
    let (rosmon, (mut talker, mut listener)) = case.attach.order(
        || Run::start(&robot, SCENARIO),
        || {
            let talker = case.talker(&graph, "/talker");
            let listener = case.listener(&graph, "/listener");
            talker.link("String", "/chatter", &[&listener]);
            (talker, listener)
        },
    );
    talker.say(&["hello"], &listener);

    // roscpp would drop the link, unread, on the master's news of the exit. Keep that from it.
    listener.deafen(&robot);
    listener.process.signal(Signal::STOP).unwrap();
    talker.order("publish /chatter 1000 992 numbered");
    // Both libraries discard what they have not yet handed to the kernel.
    // What a socket was handed is its send queue and the bytes acknowledged.
    let await_queued = r#"timeout 60 sh -c 'until ss -HOtni state established |
        sed -n "s/ [^ ]*:.* bytes_acked:/ /p" |
        awk "\$2 + \$3 >= 1000 * 1000 { done = 1 } END { exit !done }"; do sleep 0.02; done'"#;
    robot.host.shell(await_queued).unwrap();
    talker.exit_cleanly();
    // The link is silent for longer than an idle one may be, yet it isn't idle.
    sleep(Duration::from_millis(500));
    listener.process.signal(Signal::CONT).unwrap();
    listener.hears_all("/chatter", &talker);
    rosmon.await_violation("count_exits");

    let report = rosmon.stop();
    // Its steps: the publish, the sends and the unregister.
    report.assert_checked("no_zombie", 1 + 1001 + 1, 0);
    report.assert_checked("count_sends", 1001, 1001);
    report.assert_checked("count_receives", 1001, 1001);
    report.assert_nothing_missed();
}

fn traffic_across_a_veth_pair_is_counted(case: Case) {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable("10.0.1.1", &laptop, "10.0.1.2").unwrap();
    let here = Robot::graph_at(&robot.host, "10.0.1.1", "10.0.1.1");
    let there = Robot::graph_at(&laptop, "10.0.1.2", "10.0.1.1");
    let _master = here.start_master().unwrap();
    let (rosmon, links) = case.attach.order(
        || Events::start(&robot, &["/outward", "/inward"]),
        || {
            [("/outward", &here, &there), ("/inward", &there, &here)].map(|(topic, from, to)| {
                let talker = case.talker(from, &format!("{topic}_talker"));
                let listener = case.listener(to, &format!("{topic}_listener"));
                talker.link("String", topic, &[&listener]);
                (topic, talker, listener)
            })
        },
    );

    for (topic, talker, listener) in &links {
        talker.order(&format!("publish {topic} 500 40 numbered"));
        talker.order(&format!("publish {topic} 1 3000000 numbered"));
        listener.hears_all(topic, talker);
    }

    let log = rosmon.stop();
    for (topic, talker, listener) in &links {
        log.assert_exact(topic, talker, &[listener]);
        let story = log.story(&talker.name);
        assert!(
            story[0].starts_with("register"),
            "{} is genuine",
            talker.name
        );
    }
}

fn namespaced_nodes_that_go_by_host_name_are_counted(case: Case) {
    let robot = Robot::without_master();
    let graph = robot.graph().without("ROS_IP");
    let graph = graph.with("ROS_MASTER_URI", "http://localhost:11311");
    let _master = graph.start_master().unwrap();
    let (rosmon, (talker, listener)) = case.attach.order(
        || Events::start(&robot, &["/fleet/*"]),
        || {
            let talker = case.talker(&graph, "/fleet/talker");
            let listener = case.listener(&graph, "/fleet/listener");
            talker.link("String", "chatter", &[&listener]);
            (talker, listener)
        },
    );
    assert!(talker.api_uri.starts_with("http://robot:"));

    talker.order("publish chatter 100 20 numbered");
    listener.hears_all("chatter", &talker);

    let log = rosmon.stop();
    log.assert_exact("chatter", &talker, &[&listener]);
    for node in [&talker.name, &listener.name] {
        assert!(
            log.story(node)[0].starts_with("register"),
            "{node} is genuine"
        );
    }
}

// Every story and every case is in the sample.
matrix! {
    [
        every_kind_of_traffic_is_counted,
        a_latched_replay_is_a_receive_but_no_send,
        a_clean_exit_with_a_backlog_is_no_zombie,
        traffic_across_a_veth_pair_is_counted,
        namespaced_nodes_that_go_by_host_name_are_counted,
    ]
    for
    roscpp_to_roscpp_early: Roscpp Roscpp Early [full   always full   full   full],
    roscpp_to_roscpp_late:  Roscpp Roscpp Late  [full   full   always full   full],
    roscpp_to_rospy_early:  Roscpp Rospy  Early [full   full   full   always full],
    roscpp_to_rospy_late:   Roscpp Rospy  Late  [always full   full   full   full],
    rospy_to_roscpp_early:  Rospy  Roscpp Early [always full   full   full   full],
    rospy_to_roscpp_late:   Rospy  Roscpp Late  [full   full   full   full   always],
    rospy_to_rospy_early:   Rospy  Rospy  Early [full   full   always full   full],
    rospy_to_rospy_late:    Rospy  Rospy  Late  [full   always full   full   full],
}
