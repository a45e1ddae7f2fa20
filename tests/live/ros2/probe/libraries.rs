//! Which libraries are probed, and whose samples they may show.

use std::fs;
use std::path::PathBuf;

use rosmon_bed::{Domain, Host, Process, Ros2, Stream};

use super::{LIMIT, as_shipped, assert_got, await_libraries, link_up, planner_and_base};
use crate::doctor::Diagnosis;
use crate::rig::{Puppet, Robot, Run};

/// A file of the robot's own, which no other test's rosmon probes. Each `(from, to)` is replaced in it.
pub fn copy_of_fast_dds(robot: &Robot, name: &str, edits: &[(&str, &str)]) -> PathBuf {
    let mut bytes = fs::read(Ros2::Jazzy.fast_dds()).unwrap();
    for (from, to) in edits {
        for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, from)) {
            bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        }
    }
    let copy = robot.host.home().join(name).join("libfastrtps.so.2.14");
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    fs::write(&copy, bytes).unwrap();
    copy
}

/// Jazzy's nodes on this robot have that copy from now on.
pub fn install(robot: &Robot, edits: &[(&str, &str)]) {
    let (copy, own) = (
        copy_of_fast_dds(robot, "copy", edits),
        Ros2::Jazzy.fast_dds(),
    );
    let mount = format!("mount --bind {} {}", copy.display(), own.display());
    robot.host.shell(&mount).unwrap();
}

/// A /planner that has the library only in a mount namespace of its own, and has process id 1.
fn contained_planner(robot: &Robot, domain: &Domain) -> Puppet {
    let program = domain.program("tests/nodes/rcl_node.c").unwrap();
    let words = Vec::from_iter(program.get_args());
    let script = format!(
        "mount -t tmpfs tmpfs /mnt; cp {0} /mnt/own; mount --bind /mnt/own {0}; exec $0 /planner",
        domain.ros.fast_dds().display()
    );
    let mut unshare = robot.host.command("unshare");
    unshare.envs(
        program
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    unshare.args(["--mount", "--pid", "--kill-child", "sh", "-ec", &script]);
    let process = Process::start("contained", unshare.arg(words.last().unwrap()));
    Puppet::once_up("/planner", process.unwrap())
}

#[test]
fn each_copy_and_version_is_found_also_in_a_container() {
    let robot = Robot::without_master();
    let [jazzy, kilted] = [Ros2::Jazzy, Ros2::Kilted].map(|ros| as_shipped(&robot, ros));
    let older = Puppet::on_rcl(&kilted, "/older");
    let rosmon = Run::start(&robot, LIMIT);
    let planners = [
        contained_planner(&robot, &jazzy),
        Puppet::on_rcl(&jazzy, "/plain"),
        older,
    ];
    await_libraries(&rosmon.0, 3);

    for planner in &planners {
        planner.order("advertise Twist /cmd_vel");
        planner.order("run 100 0");
    }

    let report = rosmon.stop();
    report.assert_checked("limit", 300, 30);
    report.assert_nothing_missed();
}

#[test]
fn other_graphs_on_the_same_library_are_not_read() {
    let robot = Robot::without_master();
    let own = planner_and_base(&as_shipped(&robot, Ros2::Jazzy));
    link_up(&own);
    let rosmon = Run::with_flags(&robot, LIMIT, &["--domain=0"]);
    let neighbour = Host::boot("neighbour").unwrap();
    let elsewhere = [
        Domain::on(&neighbour, Ros2::Jazzy),
        as_shipped(&robot, Ros2::Jazzy).with("ROS_DOMAIN_ID", "7"),
    ];

    let others = elsewhere.map(|domain| Puppet::on_rcl(&domain, "/planner"));
    for (other, count) in others.iter().zip([30_000, 100]) {
        other.order("advertise Twist /cmd_vel");
        other.order(&format!("run {count} 0"));
    }
    own[0].order("run 20 0");
    assert_got(&own[1], 20);

    let report = rosmon.stop();
    report.assert_checked("limit", 20, 2);
    report.assert_nothing_missed();
    assert!(report.summary.bytes_copied < 30_000 * 52 / 2);
}

#[test]
fn the_usual_installs_are_probed_before_their_first_node_starts() {
    let robot = Robot::without_master();
    let copy = copy_of_fast_dds(&robot, "opt/ros/jazzy/lib", &[]);
    let own = Ros2::Jazzy.fast_dds();
    let mounts = format!(
        "mount --bind {} {}; mount --bind opt /opt",
        copy.display(),
        own.display()
    );
    robot.host.shell(&mounts).unwrap();
    let rosmon = Run::start(&robot, LIMIT);
    rosmon.await_notice("probing Fast DDS 2.14 in /opt/ros/jazzy/lib");

    let mut hasty = as_shipped(&robot, Ros2::Jazzy)
        .program("tests/nodes/rcl_node.c")
        .unwrap();
    let hasty = Process::start("hasty", hasty.arg("/hasty")).unwrap();
    hasty.tell("advertise Twist /cmd_vel\nrun 30 0").unwrap();
    hasty.await_text(Stream::Stdout, "took").unwrap();
    drop(hasty);

    let report = rosmon.stop();
    report.assert_checked("limit", 30, 3);
    report.assert_nothing_missed();
}

#[test]
fn what_was_published_before_the_probe_came_is_a_gap() {
    let robot = Robot::without_master();
    install(&robot, &[]);
    let mut rosmon = Run::start(&robot, LIMIT);
    rosmon.signal(rosmon_bed::Signal::STOP);
    let planner = Puppet::on_rcl(&as_shipped(&robot, Ros2::Jazzy), "/planner");
    planner.order("advertise Twist /cmd_vel");
    planner.order("run 10 0");
    rosmon.signal(rosmon_bed::Signal::CONT);
    await_libraries(&rosmon.0, 1);

    planner.order("run 5 0");

    rosmon.await_blind("before the probe reached its library");
    assert_eq!(rosmon.stop().tally("limit").status, "blind");
}

#[test]
fn a_library_that_is_not_as_expected_is_blind_with_the_way_out() {
    let own = "libfastrtps.so.2.14\0";
    for (edit, why) in [
        (
            (own, "libfastrtps.so.2.99"),
            "rosmon does not know Fast DDS 2.99",
        ),
        (
            (own, "libfastrtps.so.2.6\0"),
            "is not laid out as its version says",
        ),
    ] {
        let robot = Robot::without_master();
        install(&robot, &[edit]);
        let nodes = planner_and_base(&as_shipped(&robot, Ros2::Jazzy));
        link_up(&nodes);
        let rosmon = Run::start(&robot, LIMIT);

        nodes[0].order("run 20 0");
        assert_got(&nodes[1], 20);

        let blind = rosmon.await_blind(why);
        assert!(
            blind["reason"]
                .as_str()
                .unwrap()
                .contains("FASTDDS_BUILTIN_TRANSPORTS=UDPv4")
        );
        let report = rosmon.stop();
        let tally = report.tally("limit");
        assert_eq!((tally.status.as_str(), tally.steps), ("blind", 0));
        if why.contains("2.99") {
            Diagnosis::of(robot.rosmon(), &[]).assert("shared memory", "warning", why);
        }
    }
}

#[test]
fn a_kernel_without_uprobes_is_blind_with_the_way_out() {
    let robot = Robot::without_master();
    let nodes = planner_and_base(&as_shipped(&robot, Ros2::Jazzy));
    link_up(&nodes);
    Diagnosis::of(robot.rosmon(), &[]).assert("shared memory", "ok", "the probe can read it in 2");
    robot
        .host
        .shell("mount -t tmpfs tmpfs /sys/bus/event_source/devices")
        .unwrap();

    let rosmon = Run::start(&robot, LIMIT);

    let blind = rosmon.await_blind("this kernel has no uprobes");
    assert!(
        blind["reason"]
            .as_str()
            .unwrap()
            .contains("FASTDDS_BUILTIN_TRANSPORTS=UDPv4")
    );
    assert_eq!(rosmon.stop().exit_status, 3);
}
