//! Two masters on one host: which one rosmon follows, and that it ignores the other's graph.

use rosmon_bed::{Graph, Signal, Stream, output_of};
use serde_json::json;

use super::{call, guarded, troubled};
use crate::captures::Tcpdump;
use crate::rig::{Attach, Library, POLITE, Puppet, Resident, Robot, Run, replay};

/// As rostest takes one, from the kernel's range of free ports.
const TEST_MASTER: &str = "http://127.0.0.1:45871";

fn test_graph(robot: &Robot) -> Graph<'_> {
    robot.graph().with("ROS_MASTER_URI", TEST_MASTER)
}

#[test]
fn the_robots_master_is_followed_after_a_tests() {
    const SCENARIO: &str = r#"
Source:
    topic: chatter
    node: talker
Property:
    ltl polite: [] chatter.data != "rude"
    ltl steady: [] !($n.master_restart or talker.unregister)
    ltl answered: [] chatter.data == "question" => <>[0,1s] chatter.data == "answer""#;
    for (attach, port) in [(Attach::Early, "11311"), (Attach::Late, "11422")] {
        let robot = Robot::without_master();
        let (mut rosmon, (test_master, (tester, testee))) = attach.order(
            || Run::with_flags(&robot, SCENARIO, &["--guards"]),
            || {
                let master = test_graph(&robot).start_master().unwrap();
                (master, Puppet::chatting(&test_graph(&robot)))
            },
        );
        tester.say(&["test"], &testee);

        let graph = (robot.graph()).with("ROS_MASTER_URI", &format!("http://127.0.0.1:{port}"));
        let _master = graph.start_master().unwrap();
        let (talker, listener) = Puppet::chatting(&graph);
        rosmon.await_notice(&format!("for the one at 127.0.0.1:{port}"));
        tester.say(&["question", "rude", "rude"], &testee);
        drop((tester, testee, test_master));
        talker.say(&["hello", "rude", "sorry"], &listener);

        rosmon.await_violation("polite");
        rosmon.signal(Signal::INT);
        let report = rosmon.await_end();
        assert_eq!(report.alarms(), ["polite"], "{attach:?}");
        report.assert_checked("polite", 1 + 3, 1);
        assert_eq!(report.tally("answered").violations, 0);
        assert_eq!(troubled(&report), [], "{attach:?}");
    }
}

#[test]
fn a_tests_last_message_starts_no_silence_on_the_robot() {
    const WATCHDOG: &str = "
Source:
    topic: chatter
Property:
    ltl alive: [] age(chatter) <= 3s
    ltl followed: [] chatter.send => <>[1ms,3s] chatter.send";
    let robot = Robot::without_master();
    let _test_master = test_graph(&robot).start_master().unwrap();
    let _tester = Resident::start(&test_graph(&robot), "/tester", &[]);
    let testee = Puppet::start(&test_graph(&robot), Library::Rospy, "/testee");
    let rosmon = Run::start(&robot, WATCHDOG);
    testee.order("subscribe String /chatter");
    testee.await_messages("/chatter", 3);

    let _master = robot.graph().start_master().unwrap();
    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");
    rosmon.await_blind("nothing has published /chatter yet");
    // The robot's driver is slow to start.
    std::thread::sleep(std::time::Duration::from_millis(3500));
    let driver = Resident::start(&robot.graph(), "/driver", &[]);
    listener.await_messages("/chatter", 3);
    assert_eq!(rosmon.count("violation"), 0);

    drop(driver);
    rosmon.await_violation("alive");
}

#[test]
fn one_tests_master_is_followed_after_anothers_has_ended() {
    let robot = Robot::without_master();
    let rosmon = guarded(&robot);
    for port in [45871, 39005] {
        let graph = (robot.graph()).with("ROS_MASTER_URI", &format!("http://127.0.0.1:{port}"));
        let master = graph.start_master().unwrap();
        let (mut talker, mut listener) = Puppet::chatting(&graph);
        talker.say(&["hello", "again"], &listener);
        talker.exit_cleanly();
        listener.exit_cleanly();
        drop(master);
        rosmon.await_notice("has ended");
    }

    let report = rosmon.stop();
    assert_eq!((report.tally("polite").steps, report.alarms()), (4, vec![]));
}

#[test]
fn a_named_master_is_never_left() {
    let robot = Robot::without_master();
    let _test_master = test_graph(&robot).start_master().unwrap();
    let rosmon = Run::with_flags(&robot, POLITE, &["--guards", "--master", TEST_MASTER]);
    let (tester, testee) = Puppet::chatting(&test_graph(&robot));
    let _master = robot.graph().start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());

    talker.say(&["rude"], &listener);
    tester.say(&["hello", "again"], &testee);

    let report = rosmon.stop();
    report.assert_checked("polite", 2, 0);
    assert_eq!(troubled(&report), []);
}

#[test]
fn a_second_graph_with_the_same_names_is_ignored() {
    const SCENARIO: &str = r#"
Source:
    topic: chatter
    service: reset
Property:
    ltl polite: [] chatter.data != "rude"
    ltl resets: [] reset.call => !event.persistent"#;
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let (ours, theirs) = (robot.graph(), test_graph(&robot));
        let _master = theirs.start_master().unwrap();
        let quiet = ["/chatter:=/aside"];
        let (rosmon, ((talker, listener), _base, (tester, testee), mut other_base)) = attach.order(
            || Run::with_flags(&robot, SCENARIO, &["--guards"]),
            || {
                (
                    Puppet::chatting(&ours),
                    Resident::start(&ours, "/base", &quiet),
                    Puppet::chatting(&theirs),
                    Resident::start(&theirs, "/base", &quiet),
                )
            },
        );
        let newcomer = Puppet::start(&theirs, Library::Roscpp, "/newcomer");
        newcomer.order("subscribe String /chatter");
        tester.order("await-subscribers /chatter 2");

        tester.say(&["rude", "rude"], &testee);
        talker.say(&["hello", "again", "bye"], &listener);
        for graph in [&theirs, &ours, &theirs] {
            output_of(graph.command("rosservice").args(["call", "/reset"])).unwrap();
        }
        call(&theirs, &other_base.api_uri, "shutdown", &json!(["/x", ""]));
        assert!(other_base.process.await_exit().unwrap().success());
        drop((tester, testee, newcomer));

        let report = rosmon.stop();
        report.assert_checked("polite", 3, 0);
        report.assert_checked("resets", 1, 0);
        assert_eq!(troubled(&report), [], "{attach:?}");
        report.assert_nothing_missed();
        let notice = report
            .process
            .await_text(Stream::Stderr, "another ROS master");
        assert!(notice.unwrap().contains("45871"));
    }
}

#[test]
fn a_link_between_the_graphs_is_judged_in_either_direction() {
    let robot = Robot::start();
    let (ours, theirs) = (robot.graph(), test_graph(&robot));
    let _master = theirs.start_master().unwrap();
    let rosmon = guarded(&robot);
    let (talker, listener) = Puppet::chatting(&ours);
    let spy = Puppet::start(&theirs, Library::Rospy, "/spy");
    let injector = Puppet::start(&theirs, Library::Rospy, "/injector");
    spy.order("subscribe String /chatter");

    let ours_too = json!(["/talker", "/chatter", "std_msgs/String", talker.api_uri]);
    call(&theirs, TEST_MASTER, "registerPublisher", &ours_too);
    assert_eq!(rosmon.await_violation("unregistered_link")["node"], "/spy");

    injector.order("advertise String /chatter plain");
    let update = json!(["/master", "/chatter", [talker.api_uri, injector.api_uri]]);
    call(&theirs, &listener.api_uri, "publisherUpdate", &update);
    injector.order("await-subscribers /chatter 2");
    injector.say(&["rude"], &listener);

    assert_eq!(rosmon.await_violation("polite")["node"], "/injector");
    let alarms = ["unregistered_link", "forged_master_call", "polite"];
    assert_eq!(rosmon.stop().alarms(), alarms);
}

#[test]
fn a_second_graph_in_a_capture_is_ignored() {
    let robot = Robot::start();
    let _master = test_graph(&robot).start_master().unwrap();
    let tcpdump = Tcpdump::start(&robot, "two.pcap", "-i lo");
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let (tester, testee) = Puppet::chatting(&test_graph(&robot));
    let viewer = Puppet::start(&robot.graph(), Library::Roscpp, "/viewer");
    viewer.order("subscribe String /chatter");
    talker.order("await-subscribers /chatter 2");

    tester.say(&["rude"], &testee);
    talker.say(&["hello", "again"], &listener);
    viewer.hears_all("/chatter", &talker);
    tcpdump.stop();

    let report = replay(&robot, &["two.pcap"], POLITE);
    report.assert_checked("polite", 2, 0);
    report.assert_nothing_missed();
}
