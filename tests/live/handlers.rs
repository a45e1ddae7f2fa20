//! Handlers that publish and call, on ROS 1.

use std::fs;

use rosmon_bed::{Host, Process, Signal, Stream, output_of};

use crate::rig::{GUARDS, Library, POLITE, Puppet, Robot, Run, STOPPING};

fn stopped_base(robot: &Robot, library: Library, name: &str) -> Puppet {
    let base = Puppet::start(&robot.graph(), library, name);
    base.order("subscribe String /estop");
    base
}

#[test]
fn each_library_is_told_of_a_violation_and_its_end_with_no_ros_files_and_no_alarm() {
    let robot = Robot::start();
    robot.hide_definition("std_msgs/msg/String.msg");
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let bases = [(Library::Roscpp, "/base"), (Library::Rospy, "/arm")]
        .map(|(library, name)| stopped_base(&robot, library, name));
    let rosmon = Run::with_flags(&robot, STOPPING, &["--guards"]);

    talker.say(&["hello", "rude", "rude", "sorry"], &listener);
    rosmon.await_record("reaction");
    talker.say(&["rude"], &listener);
    bases
        .iter()
        .for_each(|it| it.hears("/estop", &["stop, rude", "go", "stop, rude"]));
    let node = output_of(robot.graph().command("rosnode").arg("list")).unwrap();
    let node = node.lines().find(|it| it.starts_with("/rosmon_")).unwrap();
    let info = output_of(robot.graph().command("rosnode").args(["info", node])).unwrap();
    assert!(
        info.contains("/estop [std_msgs/String]") && info.contains("to: /base"),
        "{info}"
    );

    let report = rosmon.stop();
    report.assert_checked("polite", 5, 3);
    assert_eq!(report.alarms(), ["polite", "polite"]);
    GUARDS
        .iter()
        .for_each(|it| assert_eq!(report.tally(it).status, "ok", "{it}"));
    assert_eq!(
        (
            report.records("reaction").len(),
            report.records("handlers").len()
        ),
        (1, 0)
    );
    let nodes = output_of(robot.graph().command("rosnode").arg("list")).unwrap();
    assert!(!nodes.contains("rosmon"), "{nodes}");
}

#[test]
fn a_topic_with_no_subscriber_is_reported_before_it_is_needed_and_a_latched_stop_waits() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let rosmon = Run::start(&robot, &STOPPING.replace("String {", "String latched {"));
    let record = rosmon.await_record("target");
    assert_eq!(
        (&record["name"], &record["ok"]),
        (&"/estop".into(), &false.into())
    );
    assert_eq!(record["reason"], "it has no subscriber");

    talker.say(&["rude"], &listener);
    rosmon.await_violation("polite");
    let mut base = stopped_base(&robot, Library::Roscpp, "/base");
    base.hears("/estop", &["stop, rude"]);
    assert_eq!(rosmon.await_records(2, "target")["ok"], true);

    base.exit_cleanly();
    assert_eq!(rosmon.await_records(3, "target")["ok"], false);
}

#[test]
fn a_master_that_comes_later_or_again_is_joined_and_another_host_is_served() {
    let (robot, laptop) = (Robot::without_master(), Host::boot("laptop").unwrap());
    robot.host.cable("10.7.0.1", &laptop, "10.7.0.2").unwrap();
    let [here, there] = [(&robot.host, "10.7.0.1"), (&laptop, "10.7.0.2")]
        .map(|(host, address)| Robot::graph_at(host, address, "10.7.0.1"));
    let rosmon = Run::start(&robot, STOPPING);
    assert_eq!(
        rosmon.await_record("target")["reason"],
        "no ROS graph has been found"
    );

    for round in 1..=2 {
        let _master = here.start_master().unwrap();
        let (talker, listener) = Puppet::chatting(&here);
        let base = Puppet::start(&there, Library::Rospy, "/base");
        base.order("subscribe String /estop");
        assert_eq!(rosmon.await_records(2 * round, "target")["ok"], true);
        talker.say(&["rude", "sorry"], &listener);
        base.hears("/estop", &["stop, rude", "go"]);
    }
}

#[test]
fn a_service_of_each_library_is_called_and_its_failures_are_reported() {
    let scenario = r#"
        Source: topic: chatter
        Property: ltl heard: [] !(chatter.data == $word)
        @violation: call "/arm" sensor_msgs/SetCameraInfo {camera_info: {distortion_model: "{$word}", width: 3 + 4}}"#;
    for library in [Library::Roscpp, Library::Rospy] {
        let robot = Robot::start();
        let (talker, listener) = Puppet::chatting(&robot.graph());
        let rosmon = Run::with_flags(&robot, scenario, &["--guards"]);
        assert_eq!(rosmon.await_record("target")["reason"], "it has no server");
        let server = Puppet::for_services(&robot.graph(), library, "/server");
        server.order("serve /arm");
        rosmon.await_records(2, "target");

        talker.say(&["ok", "fail", "slow"], &listener);
        server
            .process
            .await_lines(Stream::Stdout, 3, |it| it == "served 7")
            .unwrap();
        rosmon.await_notice("call /arm: it failed");
        let report = rosmon.stop();
        assert_eq!(report.alarms(), ["heard"; 3]);
        assert_eq!(
            Vec::from_iter(report.records("handlers").iter().map(|it| &it["failed"])),
            [1]
        );
    }
}

#[test]
fn a_silence_and_a_blind_spell_each_stop_the_robot_until_they_are_over() {
    let scenario = r#"
        Source: topic: chatter
        Property:
            ltl answered: [] chatter.data == "ping" => <>[0, 200ms] chatter.data == "pong"
            @violation: publish "/estop" std_msgs/String {data: "late"}
            ltl polite: [] chatter.data != "rude"
            @blind: publish "/estop" std_msgs/String {data: "blind"}
            @recovered: publish "/estop" std_msgs/String {data: "go"}"#;
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let base = stopped_base(&robot, Library::Roscpp, "/base");
    let rosmon = Run::start(&robot, scenario);

    talker.say(&["ping"], &listener);
    base.hears("/estop", &["late"]);
    listener.order("unsubscribe /chatter");
    base.hears("/estop", &["late", "blind"]);
    listener.order("subscribe String /chatter");
    base.hears("/estop", &["late", "blind", "go"]);

    let report = rosmon.stop();
    assert_eq!(
        Vec::from_iter(report.records("reaction").iter().map(|it| &it["handler"])),
        ["blind", "recovered"]
    );
}

#[test]
fn a_rule_that_its_own_message_sets_off_is_warned_of_and_slowed_down() {
    let scenario = r#"
        Source: topic: chatter
        Property: ltl echo: [] !(chatter.data == $word)
        @violation: publish "/chatter" std_msgs/String {data: "{$word}!"}"#;
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let rosmon = Run::start(&robot, scenario);
    rosmon.await_notice("warning: echo: its `publish /chatter` can feed the rule itself");

    let start = std::time::Instant::now();
    talker.order("say /chatter a");
    assert_eq!(rosmon.await_record("loop")["property"], "echo");
    listener.await_messages("/chatter", 4);
    assert!(listener.got("/chatter").len() as u64 <= 4 + start.elapsed().as_secs());
}

#[test]
fn a_reload_opens_and_closes_topics_and_is_refused_for_a_wrong_field() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let base = stopped_base(&robot, Library::Rospy, "/base");
    let mut rosmon = Run::start(&robot, POLITE);
    let publishers =
        || output_of(robot.graph().command("rostopic").args(["info", "/estop"])).unwrap();
    assert!(!publishers().contains("rosmon"));

    for (number, (text, is_taken)) in (1..).zip([
        (STOPPING.replace("{data", "{date"), false),
        (STOPPING.to_owned(), true),
    ]) {
        fs::write(robot.host.home().join("test.rosmon"), text).unwrap();
        rosmon.signal(Signal::HUP);
        assert_eq!(rosmon.await_records(number, "reload")["ok"], is_taken);
    }
    talker.say(&["rude"], &listener);
    base.hears("/estop", &["stop, rude"]);

    fs::write(robot.host.home().join("test.rosmon"), POLITE).unwrap();
    rosmon.signal(Signal::HUP);
    rosmon.await_records(3, "reload");
    assert!((0..50).any(|_| !publishers().contains("rosmon")));
}

#[test]
fn a_replay_sends_only_with_exec_and_a_live_run_not_with_no_exec() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let base = stopped_base(&robot, Library::Roscpp, "/base");
    let rosmon = Run::with_flags(&robot, STOPPING, &["--no-exec", "--record", "run.mcap"]);
    talker.say(&["rude", "sorry"], &listener);
    rosmon.await_record("reaction");
    rosmon.stop();

    for flags in [&[][..], &["--exec"]] {
        assert_eq!(base.got("/estop").len(), 0);
        let mut replay = robot.graph().command(crate::rig::ROSMON);
        replay
            .args(["replay", "--json", "run.mcap", "test.rosmon"])
            .args(flags);
        let report = Run(Process::start("replay", &mut replay).unwrap()).await_end();
        assert_eq!(report.records("reaction").len(), 1);
    }
    base.hears("/estop", &["stop, rude", "go"]);
}
