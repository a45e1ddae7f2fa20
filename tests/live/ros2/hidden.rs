//! What `run` and `doctor` say of the ROS 2 graphs that packets don't show.

use std::fs;

use rosmon_bed::{Domain, Process, Ros2, Stream};

use crate::doctor::{Diagnosis, as_nobody};
use crate::rig::{POLITE, Puppet, Robot, Run};

/// No package has rmw_zenoh, so this is a real Zenoh session beside a library of that name.
const ZENOH_NODE: &str = "
import ctypes, shutil, sys, zenoh
shutil.copy('/usr/lib/x86_64-linux-gnu/libz.so.1', 'librmw_zenoh_cpp.so')
ctypes.CDLL('./librmw_zenoh_cpp.so')
session = zenoh.open(zenoh.Config.from_json5('{scouting: {multicast: {enabled: false}}}'))
print('up', flush=True)
sys.stdin.read()
";

fn start_zenoh_node(robot: &Robot) -> Process {
    let domain = Domain::on(&robot.host, Ros2::Peers).with("RMW_IMPLEMENTATION", "rmw_zenoh_cpp");
    let mut python = domain.command(Ros2::Peers.python().unwrap());
    let node = Process::start("zenoh", python.args(["-c", ZENOH_NODE])).unwrap();
    node.await_text(Stream::Stdout, "up").unwrap();
    node
}

#[test]
fn zenoh_is_blind_with_the_fix_whether_it_starts_before_rosmon_or_after() {
    let robot = Robot::without_master();
    let early = Run::with_flags(&robot, POLITE, &["--guards"]);
    let node = start_zenoh_node(&robot);
    let late = Run::with_flags(&robot, POLITE, &["--guards"]);

    for rosmon in [early, late] {
        let blind = rosmon.await_blind("RMW_IMPLEMENTATION=rmw_cyclonedds_cpp");
        let reason = blind["reason"].as_str().unwrap();
        assert!(
            reason.contains(&format!("(pid {}) uses Zenoh", node.id())),
            "{reason}"
        );
        let report = rosmon.stop();
        assert!(report.summary.properties.iter().all(|it| it.status != "ok"));
        assert_eq!(report.exit_status, 3);
    }
    Diagnosis::of(robot.rosmon(), &[]).assert("transport", "failed", "Zenoh");
}

#[test]
fn a_ros_1_robot_is_seen_again_once_a_stray_zenoh_router_has_ended() {
    let robot = Robot::start();
    let rosmon = Run::guards(&robot, &[]);
    robot.host.shell("cp /bin/cat rmw_zenohd").unwrap();
    let mut program = robot.host.command("./rmw_zenohd");
    let router = Process::start("router", program.env("AMENT_PREFIX_PATH", "/opt/ros/jazzy"));
    rosmon.await_blind("uses Zenoh");

    drop(router);

    rosmon.await_record("sighted");
    assert_eq!(rosmon.stop().tally("name_takeover").status, "blind");
}

#[test]
fn the_doctor_passes_a_graph_over_udp_and_asks_for_no_master() {
    let robot = Robot::without_master();
    let _nodes = [Ros2::Kilted, Ros2::Peers].map(|ros| Puppet::ros2(&robot.domain(ros), "/node"));

    let found = Diagnosis::of(robot.rosmon(), &[]);

    assert!(found.can_run && !found.named("unchecked").contains(&"location"));
    found.assert("domain", "ok", "0, with 2 processes");
    found.assert(
        "vendors",
        "ok",
        "Fast DDS in 1 process, Cyclone DDS in 1 process",
    );
    for name in [
        "transport",
        "shared memory",
        "security",
        "discovery server",
        "definitions",
    ] {
        found.assert(name, "ok", "");
    }
    Diagnosis::of(as_nobody(&robot), &[]).assert("processes", "unchecked", "sudo");
}

#[test]
fn the_doctor_names_each_process_that_hides_something() {
    let robot = Robot::without_master();
    let usual = Domain::on(&robot.host, Ros2::Jazzy);
    // Without a keystore, the permissive strategy runs in the clear.
    let keystore = robot.host.home().to_str().unwrap();
    let secure =
        (usual.clone().with("ROS_SECURITY_ENABLE", "true")).with("ROS_SECURITY_KEYSTORE", keystore);
    let client = usual
        .clone()
        .with("ROS_DISCOVERY_SERVER", "127.0.0.1:11811");
    let offline = usual.with("FASTDDS_BUILTIN_TRANSPORTS", "SHM");
    let [secure, _client, offline] = [secure, client, offline].map(|it| Puppet::ros2(&it, "/node"));
    fs::create_dir(robot.host.home().join("empty")).unwrap();
    let package = Ros2::Jazzy.prefix().join("share/rcl_interfaces");
    (robot
        .host
        .shell(&format!("mount --bind empty {}", package.display())))
    .unwrap();

    let found = Diagnosis::of(robot.rosmon(), &[]);

    let pid = |node: &Puppet| format!("(pid {})", node.process.id());
    found.assert("security", "warning", &pid(&secure));
    found.assert("discovery server", "ok", "from their memory");
    found.assert("transport", "warning", &pid(&offline));
    found.assert("definitions", "warning", r#"["rcl_interfaces"]"#);

    let rosmon = Run::with_flags(&robot, POLITE, &["--no-probes"]);
    rosmon.await_blind("discovery server");
    rosmon.await_blind("has turned off UDP");
    assert_eq!(rosmon.stop().exit_status, 3);
}
