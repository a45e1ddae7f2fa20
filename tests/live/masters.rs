//! Masters and nodes off the plain path raise no alarm, and a forger beside them still does.

mod forwarded;
mod multimaster;
mod several;
mod unreachable;

use rosmon_bed::{Graph, Host, Process, Signal, Stream, output_of};
use serde_json::Value;

use crate::rig::{Attach, GUARDS, Library, POLITE, Puppet, Report, Robot, Run};

const ROBOT: &str = "10.0.0.1";
const LAPTOP: &str = "10.0.0.2";

/// A robot with no master yet, and a laptop.
fn two_hosts() -> (Robot, Host) {
    let (robot, laptop) = (Robot::without_master(), Host::boot("laptop").unwrap());
    robot.host.cable(ROBOT, &laptop, LAPTOP).unwrap();
    (robot, laptop)
}

/// A program of tests/nodes that prints "up".
fn start(graph: &Graph, file: &str, arguments: &[&str]) -> Process {
    let mut program = graph.program(&format!("tests/nodes/{file}")).unwrap();
    let process = Process::start(file, program.args(arguments)).unwrap();
    process.await_text(Stream::Stdout, "up").unwrap();
    process
}

/// A stranger makes one call.
fn call(graph: &Graph, uri: &str, method: &str, arguments: &Value) {
    let arguments = arguments.as_array().unwrap().iter().map(Value::to_string);
    let mut stranger = graph.program("tests/nodes/stranger.py").unwrap();
    output_of(stranger.args(["call", uri, method]).args(arguments)).unwrap();
}

fn guarded(robot: &Robot) -> Run {
    Run::with_flags(robot, POLITE, &["--guards"])
}

/// The guards that are not `ok`, each with its status.
fn troubled(report: &Report) -> Vec<(&'static str, &str)> {
    let statuses = GUARDS.map(|guard| (guard, &*report.tally(guard).status));
    statuses.into_iter().filter(|it| it.1 != "ok").collect()
}

#[test]
fn a_master_with_fewer_methods_is_read() {
    let robot = Robot::without_master();
    let lacking = ["system.multicall", "getTopicTypes", "getPid"];
    let _master = start(&robot.graph(), "lean_master.py", &lacking);
    let (talker, listener) = Puppet::chatting(&robot.graph());
    output_of((robot.graph().command("rosparam")).args(["set", "/limit", "7"])).unwrap();
    let scenario = "
Source:
    topic: chatter
    param: limit
Property:
    ltl polite: [] chatter.data != \"rude\"
    ltl low: [] limit < 5";
    let rosmon = Run::with_flags(&robot, scenario, &["--guards"]);

    talker.say(&["hello", "rude", "sorry"], &listener);

    let report = rosmon.stop();
    report.assert_checked("polite", 3, 1);
    report.assert_checked("low", 1, 1);
    assert_eq!(troubled(&report), []);
    report.assert_nothing_missed();
}

/// rosmon reads the script's calls only when it has left the graph or, if `exits`, has exited.
fn after_a_late_start(attach: Attach, deed: &str, exits: bool) -> Report {
    let robot = Robot::start();
    let (mut rosmon, mut script) = attach.order(
        || Run::guards(&robot, &[]),
        || start(&robot.graph(), "late_node.py", &[]),
    );
    rosmon.signal(Signal::STOP);
    script.tell(deed).unwrap();
    script.await_text(Stream::Stdout, "left").unwrap();
    if exits {
        script.tell("").unwrap();
        assert!(script.await_exit().unwrap().success());
    }
    rosmon.signal(Signal::CONT);
    rosmon.stop()
}

#[test]
fn a_script_that_called_the_master_before_the_attach_is_a_genuine_node() {
    for exits in [false, true] {
        let report = after_a_late_start(Attach::Late, "node", exits);
        assert_eq!(troubled(&report), [], "exits: {exits}");
        assert!(report.tally("forged_registration").steps > 0);
    }
}

#[test]
fn a_child_that_registered_on_its_parents_connection_and_has_gone_is_a_stated_doubt() {
    for attach in [Attach::Early, Attach::Late] {
        let report = after_a_late_start(attach, "child", true);
        assert_eq!(report.alarms(), [""; 0], "{attach:?}");
        assert_eq!(report.tally("forged_registration").status, "blind");
    }
}

#[test]
fn a_connection_from_before_the_attach_hides_no_forger() {
    // The master's own port, which a process that outlives the forger holds.
    let report = after_a_late_start(Attach::Late, "http://127.0.0.1:11311/", true);
    assert_eq!(report.alarms(), ["forged_registration"]);
}

#[test]
fn a_node_whose_unregistration_was_lost_has_not_crashed() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let [mut tidy, killed] =
        ["/tidy", "/killed"].map(|it| Puppet::start(&robot.graph(), Library::Rospy, it));
    let mut rosmon = Run::with_flags(&robot, POLITE, &["--guards", "--ring-size", "1"]);

    rosmon.signal(Signal::STOP);
    talker.order("publish /chatter 1000 8000 numbered");
    listener.await_messages("/chatter", 1000);
    tidy.exit_cleanly();
    drop(killed);
    rosmon.signal(Signal::CONT);

    assert_eq!(rosmon.await_violation("node_crashed")["node"], "/killed");
    let report = rosmon.stop();
    assert!(report.summary.packets_lost > 0);
    assert_eq!(report.tally("node_crashed").violations, 1);
}
