//! Nodes come and go, and rosmon tells each one's story in order.

use rosmon_bed::{Process, Signal, Stream};

use crate::rig::{EventLog, Events, Library, Puppet, Robot};

const LIBRARIES: [Library; 2] = [Library::Roscpp, Library::Rospy];

fn start_talker(robot: &Robot, library: Library) -> Puppet {
    let talker = Puppet::start(&robot.graph(), library, "/talker");
    talker.order("advertise String /chatter plain");
    talker
}

fn kill(mut puppet: Puppet) {
    puppet.process.signal(Signal::KILL).unwrap();
    puppet.process.await_exit().unwrap();
}

/// The talker's `register` and `unregister` events.
fn lives(log: &EventLog) -> Vec<String> {
    let mut story = log.story("/talker");
    story.retain(|words| words.contains("register"));
    story
}

#[test]
fn a_whole_life_is_told_in_order() {
    for library in LIBRARIES {
        let robot = Robot::start();
        let rosmon = Events::start(&robot, &[]);

        let mut talker = start_talker(&robot, library);
        talker.order("subscribe String /news");
        talker.order("advertise String /aside plain");
        talker.order("unadvertise /aside");
        rosmon.await_event("/talker", "unpublish /aside");
        talker.order("unsubscribe /news");
        talker.exit_cleanly();
        rosmon.await_event("/talker", "unregister shutdown");

        assert_eq!(
            rosmon.stop().story("/talker"),
            [
                "register",
                "publish /chatter",
                "subscribe /news",
                "publish /aside",
                "unpublish /aside",
                "unsubscribe /news",
                "unpublish /chatter",
                "unregister shutdown",
            ]
        );
    }
}

#[test]
fn an_idle_graph_gives_its_initial_events_and_none_for_rosmons_own_calls() {
    let robot = Robot::start();
    let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
    let talker = Puppet::start(&robot.graph(), Library::Rospy, "/talker");
    talker.link("String", "/chatter", &[&listener]);

    let log = Events::start(&robot, &["/chatter"]).stop();

    let mut events = log.everything();
    assert_eq!(events.len(), 6, "{events:?}");
    events[..2].sort();
    events[2..5].sort();
    assert_eq!(
        events,
        [
            "/listener register initial",
            "/talker register initial",
            "/listener publish /rosout initial",
            "/talker publish /chatter initial",
            "/talker publish /rosout initial",
            "/listener subscribe /chatter initial",
        ]
    );
}

#[test]
fn a_killed_node_has_crashed() {
    for library in LIBRARIES {
        let robot = Robot::start();
        let mut talker = start_talker(&robot, library);
        let rosmon = Events::start(&robot, &[]);

        // It is not reaped, and dead all the same.
        talker.process.signal(Signal::KILL).unwrap();
        rosmon.await_event("/talker", "unregister crashed");

        assert_eq!(
            lives(&rosmon.stop()),
            ["register initial", "unregister crashed"]
        );
    }
}

#[test]
fn a_respawned_node_follows_a_crash_and_replaces_nobody() {
    for library in LIBRARIES {
        let robot = Robot::start();
        let rosmon = Events::start(&robot, &[]);

        kill(start_talker(&robot, library));
        let _respawned = start_talker(&robot, library);

        let log = rosmon.stop();
        assert_eq!(lives(&log), ["register", "unregister crashed", "register"]);
        assert_eq!(log.story("/talker").last().unwrap(), "publish /chatter");
    }
}

#[test]
fn a_live_node_whose_name_is_taken_is_replaced() {
    for library in LIBRARIES {
        let robot = Robot::start();
        let rosmon = Events::start(&robot, &[]);
        let mut first = start_talker(&robot, library);

        let _second = start_talker(&robot, library);
        // Its goodbyes to the master, under the same name, are not the second node's.
        first.exit_cleanly();

        let log = rosmon.stop();
        assert_eq!(lives(&log), ["register", "unregister replaced", "register"]);
        assert_eq!(log.story("/talker").last().unwrap(), "publish /chatter");
    }
}

#[test]
fn rosnode_cleanup_does_not_bring_a_dead_node_back() {
    let robot = Robot::start();
    let rosmon = Events::start(&robot, &[]);
    kill(start_talker(&robot, Library::Rospy));
    rosmon.await_event("/talker", "unregister crashed");

    let mut rosnode = robot.graph().command("rosnode");
    let mut cleanup = Process::start("rosnode", rosnode.arg("cleanup")).unwrap();
    cleanup.tell("y").unwrap();
    cleanup
        .await_text(Stream::Stdout, "Unregistering /talker")
        .unwrap();
    assert!(cleanup.await_exit().unwrap().success());

    let log = rosmon.stop();
    assert_eq!(lives(&log), ["register", "unregister crashed"]);
    assert_eq!(log.story("/rosnode"), [""; 0]);
}

#[test]
fn messages_that_arrive_after_unsubscribe_are_no_receives() {
    let robot = Robot::start();
    let rosmon = Events::start(&robot, &["/chatter"]);
    let (talker, listener) = Puppet::chatting(&robot.graph());

    talker.say(&["one", "two"], &listener);
    listener.order("withdraw /chatter");
    talker.say(&["three", "four", "five"], &listener);

    let log = rosmon.stop();
    assert_eq!(log.messages("/chatter").len(), 5);
    assert_eq!(
        log.story("/listener"),
        [
            "register",
            "subscribe /chatter",
            "receive /chatter",
            "receive /chatter",
            "unsubscribe /chatter",
        ]
    );
}
