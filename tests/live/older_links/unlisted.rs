//! Publishers that the master does not list.

use rosmon_bed::{Process, Stream};

use crate::rig::{Library, POLITE, Puppet, Robot, Run};

/// Leaves a talker and a listener that the master, which is returned with them, has never heard of.
fn outlive_master(
    robot: &Robot,
    of_talker: Library,
    of_listener: Library,
) -> (Puppet, Puppet, Process) {
    let graph = robot.graph();
    let first = graph.start_master().unwrap();
    let talker = Puppet::start(&graph, of_talker, "/talker");
    let listener = Puppet::start(&graph, of_listener, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    drop(first);
    (talker, listener, graph.start_master().unwrap())
}

#[test]
fn a_link_that_has_outlived_its_master_is_found_from_the_sockets() {
    use Library::{Roscpp, Rospy};
    for (of_talker, of_listener) in [
        (Roscpp, Rospy),
        (Rospy, Roscpp),
        (Roscpp, Roscpp),
        (Rospy, Rospy),
    ] {
        let robot = Robot::without_master();
        let (talker, listener, _master) = outlive_master(&robot, of_talker, of_listener);
        let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);

        talker.say(&["rude"; 100], &listener);

        assert_eq!(rosmon.await_violation("polite")["node"], "/talker");
        let report = rosmon.stop();
        report.assert_checked("polite", 100, 100);
        assert_eq!(report.alarms(), ["polite"]);
        // Only the master that has gone knew who had subscribed.
        assert_eq!(report.tally("unregistered_link").status, "blind");
        for node in [&talker, &listener] {
            let complaints = node.process.lines(Stream::Stderr);
            assert!(!complaints.concat().contains("header"), "{complaints:?}");
        }
    }
}

#[test]
fn an_attach_while_the_master_is_down_finds_the_links_and_sees_no_zombie() {
    let scenario = format!(
        "{POLITE}    ltl no_zombie: [] $n.send(chatter) => (not $n.unregister S $n.register)\n"
    );
    let robot = Robot::without_master();
    let (talker, listener, master) = outlive_master(&robot, Library::Roscpp, Library::Rospy);
    drop(master);
    let rosmon = Run::start(&robot, &scenario);

    talker.say(&["hello", "rude"], &listener);

    assert_eq!(rosmon.await_violation("polite")["node"], "/talker");
    let report = rosmon.stop();
    report.assert_checked("polite", 2, 1);
    assert_eq!(report.tally("no_zombie").status, "blind");
}

#[test]
fn a_passive_rosmon_is_blind_to_such_a_link() {
    let robot = Robot::without_master();
    let (talker, listener, _master) = outlive_master(&robot, Library::Rospy, Library::Rospy);
    let (fresh, hearer) = Puppet::chatting(&robot.graph());
    let scenario =
        "Source:\n topic: chatter\nProperty:\n ltl short: [] chatter.send => event.bytes < 9";
    let rosmon = Run::with_flags(&robot, scenario, &["--passive"]);

    talker.say(&["longwinded"], &listener);
    fresh.say(&["hi"], &hearer);

    rosmon.await_blind("the master does not know that node");
    assert_eq!(rosmon.stop().tally("short").status, "blind");
}

#[test]
fn a_publisher_that_unregistered_before_the_attach_is_still_checked() {
    let robot = Robot::start();
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    let listener = Puppet::of_other(&robot, "rosjava", "/listener");
    talker.link("String", "/chatter", &[&listener]);
    let unregister = format!(
        "/usr/bin/python3 -c 'import xmlrpc.client as x; \
         x.ServerProxy(\"http://127.0.0.1:11311\").unregisterPublisher(\"/talker\", \"/chatter\", \"{}\")'",
        talker.api_uri
    );
    robot.host.shell(&unregister).unwrap();
    let rosmon = Run::start(&robot, POLITE);

    talker.say(&["hello", "rude"], &listener);

    assert_eq!(rosmon.await_violation("polite")["node"], "/talker");
    rosmon.stop().assert_checked("polite", 2, 1);
}

#[test]
fn such_a_node_with_further_ports_is_not_called_at_any_and_is_a_gap() {
    let robot = Robot::without_master();
    let first = robot.graph().start_master().unwrap();
    let start = |name: &str| {
        let node = robot.launch("many_ports.py", &[&format!("__name:={name}")]);
        Puppet::once_up(&format!("/{name}"), node)
    };
    let (talker, listener) = (start("talker"), start("listener"));
    talker.link("String", "/chatter", &[&listener]);
    drop(first);
    let _master = robot.graph().start_master().unwrap();
    let (fresh, hearer) = Puppet::chatting(&robot.graph());
    let rosmon = Run::start(&robot, POLITE);

    talker.say(&["rude"], &listener);
    fresh.say(&["hello"], &hearer);

    rosmon.await_blind("seems to be a node that the master does not know");
    assert_eq!(rosmon.stop().tally("polite").status, "blind");
    for node in [talker, listener] {
        assert!(
            !node
                .process
                .lines(Stream::Stdout)
                .contains(&"called".to_owned())
        );
    }
}

#[test]
fn a_link_between_two_such_nodes_with_no_sign_of_ros_is_a_gap() {
    for library in ["rosnodejs", "rosrust"] {
        let robot = Robot::without_master();
        let first = robot.graph().start_master().unwrap();
        let [talker, listener] =
            ["/talker", "/listener"].map(|name| Puppet::of_other(&robot, library, name));
        // As every node has.
        listener.order("advertise String /rosout plain");
        talker.link("String", "/chatter", &[&listener]);
        drop(first);
        let _master = robot.graph().start_master().unwrap();
        let (fresh, hearer) = Puppet::chatting(&robot.graph());
        let rosmon = Run::start(&robot, POLITE);

        talker.say(&["rude"], &listener);
        fresh.say(&["hello"], &hearer);

        rosmon.await_blind("seems to be a node that the master does not know");
        assert_eq!(rosmon.stop().tally("polite").status, "blind");
    }
}

#[test]
fn a_second_graph_and_other_programs_are_neither_asked_nor_judged() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let second = (robot.graph()).with("ROS_MASTER_URI", "http://127.0.0.1:11422");
    let _master = second.start_master().unwrap();
    let (stranger, hearer) = Puppet::chatting(&second);
    let bystander = robot.launch("bystander.py", &[]);
    bystander.await_text(Stream::Stdout, "up").unwrap();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);

    stranger.say(&["rude"], &hearer);
    talker.say(&["hello"], &listener);

    let report = rosmon.stop();
    report.assert_checked("polite", 1, 0);
    report.assert_nothing_missed();
    assert_eq!(report.alarms(), [""; 0]);
    bystander.order("count").unwrap();
    assert_eq!(bystander.lines(Stream::Stdout), ["up", "callers 0", "done"]);
}
