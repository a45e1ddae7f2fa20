//! Rules on services, actions and parameters.

use rosmon_bed::Ros2;

use crate::rig::{Attach, Puppet, Robot, Run};

const ARMING: &str = r#"
Source:
    service: /arm
Property:
    ltl answered: [] arm.call => <>[0,30s] arm.reply
    ltl never_disarmed: [] arm.request.data
    ltl granted: [] arm.response.message == "armed"
    ltl only_planner: [] $n.call(arm) => $n == "/planner"
"#;

#[test]
fn each_vendors_requests_are_paired_with_their_replies() {
    for (ros, attach) in [
        (Ros2::Jazzy, Attach::Early),
        (Ros2::Kilted, Attach::Late),
        (Ros2::Peers, Attach::Late),
    ] {
        let robot = Robot::without_master();
        let (rosmon, [server, planner, teleop]) = attach.order(
            || Run::start(&robot, ARMING),
            || ["/server", "/planner", "/teleop"].map(|it| Puppet::ros2(&robot.domain(ros), it)),
        );

        server.order("serve /arm");
        planner.order("call /arm true");
        teleop.order("call /arm true");
        planner.order("call /arm false");

        let report = rosmon.stop();
        report.assert_checked("answered", 6, 0);
        for property in ["never_disarmed", "granted", "only_planner"] {
            report.assert_checked(property, 3, 1);
        }
        report.assert_nothing_missed();
    }
}

#[test]
fn a_parameter_is_known_from_the_attach_and_followed() {
    const SCENARIO: &str = "
Source:
    param: /planner/max_speed as limit
Property:
    ltl sane: [] limit <= 2
";
    for (ros, attach) in [(Ros2::Jazzy, Attach::Late), (Ros2::Kilted, Attach::Early)] {
        let robot = Robot::without_master();
        let (rosmon, [_planner, tuner]) = attach.order(
            || Run::start(&robot, SCENARIO),
            || {
                let nodes = ["/planner", "/tuner"].map(|it| Puppet::ros2(&robot.domain(ros), it));
                nodes[0].order("declare max_speed 2.5");
                nodes
            },
        );
        rosmon.await_violation("sane");

        tuner.order("set-parameter /planner max_speed 1.5");
        tuner.order("set-parameter /planner max_speed 3.5");

        rosmon.stop().assert_checked("sane", 3, 2);
    }
}

#[test]
fn only_the_goal_that_never_ends_is_a_violation() {
    const GOAL_ANSWERED: &str = include_str!("../../../specs/goal_answered_ros2.rosmon");
    for (ros, attach) in [(Ros2::Jazzy, Attach::Early), (Ros2::Kilted, Attach::Late)] {
        let robot = Robot::without_master();
        let (rosmon, (_server, client)) = attach.order(
            || Run::start(&robot, GOAL_ANSWERED),
            || {
                let [server, client] =
                    ["/server", "/client"].map(|it| Puppet::ros2(&robot.domain(ros), it));
                server.order("serve-action /navigate_to_pose");
                client.order("advertise rosgraph_msgs/msg/Clock /clock");
                client.order("set-parameter /server use_sim_time true");
                client.order("await-subscribers /clock 1");
                (server, client)
            },
        );

        let set_clock =
            |second| client.order(&format!(r#"send /clock {{"clock": {{"sec": {second}}}}}"#));
        set_clock(1);
        for order in [4, 1, 0, 3] {
            client.order(&format!("goal /navigate_to_pose {order}"));
        }
        (2..400).for_each(set_clock);

        let (succeeded, aborted) = ("4", "6");
        let results = client.reported("result /navigate_to_pose ");
        assert_eq!(results, [succeeded, aborted, succeeded]);
        let report = rosmon.stop();
        assert_eq!(report.alarms(), ["goal_ends"]);
        assert_eq!(report.tally("goal_ends").violations, 1);
        report.assert_nothing_missed();
    }
}
