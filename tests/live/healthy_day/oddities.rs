//! What healthy ROS does that could be taken for an attack.

use rosmon_bed::{Signal, Stream, output_of};

use super::day::{Day, assert_prints, end_by, hear, start, tool};
use crate::rig::{Library, Puppet, Resident};

/// The listener is held up, so that the messages are under way when their sender has gone.
pub fn a_node_exits_with_a_backlog(day: &Day) {
    let mut talker = Puppet::start(&day.here, Library::Roscpp, "/bulk_talker");
    let mut listener = Puppet::start(&day.here, Library::Rospy, "/bulk_listener");
    talker.link("String", "/bulk", &[&listener]);
    talker.order("say /bulk first");
    listener.hears_all("/bulk", &talker);

    listener.process.signal(Signal::STOP).unwrap();
    talker.order("publish /bulk 500 10000 numbered");
    talker.exit_cleanly();
    listener.process.signal(Signal::CONT).unwrap();

    let is_backlog = |line: &str| line.starts_with("got /bulk 10000:");
    listener
        .process
        .await_lines(Stream::Stdout, 1, is_backlog)
        .unwrap();
    listener.exit_cleanly();
}

pub fn messages_arrive_after_unsubscribe(day: &Day) {
    assert_prints(day.chore("glance"), "still here\nstill here\nstill here");

    day.viewer.order("withdraw /orders");
    day.console.order("say /orders late");
    day.viewer.hears_all("/orders", &day.console);
    day.viewer.order("unsubscribe /orders");
}

pub fn roscpp_leaves_its_registrations_behind(day: &mut Day) {
    let hasty = day.here.program("tests/nodes/workaday/hasty_listener.cpp");
    assert_prints(start(hasty.unwrap(), "__name:=hasty"), "heard");
    day.expect_crash_of("/hasty");

    for (name, signal) in [("/terminated", Signal::TERM), ("/hung_up", Signal::HUP)] {
        let mut node = Puppet::start(&day.here, Library::Roscpp, name);
        hear(&node, "/chatter");
        end_by(&mut node.process, signal);
        day.expect_crash_of(name);
    }
}

pub fn a_forked_child_shares_the_sockets(day: &Day) {
    assert_prints(
        day.chore("fork"),
        "the child's call gave 1\nthe parent removed 1",
    );
}

pub fn roslaunch_respawns_a_node(day: &mut Day) {
    let lives = |count| {
        let is_up = |line: &str| line.contains("up /base ");
        day.roslaunch
            .0
            .await_lines(Stream::Stdout, count, is_up)
            .unwrap()
    };
    let first = lives(1).remove(0);
    let pid = first.rsplit(' ').nth(2).unwrap();
    output_of(day.here.command("sh").args(["-c", "kill -KILL $0", pid])).unwrap();

    assert_ne!(lives(2)[1], first);
    day.run("rosservice call /reset", "reset by /base");
    day.expect_crash_of("/base");
}

/// The master's `shutdown` call to the old URI is never answered.
pub fn subscribe_param_takes_a_dead_nodes_name(day: &mut Day) {
    day.lose("/testator");
    assert_prints(day.chore("inherit /testator"), "taken: True");
}

/// rospy never unsubscribes from parameters, so the master still knows the first owner.
pub fn a_node_that_has_shut_down_is_replaced(day: &Day) {
    let first = day.chore("linger");
    first.await_text(Stream::Stdout, "lookup gave 1").unwrap();

    let mut second = Puppet::start(&day.here, Library::Roscpp, "/lingerer");

    first.tell("go").unwrap();
    assert_prints(first, "");
    second.exit_cleanly();
}

pub fn a_service_outlives_its_servers(day: &mut Day) {
    let serve = |name| Resident::start(&day.here, name, &["/reset:=/shared"]);
    end_by(&mut serve("/retires").process, Signal::INT);
    end_by(&mut serve("/dies").process, Signal::KILL);
    let mut heir = serve("/heir");

    day.run("rosservice call /shared", "reset by /heir");
    end_by(&mut heir.process, Signal::INT);
    day.expect_crash_of("/dies");
}

pub fn the_laptop_joins_in(day: &mut Day) {
    for (line, expected) in [
        ("rostopic echo -n1 /chatter", "still here"),
        ("rosservice call /reset", "reset by /base"),
        ("rosnode info /base", "Pid:"),
    ] {
        assert_prints(tool(&day.laptop, line), expected);
    }

    // A node there dies, and is started again at once.
    let remappings = ["/reset:=/joystick/reset", "/chatter:=/joy"];
    let mut first = Resident::start(&day.laptop, "/joystick", &remappings);
    hear(&day.viewer, "/joy");
    end_by(&mut first.process, Signal::KILL);
    let mut second = Resident::start(&day.laptop, "/joystick", &remappings);
    day.run("rostopic echo -n1 /joy", "still here");
    end_by(&mut second.process, Signal::INT);
    day.expect_crash_of("/joystick");
}

/// It unregisters under the names of the dead, one of whom died before the late attach.
pub fn rosnode_cleanup(day: &Day) {
    let mut cleanup = tool(&day.here, "rosnode cleanup");
    cleanup.tell("y").unwrap();
    assert!(cleanup.await_exit().unwrap().success());
    for node in [
        "/died_at_dawn",
        "/hasty",
        "/terminated",
        "/hung_up",
        "/dies",
    ] {
        let unregistering = format!("Unregistering {node}");
        cleanup.await_text(Stream::Stdout, &unregistering).unwrap();
    }
}
