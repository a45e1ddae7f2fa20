//! A live run says within seconds what it has not checked, and a robot's boot raises no alarm.

use std::fs;

use rosmon_bed::{Signal, Stream, in_checkout, output_of};
use serde_json::json;

use crate::rig::{POLITE, Puppet, Robot, Run};

fn await_unchecked(rosmon: &Run, reason: &str) {
    let is_it = |line: &str| line.contains(r#""type":"unchecked""#) && line.contains(reason);
    rosmon.0.await_lines(Stream::Stdout, 1, is_it).unwrap();
}

#[test]
fn with_no_robot_nothing_is_ok() {
    let robot = Robot::without_master();
    for rosmon in [Run::start(&robot, POLITE), Run::guards(&robot, &[])] {
        await_unchecked(&rosmon, "no ROS graph was found");
        let report = rosmon.stop();
        let mut properties = report.summary.properties.iter();
        assert!(properties.all(|it| it.status == "unchecked"));
        assert_eq!(report.exit_status, 3);
    }
}

#[test]
fn each_misspelt_name_is_told_with_the_real_one_until_it_appears() {
    let scenario = r#"
        Source: topic: chatter, chater  node: talkr, thief  param: speed_limt, untouched
                service: /talker/get_logers
        Property:
            ltl topic: [] chater.data != "rude"
            ltl field: [] chatter.dta != "rude"
            ltl node: [] !talkr.unregister
            ltl param: [] speed_limt < 5
            ltl service: [] !get_logers.call
            ltl frozen: [] !untouched.delete_param
            ltl guarded: [] !thief.register"#;
    let robot = Robot::start();
    let set = "import rospy; rospy.set_param('/speed_limit', 1); rospy.set_param('/untouched', 1)";
    output_of(robot.graph().command("/usr/bin/python3").args(["-c", set])).unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let rosmon = Run::with_flags(&robot, scenario, &["--record", "run.mcap"]);
    talker.say(&["hello"], &listener);

    for real in [
        "/chatter?",
        "`data`?",
        "/talker?",
        "/speed_limit?",
        "/talker/get_loggers?",
    ] {
        await_unchecked(&rosmon, &format!("did you mean {real}"));
    }
    talker.link("String", "/chater", &[&listener]);
    talker.order("say /chater hello");
    assert_eq!(
        rosmon.await_record("checked")["properties"],
        json!(["topic"])
    );

    let report = rosmon.stop();
    let statuses = |summary: &rosmon_bed::Summary| {
        Vec::from_iter(summary.properties.iter().map(|it| it.status.clone())).join(" ")
    };
    let expected = "ok unchecked unchecked unchecked unchecked ok ok";
    assert_eq!(
        (&*statuses(&report.summary), report.exit_status),
        (expected, 3)
    );
    let replay = ["replay", "--json", "run.mcap", "test.rosmon"];
    let replayed = String::from_utf8(robot.rosmon().args(replay).output().unwrap().stdout).unwrap();
    let lines: Vec<_> = replayed.lines().map(str::to_owned).collect();
    assert_eq!(
        statuses(&rosmon_bed::Summary::ending(&lines).unwrap()),
        expected
    );
}

#[test]
fn the_packaged_watchdog_waits_for_a_robot_that_boots_and_then_guards_it() {
    let robot = Robot::without_master();
    // Only its limit is widened, for a busy machine.
    let watchdog = fs::read_to_string(in_checkout("specs/watchdog.rosmon")).unwrap();
    let (watchdog, _) = watchdog.split_once("Test:").unwrap();
    let scenario = watchdog.replace("300ms", "2s") + "ltl often: [] rate(scan, 2s) >= 1";
    let rosmon = Run::start(&robot, &scenario);
    await_unchecked(&rosmon, "no ROS graph was found");

    let _master = robot.graph().start_master().unwrap();
    let _base = robot.launch("rover.py", &["base"]);
    await_unchecked(&rosmon, "no message came on /scan");
    let mut lidar = robot.launch("rover.py", &["lidar"]);
    rosmon.await_record("checked");
    assert_eq!(rosmon.count("violation"), 0);

    lidar.signal(Signal::KILL).unwrap();
    rosmon.await_violation("lidar_alive");
    rosmon.await_violation("often");
}
