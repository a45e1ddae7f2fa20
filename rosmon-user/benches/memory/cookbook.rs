//! Traffic for each cookbook rule: a healthy stretch and then a fault, round after round.

use std::time::Duration;

use rosmon_event::{EventKind, Name};

use crate::robot::{Robot, Topic};

pub struct Recipe {
    /// Its file in specs/.
    pub name: &'static str,
    pub topics: &'static [Topic],
    /// Plays the round with this number, and returns how many violations that stages.
    pub round: fn(&mut Robot, u64) -> u64,
    /// How long after the last round a staged violation may still fall due.
    pub last_deadline_ms: u64,
}

const CMD_VEL: Topic = ("cmd_vel", "geometry_msgs/Twist");
const ODOM: Topic = ("odom", "nav_msgs/Odometry");
const SCAN: Topic = ("scan", "sensor_msgs/LaserScan");
const FLEET: &[Topic] = &[
    ("alpha/cmd_vel", CMD_VEL.1),
    ("beta/cmd_vel", CMD_VEL.1),
    ("gamma/cmd_vel", CMD_VEL.1),
];
pub const ACTION: &[Topic] = &[
    ("move_base/goal", "bench/ActionGoal"),
    ("move_base/result", "bench/ActionResult"),
];

/// The length of a round's healthy stretch, in messages. It outlasts the episode before it.
const HEALTHY: u64 = 200;

const fn recipe(
    name: &'static str,
    topics: &'static [Topic],
    round: fn(&mut Robot, u64) -> u64,
) -> Recipe {
    Recipe {
        name,
        topics,
        round,
        last_deadline_ms: 0,
    }
}

pub const RECIPES: [Recipe; 22] = [
    recipe("speed_limit", &[CMD_VEL], speed_limit),
    recipe("acceleration_limit", &[ODOM], acceleration_limit),
    recipe("estop", &[("estop", "std_msgs/Bool"), ODOM], estop),
    recipe("watchdog", &[SCAN], watchdog),
    recipe("minimum_rate", &[("fix", "std_msgs/Empty")], minimum_rate),
    recipe("stale_stamps", &[SCAN], stale_stamps),
    recipe("obstacle_sector", &[SCAN, CMD_VEL], obstacle_sector),
    recipe(
        "battery",
        &[("battery_state", "sensor_msgs/BatteryState")],
        battery,
    ),
    recipe(
        "joint_limits",
        &[("joint_states", "sensor_msgs/JointState")],
        joint_limits,
    ),
    recipe("tf_jump", &[("tf", "tf2_msgs/TFMessage")], tf_jump),
    recipe("only_commander", &[CMD_VEL], only_commander),
    Recipe {
        last_deadline_ms: 301_000,
        ..recipe("goal_answered", ACTION, goal_answered)
    },
    recipe("startup_order", &[CMD_VEL], startup_order),
    recipe("reentrancy", &[("balance", "std_msgs/Int32")], reentrancy),
    recipe("geofence", &[("tf", "tf2_msgs/TFMessage")], geofence),
    recipe("tilt", &[("imu/data", "sensor_msgs/Imu")], tilt),
    recipe(
        "stopping_distance",
        &[("stop", "std_msgs/Bool"), ODOM],
        stopping_distance,
    ),
    recipe("nearest_echo", &[SCAN], nearest_echo),
    recipe(
        "diagnostics",
        &[("diagnostics", "diagnostic_msgs/DiagnosticArray")],
        diagnostics,
    ),
    recipe("log_errors", &[("rosout", "rosgraph_msgs/Log")], log_errors),
    recipe("fleet_speed_limit", FLEET, fleet_speed_limit),
    recipe("jitter", &[("joint_states", "std_msgs/Empty")], jitter),
];

/// Acts `times` times, each after a wait.
fn every(robot: &mut Robot, milliseconds: u64, times: u64, mut act: impl FnMut(&mut Robot, u64)) {
    for index in 0..times {
        robot.wait(milliseconds);
        act(robot, index);
    }
}

/// From 0 to just under 1 over a healthy stretch.
fn ramp(index: u64) -> f64 {
    index as f64 / HEALTHY as f64
}

fn speed_limit(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 20, HEALTHY, |robot, index| {
        robot.send(0, |it| it.twist(ramp(index)))
    });
    robot.send(0, |it| it.twist(-1.5));
    robot.send(0, |it| it.twist(f64::NAN));
    2
}

fn acceleration_limit(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 20, HEALTHY, |robot, index| {
        robot.send(0, |it| it.odometry(ramp(index)))
    });
    every(robot, 20, 1, |robot, _| {
        robot.send(0, |it| it.odometry(0.0))
    });
    1
}

/// Every other stop takes 530 ms, so that the base moves at the deadline and in one message after it.
fn estop(robot: &mut Robot, round: u64) -> u64 {
    let is_late = round.is_multiple_of(2);
    robot.send(0, |it| it.bool(false));
    every(robot, 20, HEALTHY, |robot, _| {
        robot.send(1, |it| it.odometry(0.5))
    });
    robot.wait(10);
    robot.send(0, |it| it.bool(true));
    robot.wait(10);
    let braking = if is_late { 25 } else { 10 };
    every(robot, 20, 50, |robot, index| {
        robot.send(1, |it| it.odometry(if index < braking { 0.2 } else { 0.0 }))
    });
    if is_late { 2 } else { 0 }
}

fn watchdog(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 100, HEALTHY, |robot, _| {
        robot.send(0, |it| it.scan(5.0))
    });
    every(robot, 1000, 1, |robot, _| robot.send(0, |it| it.scan(5.0)));
    1
}

/// The rate falls through its limit once, and five more fixes are too few to bring it back.
fn minimum_rate(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 190, HEALTHY, |robot, _| robot.send(0, |_| {}));
    robot.wait(3000);
    every(robot, 190, 6, |robot, _| robot.send(0, |_| {}));
    1 + 5
}

fn stale_stamps(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 100, HEALTHY + 1, |robot, index| {
        let stamp = robot.now() - Duration::from_millis(if index < HEALTHY { index } else { 900 });
        robot.send(0, |it| it.stamped(stamp).scan(5.0));
    });
    1
}

/// The base stops for the obstacle, and later gets one command to drive on.
fn obstacle_sector(robot: &mut Robot, _: u64) -> u64 {
    let drive = |robot: &mut Robot, scans, ahead, speed| {
        every(robot, 70, scans, |robot, _| {
            robot.send(0, |it| it.scan(ahead));
            robot.send(1, |it| it.twist(speed));
        });
    };
    drive(robot, HEALTHY / 2, 5.0, 0.5);
    drive(robot, 10, 0.3, 0.0);
    robot.send(1, |it| it.twist(0.5));
    robot.send(1, |it| it.twist(0.0));
    1
}

/// The voltage is low at the deadline and in the message that comes 500 ms after it.
fn battery(robot: &mut Robot, _: u64) -> u64 {
    let sagging = |index: u64| if index % 20 == 10 { 21.0 } else { 24.0 };
    every(robot, 1500, HEALTHY, |robot, index| {
        robot.send(0, |it| it.discharging(sagging(index)))
    });
    every(robot, 1500, 8, |robot, _| {
        robot.send(0, |it| it.discharging(21.0))
    });
    2
}

fn joint_limits(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 20, HEALTHY + 1, |robot, index| {
        let lift = if index < HEALTHY {
            0.4 * ramp(index)
        } else {
            0.5
        };
        let mut joints = [
            ("shoulder", 1.0),
            ("elbow", -2.0),
            ("wrist", 3.0),
            ("lift", lift),
        ];
        joints.rotate_left(index as usize % 4);
        robot.send(0, |it| it.joints(&joints));
    });
    1
}

fn tf_jump(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 20, HEALTHY + 1, |robot, index| {
        let x = 4.0 * ramp(index % HEALTHY);
        robot.send(0, |it| {
            it.transforms(&[("odom", index as f64), ("base_link", x)])
        });
    });
    1
}

/// Each intruder has a name that was never seen before.
fn only_commander(robot: &mut Robot, round: u64) -> u64 {
    let (mux, intruder) = (
        Name::new("twist_mux"),
        Name::new(&format!("teleop_{round}")),
    );
    every(robot, 20, HEALTHY, |robot, _| {
        robot.send_as(Some(&mux), 0, |it| it.twist(0.5))
    });
    robot.send_as(Some(&intruder), 0, |it| it.twist(0.5));
    1
}

/// Every goal has a new id, and one a round never gets its result.
fn goal_answered(robot: &mut Robot, round: u64) -> u64 {
    every(robot, 500, HEALTHY / 2, |robot, index| {
        let number = round * HEALTHY + index;
        robot.send(0, |it| it.goal(number));
        if index > 0 {
            robot.wait(500);
            robot.send(1, |it| it.result(number));
        }
    });
    1
}

fn startup_order(robot: &mut Robot, _: u64) -> u64 {
    let (amcl, planner) = (Name::new("amcl"), Name::new("move_base"));
    let command = |robot: &mut Robot, _| robot.send_as(Some(&planner), 0, |it| it.twist(0.5));
    robot.act(&amcl, EventKind::Publish, Some(&Name::new("amcl_pose")));
    every(robot, 20, HEALTHY, command);
    robot.act(&amcl, EventKind::Unregister, None);
    every(robot, 20, 3, command);
    3
}

/// The round's last payout withdraws again before it is answered, and overdraws.
fn reentrancy(robot: &mut Robot, _: u64) -> u64 {
    let [bank, customer, withdraw, payout] =
        ["bank", "customer", "withdraw", "payout"].map(Name::new);
    let healthy = HEALTHY / 5;
    every(robot, 500, healthy + 1, |robot, index| {
        robot.act(&customer, EventKind::Call, Some(&withdraw));
        robot.act(&bank, EventKind::Call, Some(&payout));
        if index == healthy {
            robot.act(&customer, EventKind::Call, Some(&withdraw));
            robot.act(&bank, EventKind::Reply, Some(&withdraw));
        }
        robot.act(&customer, EventKind::Reply, Some(&payout));
        robot.send(0, |it| it.int32(if index == healthy { -100 } else { 100 }));
        robot.act(&bank, EventKind::Reply, Some(&withdraw));
    });
    robot.send(0, |it| it.int32(100));
    1
}

fn geofence(robot: &mut Robot, _: u64) -> u64 {
    robot.send(0, |it| it.link("map", "odom", [10.0, 5.0]));
    every(robot, 20, HEALTHY, |robot, index| {
        robot.send(0, |it| it.link("odom", "base_link", [ramp(index), 6.0]))
    });
    robot.send(0, |it| it.link("odom", "base_link", [3.0, 6.0]));
    robot.send(0, |it| it.link("odom", "base_link", [0.0, 6.0]));
    1
}

/// It still leans at the deadline, and is upright in the next message.
fn tilt(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 30, 7, |robot, _| robot.send(0, |it| it.rolled(0.5)));
    every(robot, 30, HEALTHY, |robot, index| {
        robot.send(0, |it| it.rolled(0.3 * ramp(index)))
    });
    1
}

fn stopping_distance(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 20, HEALTHY, |robot, index| {
        robot.send(1, |it| it.position(ramp(index)))
    });
    robot.send(0, |it| it.bool(true));
    every(robot, 20, 4, |robot, index| {
        robot.send(1, |it| it.position(1.05 + 0.1 * index as f64))
    });
    robot.send(0, |it| it.bool(false));
    1
}

fn nearest_echo(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 100, HEALTHY + 1, |robot, index| {
        robot.send(0, |it| it.scan(if index < HEALTHY { 1.0 } else { 0.2 }))
    });
    1
}

/// Two drivers report two items each. The lidar fails for 6 s, with no message of its own after the deadline.
fn diagnostics(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 750, HEALTHY, |robot, index| {
        let lidar = if (10..18).contains(&index) { 2 } else { 0 };
        let items = [[("lidar", lidar), ("imu", 0)], [("left", 1), ("right", 0)]];
        robot.send(0, |it| it.diagnostics(&items[index as usize % 2]))
    });
    1
}

fn log_errors(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 100, HEALTHY, |robot, _| {
        robot.send(0, |it| {
            it.log("Got new plan with 412 poses, and the encoder is fine")
        })
    });
    robot.send(0, |it| it.log("Left motor: overcurrent"));
    1
}

fn fleet_speed_limit(robot: &mut Robot, round: u64) -> u64 {
    every(robot, 20, HEALTHY, |robot, index| {
        robot.send(index as usize % FLEET.len(), |it| it.twist(ramp(index)))
    });
    robot.send(round as usize % FLEET.len(), |it| it.twist(2.0));
    1
}

/// One message is late, which spoils the window for itself and the nine after it.
fn jitter(robot: &mut Robot, _: u64) -> u64 {
    every(robot, 103, HEALTHY / 2, |robot, _| robot.send(0, |_| {}));
    every(robot, 309, 1, |robot, _| robot.send(0, |_| {}));
    every(robot, 103, HEALTHY / 2, |robot, _| robot.send(0, |_| {}));
    10
}
