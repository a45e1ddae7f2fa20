//! `rosmon mute`.

use crate::rig::{Library, POLITE, Puppet, ROSMON, Robot, Run, STOPPING};

#[test]
fn a_muted_property_counts_but_neither_alerts_nor_acts_until_the_mute_ends() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let base = Puppet::start(&robot.graph(), Library::Roscpp, "/base");
    base.order("subscribe String /estop");
    let rosmon = Run::start(&robot, STOPPING);

    assert_eq!(
        robot.give("mute polite 1h").unwrap(),
        "polite is muted for 3600 s"
    );
    talker.say(&["rude", "sorry", "rude", "sorry", "rude"], &listener);
    robot.give("mute polite 0.5s").unwrap();

    // The episode that still goes on is reported then.
    base.hears("/estop", &["stop, rude"]);
    talker.say(&["sorry"], &listener);
    base.hears("/estop", &["stop, rude", "go"]);
    let report = rosmon.stop();
    report.assert_checked("polite", 6, 3);
    assert_eq!(
        (
            report.exit_status,
            report.alarms(),
            report.records("recovered").len()
        ),
        (1, vec!["polite"], 1)
    );
    assert!(
        report.records("muted")[0]["by"]
            .as_str()
            .unwrap()
            .ends_with("of user 0")
    );
    assert!(report.records("unmuted")[0]["by"].is_null());
}

#[test]
fn an_order_that_cant_be_obeyed_says_why() {
    let robot = Robot::start();
    assert!(
        robot
            .give("mute polite 1h")
            .unwrap_err()
            .contains("no `rosmon run` was started")
    );
    let rosmon = Run::start(&robot, POLITE);
    for (order, why) in [
        ("mute polit 10min", "did you mean `polite`?"),
        ("mute polite 25h", "24 hours at most"),
        ("mute polite soon", "expected a time such as"),
        ("release /talker", "neither cut /talker off"),
    ] {
        assert!(robot.give(order).unwrap_err().contains(why), "{order}");
    }
    // The checkout may be closed to other users.
    let as_nobody = format!(
        "exec 3< {ROSMON}; setpriv --reuid 65534 /proc/self/fd/3 mute polite 1h 2>&1 || true"
    );
    assert!(
        robot
            .host
            .shell(&as_nobody)
            .unwrap()
            .contains("only root may")
    );

    let second = Run::start(&robot, POLITE);
    assert!(
        robot
            .give("mute polite 1h")
            .unwrap_err()
            .contains("choose one with --run PID")
    );
    for order in ["mute polite 1h", "unmute polite"] {
        robot
            .give(&format!("{order} --run {}", second.0.id()))
            .unwrap();
    }
    assert_eq!(
        (
            rosmon.stop().records("muted").len(),
            second.stop().records("unmuted").len()
        ),
        (0, 1)
    );
}
