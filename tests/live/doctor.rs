//! `rosmon doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rosmon_bed::{Host, Signal, output_of};
use serde_json::Value;

use crate::rig::{Library, Puppet, ROSMON, Robot};

/// What `rosmon doctor --json` said.
pub struct Diagnosis {
    pub can_run: bool,
    checks: Vec<Value>,
}

impl Diagnosis {
    /// Also checks what holds for every report.
    pub fn of(mut rosmon: Command, flags: &[&str]) -> Self {
        let output = rosmon.args(["doctor", "--json"]).args(flags).output();
        let output = output.unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let sections = report["sections"].as_array().unwrap().iter();
        let checks = sections.flat_map(|section| section["checks"].as_array().unwrap().clone());
        let found = Self {
            can_run: report["can_run"].as_bool().unwrap(),
            checks: checks.collect(),
        };
        assert_eq!(found.can_run, found.named("failed").is_empty());
        assert_eq!(
            output.status.code(),
            Some(if found.can_run { 0 } else { 2 })
        );
        for check in &found.checks {
            let is_fault = check["status"] == "failed" || check["status"] == "warning";
            assert_eq!(check["fix"].is_string(), is_fault, "{check}");
        }
        found
    }

    pub fn named(&self, status: &str) -> Vec<&str> {
        let checks = self.checks.iter().filter(|it| it["status"] == status);
        checks.map(|it| it["name"].as_str().unwrap()).collect()
    }

    /// The check has this status, and this text in its detail, items or fix.
    #[track_caller]
    pub fn assert(&self, name: &str, status: &str, text: &str) {
        let check = self.checks.iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(check["status"], status, "{check}");
        assert!(check.to_string().contains(text), "no `{text}` in {check}");
    }
}

/// rosmon, run by a user with no privileges.
pub fn as_nobody(robot: &Robot) -> Command {
    // The checkout may be in a folder that other users can't enter.
    fs::set_permissions(robot.host.home(), Permissions::from_mode(0o755)).unwrap();
    let install = format!("test -e rosmon || install '{ROSMON}' rosmon");
    robot.host.shell(&install).unwrap();
    let mut nobody = robot.host.command("setpriv");
    nobody.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    nobody.args(["--pdeathsig=keep", "./rosmon"]);
    nobody
}

fn without(robot: &Robot, capabilities: &str) -> Command {
    let mut root = robot.host.command("setpriv");
    root.args([
        "--inh-caps=-all",
        &format!("--bounding-set={capabilities}"),
        ROSMON,
    ]);
    root
}

/// A robot with a node that publishes a String. Not every ROS installs the .msg file of
/// /rosout's type, so the node has it in a workspace, `base`.
fn with_talker() -> (Robot, Puppet) {
    let robot = Robot::start();
    let workspace = r#"mkdir -p base/rosgraph_msgs/msg; /usr/bin/python3 -c "
from rosgraph_msgs.msg import Log
print(Log._full_text.split('=' * 80)[0])" > base/rosgraph_msgs/msg/Log.msg"#;
    output_of(robot.graph().command("sh").args(["-ec", workspace])).unwrap();
    let base = robot.host.home().join("base");
    let graph = robot
        .graph()
        .with("ROS_PACKAGE_PATH", base.to_str().unwrap());
    let talker = Puppet::start(&graph, Library::Roscpp, "/talker");
    talker.order("advertise String /chatter plain");
    (robot, talker)
}

fn register(robot: &Robot, node: &str, type_name: &str, uri: &str) {
    let script = "import sys, xmlrpc.client as x
x.ServerProxy('http://127.0.0.1:11311').registerPublisher(*sys.argv[1:])";
    let mut python = robot.host.command("/usr/bin/python3");
    output_of(python.args(["-c", script, node, "/extra", type_name, uri])).unwrap();
}

#[test]
fn a_healthy_robot_passes_every_check() {
    let (robot, _talker) = with_talker();

    let found = Diagnosis::of(robot.rosmon(), &[]);

    // The tests themselves may run in a container.
    let mut doubts = found.checks.iter().filter(|it| it["status"] != "ok");
    assert_eq!(doubts.find(|it| it["name"] != "process ids"), None);
    let release = robot.host.shell("uname -r").unwrap();
    found.assert("version", "ok", release.trim());
    found.assert("reachable", "ok", "127.0.0.1:11311");
    found.assert("nodes", "ok", "1 of 1");
    // std_msgs/String, and rosgraph_msgs/Log on /rosout.
    found.assert(".msg files", "ok", "2 of 2");
    let text = output_of(robot.rosmon().arg("doctor")).unwrap();
    assert!(text.contains("\nrosmon can watch this graph: "), "{text}");
}

#[test]
fn without_root_it_checks_the_graph_and_says_what_it_could_not() {
    let (robot, _talker) = with_talker();

    let found = Diagnosis::of(as_nobody(&robot), &["--msg-path=base"]);

    assert_eq!(
        found.named("failed"),
        ["CAP_NET_RAW", "CAP_BPF", "CAP_PERFMON"]
    );
    found.assert("CAP_NET_RAW", "failed", "sudo");
    assert_eq!(
        found.named("unchecked"),
        [
            "packet socket",
            "ring",
            "filter",
            "tracer",
            "process ids",
            "gate"
        ]
    );
    found.assert("nodes", "ok", "1 of 1");
    found.assert(".msg files", "ok", "2 of 2");
}

#[test]
fn for_each_missing_capability_the_verdict_is_what_a_run_finds() {
    let (robot, _talker) = with_talker();
    for (dropped, missing) in [
        ("-net_raw", "CAP_NET_RAW"),
        ("-bpf,-sys_admin", "CAP_BPF"),
        ("-perfmon,-sys_admin", "CAP_PERFMON"),
        ("-sys_ptrace", "CAP_SYS_PTRACE"),
        ("-dac_read_search,-dac_override", "CAP_DAC_READ_SEARCH"),
    ] {
        let found = Diagnosis::of(without(&robot, dropped), &[]);

        let mut run = without(&robot, dropped);
        let runs = output_of(run.args(["events", "--duration=0"])).is_ok();
        let status = if runs { "warning" } else { "failed" };
        found.assert(missing, status, &format!("--cap-add {}", &missing[4..]));
        assert_eq!(found.can_run, runs, "{dropped}");
    }
}

#[test]
fn with_no_master_it_says_where_it_looked() {
    let robot = Robot::without_master();

    let found = Diagnosis::of(robot.rosmon(), &[]);
    found.assert("reachable", "failed", "port 11311");
    found.assert("reachable", "failed", "start roscore");
    assert_eq!(
        found.named("unchecked"),
        ["location", "node names", "nodes", ".msg files"]
    );

    for (uri, text) in [
        (
            "http://127.0.0.1:11400",
            "127.0.0.1:11400 (from ROS_MASTER_URI)",
        ),
        ("http://nowhere.invalid:11311", "does not resolve"),
        ("nonsense", "ROS_MASTER_URI is nonsense"),
    ] {
        let mut rosmon = robot.rosmon();
        rosmon.env("ROS_MASTER_URI", uri);
        Diagnosis::of(rosmon, &[]).assert("reachable", "failed", text);
    }
}

#[test]
fn a_namespace_that_cant_be_entered_leaves_the_master_unchecked() {
    let robot = Robot::start();

    let found = Diagnosis::of(robot.rosmon(), &["--netns=missing"]);

    found.assert("namespace", "failed", "no such file");
    found.assert("reachable", "unchecked", "not entered");
}

#[test]
fn a_type_with_no_msg_file_is_named_until_msg_path_has_it() {
    let (robot, talker) = with_talker();
    register(&robot, "/talker", "arm_msgs/Grip", &talker.api_uri);

    let found = Diagnosis::of(robot.rosmon(), &[]);
    found.assert(".msg files", "warning", "arm_msgs/Grip");
    found.assert(".msg files", "warning", "2 of 3");
    assert!(found.can_run);

    let package = "mkdir -p ws/arm_msgs/msg; echo float64 force > ws/arm_msgs/msg/Grip.msg";
    robot.host.shell(package).unwrap();
    Diagnosis::of(robot.rosmon(), &["--msg-path=ws"]).assert(".msg files", "ok", "3 of 3");
}

#[test]
fn dead_hung_and_unresolvable_nodes_are_named_as_plain_text() {
    let (robot, _talker) = with_talker();
    drop(Puppet::start(&robot.graph(), Library::Roscpp, "/dead"));
    let mut hung = Puppet::start(&robot.graph(), Library::Roscpp, "/hung");
    hung.process.signal(Signal::STOP).unwrap();
    let uri = "http://gone.invalid:4000/";
    register(&robot, "/lost\nok", "std_msgs/String", uri);

    let found = Diagnosis::of(robot.rosmon(), &[]);

    found.assert("node names", "warning", "gone.invalid");
    found.assert("nodes", "warning", "1 of 4");
    found.assert("nodes", "warning", "/dead: nothing listens");
    found.assert(
        "nodes",
        "warning",
        &format!("{}: no answer", hung.api_port()),
    );
    let text = output_of(robot.rosmon().arg("doctor")).unwrap();
    assert!(text.contains(r"- /lost\nok: gone.invalid"), "{text}");
}

#[test]
fn a_remote_master_is_a_warning_that_says_what_is_seen() {
    let robot = Robot::without_master();
    let base = Host::boot("base").unwrap();
    robot.host.cable("10.0.1.1", &base, "10.0.1.2").unwrap();
    let there = Robot::graph_at(&base, "10.0.1.2", "10.0.1.2");
    let _master = there.start_master().unwrap();
    let _node = Puppet::start(&there, Library::Roscpp, "/far");

    let found = Diagnosis::of(robot.rosmon(), &["--master=http://10.0.1.2:11311"]);

    found.assert("location", "warning", "links with an end on this host");
    found.assert("nodes", "ok", "1 from other hosts");
    assert!(found.can_run);
}
