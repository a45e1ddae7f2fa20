//! Finding the .srv file of a type that is not installed.

use std::fs;
use std::path::Path;

use rosmon_bed::in_checkout;
use serde_json::Value;

use super::cast::{CallLog, Calls, Party};
use crate::rig::{Library, Robot};

/// The fields of sensor_msgs/SetCameraInfo, and so its MD5.
const CALIBRATE: &str = "Info camera_info\n--- # the answer\nbool success\nstring status_message\n";
const INFO: &str = "Header header\nuint32 height\nuint32 width\nstring distortion_model\n\
    float64[] D\nfloat64[9] K\nfloat64[9] R\nfloat64[12] P\n\
    uint32 binning_x\nuint32 binning_y\nsensor_msgs/RegionOfInterest roi\n";

fn write_package(workspace: &Path, service: &str) {
    for (file, text) in [("srv/Calibrate.srv", service), ("msg/Info.msg", INFO)] {
        let path = workspace.join("src/own_srvs").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// The very first call to the server, which rosmon may not ask for anything.
fn first_call(robot: &Robot, server: Party, flags: &[&str]) -> CallLog {
    let rosmon = Calls::start(robot, &[&["--passive", "--service", "*"], flags].concat());
    server.order("serve /calibrate own_srvs/Calibrate");
    server.order("call /calibrate once ok 42 0 0");
    let log = rosmon.stop();
    assert_eq!(log.kinds(), ["call", "reply"]);
    log
}

#[track_caller]
fn assert_decoded(log: &CallLog) {
    assert_eq!(log.complaints, [""; 0]);
    let [request, response] = [0, 1].map(|index| &log.lines[index]["message"]["/calibrate"]);
    assert_eq!(request["camera_info"]["binning_x"], 42);
    assert_eq!(response["status_message"], "42");
}

#[track_caller]
fn assert_undefined(log: &CallLog, cause: &str) {
    assert!(log.lines.iter().all(|line| line["message"] == Value::Null));
    let reason = format!("rosmon: no definition for /calibrate: {cause}");
    assert!(log.complaints.contains(&reason), "{:?}", log.complaints);
}

#[test]
fn a_call_without_a_matching_file_is_still_given() {
    let robot = Robot::start();
    let server = || Party::start(&robot.graph(), Library::Rospy, "server");
    assert_undefined(
        &first_call(&robot, server(), &[]),
        "no .srv file for own_srvs/Calibrate was found (see --msg-path)",
    );
    write_package(&robot.host.home().join("stale"), "Info camera_info\n---\n");
    assert_undefined(
        &first_call(&robot, server(), &["--msg-path", "stale"]),
        "the .srv file for own_srvs/Calibrate does not match its server's MD5",
    );
}

#[test]
fn a_stale_file_gives_way_to_the_one_in_the_servers_workspace() {
    let robot = Robot::start();
    let workspace = robot.host.home().join("workspace");
    write_package(&workspace, CALIBRATE);
    write_package(&robot.host.home().join("stale"), "Info camera_info\n---\n");
    let graph = (robot.graph()).with("ROS_PACKAGE_PATH", workspace.to_str().unwrap());
    let server = Party::start(&graph, Library::Rospy, "server");
    assert_decoded(&first_call(&robot, server, &["--msg-path", "stale"]));
}

#[test]
fn files_that_only_the_servers_mounts_show_are_found_past_links_and_pipes() {
    const CONTAINER: &str = r#"
        cd "$HOME"
        mount -t tmpfs tmpfs inside
        mv packed inside/real
        mkdir -p inside/decoy/own_srvs/srv inside/workspace
        mkfifo inside/decoy/own_srvs/srv/Calibrate.srv
        ln -s "$PWD/inside/real/src/own_srvs" inside/workspace/own_srvs
        export ROS_PACKAGE_PATH="$PWD/inside/decoy:$PWD/inside/workspace"
        exec /usr/bin/python3 "$0" "$@"
    "#;
    let robot = Robot::start();
    let inside = robot.host.home().join("inside");
    fs::create_dir(&inside).unwrap();
    write_package(&robot.host.home().join("packed"), CALIBRATE);
    let mut unshare = robot.graph().command("unshare");
    unshare.args(["--mount", "sh", "-ec", CONTAINER]);
    let server = Party::of(
        unshare.arg(in_checkout("tests/nodes/service_puppet.py")),
        "server",
    );
    assert_eq!(robot.host.shell("ls inside").unwrap(), "");
    assert_decoded(&first_call(&robot, server, &[]));
}
