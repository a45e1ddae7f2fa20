//! `--pid` and `--netns`: a graph inside a container, watched from outside.

use std::fs;
use std::process::Command;

use rosmon_bed::{Graph, Host, Process, Stream};

use crate::doctor::{Diagnosis, as_nobody};
use crate::hosts::watch::Watch;
use crate::rig::{Attach, Library, POLITE, Puppet, Robot, Run};

const NAME: &str = "3f9a1c0de2b4";
const ADDRESS: &str = "172.17.0.2";

/// As Docker sets one up, on a robot that has a master of its own.
struct Docked {
    robot: Robot,
    container: Host,
}

impl Docked {
    fn start() -> Self {
        let robot = Robot::start();
        let container = Host::container(NAME).unwrap();
        robot.host.cable("172.17.0.1", &container, ADDRESS).unwrap();
        let hosts = format!(r"printf '127.0.0.1 localhost\n{ADDRESS} {NAME}\n' > /etc/hosts");
        container.shell(&hosts).unwrap();
        // Outside, the name means another host.
        let decoy = format!("echo 172.17.0.1 {NAME} >> /etc/hosts");
        robot.host.shell(&decoy).unwrap();
        robot.hide_definition("std_msgs/msg/String.msg");
        Self { robot, container }
    }

    /// Its nodes go by the container's host name, and its master has an unusual port.
    fn graph(&self) -> Graph<'_> {
        Robot::graph_at(&self.container, "", "")
            .without("ROS_IP")
            .with("ROS_MASTER_URI", &format!("http://{NAME}:11400"))
    }

    /// With the robot's own master in its environment.
    fn rosmon(&self) -> Command {
        let mut rosmon = self.robot.rosmon();
        rosmon.env("ROS_MASTER_URI", "http://172.17.0.1:11311");
        rosmon
    }

    fn pid_of(&self, process: &Process) -> u32 {
        self.container.id_of(process).unwrap()
    }

    fn by_pid(&self, process: &Process) -> String {
        format!("--pid={}", self.pid_of(process))
    }

    /// As `ip netns` names one.
    fn by_path(&self) -> String {
        let id = self.container.id();
        let bind = format!("touch dock; mount --bind /proc/{id}/ns/net dock");
        self.robot.host.shell(&bind).unwrap();
        format!("--netns={}/dock", self.robot.host.home().display())
    }
}

fn the_graph_inside_is_watched(attach: Attach, flag: fn(&Docked, &Process) -> String) {
    let docked = Docked::start();
    let (robot, graph) = (&docked.robot, docked.graph());
    let master = graph.start_master().unwrap();
    let _outsider = Puppet::start(&robot.graph(), Library::Roscpp, "/outsider");
    let flag = flag(&docked, &master);
    let ((rosmon, mut events), (talker, listener)) = attach.order(
        || {
            let events = Watch::start(docked.rosmon(), &[&flag]);
            // So an old link's definition can come only from the container's files.
            let flags = [&flag, "--passive"];
            (Run::of(docked.rosmon(), robot, POLITE, &flags), events)
        },
        || {
            let talker = Puppet::start(&graph, Library::Roscpp, "/talker");
            let listener = Puppet::start(&graph, Library::Rospy, "/listener");
            talker.link("String", "/chatter", &[&listener]);
            (talker, listener)
        },
    );
    assert!(talker.api_uri.contains(NAME), "{}", talker.api_uri);

    talker.say(&["hello", "rude", "sorry"], &listener);

    let report = rosmon.stop();
    report.assert_checked("polite", 3, 1);
    let mut faults = report.faults();
    faults
        .retain(|it| !(matches!(attach, Attach::Late) && it.contains("may have a latched value")));
    assert_eq!((faults, report.summary.packets_lost), (vec![], 0));
    assert_eq!(report.records("violation").len(), 1, "no guard fires");
    for node in [&talker, &listener] {
        let register = events.await_event(&node.name, "register");
        assert_eq!(register["pid"], docked.pid_of(&node.process));
    }
    drop(talker);
    let crash = events.await_event("/talker", "unregister");
    assert_eq!(crash["reason"], "crashed");
    events.stop();
    let mut nodes = events.nodes("register");
    nodes.sort();
    assert_eq!(nodes, ["/listener", "/talker"]);
}

#[test]
fn by_pid_attached_early() {
    the_graph_inside_is_watched(Attach::Early, Docked::by_pid);
}

#[test]
fn by_pid_attached_late() {
    the_graph_inside_is_watched(Attach::Late, Docked::by_pid);
}

#[test]
fn by_path_attached_early() {
    the_graph_inside_is_watched(Attach::Early, |docked, _| docked.by_path());
}

#[test]
fn by_path_attached_late() {
    the_graph_inside_is_watched(Attach::Late, |docked, _| docked.by_path());
}

#[test]
fn a_forged_uri_under_the_containers_name_is_not_taken_for_another_hosts() {
    let docked = Docked::start();
    let graph = docked.graph();
    let master = graph.start_master().unwrap();
    let mut events = Watch::start(docked.rosmon(), &[&docked.by_pid(&master)]);

    let outside = (docked.robot.graph()).with("ROS_MASTER_URI", &format!("http://{ADDRESS}:11400"));
    let mut forger = outside.program("tests/nodes/bare_registration.py").unwrap();
    rosmon_bed::output_of(forger.arg(format!("http://{NAME}:1/"))).unwrap();

    events.await_event("/talker", "publish");
    events.stop();
    assert_eq!(events.nodes("register"), [""; 0]);
}

#[test]
fn names_come_from_the_containers_name_server_and_its_own_host_name() {
    let docked = Docked::start();
    let settings = r"
        echo 127.0.0.1 localhost > /etc/hosts
        printf 'nameserver 127.0.0.11\nsearch compose.test\n' > resolv.conf
        mount --bind resolv.conf /etc/resolv.conf";
    docked.container.shell(settings).unwrap();
    let graph = docked.graph().with("ROS_MASTER_URI", "http://core:11400");
    let mut server = graph.program("tests/nodes/name_server.py").unwrap();
    let server = Process::start("names", server.args(["core.compose.test", ADDRESS, "0"])).unwrap();
    server.await_text(Stream::Stdout, "up").unwrap();
    let _master = graph.start_master().unwrap();
    let node = Puppet::start(&graph, Library::Roscpp, "/node");
    assert!(node.api_uri.contains(NAME), "{}", node.api_uri);

    let found = Diagnosis::of(docked.rosmon(), &[&docked.by_pid(&node.process)]);

    let source = format!("ROS_MASTER_URI of process {}", docked.pid_of(&node.process));
    found.assert(
        "reachable",
        "ok",
        &format!("core:11400 answers (from {source})"),
    );
    found.assert("location", "ok", "this host");
    found.assert("nodes", "ok", "1 of 1");
}

#[test]
fn a_link_or_a_pipe_in_the_containers_etc_leads_nowhere_outside() {
    let docked = Docked::start();
    let graph = docked
        .graph()
        .with("ROS_MASTER_URI", "http://127.0.0.1:11400");
    let master = graph.start_master().unwrap();
    let flags = [
        &docked.by_pid(&master),
        "--master=http://core.invalid:11400",
    ];
    let secret = docked.robot.host.home().join("secret");
    fs::write(&secret, "127.0.0.1 core.invalid\n").unwrap();
    let (secret, folder) = (secret.display(), docked.robot.host.home().display());
    // The same path is a file outside, and nothing inside.
    let etc = format!(
        "mount -t tmpfs none {folder}; mount -t tmpfs none /etc
         ln -s {secret} /etc/hosts; mkfifo /etc/resolv.conf"
    );
    docked.container.shell(&etc).unwrap();

    let found = Diagnosis::of(docked.rosmon(), &flags);
    found.assert("reachable", "failed", "core.invalid does not resolve");

    let inside = format!("echo 127.0.0.1 core.invalid > {secret}");
    docked.container.shell(&inside).unwrap();
    Diagnosis::of(docked.rosmon(), &flags).assert("reachable", "ok", "answers");
}

#[test]
fn exec_handlers_run_outside() {
    let docked = Docked::start();
    let graph = docked.graph();
    let master = graph.start_master().unwrap();
    let scenario = format!(r#"{POLITE}    @violation: exec ["readlink", "/proc/self/ns/net"]"#);
    let flag = docked.by_pid(&master);
    let rosmon = Run::of(docked.rosmon(), &docked.robot, &scenario, &[&flag]);
    let (talker, listener) = Puppet::chatting(&graph);

    talker.say(&["rude"], &listener);

    let report = rosmon.stop();
    let namespace = report.process.await_text(Stream::Stderr, "net:[").unwrap();
    let outside = docked.robot.host.shell("readlink /proc/self/ns/net");
    assert_eq!(namespace, outside.unwrap().trim());
}

#[test]
fn rosmon_outlives_the_named_process_but_not_the_container() {
    let docked = Docked::start();
    let _master = docked.graph().start_master().unwrap();
    let first = Puppet::start(&docked.graph(), Library::Roscpp, "/first");
    let flag = docked.by_pid(&first.process);
    let mut events = Watch::start(docked.rosmon(), &[&flag]);
    let rosmon = Run::of(docked.rosmon(), &docked.robot, POLITE, &[&flag]);

    drop(first);
    events.await_event("/first", "unregister");
    let (talker, listener) = Puppet::chatting(&docked.graph());
    talker.say(&["hello"], &listener);
    events.await_event("/talker", "register");
    drop(docked.container);

    assert_eq!(rosmon.await_end().tally("polite").steps, 1);
    let notice = events.0.await_text(Stream::Stderr, "no process is left");
    assert!(notice.unwrap().contains("stopping"));
    assert_eq!(events.0.await_exit().unwrap().code(), Some(0));
}

#[test]
fn what_cant_be_entered_is_refused_with_the_cause() {
    let robot = Robot::without_master();
    let container = Host::container("dock").unwrap();
    robot.host.shell("mkfifo pipe; touch plain").unwrap();
    let mut ended = Process::start("true", &mut robot.host.command("true")).unwrap();
    ended.await_exit().unwrap();
    let (dead, alive) = (ended.id(), container.id());
    let refusal = |mut rosmon: Command, flags: &str| {
        let output = rosmon
            .arg("events")
            .args(flags.split(' '))
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2), "{flags}");
        assert_eq!(output.stdout, b"", "{flags}");
        String::from_utf8(output.stderr).unwrap()
    };

    for (flags, cause) in [
        ("--netns missing", "no such file"),
        ("--netns plain", "not a network namespace"),
        ("--netns pipe", "not a network namespace"),
        ("--netns .", "not a network namespace"),
        ("--netns /proc/self/ns/uts", "not a network namespace"),
        (&format!("--pid {dead}"), "no such process"),
        ("--pid 0", "invalid value"),
        (
            &format!("--pid {alive} --netns plain"),
            "cannot be used with",
        ),
        (
            &format!("--pid {alive} --input plain"),
            "cannot be used with",
        ),
        ("--passive --input plain", "cannot be used with"),
    ] {
        let said = refusal(robot.rosmon(), flags);
        assert!(said.contains(cause), "{flags}: {said}");
    }
    let bind = format!("mount --bind /proc/{alive}/ns/net plain");
    robot.host.shell(&bind).unwrap();
    let home = robot.host.home().display();
    for flags in [format!("--pid {alive}"), format!("--netns {home}/plain")] {
        let said = refusal(as_nobody(&robot), &flags);
        assert!(
            said.contains("not permitted; run rosmon with sudo"),
            "{said}"
        );
    }
}
