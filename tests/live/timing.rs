//! Rules about time, on real nodes. Their limits are wide, so that a busy
//! machine's delays break none.

use rosmon_bed::{Process, Signal, Stream, output_of};

use crate::rig::{Attach, Robot, Run};

/// `metronome` fires four seconds of rosmon's own time after it is set off.
const WATCHDOG: &str = "
Source: topic: scan, /metronome  node: lidar, base
Property:
    ltl watchdog: [] lidar.register or (<*> scan.send => age(scan) <= 2s)
    ltl metronome: [] (lidar.unregister or base.unregister) => <>[0,4s] metronome.send";

const ESTOP: &str = "
Source: topic: estop, cmd_vel
Var: pressed: estop.data default false  speed: cmd_vel.linear.x default 0
Property: ltl stops: [] (estop.send and pressed) => <>[0,2s] speed == 0";

fn part(robot: &Robot, name: &str) -> Process {
    let part = robot.launch("rover.py", &[name]);
    part.await_lines(Stream::Stdout, 1, |line| line == "up")
        .unwrap();
    part
}

fn await_more(base: &Process, count: usize, wanted: &str) {
    let lines = base.lines(Stream::Stdout);
    let so_far = lines.iter().filter(|line| *line == wanted).count();
    base.await_lines(Stream::Stdout, so_far + count, |line| line == wanted)
        .unwrap();
}

fn seconds(record: &serde_json::Value) -> f64 {
    record["time"].as_f64().unwrap()
}

fn unix_now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

#[test]
fn a_killed_lidar_trips_its_watchdog_with_no_further_traffic_and_stays_in_violation() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let nodes = || (part(&robot, "base"), part(&robot, "lidar"));
        let (rosmon, (base, mut lidar)) = attach.order(|| Run::start(&robot, WATCHDOG), nodes);
        await_more(&base, 10, "scan");

        let before = unix_now();
        lidar.signal(Signal::KILL).unwrap();

        let alert = rosmon.await_violation("watchdog");
        assert!(seconds(&alert) > before, "{alert}");
        rosmon.await_violation("metronome");
        let report = rosmon.stop();
        let tally = report.tally("watchdog");
        assert_eq!((tally.status.as_str(), tally.episodes), ("violated", 1));
        assert!(
            report
                .records("recovered")
                .iter()
                .all(|it| it["property"] != "watchdog")
        );
    }
}

#[test]
fn a_lidar_that_loses_its_subscriber_is_blind_and_not_blamed() {
    let robot = Robot::start();
    let (mut base, _lidar) = (part(&robot, "base"), part(&robot, "lidar"));
    let rosmon = Run::start(&robot, WATCHDOG);
    await_more(&base, 10, "scan");

    base.signal(Signal::KILL).unwrap();

    rosmon.await_violation("metronome");
    let report = rosmon.stop();
    let tally = report.tally("watchdog");
    assert_eq!((tally.status.as_str(), tally.violations), ("blind", 0));
}

#[test]
fn a_late_stop_after_an_estop_is_caught_and_a_timely_one_is_not() {
    let robot = Robot::start();
    let rosmon = Run::start(&robot, ESTOP);
    let [base, pilot, button] = ["base", "pilot", "button"].map(|name| part(&robot, name));
    let drive_and_press = || {
        button.order("release").unwrap();
        let drives = base
            .lines(Stream::Stdout)
            .iter()
            .filter(|line| *line == "speed 1.0")
            .count();
        pilot.order("drive").unwrap();
        base.await_lines(Stream::Stdout, drives + 1, |line| line == "speed 1.0")
            .unwrap();
        let pressed = unix_now();
        button.order("press").unwrap();
        pressed
    };
    drive_and_press();
    base.await_lines(Stream::Stdout, 1, |line| line == "speed 0.0")
        .unwrap();

    pilot.order("dawdle").unwrap();
    let pressed = drive_and_press();

    let alert = rosmon.await_violation("stops");
    assert!(seconds(&alert) >= pressed + 2.0, "{alert}");
    pilot.order("stop").unwrap();
    rosmon.await_record("recovered");
    assert_eq!(rosmon.stop().tally("stops").violations, 1);
}

#[test]
fn a_paused_clock_raises_nothing_but_the_wall_clock_sees_the_silence() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let nodes = || {
            let mut python = robot.graph().command("/usr/bin/python3");
            output_of(python.args(["-c", "import rospy; rospy.set_param('/use_sim_time', True)"]))
                .unwrap();
            ["simulator", "base", "lidar"].map(|name| part(&robot, name))
        };
        let (rosmon, [simulator, base, mut lidar]) =
            attach.order(|| Run::start(&robot, WATCHDOG), nodes);
        let by_wall = Run::with_flags(&robot, WATCHDOG, &["--clock", "wall"]);
        await_more(&base, 5, "scan");

        simulator.order("pause").unwrap();
        by_wall.await_violation("watchdog");
        simulator.order("resume").unwrap();
        await_more(&base, 5, "scan");
        lidar.signal(Signal::KILL).unwrap();

        // Had the pause raised one, it would be stamped before the lidar's last scans.
        let alert = rosmon.await_violation("watchdog");
        let scans = base
            .lines(Stream::Stdout)
            .iter()
            .filter(|line| *line == "scan")
            .count();
        assert!(
            (102.0 + 0.05 * (scans - 2) as f64..1000.0).contains(&seconds(&alert)),
            "{alert}"
        );
        assert_eq!(rosmon.stop().tally("watchdog").episodes, 1);
    }
}
