//! rosmon counts exactly what the nodes say that they published.

use rosmon_bed::crossroads::Drive;
use rosmon_bed::{Process, Ros2 as Library};

use super::{LIMIT, as_shipped, assert_got, await_libraries, link_up, planner_and_base};
use crate::rig::{Attach, Events, Puppet, Robot, Run, matrix};

#[derive(Clone, Copy)]
struct Case {
    publisher: Library,
    subscriber: Library,
    attach: Attach,
}

impl Case {
    /// Starts the nodes, and rosmon either before `link` or after it.
    fn stage<M, N>(
        self,
        rosmon: impl FnOnce() -> M,
        process: fn(&M) -> &Process,
        nodes: impl FnOnce() -> N,
        link: impl FnOnce(&N),
    ) -> (M, N) {
        if let Attach::Late = self.attach {
            let nodes = nodes();
            link(&nodes);
            return (rosmon(), nodes);
        }
        let (rosmon, nodes) = (rosmon(), nodes());
        await_libraries(process(&rosmon), 1);
        link(&nodes);
        (rosmon, nodes)
    }
}

fn every_kind_of_traffic_is_counted(case: Case) {
    // A topic, its QoS, its number of readers, and the Strings that are published on it.
    const TRAFFIC: [(&str, &str, usize, &str); 7] = [
        ("/to_nobody", "plain", 0, "30 20 numbered"),
        ("/small", "plain", 1, "50 20 numbered"),
        ("/identical_to_three", "plain", 3, "50 20 identical"),
        ("/best_effort", "best-effort", 1, "30 200 numbered"),
        ("/medium_to_three", "plain", 3, "20 5000 numbered"),
        ("/large_to_three", "plain", 3, "2 150000 numbered"),
        ("/huge_to_nobody", "plain", 0, "2 2764800 numbered"),
    ];
    let robot = Robot::without_master();
    let topics = [&TRAFFIC.map(|(topic, ..)| topic)[..], &["/inside"]].concat();
    let (rosmon, (talker, listeners)) = case.stage(
        || Events::with_flags(&robot, &topics, &[]),
        |it| &it.0,
        || {
            let talker = Puppet::ros2(&as_shipped(&robot, case.publisher), "/talker");
            let domain = as_shipped(&robot, case.subscriber);
            (
                talker,
                ["/one", "/two", "/fleet/three"].map(|it| Puppet::ros2(&domain, it)),
            )
        },
        |(talker, listeners)| {
            for (topic, qos, audience, _) in TRAFFIC {
                talker.link_with_qos("String", topic, qos, &listeners.each_ref()[..audience]);
            }
            talker.order("advertise String /inside");
            talker.order("become /companion");
            talker.order("subscribe String /inside");
            talker.order("await-subscribers /inside 1");
        },
    );

    for (topic, _, audience, messages) in TRAFFIC {
        talker.order(&format!("publish {topic} {messages}"));
        for listener in &listeners[..audience] {
            listener.hears_all(topic, &talker);
        }
    }
    talker.order("publish /inside 10 20 numbered");
    talker.hears_all("/inside", &talker);

    let log = rosmon.stop();
    for topic in topics {
        log.assert_exact(topic, &talker, &[]);
    }
    assert_eq!(log.nodes("subscribe", "/inside"), ["/companion"]);
}

fn a_burst_and_a_camera_on_rcl_are_counted(case: Case) {
    let scenario = LIMIT.replace("topic: cmd_vel", "topic: cmd_vel, image")
        + "    ltl wide: [] image.width >= 1280\n";
    let robot = Robot::without_master();
    let domain = as_shipped(&robot, case.publisher);
    let (rosmon, ([planner, base], [camera, viewer])) = case.stage(
        || Run::with_flags(&robot, &scenario, &["--guards"]),
        |it| &it.0,
        || {
            (
                planner_and_base(&domain),
                ["/camera", "/viewer"].map(|it| Puppet::on_rcl(&domain, it)),
            )
        },
        |(pair, [camera, viewer])| {
            link_up(pair);
            camera.order("advertise Image /image");
            viewer.order("subscribe Image /image");
            camera.order("await-subscribers 1");
        },
    );

    planner.order("run 50000 0");
    assert_got(&base, 50_000);
    camera.order("run 10 30");
    assert_got(&viewer, 10);

    let report = rosmon.stop();
    report.assert_checked("limit", 50_000, 5000);
    report.assert_checked("wide", 10, 1);
    report.assert_nothing_missed();
    // Less than one image, beside 52 bytes for each Twist.
    assert!(report.summary.bytes_copied < 50_000 * 52 + 1_000_000);
    assert!(
        report
            .alarms()
            .iter()
            .all(|it| ["limit", "wide"].contains(it))
    );
}

fn calls_and_goals_are_paired(case: Case) {
    const SCENARIO: &str = r#"
Source:
    service: /arm, /fib/_action/send_goal as goal, /fib/_action/get_result as result
    topic: /fib/_action/feedback as feedback
Property:
    ltl granted: [] arm.response.message == "armed"
    ltl for_planner: [] arm.reply => event.client == "/planner"
    ltl modest: [] goal.request.goal.order <= 4
    ltl succeeds: [] result.response.status == 4
    ltl short: [] len(feedback.feedback.sequence) <= 5
"#;
    let robot = Robot::without_master();
    let domain = as_shipped(&robot, case.publisher);
    let (rosmon, [_server, planner, teleop]) = case.stage(
        || Run::start(&robot, SCENARIO),
        |it| &it.0,
        || ["/server", "/planner", "/teleop"].map(|it| Puppet::ros2(&domain, it)),
        |[server, ..]| {
            server.order("serve /arm");
            server.order("serve-action /fib");
        },
    );

    planner.order("call /arm true");
    teleop.order("call /arm true");
    planner.order("call /arm false");
    for order in [4, 1, 5] {
        planner.order(&format!("goal /fib {order}"));
    }

    let report = rosmon.stop();
    for property in ["granted", "for_planner", "modest", "succeeds"] {
        report.assert_checked(property, 3, 1);
    }
    report.assert_checked("short", 3 + 4, 1);
    report.assert_nothing_missed();
}

matrix! {
    [
        every_kind_of_traffic_is_counted,
        a_burst_and_a_camera_on_rcl_are_counted,
        calls_and_goals_are_paired,
    ]
    for
    jazzy_early:  Jazzy  Jazzy  Early [always full   always],
    jazzy_late:   Jazzy  Jazzy  Late  [full   always full],
    kilted_early: Kilted Kilted Early [full   always full],
    kilted_late:  Kilted Kilted Late  [always full   always],
}

#[test]
fn a_sample_that_the_packets_show_too_counts_once_and_is_received() {
    let robot = Robot::without_master();
    let (talker, listener) = Puppet::chatting_in(&robot.domain(Library::Kilted));
    let rosmon = Events::start(&robot, &["/chatter"]);
    await_libraries(&rosmon.0, 1);

    for messages in ["200 20", "3 150000"] {
        talker.order(&format!("publish /chatter {messages} numbered"));
    }
    listener.hears_all("/chatter", &talker);

    rosmon
        .stop()
        .assert_exact("/chatter", &talker, &[&listener]);
}

#[test]
fn nodes_that_answer_no_question_are_named_from_their_memory() {
    for (ros, has_server) in [
        (Library::Jazzy, true),
        (Library::Kilted, true),
        (Library::Kilted, false),
    ] {
        let robot = Robot::without_master();
        let mut domain = as_shipped(&robot, ros);
        let server = has_server.then(|| {
            domain = domain
                .clone()
                .with("ROS_DISCOVERY_SERVER", "127.0.0.1:11811");
            let mut server = domain.tool("fast-discovery-server").unwrap();
            // What `fastdds discovery` passes, from 3.2 on.
            server.args((ros == Library::Kilted).then_some("42"));
            Process::start(
                "server",
                server.args(["-i", "0", "-l", "127.0.0.1", "-p", "11811"]),
            )
            .unwrap()
        });
        let (talker, listener) = Puppet::chatting_in(&domain);
        talker.order("advertise String /former");
        talker.order("unadvertise /former");
        let flags: &[_] = if has_server { &[] } else { &["--passive"] };
        let rosmon = Events::with_flags(&robot, &["/chatter"], flags);

        talker.say(&["hello", "again"], &listener);

        // The server is no node, and answers no question either.
        let log = rosmon.stop_excusing(server.as_ref());
        log.assert_exact("/chatter", &talker, &[]);
        assert_eq!(log.nodes("subscribe", "/chatter"), ["/listener"]);
        assert_eq!(log.nodes("publish", "/former"), [""; 0]);
    }
}

#[test]
fn the_crossroads_drive_gives_the_papers_counts_from_the_same_scenario() {
    let robot = Robot::without_master();
    let rosmon = Run::with_flags(
        &robot,
        include_str!("../../../../specs/crossroads.rosmon"),
        &["--guards"],
    );

    let await_probe = || {
        await_libraries(&rosmon.0, 1);
        Ok(())
    };
    let _nodes =
        (Drive::ON_ROS2.stage_in(&as_shipped(&robot, Library::Jazzy), |_| {}, await_probe))
            .unwrap();

    Drive::ON_ROS2.check(&rosmon.stop().summary).unwrap();
}
