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
    ltl sane: [] limit.value <= 2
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

        rosmon.await_nth(2, "violation", "sane");
        rosmon.stop().assert_checked("sane", 3, 2);
    }
}
