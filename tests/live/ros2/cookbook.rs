//! The cookbook's rules on ROS 2 nodes, from the files that ROS 1 uses.

use rosmon_bed::{Ros2, in_checkout};
use serde_json::{Value, json};

use crate::rig::{Puppet, Robot, Run};

fn monitor(robot: &Robot, rules: &[&str]) -> Run {
    let files = (rules.iter()).map(|rule| in_checkout(&format!("specs/{rule}.rosmon")));
    Run::ready(robot.rosmon().args(["run", "--json"]).args(files))
}

/// A node that publishes these topics, and one that hears them.
fn stage(robot: &Robot, ros: Ros2, name: &str, topics: &[(&str, &str)]) -> (Puppet, Puppet) {
    let [talker, listener] = [name, "/listener"].map(|it| Puppet::ros2(&robot.domain(ros), it));
    for (topic, kind) in topics {
        talker.link_with_qos(kind, topic, "plain", &[&listener]);
    }
    (talker, listener)
}

const CMD_VEL: (&str, &str) = ("/cmd_vel", "geometry_msgs/msg/Twist");
const ODOM: (&str, &str) = ("/odom", "nav_msgs/msg/Odometry");

fn forward(speed: f64) -> Value {
    json!({"linear": {"x": speed}})
}

fn odometry(second: u32, speed: f64) -> Value {
    json!({"header": {"stamp": {"sec": second}}, "twist": {"twist": forward(speed)}})
}

#[test]
fn rules_on_values_find_each_fault_and_nothing_else() {
    let robot = Robot::without_master();
    let rules = [
        "speed_limit",
        "acceleration_limit",
        "joint_limits",
        "only_commander",
    ];
    let rosmon = monitor(&robot, &rules);
    let joints = ("/joint_states", "sensor_msgs/msg/JointState");
    let (mux, listener) = stage(&robot, Ros2::Jazzy, "/twist_mux", &[CMD_VEL, ODOM, joints]);
    let teleop = Puppet::ros2(&robot.domain(Ros2::Jazzy), "/teleop");
    teleop.order("advertise geometry_msgs/msg/Twist /cmd_vel");
    teleop.order("await-subscribers /cmd_vel 1");

    for (second, speed, height) in [(1, 0.5, 0.1), (2, 1.0, 0.4), (3, 9.0, 0.5)] {
        let joints = json!({"name": ["wheel", "lift"], "position": [7.0, height]});
        mux.order(&format!("send /cmd_vel {}", forward(speed)));
        mux.order(&format!("send /odom {}", odometry(second, speed)));
        mux.order(&format!("send /joint_states {joints}"));
    }
    teleop.order(&format!("send /cmd_vel {}", forward(0.0)));
    listener.await_messages("/cmd_vel", 4);
    listener.hears_all("/odom", &mux);
    listener.hears_all("/joint_states", &mux);

    let report = rosmon.stop();
    report.assert_checked("speed_limit", 4, 1);
    report.assert_checked("acceleration_limit", 2, 1);
    report.assert_checked("lift_in_range", 3, 1);
    report.assert_checked("only_commander", 4, 1);
    assert_eq!(report.alarms().len(), rules.len());
    report.assert_nothing_missed();
}

#[test]
fn rules_on_geometry_text_and_namespaces_find_each_fault_and_nothing_else() {
    let robot = Robot::without_master();
    let rules = ["fleet_speed_limit", "log_errors", "nearest_echo", "tilt"];
    let rosmon = monitor(&robot, &rules);
    let topics = [
        ("/alpha/cmd_vel", CMD_VEL.1),
        ("/beta/cmd_vel", CMD_VEL.1),
        ("/scan", "sensor_msgs/msg/LaserScan"),
        ("/imu/data", "sensor_msgs/msg/Imu"),
    ];
    let (base, listener) = stage(&robot, Ros2::Jazzy, "/base", &topics);
    base.order("advertise rcl_interfaces/msg/Log /rosout");
    listener.order("subscribe rcl_interfaces/msg/Log /rosout");
    base.order("await-subscribers /rosout 1");
    let send = |topic: &str, fields: Value| base.order(&format!("send {topic} {fields}"));

    for (speed, line, echo, lean) in [(1.0, "fine", 3.0, 0.0), (2.0, "overcurrent", 0.2, 0.5)] {
        send("/alpha/cmd_vel", forward(1.0));
        send("/beta/cmd_vel", forward(speed));
        send("/rosout", json!({"msg": line}));
        send("/scan", json!({"range_min": 0.1, "ranges": [0.0, echo]}));
        send("/imu/data", json!({"orientation": {"x": lean}}));
    }
    topics
        .iter()
        .for_each(|(topic, _)| listener.hears_all(topic, &base));
    rosmon.await_violation("upright");
    rosmon.await_violation("clean_log");

    let report = rosmon.stop();
    report.assert_checked("fleet_speed", 4, 1);
    report.assert_checked("keeps_clear", 2, 1);
    assert_eq!(report.tally("clean_log").violations, 1);
    assert_eq!(report.alarms().len(), rules.len());
}

#[test]
fn rules_on_time_find_each_fault() {
    let robot = Robot::without_master();
    let rules = [
        "estop",
        "obstacle_sector",
        "stale_stamps",
        "watchdog",
        "minimum_rate",
        "battery",
    ];
    let topics = [
        CMD_VEL,
        ODOM,
        ("/estop", "std_msgs/msg/Bool"),
        ("/scan", "sensor_msgs/msg/LaserScan"),
        ("/fix", "sensor_msgs/msg/NavSatFix"),
        ("/battery_state", "sensor_msgs/msg/BatteryState"),
    ];
    let (base, _listener) = stage(&robot, Ros2::Kilted, "/base", &topics);
    let rosmon = monitor(&robot, &rules);
    let send = |topic: &str, fields: Value| base.order(&format!("send {topic} {fields}"));

    send("/battery_state", json!({"voltage": 21.0}));
    send("/fix", json!({}));
    send("/estop", json!({"data": true}));
    let drive_on = || {
        send("/odom", odometry(1, 0.5));
        send("/scan", json!({"range_min": 0.1, "ranges": [0.2]}));
        send("/cmd_vel", forward(0.5));
    };
    for property in ["estop_stops", "obstacle_stops", "fresh_stamps"] {
        rosmon.provoke(property, drive_on);
    }

    for property in ["lidar_alive", "minimum_rate", "battery_charged"] {
        rosmon.await_violation(property);
    }
    assert_eq!(rosmon.stop().summary.packets_lost, 0);
}

#[test]
fn a_planner_that_outlives_localisation_is_caught() {
    let robot = Robot::without_master();
    let rosmon = monitor(&robot, &["startup_order"]);
    let (planner, listener) = stage(&robot, Ros2::Jazzy, "/move_base", &[CMD_VEL]);
    let mut amcl = Puppet::ros2(&robot.domain(Ros2::Jazzy), "/amcl");
    amcl.link_with_qos("Empty", "/amcl_pose", "plain", &[&listener]);
    planner.order("await-nodes 3");

    planner.order("send /cmd_vel {}");
    listener.hears_all("/cmd_vel", &planner);
    amcl.exit_cleanly();
    planner.order("await-nodes 2");
    assert_eq!(rosmon.count("violation"), 0);
    rosmon.provoke("startup_order", || planner.order("send /cmd_vel {}"));

    let report = rosmon.stop();
    assert!(report.tally("startup_order").violations < planner.sent("/cmd_vel").len());
}

#[test]
fn a_jump_in_tf_is_caught() {
    let robot = Robot::without_master();
    let (odometer, listener) = stage(&robot, Ros2::Peers, "/odometer", &[("/tf", "Transforms")]);
    let rosmon = monitor(&robot, &["tf_jump"]);
    let chain = "Property: ltl near: [] tf('laser', 'base_link').translation.x > -350";
    let through_the_tree = Run::start(&robot, chain);

    for (second, x) in [(1, 0.0), (2, 1.0), (3, 9.0), (4, 9.5)] {
        odometer.order(&format!("move /tf {second} {x}"));
    }
    listener.hears_all("/tf", &odometer);

    rosmon.stop().assert_checked("tf_continuous", 3, 1);
    through_the_tree.stop().assert_checked("near", 4, 1);
}
