//! What can be told of a caller on another host, where only its address is known.

use rosmon_bed::{Host, Process, Stream, output_of};
use serde_json::{Value, json};

use super::stage::{LAPTOP, MASTER, Place, ROBOT, Stage};
use crate::hosts::watch::Watch;
use crate::rig::{Puppet, Resident, Robot, Run};

const TEXT: &str = "std_msgs/String";

#[test]
fn a_registration_is_genuine_only_if_its_uri_leads_to_the_callers_host() {
    let stage = Stage::set();
    let names = format!("printf '{LAPTOP} far\n{ROBOT} near\n10.0.0.3 third\n' >> /etc/hosts");
    stage.robot.host.shell(&names).unwrap();
    let on_loopback = Robot::graph_at(&stage.robot.host, "127.0.0.1", ROBOT);
    let base = Resident::start(&on_loopback, "/base", &[]);
    let events = Watch::start(stage.robot.rosmon(), &["--type=master_call"]);
    let (genuine, forged, unknown) = (json!(false), json!(true), json!("unknown"));

    for (node, uri, expected) in [
        ("/by_address", "http://10.0.0.2:9000/", &genuine),
        ("/by_name", "http://far:9001/", &genuine),
        ("/on_loopback", "http://localhost:9002/", &genuine),
        ("/here_by_address", "http://10.0.0.1:9003/", &forged),
        ("/here_by_name", "http://near:9004/", &forged),
        ("/third_by_address", "http://10.0.0.3:9005/", &unknown),
        ("/third_by_name", "http://third:9006/", &unknown),
        ("/unresolved", "http://nowhere.test:9007/", &unknown),
        ("/with_the_port_of_base", &base.api_uri, &unknown),
        ("/base", &base.api_uri, &forged),
    ] {
        let publisher = json!([node, "/news", TEXT, uri]);
        stage.call(Place::Laptop, MASTER, "registerPublisher", &publisher);
        let is_it = |line: &str| line.contains(&format!(r#""{node}""#)) && line.contains("/news");
        let lines = events.0.await_lines(Stream::Stdout, 1, is_it).unwrap();
        let line: Value = serde_json::from_str(&lines[0]).unwrap();
        assert_eq!(&line["node_event"]["forged"], expected, "{node}");
    }
}

#[test]
fn a_remote_node_has_not_crashed_when_a_local_process_at_its_loopback_port_ends() {
    let stage = Stage::set();
    let on_loopback = Robot::graph_at(&stage.robot.host, "127.0.0.1", ROBOT);
    let base = Resident::start(&on_loopback, "/base", &[]);
    let mut events = Watch::start(stage.robot.rosmon(), &[]);
    let subscriber = json!(["/far", "/news", TEXT, base.api_uri]);
    stage.call(Place::Laptop, MASTER, "registerSubscriber", &subscriber);
    events.await_event("/far", "subscribe");

    drop(base);
    events.await_event("/base", "unregister");
    // Longer than the pause between two checks of remote nodes' APIs.
    std::thread::sleep(std::time::Duration::from_secs(6));

    events.stop();
    assert_eq!(events.nodes("unregister"), ["/base"]);
}

#[test]
fn a_peer_that_gives_the_name_of_a_third_hosts_subscriber_is_a_stated_doubt() {
    let stage = Stage::set();
    let tablet = Host::boot("tablet").unwrap();
    let robot = &stage.robot;
    robot.host.cable("10.0.1.1", &tablet, "10.0.1.2").unwrap();
    let (talker, _listener) = Puppet::chatting(&stage.graph(Place::Robot));
    let early = Run::guards(robot, &[]);
    let stranger = "tests/nodes/stranger.py";
    let on_tablet = Robot::graph_at(&tablet, "10.0.1.2", "10.0.1.1");
    let mut viewer = on_tablet.program(stranger).unwrap();
    viewer.args(["call", "http://10.0.1.1:11311", "registerSubscriber"]);
    let arguments = ["/viewer", "/chatter", TEXT, "http://10.0.1.2:900/"];
    output_of(viewer.args(arguments.map(|it| json!(it).to_string()))).unwrap();

    let mut spy = stage.graph(Place::Laptop).program(stranger).unwrap();
    spy.args(["eavesdrop", &talker.api_uri, "/chatter", "/viewer"]);
    let _spy = Process::start("spy", &mut spy).unwrap();
    talker.order("await-subscribers /chatter 2");

    for rosmon in [early, Run::guards(robot, &[])] {
        let report = rosmon.stop();
        assert_eq!(report.tally("unregistered_link").status, "blind");
        assert_eq!(report.tally("forged_registration").status, "ok");
        assert_eq!(report.exit_status, 0);
    }
}
