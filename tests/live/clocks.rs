//! A lidar that dies while simulated time is missing, doubled or stopped is never `ok`.

use rosmon_bed::{Process, Signal, Stream, output_of};

use crate::rig::{Robot, Run};

const WATCHDOG: &str = "Source: topic: scan  Property: ltl alive: [] age(scan) <= 2s";

fn python(robot: &Robot, code: &str) {
    let mut python = robot.graph().command("/usr/bin/python3");
    output_of(python.args(["-c", &format!("import rospy; rospy.{code}")])).unwrap();
}

fn start(robot: &Robot, arguments: &[&str]) -> Process {
    let part = robot.launch("rover.py", arguments);
    part.await_text(Stream::Stdout, "up").unwrap();
    part
}

/// The base and the lidar, once a scan has gone from one to the other.
fn scanning(robot: &Robot) -> (Process, Process) {
    let (base, lidar) = (start(robot, &["base"]), start(robot, &["lidar"]));
    base.await_text(Stream::Stdout, "scan").unwrap();
    (base, lidar)
}

#[test]
fn a_leftover_use_sim_time_is_told_at_once_and_unsetting_it_undoes_nothing() {
    let robot = Robot::start();
    let (_base, mut lidar) = scanning(&robot);
    python(&robot, "set_param('/use_sim_time', True)");
    let [leftover, unset, dying] = [(); 3].map(|()| Run::start(&robot, WATCHDOG));
    for rosmon in [&leftover, &unset, &dying] {
        rosmon.await_blind("no message was seen on /clock");
    }
    let report = leftover.stop();
    assert_eq!(
        (&*report.tally("alive").status, report.exit_status),
        ("blind", 3)
    );

    python(&robot, "delete_param('/use_sim_time')");
    unset.await_record("sighted");
    assert_eq!(unset.stop().tally("alive").status, "blind");

    lidar.signal(Signal::KILL).unwrap();
    dying.await_violation("alive");
}

#[test]
fn two_clocks_hide_no_dead_lidar_and_one_that_stops_is_blind() {
    let robot = Robot::start();
    // rospy's own timers fail under two clocks, so the lidar starts by the wall's.
    let (_base, mut lidar) = scanning(&robot);
    python(&robot, "set_param('/use_sim_time', True)");
    let clocks = ["__name:=one", "__name:=other"].map(|it| start(&robot, &["simulator", it]));
    let (stopped, running) = (Run::start(&robot, WATCHDOG), Run::start(&robot, WATCHDOG));

    clocks.iter().for_each(|it| it.order("pause").unwrap());
    lidar.signal(Signal::KILL).unwrap();
    stopped.await_blind("/clock has stopped");
    let report = stopped.stop();
    assert_eq!(
        (&*report.tally("alive").status, report.exit_status),
        ("blind", 3)
    );

    clocks.iter().for_each(|it| it.order("resume").unwrap());
    running.await_violation("alive");
}
