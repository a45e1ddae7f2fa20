//! Definitions as rosjava and rosnodejs send them are read from a link's first message on.

use rosmon_bed::{Process, Stream};

use crate::rig::{Library, Puppet, Robot, Run, replay};

const SCENARIO: &str = "
Source:
    topic: spot
Property:
    ltl near: [] spot.point.x < 5
    ltl framed: [] spot.header.frame_id == spot.FRAME
";

fn link(robot: &Robot, library: &str) -> (Process, Puppet) {
    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    listener.order("subscribe Any /spot");
    let publisher = robot.launch("foreign_publisher.py", &[library]);
    publisher.await_text(Stream::Stdout, "linked").unwrap();
    (publisher, listener)
}

fn send_one_more(publisher: &Process, listener: &Puppet) {
    publisher.order("send").unwrap();
    let got = |line: &str| line.starts_with("got");
    listener
        .process
        .await_lines(Stream::Stdout, 2, got)
        .unwrap();
}

#[test]
fn a_new_link_is_read_live_and_in_its_recording() {
    for library in ["rosjava", "rosnodejs"] {
        let robot = Robot::start();
        let rosmon = Run::with_flags(&robot, SCENARIO, &["--record", "run.mcap"]);
        let (publisher, listener) = link(&robot, library);
        send_one_more(&publisher, &listener);

        for report in [rosmon.stop(), replay(&robot, &["run.mcap"], SCENARIO)] {
            report.assert_checked("near", 2, 2);
            report.assert_checked("framed", 2, 0);
        }
    }
}

#[test]
fn an_older_link_is_read_after_one_brief_handshake() {
    for library in ["rosjava", "rosnodejs"] {
        let robot = Robot::start();
        let (publisher, listener) = link(&robot, library);
        let rosmon = Run::start(&robot, SCENARIO);
        send_one_more(&publisher, &listener);

        let report = rosmon.stop();
        assert_eq!(report.tally("near").status, "violated", "{library}");
        assert_eq!(report.tally("framed").status, "ok", "{library}");
    }
}
