//! Scenarios that start, change and stop while others run, on a real graph.

use std::fs;

use rosmon_bed::{Graph, Host, Ros, Signal, Stream, Summary};

use crate::puppets::{link, node};
use crate::replay::Replay;
use crate::served::{Served, eventually};

const STEADY: &str = "Source: topic: chat  Property: ltl steady: [] chat.data != \"rude\"";

fn verdict(status: &str, violations: u64) -> (String, u64) {
    (status.to_owned(), violations)
}

fn come_and_go(flags: &[&str]) {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    fs::write(host.home().join("first.rosmon"), STEADY).unwrap();
    let mut served = Served::live(&host, &[&["first.rosmon"], flags].concat());
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.py", it));
    let orders = |all: &[&str]| all.iter().for_each(|it| talker.order(it).unwrap());
    link(&talker, &listener, "String", "/chat", "plain");
    link(&talker, &listener, "String", "/mode", "latched");
    link(&talker, &listener, "Image", "/camera", "plain");
    orders(&[
        "say /mode manual",
        "say /chat rude",
        "publish /camera 3 640 numbered",
    ]);
    assert!(
        graph
            .command("rosparam")
            .args(["set", "/widest", "700"])
            .status()
            .unwrap()
            .success()
    );
    listener
        .await_lines(Stream::Stdout, 5, |it| it.starts_with("got"))
        .unwrap();
    assert_eq!(served.after_steps("steady", 1), verdict("violated", 1));

    let settled = served
        .get("/api/verdicts?type=blind&follow=false")
        .lines()
        .len();

    // It needs a latched value, a parameter and a registration, all from before its start.
    let later = r#"
        Source:
            topic: camera, mode
            param: widest
            node: talker
        Property:
            ltl narrow: [] camera.send => camera.width <= widest and mode.data == "manual"
            ltl announced: [] talker.send(camera) => <*> talker.publish(camera)
    "#;
    served.put("later", later);
    let steps = |name| served.property(name)["steps"].as_u64().unwrap();
    let (narrow, announced) = (steps("narrow"), steps("announced"));
    orders(&[
        "publish /camera 4 640 numbered",
        "publish /camera 2 1280 numbered",
        "say /chat hello",
    ]);
    assert_eq!(
        served.after_steps("narrow", narrow + 6),
        verdict("violated", 2)
    );
    assert_eq!(
        served.after_steps("announced", announced + 6),
        verdict("ok", 0)
    );

    // One property stays, with its counts; one changes; one takes a name that is in use.
    let changed =
        later.replace("<= widest", "<= 2000") + "ltl steady: [] camera.send => camera.height > 0";
    served.put("later", &changed);
    let narrow = steps("narrow");
    orders(&["publish /camera 3 1280 numbered", "say /chat hello"]);
    assert_eq!(served.after_steps("narrow", narrow + 3), verdict("ok", 0));
    assert_eq!(
        served.after_steps("announced", announced + 9),
        verdict("ok", 0)
    );
    assert_eq!(served.after_steps("later:steady", 3), verdict("ok", 0));

    assert_eq!(served.send("DELETE /api/scenarios/later", "").status, 200);
    orders(&["publish /camera 2 1280 numbered", "say /chat rude"]);
    assert_eq!(served.after_steps("steady", 4), verdict("violated", 2));
    assert!(served.property("narrow").is_null());

    served.put(
        "again",
        "Source: topic: camera  Property: ltl wide: [] camera.width > 700",
    );
    orders(&["publish /camera 2 640 numbered"]);
    assert_eq!(served.after_steps("wide", 2), verdict("violated", 2));

    served.process.signal(Signal::INT).unwrap();
    served.process.await_exit().unwrap();
    let printed = served.process.lines(Stream::Stdout);
    let blind = printed.iter().filter(|it| it.contains("\"blind\""));
    assert_eq!(blind.count(), settled, "{printed:#?}");
    assert_eq!(
        Summary::ending(&printed)
            .unwrap()
            .of("unregistered_link")
            .unwrap()
            .violations,
        0
    );
}

#[test]
fn scenarios_come_and_go_on_topics_that_the_console_watches_already() {
    come_and_go(&[]);
}

#[test]
fn scenarios_come_and_go_on_topics_that_were_left_in_the_kernel() {
    come_and_go(&["--web-rates", "/chat", "--record", "run.mcap"]);
}

#[test]
fn a_new_rule_reads_new_calls_and_is_blind_only_to_an_older_connection() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    let rule = |name: &str| {
        format!(
            "Source: service: {name}  Property: ltl {name}_small: [] {name}.request.camera_info.width < 10"
        )
    };
    fs::write(host.home().join("first.rosmon"), rule("first")).unwrap();
    let served = Served::live(&host, &["first.rosmon"]);
    let [server, client] = ["server", "client"].map(|it| node(&graph, "service_puppet.py", it));
    let call = |service: &str, how: &str, number: u32| {
        client
            .order(&format!("call /{service} {how} ok {number} 0 0"))
            .unwrap();
    };
    for service in ["first", "second"] {
        server.order(&format!("serve /{service}")).unwrap();
        call(service, "kept", 1);
    }

    served.put("second", &rule("second"));
    call("second", "once", 2);
    assert_eq!(served.after_steps("second_small", 1), verdict("ok", 0));
    call("second", "kept", 50);
    eventually("it is blind", || {
        Some(()).filter(|()| served.property("second_small")["status"] == "blind")
    });

    call("first", "kept", 3);
    assert_eq!(served.after_steps("first_small", 2), verdict("ok", 0));
    served.put(
        "more",
        &rule("first")
            .replace("first_small", "tall")
            .replace("width < 10", "binning_x < 4"),
    );
    call("first", "kept", 5);
    assert_eq!(served.after_steps("tall", 1), verdict("violated", 1));
    assert_eq!(served.after_steps("first_small", 3), verdict("ok", 0));
}

#[test]
fn after_a_replay_a_new_scenario_is_run_over_the_file_again() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "");
    let events = || served.get("/api/events?follow=false").body;
    let before = events();

    served.put(
        "turns",
        "Source: topic: cmd_vel  Property: ltl straight: [] cmd_vel.angular.z == 0",
    );

    assert_eq!(served.after_steps("straight", 48), verdict("violated", 10));
    assert_eq!(served.after_steps("V3", 48), verdict("violated", 13));
    assert!(events() == before);
}
