//! Which domain is watched, and what rosmon sends to find out.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use rosmon_bed::{Domain, Host, Process, Ros2, Stream, in_checkout};

use crate::captures::Tcpdump;
use crate::doctor::Diagnosis;
use crate::rig::{POLITE, Puppet, ROSMON, Robot, Run, replay};

fn chatting_in(robot: &Robot, domain: &str) -> (Puppet, Puppet) {
    Puppet::chatting_in(&robot.domain(Ros2::Jazzy).with("ROS_DOMAIN_ID", domain))
}

fn with_variable(mut rosmon: Command, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Command {
    rosmon.env(name, value);
    rosmon
}

#[test]
fn two_domains_are_never_merged() {
    let robot = Robot::without_master();
    let tcpdump = Tcpdump::start(&robot, "both.pcap", "-i any");
    let (polite, rude) = (chatting_in(&robot, "0"), chatting_in(&robot, "7"));

    for command in ["run", "events", "graph", "learn"] {
        let output = robot.rosmon().arg(command).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{said}");
        for text in ["domain 0 (python, python) and domain 7 (", "--domain N"] {
            assert!(said.contains(text), "{said}");
        }
    }
    Diagnosis::of(robot.rosmon(), &[]).assert("domain", "failed", "--domain");
    Diagnosis::of(robot.rosmon(), &["--domain=7"]).assert("domain", "ok", "with 2 processes");
    Diagnosis::of(robot.rosmon(), &["--domain=8"]).assert("domain", "failed", "domain 7");

    let in_domain = |domain| with_variable(robot.rosmon(), "ROS_DOMAIN_ID", domain);
    let by_flag = Run::of(in_domain("0"), &robot, POLITE, &["--domain=7"]);
    let by_variable = Run::of(in_domain("0"), &robot, POLITE, &[]);
    polite.0.say(&["hello"], &polite.1);
    rude.0.say(&["hello", "rude", "sorry"], &rude.1);
    by_flag.stop().assert_checked("polite", 3, 1);
    by_variable.stop().assert_checked("polite", 1, 0);

    tcpdump.stop();
    replay(&robot, &["both.pcap", "--domain=7"], POLITE).assert_checked("polite", 3, 1);
    let first = replay(&robot, &["both.pcap"], POLITE);
    assert_eq!((first.tally("polite").steps, first.exit_status), (1, 3));
    first
        .process
        .await_text(Stream::Stderr, "--domain")
        .unwrap();
}

#[test]
fn stray_domains_stop_neither_a_ros_1_robot_nor_a_service() {
    let robot = Robot::without_master();
    let stray = |domain| {
        Puppet::ros2(
            &robot.domain(Ros2::Jazzy).with("ROS_DOMAIN_ID", domain),
            "/stray",
        )
    };
    let strays = ["3", "4"].map(stray);
    strays[0].order("advertise String /chatter plain");
    let path = robot.host.home().join("notify");
    let _manager = UnixDatagram::bind(&path).unwrap();
    let service = Run::of(
        with_variable(robot.rosmon(), "NOTIFY_SOCKET", path),
        &robot,
        POLITE,
        &[],
    );

    let _master = robot.graph().start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let by_hand = Run::start(&robot, POLITE);
    talker.say(&["hello"], &listener);

    for rosmon in [service, by_hand] {
        rosmon.await_notice("ROS 2 is not watched, since this host has domain 3");
        let report = rosmon.stop();
        report.assert_checked("polite", 1, 0);
        assert_eq!(report.exit_status, 0);
    }
    assert!(Diagnosis::of(robot.rosmon(), &[]).can_run);
}

#[test]
fn a_daemon_that_was_left_in_another_domain_is_passed_over() {
    let robot = Robot::without_master();
    let mut program = robot
        .domain(Ros2::Jazzy)
        .program("tests/nodes/ros2_puppet.py")
        .unwrap();
    // The real one's command line imports this module.
    let daemon = Process::start(
        "daemon",
        program.args(["/daemon", "ros2cli.daemon.daemonize"]),
    );
    let _daemon = Puppet::once_up("/daemon", daemon.unwrap());
    let (talker, listener) = chatting_in(&robot, "7");

    let rosmon = Run::start(&robot, POLITE);
    rosmon.await_notice("watching ROS 2 domain 7");
    talker.say(&["hello"], &listener);
    let until_it_announces_itself = "timeout 60 tcpdump -Z root -i lo -c 1 udp port 7400";
    robot.host.shell(until_it_announces_itself).unwrap();

    rosmon.stop().assert_checked("polite", 1, 0);
}

/// It has the ports of a participant in domain 0 and of one in domain 1, and says what they get.
const BYSTANDER: &str = "
import select, socket
sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(5)]
for it, port in zip(sockets, [7640, 7641, 7650, 7660, 7661]):
    it.bind(('', port))
print('up', flush=True)
while True:
    for it in select.select(sockets, [], [])[0]:
        print('got', it.recv(4).decode(errors='replace'), flush=True)
";

#[test]
fn a_program_that_only_has_the_ports_of_dds_gets_nothing() {
    let robot = Robot::without_master();
    let mut python = robot.host.command("/usr/bin/python3");
    let bystander = Process::start("bystander", python.args(["-c", BYSTANDER])).unwrap();
    bystander.await_text(Stream::Stdout, "up").unwrap();
    let (talker, listener) = chatting_in(&robot, "0");

    let rosmon = Run::start(&robot, POLITE);
    talker.say(&["hello"], &listener);
    rosmon.stop().assert_checked("polite", 1, 0);

    robot
        .host
        .shell("bash -c 'printf last > /dev/udp/127.0.0.1/7661'")
        .unwrap();
    bystander.await_text(Stream::Stdout, "got last").unwrap();
    assert_eq!(bystander.lines(Stream::Stdout), ["up", "got last"]);
}

/// The datagrams that this user's sockets have sent since the last call.
fn count_sent(robot: &Robot) -> u64 {
    let counter = robot.host.shell("nft reset counter ip t sent").unwrap();
    let (_, rest) = counter.split_once("packets ").unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_passive_rosmon_sends_nothing_and_checks_the_nodes_that_start_after_it() {
    let robot = Robot::without_master();
    let rules = "nft 'add table ip t; add counter ip t sent; add chain ip t c { type filter hook output priority 0; }'
                 nft add rule ip t c meta l4proto udp meta skgid 4711 counter name sent";
    robot.host.shell(rules).unwrap();
    let marked = || {
        let mut rosmon = robot.host.command("setpriv");
        rosmon.args(["--regid=4711", "--clear-groups", "--pdeathsig=keep", ROSMON]);
        rosmon
    };
    let passive = Run::of(marked(), &robot, POLITE, &["--passive"]);
    let (talker, listener) = chatting_in(&robot, "0");
    talker.say(&["hello", "rude"], &listener);

    passive.stop().assert_checked("polite", 2, 1);
    assert_eq!(count_sent(&robot), 0);
    Run::of(marked(), &robot, POLITE, &[]).stop();
    assert!(count_sent(&robot) > 0);
}

/// rosmon as a user without privileges, but for the capabilities that the systemd unit gives it.
fn as_the_service(robot: &Robot) -> Command {
    let unit = fs::read_to_string(in_checkout("packaging/rosmon.service")).unwrap();
    let lists = (unit.lines()).filter_map(|line| line.strip_prefix("AmbientCapabilities="));
    let each = lists.flat_map(str::split_whitespace);
    let each = each.map(|name| name.replace("CAP_", "+").to_lowercase());
    let capabilities = Vec::from_iter(each).join(",");
    let mut rosmon = robot.host.command("setpriv");
    rosmon.args([
        "--reuid=4711",
        "--regid=4711",
        "--clear-groups",
        "--no-new-privs",
    ]);
    rosmon.args(["--inh-caps", &capabilities, "--ambient-caps", &capabilities]);
    rosmon.args(["--pdeathsig=keep", ROSMON]);
    rosmon
}

#[test]
fn a_container_is_watched_in_its_own_domain_and_its_processes_are_named() {
    let robot = Robot::without_master();
    let container = Host::container("dock").unwrap();
    robot
        .host
        .cable("172.17.0.1", &container, "172.17.0.2")
        .unwrap();
    let domain = |id| (Domain::on(&container, Ros2::Jazzy).over_udp()).with("ROS_DOMAIN_ID", id);
    let (talker, listener) = Puppet::chatting_in(&domain("5"));
    // With multicast, Cyclone DDS has no port that rosmon could know for its own.
    let cyclone = Domain::on(&container, Ros2::Peers);
    let (stray, hearer) = Puppet::chatting_in(&cyclone);
    let pid = container.id_of(&talker.process).unwrap();

    let outside = with_variable(as_the_service(&robot), "ROS_DOMAIN_ID", "9");
    let by_pid = Run::of(outside, &robot, POLITE, &[&format!("--pid={pid}")]);
    let netns = format!("--netns=/proc/{}/ns/net", container.id());
    let by_path = Run::with_flags(&robot, POLITE, &[&netns, "--domain=0"]);
    talker.say(&["hello", "rude"], &listener);
    stray.say(&["rude"], &hearer);

    let alert = by_pid.await_violation("polite");
    assert_eq!(
        (&alert["node"], &alert["pid"]),
        (&"/talker".into(), &pid.into())
    );
    by_pid.stop().assert_checked("polite", 2, 1);
    let stray_pid = container.id_of(&stray.process).unwrap();
    assert_eq!(by_path.await_violation("polite")["pid"], stray_pid);
    by_path.stop().assert_checked("polite", 1, 1);
}
