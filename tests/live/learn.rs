//! `rosmon learn`: what it writes from one run is checked against others.

use rosmon_bed::{Process, Signal, Stream};

use crate::rig::{Attach, Library, Metronome, Puppet, Report, Robot, Run};

/// An anonymous node that drives a base at 20 Hz, and the base, which reports now and then.
struct Drive {
    driver: Metronome,
    base: Puppet,
    display: Puppet,
}

impl Drive {
    fn start(robot: &Robot) -> Self {
        let base = Puppet::start(&robot.graph(), Library::Rospy, "/base");
        let display = Puppet::start(&robot.graph(), Library::Roscpp, "/display");
        base.link("String", "/chatter", &[&display]);
        base.order("subscribe Any /cmd_vel");
        Self {
            driver: Metronome::start(robot),
            base,
            display,
        }
    }

    fn go_on(&self, beats: usize) {
        self.base.say(&["fine"], &self.display);
        self.driver.beats(beats);
    }

    fn end(mut self) {
        self.driver.process.tell("exit").unwrap();
        self.driver.process.await_exit().unwrap();
        self.base.exit_cleanly();
        self.display.exit_cleanly();
    }
}

fn alerts(report: &Report) -> Vec<String> {
    let alerts = report.records("violation").into_iter();
    let text = |key: &serde_json::Value| key.as_str().unwrap().to_owned();
    alerts.map(|alert| text(&alert["property"])).collect()
}

#[test]
fn its_scenario_is_silent_on_a_healthy_run_and_catches_what_changed() {
    let robot = Robot::start();
    let first = Drive::start(&robot);
    let mut rosmon = robot.rosmon();
    let mut learner = Process::start("learn", rosmon.args(["learn", "--topic=/cmd_vel"])).unwrap();
    learner.await_text(Stream::Stderr, "rosmon: ready").unwrap();
    first.go_on(100);
    learner.signal(Signal::INT).unwrap();
    assert_eq!(learner.await_exit().unwrap().code(), Some(0));
    let scenario = learner.lines(Stream::Stdout).join("\n");
    assert!(scenario.contains(r#""/metronome_*""#), "{scenario}");
    assert!(!scenario.contains(&first.driver.name), "{scenario}");
    first.end();

    // From the nodes' start to their end, and for longer than a low rate may last.
    let (rosmon, second) =
        Attach::Early.order(|| Run::start(&robot, &scenario), || Drive::start(&robot));
    second.go_on(100);
    second.end();
    let report = rosmon.stop();
    assert_eq!(alerts(&report), [""; 0], "{scenario}");
    for rule in ["cmd_vel_rate", "cmd_vel_linear_x_range"] {
        assert!(report.tally(rule).steps >= 100, "{:?}", report.tally(rule));
    }
    assert_eq!(report.tally("cmd_vel_publishers").status, "ok");

    let (rosmon, third) =
        Attach::Late.order(|| Run::start(&robot, &scenario), || Drive::start(&robot));
    third.go_on(30);
    third.display.order("advertise String /chatter plain");
    let alert = rosmon.await_violation("chatter_publishers");
    assert_eq!(alert["message"], "/display is a new publisher of /chatter");
    third.display.order("advertise String /novel plain");
    rosmon.await_violation("known_topics");
    third.driver.process.order("rate 10").unwrap();
    rosmon.await_violation("cmd_vel_rate");
    third.driver.process.order("speed 2").unwrap();
    rosmon.await_violation("cmd_vel_linear_x_range");
    let mut fired = alerts(&rosmon.stop());
    fired.dedup();
    assert_eq!(
        fired,
        [
            "chatter_publishers",
            "known_topics",
            "cmd_vel_rate",
            "cmd_vel_linear_x_range"
        ]
    );
}
