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
