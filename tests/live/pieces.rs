//! Headers and calls that are written in several segments are read like any other.

use rosmon_bed::Stream;

use crate::captures::Tcpdump;
use crate::rig::{Library, POLITE, Puppet, Robot, Run, replay};

const IN_PIECES: [&str; 3] = ["rosrust", "rosjava", "bytewise"];

#[test]
fn a_subscriber_in_pieces_is_read_live_and_in_a_capture() {
    let robot = Robot::start();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);
    let tcpdump = Tcpdump::start(&robot, "pieces.pcap", "-i lo");
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    talker.order("advertise String /chatter plain");
    let heard = "Source:\n topic: chatter\nProperty:\n ltl heard: [] !$n.receive(chatter)";

    let mut listeners = Vec::new();
    for library in IN_PIECES {
        let listener = Puppet::of_other(&robot, library, &format!("/{library}"));
        listener.order("subscribe String /chatter");
        listeners.push(listener);
        talker.order(&format!("await-subscribers /chatter {}", listeners.len()));
        talker.order("say /chatter hello");
        talker.order("say /chatter rude");
        for (index, listener) in listeners.iter().enumerate() {
            listener.await_messages("/chatter", 2 * (listeners.len() - index));
        }
    }

    let report = rosmon.stop();
    report.assert_checked("polite", 6, 3);
    report.assert_nothing_missed();
    assert_eq!(report.tally("unregistered_link").status, "ok");
    assert_eq!(report.tally("forged_registration").status, "ok");
    tcpdump.stop();
    let report = replay(&robot, &["pieces.pcap"], heard);
    assert_eq!(report.tally("heard").violations, 6 + 4 + 2);
}

#[test]
fn an_eavesdropper_in_pieces_is_named_whatever_its_publisher_writes() {
    let robot = Robot::start();
    let rosmon = Run::guards(&robot, &[]);
    let usual = Puppet::start(&robot.graph(), Library::Rospy, "/usual");
    let bytewise = Puppet::of_other(&robot, "bytewise", "/bytewise");
    let mut count = 0;

    for talker in [&usual, &bytewise] {
        talker.order("advertise String /chatter plain");
        for library in IN_PIECES {
            let name = format!("/{library}_at{}", talker.name);
            let spy = Puppet::of_other(&robot, library, &name);
            spy.order(&format!("eavesdrop /chatter {}", talker.api_uri));
            count += 1;
            let alert = rosmon.await_nth(count, "violation", "unregistered_link");
            assert_eq!(alert["node"], name);
        }
    }

    assert_eq!(rosmon.stop().alarms(), ["unregistered_link"; 6]);
}

/// Its first bytes say nothing, so only the publisher's answer shows the link.
#[test]
fn a_header_that_is_not_recognised_is_a_gap_until_the_nodes_have_been_asked() {
    let robot = Robot::start();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards"]);
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    talker.order("advertise String /chatter plain");
    let spy = Puppet::of_other(&robot, "odd", "/spy");

    spy.order(&format!("eavesdrop /chatter {}", talker.api_uri));

    rosmon.await_blind("a subscriber's header to /talker on /chatter was not seen");
    assert_eq!(rosmon.await_violation("unregistered_link")["node"], "/spy");
    rosmon.provoke("polite", || talker.say(&["rude"], &spy));
}

#[test]
fn a_service_client_in_pieces_is_read() {
    const SCENARIO: &str = "
Source:
    service: /calibrate
Property:
    ltl has_width: [] calibrate.call => calibrate.request.camera_info.width > 0
    ltl fails: [] calibrate.reply => !event.success
";
    /// Of a sensor_msgs/CameraInfo with nothing in it.
    const SIZE: usize = 297;
    let robot = Robot::start();
    let server = robot.launch("service_puppet.py", &[]);
    server.await_text(Stream::Stdout, "up ").unwrap();
    server.order("serve /calibrate").unwrap();
    server.order("serve /other").unwrap();
    let rosmon = Run::start(&robot, SCENARIO);

    for library in IN_PIECES {
        let client = Puppet::of_other(&robot, library, "/client");
        client.order(&format!("call-service /calibrate {SIZE}"));
        client.order(&format!("call-service /other {SIZE}"));
    }

    let report = rosmon.stop();
    assert_eq!(report.tally("has_width").violations, 3);
    report.assert_checked("fails", 3, 3);
    report.assert_nothing_missed();
}

#[test]
fn foreign_pieces_are_not_copied_and_crowd_out_no_link() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let quiet = Run::start(&robot, POLITE).stop().summary.bytes_copied;
    let rosmon = Run::start(&robot, POLITE);

    let mut foreign = robot.launch("dribble.py", &["20000"]);
    assert!(foreign.await_exit().unwrap().success());
    talker.say(&["rude"], &listener);

    let report = rosmon.stop();
    report.assert_checked("polite", 1, 1);
    // One piece's headers for each hundredth connection would be more.
    let copied = report.summary.bytes_copied;
    assert!(copied < quiet + 10_000, "{copied} bytes, against {quiet}");
}
