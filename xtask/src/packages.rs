//! The Debian and Ubuntu packages that the chores need.

use anyhow::{Context, Result};
use rosmon_bed::{Ros, output_of};

use crate::shell::{command, run};

/// For namespaces, and for building roscpp nodes.
const TOOLS: &[&str] = &["g++", "iproute2", "mount", "pkg-config", "util-linux"];

const ROS: &[&str] = &[
    "libgeometry-msgs-dev",
    "libroscpp-dev",
    "libsensor-msgs-dev",
    "libstd-msgs-dev",
    "python3-geometry-msgs",
    "python3-rosmaster",
    "python3-rosnode",
    "python3-rospy",
    "python3-rostopic",
    "python3-sensor-msgs",
    "python3-std-msgs",
    "ros-geometry-msgs",
    "ros-sensor-msgs",
    "ros-std-msgs",
];

/// The rest of ROS that the tests' robots use.
const ROS_FOR_TESTS: &[&str] = &[
    "libnodelet-dev",
    "libnodeletlib-dev",
    "libnodeletlib-tools",
    "libstd-srvs-dev",
    "python3-actionlib",
    "python3-diagnostic-msgs",
    "python3-dynamic-reconfigure",
    "python3-rosbag",
    "python3-roslaunch",
    "python3-rosparam",
    "python3-rosservice",
    "python3-rostest",
    "python3-std-srvs",
    "ros-actionlib-msgs",
    "ros-std-srvs",
    "rosout",
    "topic-tools",
];

/// All that it takes to run a ROS graph. A ROS under /opt is used as it is.
pub fn for_ros() -> Vec<&'static str> {
    match Ros::under_opt() {
        Some(_) => TOOLS.to_vec(),
        None => [TOOLS, ROS].concat(),
    }
}

/// The same, with the tools and libraries that the tests put through their paces.
pub fn for_tests() -> Vec<&'static str> {
    match Ros::under_opt() {
        Some(_) => TOOLS.to_vec(),
        None => [TOOLS, ROS, ROS_FOR_TESTS].concat(),
    }
}

/// Installs those of the packages that are missing, saying so first.
pub fn install(packages: &[&str]) -> Result<()> {
    let missing: Vec<_> = packages.iter().copied().filter(|p| !has(p)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing with apt-get: {}", missing.join(" "));
    let apt = |arguments: &[&str]| {
        let mut apt = command("apt-get");
        apt.env("DEBIAN_FRONTEND", "noninteractive");
        run(apt
            .args(["-q", "-o", "DPkg::Lock::Timeout=300"])
            .args(arguments))
    };
    // One unreachable source fails the update, though the others may well do.
    if let Err(error) = apt(&["update"]) {
        eprintln!("{error:#}; going on with the package lists as they are");
    }
    apt(&[&["install", "-y", "--no-install-recommends"], &missing[..]].concat())
        .context("the packages can't be installed here")
}

fn has(package: &str) -> bool {
    let mut query = command("dpkg-query");
    query.args(["--show", "--showformat=${db:Status-Status}\n", package]);
    output_of(&mut query).is_ok_and(|states| states.lines().any(|state| state == "installed"))
}
