//! Nodes come and go, and rosmon tells each one's story in order.

use rosmon_bed::{Ros2, Signal};

use crate::rig::{Attach, EventLog, Events, Puppet, Robot};

/// The talker's events, but for those of the topics that rclpy adds to every node.
fn story(log: &EventLog) -> Vec<String> {
    let mut story = log.story("/talker");
    story.retain(|words| !words.contains("/parameter_events"));
    story
}

#[test]
fn a_whole_life_is_told_in_order() {
    for ros in [Ros2::Jazzy, Ros2::Kilted] {
        let robot = Robot::without_master();
        let rosmon = Events::start(&robot, &["/chatter"]);
        let (mut talker, listener) = Puppet::chatting_in(&robot.domain(ros));

        talker.say(&["hello"], &listener);
        for (order, event) in [
            ("subscribe String /news", "subscribe /news"),
            ("unsubscribe /news", "unsubscribe /news"),
        ] {
            talker.order(order);
            rosmon.await_event("/talker", event);
        }
        talker.exit_cleanly();
        rosmon.await_event("/talker", "unregister shutdown");

        assert_eq!(
            story(&rosmon.stop()),
            [
                "register",
                "publish /chatter",
                "send /chatter",
                "subscribe /news",
                "unsubscribe /news",
                "unpublish /chatter",
                "unregister shutdown",
            ]
        );
    }
}

#[test]
fn a_lone_node_is_seen_to_come_and_go() {
    for ros in Ros2::ALL {
        let robot = Robot::without_master();
        let rosmon = Events::start(&robot, &[]);

        let mut talker = Puppet::ros2(&robot.domain(ros), "/talker");
        talker.order("advertise String /chatter");
        rosmon.await_event("/talker", "publish /chatter");
        talker.exit_cleanly();
        rosmon.await_event("/talker", "unregister shutdown");

        assert_eq!(story(&rosmon.stop())[0], "register");
    }
}

#[test]
fn a_killed_node_has_crashed_and_its_respawn_is_counted_from_its_first_sample() {
    for (ros, attach, register) in [
        (Ros2::Jazzy, Attach::Late, "register initial"),
        (Ros2::Peers, Attach::Early, "register"),
    ] {
        let robot = Robot::without_master();
        let domain = robot.domain(ros);
        let (rosmon, (mut talker, listener)) = attach.order(
            || Events::start(&robot, &["/chatter"]),
            || Puppet::chatting_in(&domain),
        );
        talker.say(&["one", "two"], &listener);

        talker.process.signal(Signal::KILL).unwrap();
        rosmon.await_event("/talker", "unregister crashed");
        let respawned = Puppet::ros2(&domain, "/talker");
        respawned.order("advertise String /chatter");
        respawned.order("await-subscribers /chatter 1");
        respawned.order("say /chatter three");
        listener.await_messages("/chatter", 3);

        let log = rosmon.stop();
        let words: Vec<_> = (log.messages("/chatter").iter())
            .map(|message| message["data"].as_str().unwrap())
            .collect();
        assert_eq!(words, ["one", "two", "three"]);
        let mut lives = story(&log);
        lives.retain(|words| words.contains("register"));
        assert_eq!(lives, [register, "unregister crashed", "register"]);
    }
}
