//! Only the bytes that a scenario needs leave the kernel.

use rosmon_bed::Ros2;

use super::network::Network;
use crate::rig::{POLITE, Puppet, Robot, Run};

const IMAGE_BYTES: u64 = 1280 * 800 * 3;

pub const WIDE: &str = "
Source:
    topic: image
Property:
    ltl wide: [] image.width >= 1280
";

fn film(camera: &Puppet, viewer: &Puppet, widths: &[u32]) {
    for width in widths {
        camera.order(&format!("publish /image 1 {width} numbered"));
        viewer.hears_all("/image", camera);
    }
}

/// Discovery is copied too, so a second rosmon that stops before the images gives the baseline.
fn assert_widths_are_checked_cheaply(robot: &Robot, camera: &Puppet, viewer: &Puppet, way: &str) {
    const WIDTHS: [u32; 5] = [1280, 1280, 640, 1280, 1280];
    camera.link_with_qos("Image", "/image", "plain", &[viewer]);
    let baseline = Run::start(robot, WIDE).stop().summary.bytes_copied;
    let rosmon = Run::start(robot, WIDE);

    film(camera, viewer, &WIDTHS);

    let report = rosmon.stop();
    report.assert_checked("wide", WIDTHS.len(), 1);
    report.assert_nothing_missed();
    let each = report.summary.bytes_copied.saturating_sub(baseline) / WIDTHS.len() as u64;
    println!("{way}: {baseline} bytes were copied to attach, and {each} for each image");
    assert!(each < IMAGE_BYTES / 100);
}

#[test]
fn an_images_width_is_checked_from_under_a_hundredth_of_its_bytes() {
    for ros in [Ros2::Jazzy, Ros2::Peers] {
        let robot = Robot::without_master();
        let [camera, viewer] =
            ["/camera", "/viewer"].map(|it| Puppet::ros2(&robot.domain(ros), it));
        assert_widths_are_checked_cheaply(&robot, &camera, &viewer, &format!("{ros:?}, loopback"));
    }
}

#[test]
fn an_image_in_ip_fragments_is_checked_as_cheaply() {
    for ros in [Ros2::Kilted, Ros2::Peers] {
        let network = Network::start();
        let robot = &network.robot;
        let camera = Puppet::ros2(&robot.domain(ros), "/camera");
        let viewer = Puppet::ros2(&network.laptop(ros), "/viewer");
        assert_widths_are_checked_cheaply(robot, &camera, &viewer, &format!("{ros:?}, Ethernet"));
    }
}

#[test]
fn an_unwatched_topic_copies_no_payload() {
    for ros in [Ros2::Jazzy, Ros2::Peers] {
        let robot = Robot::without_master();
        let (camera, viewer) = Puppet::chatting_in(&robot.domain(ros));
        camera.link_with_qos("Image", "/image", "plain", &[&viewer]);
        camera.link_with_qos("String", "/gossip", "plain", &[&viewer]);
        let baseline = Run::start(&robot, POLITE).stop().summary.bytes_copied;
        let rosmon = Run::start(&robot, POLITE);

        film(&camera, &viewer, &[1280; 2]);
        camera.order("publish /gossip 2000 200 numbered");
        viewer.hears_all("/gossip", &camera);
        camera.say(&["rude"], &viewer);

        let report = rosmon.stop();
        report.assert_checked("polite", 1, 1);
        // Discovery's repeats fit in this. The mere headers of the samples' packets would not.
        let copied = report.summary.bytes_copied;
        assert!(copied < baseline + 100_000, "{copied} against {baseline}");
    }
}
