//! Only the bytes that a scenario needs leave the kernel.

use rosmon_bed::Signal;

use crate::rig::{Attach, Library, POLITE, Puppet, Robot, Run};

const IMAGE_BYTES: u64 = 1280 * 720 * 3;

fn start_camera(robot: &Robot, library: Library) -> (Puppet, Puppet) {
    let camera = Puppet::start(&robot.graph(), library, "/camera");
    let viewer = Puppet::start(&robot.graph(), Library::Roscpp, "/viewer");
    camera.link("Image", "/image", &[&viewer]);
    (camera, viewer)
}

const WIDE: &str = "
Source:
    topic: image
Var:
    width: image.width
Event:
    narrow: width < 1280
Property:
    ltl wide: [] !narrow
";

fn assert_every_width_is_checked_cheaply(library: Library, attach: Attach) {
    let robot = Robot::start();
    let (rosmon, (camera, viewer)) = attach.order(
        || Run::start(&robot, WIDE),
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
    let percent = 100.0 * copied as f64 / stream as f64;
    println!("{library:?} camera, attached {attach:?}: {percent:.2}% of the bytes were copied");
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
fn a_stream_that_is_always_backlogged_is_checked_as_cheaply() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (rosmon, (camera, mut viewer)) = attach.order(
            || Run::start(&robot, WIDE),
            || start_camera(&robot, Library::Roscpp),
        );

        // Each frame waits behind the last, and so begins inside a segment.
        viewer.process.signal(Signal::STOP).unwrap();
        camera.order("publish /image 100 1280 numbered");
        viewer.process.signal(Signal::CONT).unwrap();
        viewer.hears_all("/image", &camera);

        let report = rosmon.stop();
        report.assert_checked("wide", 100, 0);
        report.assert_nothing_missed();
        let percent = report.summary.bytes_copied as f64 / IMAGE_BYTES as f64;
        println!("Backlogged, attached {attach:?}: {percent:.2}% of the bytes were copied");
        assert!(percent < 1.0);
    }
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
