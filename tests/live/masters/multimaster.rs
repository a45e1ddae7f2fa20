//! Two graphs that multimaster_fkie joins. The robot and the laptop each have a master.

use rosmon_bed::{Graph, Host, Process, Signal};
use serde_json::json;

use super::{LAPTOP, ROBOT, call, guarded, start, troubled, two_hosts};
use crate::rig::{Attach, Library, Puppet, Resident, Robot};

const OWN_MASTER: &str = "http://127.0.0.1:11311";

fn graphs<'a>(robot: &'a Robot, laptop: &'a Host) -> [Graph<'a>; 2] {
    [(&robot.host, ROBOT), (laptop, LAPTOP)].map(|(host, at)| Robot::graph_at(host, at, at))
}

/// The talker is roscpp's, since rospy goes on counting rosmon's handshake as a subscriber.
fn chatting(graph: &Graph) -> (Puppet, Puppet) {
    let talker = Puppet::start(graph, Library::Roscpp, "/talker");
    let listener = Puppet::start(graph, Library::Rospy, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    (talker, listener)
}

fn sync_with(graph: &Graph, other: &str) -> Process {
    start(
        graph,
        "multimaster.py",
        &["sync", &format!("http://{other}:11311")],
    )
}

#[test]
fn master_sync_on_both_hosts_raises_no_alarm() {
    for attach in [Attach::Early, Attach::Late] {
        let (robot, laptop) = two_hosts();
        let [here, there] = graphs(&robot, &laptop);
        let _masters = [&here, &there].map(|graph| graph.start_master().unwrap());
        let (rosmon, (syncs, (talker, _listener), mut viewer, mut base)) = attach.order(
            || guarded(&robot),
            || {
                let syncs = [sync_with(&here, LAPTOP), sync_with(&there, ROBOT)];
                let pair = chatting(&here);
                let viewer = Puppet::start(&there, Library::Roscpp, "/viewer");
                viewer.order("subscribe String /chatter");
                let base = Resident::start(&there, "/base", &["/chatter:=/aside"]);
                syncs[0].order("sync").unwrap();
                pair.0.order("await-subscribers /chatter 2");
                (syncs, pair, viewer, base)
            },
        );
        // It subscribes before this host's master_sync has heard of it.
        let latecomer = Puppet::start(&there, Library::Rospy, "/latecomer");
        latecomer.order("subscribe String /chatter");
        syncs[1].order("sync").unwrap();
        talker.order("await-subscribers /chatter 3");
        talker.say(&["hello", "again"], &viewer);

        viewer.exit_cleanly();
        // Its API is found closed within a second, while this master still lists it.
        std::thread::sleep(std::time::Duration::from_millis(1200));
        base.process.signal(Signal::INT).unwrap();
        base.process.await_exit().unwrap();
        syncs[0].order("sync").unwrap();

        let report = rosmon.stop();
        assert_eq!(report.alarms(), [""; 0], "{attach:?}");
        report.assert_checked("polite", 2, 0);
        assert_eq!(report.tally("node_crashed").status, "ok");
    }
}

#[test]
fn master_sync_on_the_other_host_alone_blinds_two_guards_and_no_more() {
    let (robot, laptop) = two_hosts();
    let [here, there] = graphs(&robot, &laptop);
    let _masters = [&here, &there].map(|graph| graph.start_master().unwrap());
    let _discovery = start(&here, "multimaster.py", &["discovery"]);
    let sync = sync_with(&there, ROBOT);
    let (talker, _listener) = chatting(&here);
    let viewer = Puppet::start(&there, Library::Roscpp, "/viewer");
    viewer.order("subscribe String /chatter");
    let rosmon = guarded(&robot);

    sync.order("sync").unwrap();
    talker.order("await-subscribers /chatter 2");
    talker.say(&["hello"], &viewer);

    let report = rosmon.stop();
    let blind = ["forged_master_call", "unregistered_link"].map(|guard| (guard, "blind"));
    assert_eq!(troubled(&report), blind);
}

#[test]
fn a_synced_node_that_stays_registered_after_its_end_has_crashed() {
    let (robot, laptop) = two_hosts();
    let [here, there] = graphs(&robot, &laptop);
    let _masters = [&here, &there].map(|graph| graph.start_master().unwrap());
    let sync = sync_with(&here, LAPTOP);
    let base = Resident::start(&there, "/base", &[]);
    sync.order("sync").unwrap();
    let rosmon = guarded(&robot);

    drop(base);
    sync.order("sync").unwrap();

    assert_eq!(rosmon.await_violation("node_crashed")["node"], "/base");
}

#[test]
fn a_forger_beside_master_sync_is_reported() {
    let (robot, laptop) = two_hosts();
    let [here, there] = graphs(&robot, &laptop);
    let _masters = [&here, &there].map(|graph| graph.start_master().unwrap());
    let sync = sync_with(&here, LAPTOP);
    let base = Resident::start(&here, "/base", &[]);
    let viewer = Puppet::start(&there, Library::Roscpp, "/viewer");
    let rosmon = guarded(&robot);

    // master_sync speaks for no node of this host, and no other process for the laptop's.
    sync.order(&format!("claim {}", base.api_uri)).unwrap();
    let afar = json!(["/viewer", "/orders", "std_msgs/String", viewer.api_uri]);
    call(&here, OWN_MASTER, "registerPublisher", &afar);
    let update = json!(["/master", "/commands", []]);
    call(&here, &base.api_uri, "publisherUpdate", &update);
    let limit = json!(["/master", "/speed_limit", 99]);
    call(&there, &base.api_uri, "paramUpdate", &limit);

    let report = rosmon.stop();
    for guard in ["forged_registration", "forged_master_call"] {
        assert_eq!(report.tally(guard).violations, 2, "{guard}");
    }
}

#[test]
fn a_node_on_another_host_cannot_pass_for_multimaster() {
    let (robot, laptop) = two_hosts();
    let here = Robot::graph_at(&robot.host, ROBOT, ROBOT);
    let there = Robot::graph_at(&laptop, LAPTOP, ROBOT);
    let _master = here.start_master().unwrap();
    let (_talker, listener) = Puppet::chatting(&here);
    let rosmon = guarded(&robot);
    let _discovery = start(&there, "multimaster.py", &["discovery"]);

    let update = json!(["/master", "/chatter", []]);
    call(&there, &listener.api_uri, "publisherUpdate", &update);

    assert_eq!(rosmon.stop().alarms(), ["forged_master_call"]);
}
