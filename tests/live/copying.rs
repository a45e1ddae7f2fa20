//! Only the bytes that a scenario needs leave the kernel.

use crate::rig::{Attach, Library, POLITE, Puppet, Robot, Run};

const IMAGE_BYTES: u64 = 1280 * 720 * 3;

fn start_camera(robot: &Robot, library: Library) -> (Puppet, Puppet) {
    let camera = Puppet::start(&robot.graph(), library, "/camera");
    let viewer = Puppet::start(&robot.graph(), Library::Roscpp, "/viewer");
    camera.link("Image", "/image", &[&viewer]);
    (camera, viewer)
}

fn assert_every_width_is_checked_cheaply(library: Library, attach: Attach) {
    const SCENARIO: &str = "
Source:
    topic: image
Var:
    width: image.width
Event:
    narrow: width < 1280
Property:
    ltl wide: [] !narrow
";
    let robot = Robot::start();
    let (rosmon, (camera, viewer)) = attach.order(
        || Run::start(&robot, SCENARIO),
        || start_camera(&robot, library),
    );

    // Frames come back to back, so that some begin inside a segment.
    for _ in 0..30 {
        camera.order("publish /image 4 1280 numbered");
        camera.order("publish /image 1 640 numbered");
        viewer.hears_all("/image", &camera);
    }

    let report = rosmon.stop();
    report.assert_checked("wide", 150, 30);
    report.assert_nothing_missed();
    let (copied, stream) = (report.summary.bytes_copied, 150 * IMAGE_BYTES);
    assert!(
        copied > 0 && copied < stream / 100,
        "{copied} of {stream} bytes"
    );
}

#[test]
fn every_frames_width_is_checked_from_under_a_hundredth_of_a_new_stream() {
    assert_every_width_is_checked_cheaply(Library::Roscpp, Attach::Early);
    assert_every_width_is_checked_cheaply(Library::Rospy, Attach::Early);
}

#[test]
fn every_frames_width_is_checked_from_under_a_hundredth_of_an_old_stream() {
    assert_every_width_is_checked_cheaply(Library::Roscpp, Attach::Late);
    assert_every_width_is_checked_cheaply(Library::Rospy, Attach::Late);
}

#[test]
fn an_unwatched_topic_copies_no_payload() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (rosmon, (camera, viewer)) = attach.order(
            || Run::start(&robot, POLITE),
            || {
                let (camera, viewer) = start_camera(&robot, Library::Roscpp);
                camera.link("String", "/chatter", &[&viewer]);
                (camera, viewer)
            },
        );
        // Once rosmon has seen this, it has seen both handshakes.
        camera.say(&["rude"], &viewer);
        rosmon.await_violation("polite");

        for _ in 0..20 {
            camera.order("publish /image 5 1280 numbered");
            viewer.hears_all("/image", &camera);
        }

        let report = rosmon.stop();
        report.assert_checked("polite", 1, 1);
        // The nodes' calls fit in this. The mere headers of 100 images' packets would not.
        let copied = report.summary.bytes_copied;
        assert!(copied < 150_000, "{copied} bytes");
    }
}
