//! A name server or a folder that hangs holds up only what depends on it.

use std::fs;

use rosmon_bed::{Process, Signal, Stream};
use serde_json::json;

use crate::guards::stage::{MASTER, Place, Stage};
use crate::rig::{Library, POLITE, Puppet, Robot, Run};
use crate::services::cast::Party;

#[test]
fn while_a_name_server_never_answers_other_rules_are_judged() {
    let stage = Stage::set();
    let (talker, listener) = Puppet::chatting(&stage.graph(Place::Robot));
    let settings = "echo nameserver 127.0.0.11 > resolv.conf
        mount --bind resolv.conf /etc/resolv.conf";
    stage.robot.host.shell(settings).unwrap();
    let mut server = (stage.robot).launch("name_server.py", &["far.test", "10.0.0.2", "0"]);
    server.await_text(Stream::Stdout, "up").unwrap();
    server.signal(Signal::STOP).unwrap();
    let rosmon = Run::with_flags(&stage.robot, POLITE, &["--guards"]);

    let publisher = json!(["/far", "/news", "std_msgs/String", "http://far.test:9000/"]);
    stage.call(Place::Laptop, MASTER, "registerPublisher", &publisher);
    talker.say(&["rude"], &listener);

    let blind = rosmon.await_blind("event.forged");
    assert_eq!(blind["properties"], json!(["forged_registration"]));
    let report = rosmon.stop();
    let lines = report.process.lines(Stream::Stdout);
    let position = |text| lines.iter().position(|line| line.contains(text)).unwrap();
    assert!(position(r#""type":"violation""#) < position("event.forged"));
    assert_eq!(report.alarms(), ["polite"]);
    assert_eq!(report.tally("forged_registration").status, "blind");
}

/// Nothing answers the kernel's requests, so each use of the folder hangs until this process ends.
const HUNG_MOUNT: &str = "exec 3<>/dev/fuse
    mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung hung
    echo up
    exec cat";

const NARROW_AND_POLITE: &str = r#"
Source:
    service: calibrate
    topic: chatter
Property:
    ltl narrow: [] calibrate.request.camera_info.width < 100
    ltl polite: [] chatter.data != "rude"
"#;

#[test]
fn while_a_search_for_a_definition_hangs_other_rules_are_judged() {
    let robot = Robot::start();
    let folder = robot.host.home().join("hung");
    fs::create_dir(&folder).unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let graph = (robot.graph()).with("ROS_PACKAGE_PATH", folder.to_str().unwrap());
    let server = Party::start(&graph, Library::Roscpp, "server");
    server.order("serve /calibrate");
    let rosmon = Run::start(&robot, NARROW_AND_POLITE);
    let mut shell = robot.host.command("sh");
    let mount = Process::start("mount", shell.args(["-ec", HUNG_MOUNT])).unwrap();
    mount.await_text(Stream::Stdout, "up").unwrap();
    let client = Party::start(&robot.graph(), Library::Roscpp, "client");

    client.order("call /calibrate once ok 100 0 0");
    talker.say(&["hello", "rude", "sorry"], &listener);

    rosmon.await_violation("polite");
    let blind = rosmon.await_blind("still being looked for");
    assert_eq!(blind["properties"], json!(["narrow"]));
    assert_eq!(rosmon.count("violation"), 1);

    drop(mount);

    rosmon.provoke("narrow", || client.order("call /calibrate once ok 100 0 0"));
    rosmon.stop().assert_checked("polite", 3, 1);
}
