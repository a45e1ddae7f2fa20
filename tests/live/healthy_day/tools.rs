//! ROS's own tools and libraries, each shown to have done its job.

use rosmon_bed::{Signal, Stream, in_checkout, output_of};

use super::day::{Day, Supervisor, assert_prints, await_message, end_by, hear, start, tool};
use crate::rig::Resident;

pub fn rostopic(day: &Day) {
    let mut hz = tool(&day.here, "rostopic hz /relayed");
    let mut publisher = tool(&day.here, "rostopic pub /notice std_msgs/String hello");
    day.run("rostopic echo -n1 /notice", "hello");
    hz.await_text(Stream::Stdout, "average rate").unwrap();
    end_by(&mut hz, Signal::INT);
    end_by(&mut publisher, Signal::INT);
}

pub fn rosservice_and_rosparam(day: &Day) {
    day.run("rosservice info /reset", "std_srvs/Trigger");
    day.run("rosservice call /reset", "reset by /base");

    let mut load = day.here.command("rosparam");
    load.arg("load")
        .arg(in_checkout("tests/nodes/workaday/tuning.yaml"));
    output_of(&mut load).unwrap();
    // The master has told /base, which subscribes to the parameter.
    day.roslaunch
        .0
        .await_text(Stream::Stdout, "limit 2")
        .unwrap();
    day.run("rosparam get /gains/p", "0.5");
    day.run("rosparam delete /gains", "");
}

pub fn rosbag(day: &Day) {
    let mut record = Supervisor::start(&day.here, "rosbag record -l 5 -O day.bag /chatter");
    assert!(record.0.await_exit().unwrap().success());

    day.viewer.order("subscribe String /played");
    let play = "rosbag play -q --wait-for-subscribers day.bag /chatter:=/played";
    let mut play = Supervisor::start(&day.here, play);
    await_message(&day.viewer, "/played");
    assert!(play.0.await_exit().unwrap().success());
}

/// Two in a row, so that the link between them is inside the manager.
pub fn nodelets(day: &Day) {
    let load = |name: &str, from: &str, to: &str| {
        let arguments =
            format!("load workaday/Forward manager __name:={name} in:={from} out:={to}");
        start(day.here.tool("nodelet", "nodelet"), &arguments)
    };
    let loaders = [
        load("first", "/chatter", "/inner"),
        load("second", "/inner", "/outer"),
    ];
    hear(&day.viewer, "/outer");
    day.run("rosnode info /manager", "INTRAPROCESS");

    for mut loader in loaders {
        end_by(&mut loader, Signal::INT);
    }
}

pub fn actionlib_and_dynamic_reconfigure(day: &Day) {
    assert_prints(day.chore("reach"), "result 42");

    assert_prints(day.chore("tune"), "int_ 7");
    let reconfigured = "arm has int_ = 7";
    day.roslaunch
        .0
        .await_text(Stream::Stdout, reconfigured)
        .unwrap();
}

pub fn rosnode(day: &mut Day) {
    day.run("rosnode ping -c 1 /console", "xmlrpc reply from");

    let mut spare = Resident::start(&day.here, "/spare", &["/reset:=/spare/reset"]);
    day.run("rosnode kill /spare", "killed");
    assert!(spare.process.await_exit().unwrap().success());
    day.notes.push("remote_shutdown /spare".to_owned());
}
