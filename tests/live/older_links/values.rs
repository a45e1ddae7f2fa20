//! What an older link's handshake would have told: its MD5, and a latched value.

use rosmon_bed::{Process, Stream};

use crate::rig::{Library, POLITE, Puppet, Robot, Run};

const NO_FAULT: &str = "
Source:
    topic: fault
Property:
    ltl sound: [] !fault.data
";

const SMALL_Y: &str = "
Source:
    topic: point
Property:
    ltl small: [] point.y < 5
    ltl sized: [] point.send => event.bytes == 24
";

/// Of the same size as the real one.
const STALE_POINT: &str = r"
    mkdir -p src/geometry_msgs/msg
    printf 'float64 y\nfloat64 x\nfloat64 z\n' > src/geometry_msgs/msg/Point.msg";

struct Axes {
    node: Process,
    listener: Puppet,
}

impl Axes {
    fn start(robot: &Robot, pace: &str) -> Self {
        let node = robot.launch("axes.py", &[pace]);
        let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
        listener.order("subscribe Any /fault");
        listener.order("subscribe Any /point");
        listener.await_messages("/fault", 1);
        node.await_text(Stream::Stdout, "subscriber /point")
            .unwrap();
        Self { node, listener }
    }

    fn publish(&self) {
        let count = self.listener.got("/point").len();
        self.node.order("publish").unwrap();
        self.listener.await_messages("/point", count + 1);
    }

    fn subscribers_ever(&self, topic: &str) -> usize {
        let (lines, wanted) = (
            self.node.lines(Stream::Stdout),
            format!("subscriber {topic}"),
        );
        lines.iter().filter(|&line| *line == wanted).count()
    }
}

#[test]
fn a_latched_fault_is_a_violation_whichever_other_rules_are_loaded() {
    let robot = Robot::start();
    let _axes = Axes::start(&robot, "idle");
    let timed = format!("{NO_FAULT}    ltl brief: [] !(fault.data for 1h)\n");

    for scenario in [NO_FAULT, &timed] {
        Run::start(&robot, scenario)
            .stop()
            .assert_checked("sound", 1, 1);
    }
}

#[test]
fn a_passive_rosmon_is_blind_to_a_latched_value_and_a_default_does_not_hide_that() {
    const SCENARIO: &str = "
Source:
    topic: estop, chatter
Var:
    button: estop.data default \"released\"
Property:
    ltl never: [] estop.data != \"pressed\"
    ltl still: [] chatter.send => button != \"pressed\"
";
    let robot = Robot::start();
    let talker = Puppet::start(&robot.graph(), Library::Roscpp, "/talker");
    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    talker.order("advertise String /estop latched");
    talker.order("say /estop pressed");
    listener.order("subscribe String /estop");
    listener.hears_all("/estop", &talker);
    let rosmon = Run::with_flags(&robot, SCENARIO, &["--passive"]);

    talker.say(&["go"], &listener);

    rosmon.await_blind("/estop from /talker may have a latched value");
    let report = rosmon.stop();
    assert_eq!(report.tally("never").status, "blind");
    assert_eq!(report.tally("still").status, "blind");
}

#[test]
fn a_link_that_is_carrying_messages_gets_no_further_subscriber() {
    let robot = Robot::start();
    let axes = Axes::start(&robot, "busy");
    axes.listener.await_messages("/point", 5);

    let report = Run::start(&robot, SMALL_Y).stop();

    assert_eq!(report.tally("small").status, "violated");
    report.assert_nothing_missed();
    assert_eq!(axes.subscribers_ever("/point"), 1);
    assert_eq!(axes.subscribers_ever("/fault"), 1);
}

#[test]
fn a_busy_roscpp_publisher_is_not_contacted_since_its_program_has_the_md5() {
    let robot = Robot::start();
    let _talker = robot.launch("ticker.cpp", &[]);
    let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
    listener.order("subscribe String /chatter");
    listener.await_messages("/chatter", 5);

    for flags in [&[][..], &["--passive"]] {
        let report = Run::with_flags(&robot, POLITE, flags).stop();

        assert_eq!(report.tally("polite").status, "ok");
        let said = report.process.lines(Stream::Stderr).concat();
        assert!(!said.contains("handshake"), "{said}");
    }
}

#[test]
fn a_stale_msg_file_of_the_same_size_gives_way_or_is_doubted() {
    for pace in ["idle", "busy"] {
        let robot = Robot::start();
        robot.host.shell(STALE_POINT).unwrap();
        let axes = Axes::start(&robot, pace);

        let rosmon = Run::with_flags(&robot, SMALL_Y, &["--msg-path", "src"]);
        axes.publish();
        let report = rosmon.stop();
        let tally = report.tally("small");
        assert!(tally.steps > 0 && tally.violations == tally.steps, "{pace}");

        let rosmon = Run::with_flags(&robot, SMALL_Y, &["--msg-path", "src", "--passive"]);
        axes.publish();
        rosmon.await_blind("may have another MD5");
        let report = rosmon.stop();
        assert_eq!(report.tally("small").status, "blind");
        assert_eq!(report.tally("sized").status, "ok");
    }
}
