//! rosmon may start at any moment of a graph's life, and is told nothing about it.

use rosmon_bed::{Process, Stream};

use crate::rig::{Events, Library, POLITE, Puppet, Robot, Run};

#[test]
fn rosmon_may_start_before_the_master() {
    let robot = Robot::without_master();
    let rosmon = Run::start(&robot, POLITE);

    let _master = robot.graph().start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["hello", "rude", "sorry"], &listener);

    rosmon.stop().assert_checked("polite", 3, 1);
}

#[test]
fn a_master_on_another_port_is_found_with_no_variable_set() {
    let robot = Robot::without_master();
    let graph = robot
        .graph()
        .with("ROS_MASTER_URI", "http://127.0.0.1:11422");
    let _master = graph.start_master().unwrap();
    let (talker, listener) = Puppet::chatting(&graph);
    let rosmon = Run::start(&robot, POLITE);

    talker.say(&["hello", "rude", "sorry"], &listener);

    rosmon.stop().assert_checked("polite", 3, 1);
}

#[test]
fn a_lone_message_on_an_idle_old_link_is_checked() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.say(&["before", "the", "attach"], &listener);
    let rosmon = Run::start(&robot, POLITE);

    talker.say(&["rude"], &listener);

    // Neither a second message nor the end of the run is needed to bring it out.
    assert_eq!(rosmon.await_violation("polite")["node"], "/talker");
    let report = rosmon.stop();
    report.assert_checked("polite", 1, 1);
    report.assert_nothing_missed();
}

#[test]
fn a_value_latched_before_the_attach_is_learned() {
    const SCENARIO: &str = r#"
Source:
    topic: estop, chatter
Var:
    button: estop.data
    command: chatter.data
Event:
    pressed: button == "pressed"
    moving: command == "go"
Property:
    ltl still: [] !(moving and pressed)
"#;
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    talker.order("advertise String /estop latched");
    talker.order("say /estop pressed");
    listener.order("subscribe String /estop");
    listener.hears_all("/estop", &talker);
    let rosmon = Run::start(&robot, SCENARIO);

    talker.say(&["wait", "go"], &listener);

    assert_eq!(
        rosmon.await_violation("still")["values"]["button"],
        "pressed"
    );
    assert_eq!(rosmon.stop().tally("still").violations, 1);
}

/// A busy link whose handshake is past, and whose type is on no disk.
struct BusyLink {
    odometer: Process,
    listener: Puppet,
}

impl BusyLink {
    fn start(robot: &Robot) -> Self {
        let odometer = robot.launch("odometer.py", &[]);
        let listener = Puppet::start(&robot.graph(), Library::Rospy, "/listener");
        listener.order("subscribe Any /odometer");
        let link = Self { odometer, listener };
        link.await_readings(200);
        link
    }

    fn await_readings(&self, count: usize) {
        let is_reading = |line: &str| line.starts_with("got /odometer");
        let listener = &self.listener.process;
        listener
            .await_lines(Stream::Stdout, count, is_reading)
            .unwrap();
    }

    fn published_after(&self, order: &str) -> usize {
        self.odometer.order(order).unwrap();
        let lines = self.odometer.lines(Stream::Stdout);
        let count = lines
            .iter()
            .rev()
            .find_map(|line| line.strip_prefix("count "));
        count.expect("a count").parse().unwrap()
    }

    /// Lets 2,000 more readings through and halts. Returns the counts before and after.
    fn run_out(&self) -> (usize, usize) {
        let before = self.published_after("count");
        self.await_readings(before + 2000);
        let after = self.published_after("halt");
        self.await_readings(after);
        (before, after)
    }

    fn subscribers_ever(&self) -> usize {
        let lines = self.odometer.lines(Stream::Stdout);
        lines.iter().filter(|&line| line == "subscriber").count()
    }
}

#[test]
fn a_busy_link_of_an_unknown_type_is_joined_in_mid_stream() {
    let robot = Robot::start();
    let link = BusyLink::start(&robot);
    let rosmon = Events::start(&robot, &["/odometer"]);

    let (at_ready, last) = link.run_out();

    let log = rosmon.stop();
    let readings = log.messages("/odometer");
    assert!(
        readings.len() >= last - at_ready,
        "every reading since `ready` is seen"
    );
    for (reading, serial) in readings.iter().rev().zip((1..=last).rev()) {
        let samples = vec![serial as f64 / 8.0; serial * 37 % 100];
        let sent = serde_json::json!({"wheel": "left", "samples": samples, "serial": serial});
        assert_eq!(**reading, sent);
    }
    // rosmon asked for the definition once, and its own link gave no events.
    assert_eq!(link.subscribers_ever(), 2);
    assert_eq!(
        log.nodes("receive", "/odometer"),
        vec!["/listener"; readings.len()]
    );
    assert_eq!(log.nodes("subscribe", "/odometer"), ["/listener"]);
}

#[test]
fn a_passive_rosmon_asks_for_no_definition_and_is_blind() {
    const SCENARIO: &str = "
Source:
    topic: odometer
Var:
    serial: odometer.serial
Event:
    counting: serial > 0
Property:
    ltl counts: [] counting
";
    let robot = Robot::start();
    let link = BusyLink::start(&robot);
    let rosmon = Run::with_flags(&robot, SCENARIO, &["--passive"]);

    link.run_out();

    let report = rosmon.stop();
    assert_eq!(link.subscribers_ever(), 1);
    assert_eq!(report.tally("counts").status, "blind");
    assert_eq!(report.tally("counts").violations, 0);
    let [reason] = report.faults()[..] else {
        panic!("there should be one `blind` record");
    };
    assert!(reason.contains("definition"), "{reason}");
}

#[test]
fn a_value_latched_before_the_attach_is_learned_where_a_rule_needs_it() {
    const SCENARIO: &str = r#"
Source:
    topic: mode, chatter
Property:
    ltl quiet: [] chatter.send => mode.data != "silent"
"#;
    for (flags, status) in [(&[][..], "violated"), (&["--passive"], "blind")] {
        let robot = Robot::start();
        let (talker, listener) = Puppet::chatting(&robot.graph());
        talker.order("advertise String /mode latched");
        talker.order("say /mode silent");
        listener.order("subscribe String /mode");
        listener.hears_all("/mode", &talker);
        let rosmon = Run::with_flags(&robot, SCENARIO, flags);

        talker.say(&["hello"], &listener);

        assert_eq!(rosmon.stop().tally("quiet").status, status);
    }
}

#[test]
fn a_msg_file_that_the_messages_do_not_fit_gives_way_to_the_publishers_word() {
    let robot = Robot::start();
    let stale = "mkdir -p src/std_msgs/msg; echo 'float64[5] data' > src/std_msgs/msg/String.msg";
    robot.host.shell(stale).unwrap();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let rosmon = Run::with_flags(&robot, POLITE, &["--msg-path", "src"]);
    let passive = Run::with_flags(&robot, POLITE, &["--msg-path", "src", "--passive"]);

    talker.say(&["hello", "rude"], &listener);

    passive.await_blind("its bytes are no std_msgs/String messages");
    let report = rosmon.stop();
    report.assert_checked("polite", 2, 1);
    report.assert_nothing_missed();
}
