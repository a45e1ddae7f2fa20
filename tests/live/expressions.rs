//! Rules about arrays and constants find in real messages what rospy finds.

use rosmon_bed::Stream;

use crate::rig::{Robot, Run};

const SCENARIO: &str = r#"
Source:
    topic: scan, joints, tf, fix
Var:
    lift: joints.position[index(joints.name, "lift")]
    odom_x: tf.transforms[header.frame_id == "map" and child_frame_id == "odom"].transform.translation.x
Event:
    blocked: any i, r in scan.ranges: i > 3880 and i < 3900 and finite(r) and r < 0.4
Property:
    ltl scan: [] !blocked
    ltl joints: [] lift < 1
    ltl tf: [] odom_x < 1
    ltl fix: [] fix.status.status != fix.status.STATUS_NO_FIX
        and fix.position_covariance_type != fix.COVARIANCE_TYPE_KNOWN
    ltl beams: [] len(scan.ranges) == 4000
    ltl wrong_field: [] all t in tf.transforms: t.child_frame == "odom"
    ltl wrong_constant: [] fix.status.status != fix.status.STATUS_NOFIX
"#;

#[test]
fn a_lidar_sector_a_named_joint_a_tf_pair_and_constants() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, SCENARIO);

    let _publisher = robot.launch("sensors.py", &["publisher"]);
    let subscriber = robot.launch("sensors.py", &["subscriber"]);
    let found = subscriber
        .await_lines(Stream::Stdout, 160, |_| true)
        .unwrap();

    rosmon.await_blind("no field `child_frame` (did you mean `child_frame_id`?); its fields are header, child_frame_id, transform");
    rosmon.await_blind("no constant `STATUS_NOFIX` (did you mean `STATUS_NO_FIX`?)");
    let report = rosmon.stop();
    for topic in ["scan", "joints", "tf", "fix"] {
        let count = |verdict| {
            found
                .iter()
                .filter(|line| **line == format!("{topic} {verdict}"))
                .count()
        };
        let (good, bad) = (count("good"), count("bad"));
        assert!(good > 0 && bad > 0, "{topic}");
        report.assert_checked(topic, good + bad, bad);
    }
    report.assert_checked("beams", 40, 0);
    for property in ["wrong_field", "wrong_constant"] {
        assert_eq!(report.tally(property).status, "unchecked");
    }
}
