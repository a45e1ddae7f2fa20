//! Calls, parameters and links as events, caused by ROS's own tools and libraries.

use rosmon_bed::{Process, Signal, Stream, output_of};
use serde_json::{Value, json};

use crate::rig::{Attach, Library, Puppet, Robot, Run};

/// `rosmon events` with these flags.
struct Printer(Process);

impl Printer {
    fn start(robot: &Robot, flags: &str) -> Self {
        let mut rosmon = robot.rosmon();
        let process = Process::start("rosmon", rosmon.arg("events").args(flags.split(' ')));
        let process = process.unwrap();
        process.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(process)
    }

    /// Stops, and gives these keys of each event that has the wanted values.
    fn stop(mut self) -> impl Fn(Value, &str) -> Value {
        self.0.signal(Signal::INT).unwrap();
        assert!(self.0.await_exit().unwrap().success());
        let flatten = |line: &String| {
            let line: Value = serde_json::from_str(line).unwrap();
            let mut event = line["node_event"].clone();
            event["message"] = line["message"].clone();
            event
        };
        let events: Vec<_> = self.0.lines(Stream::Stdout).iter().map(flatten).collect();
        move |wanted, keys| {
            let wanted = wanted.as_object().unwrap();
            let found = events
                .iter()
                .filter(|event| wanted.iter().all(|(key, value)| event[key] == *value));
            found
                .map(|event| Value::from_iter(keys.split(' ').map(|key| event[key].clone())))
                .collect()
        }
    }
}

fn tool(robot: &Robot, line: &str) -> String {
    output_of(robot.graph().command("env").args(line.split(' '))).unwrap()
}

#[test]
fn links_open_and_close_whether_or_not_their_topic_is_watched() {
    for (attach, flags) in [
        (Attach::Early, "--type connect,disconnect"),
        (Attach::Late, "--type connect,disconnect"),
        (
            Attach::Early,
            "--type connect,disconnect,send --topic /chatter",
        ),
        (
            Attach::Late,
            "--type connect,disconnect,send --topic /chatter",
        ),
    ] {
        let robot = Robot::start();
        let (printer, (talker, listener)) = attach.order(
            || Printer::start(&robot, flags),
            || Puppet::chatting(&robot.graph()),
        );

        listener.order("unsubscribe /chatter");

        let initial = matches!(attach, Attach::Late).then_some(true);
        let pid = listener.process.id();
        assert_eq!(
            printer.stop()(
                json!({"topic": "/chatter"}),
                "type node publisher transport subscribed initial pid"
            ),
            json!([
                [
                    "connect",
                    "/listener",
                    talker.name,
                    "tcpros",
                    true,
                    initial,
                    pid
                ],
                [
                    "disconnect",
                    "/listener",
                    talker.name,
                    "tcpros",
                    null,
                    null,
                    pid
                ],
            ]),
            "{attach:?} {flags}"
        );
    }
}

#[test]
fn calls_to_the_master_and_to_nodes_name_their_method_and_sender() {
    let robot = Robot::start();
    let printer = Printer::start(&robot, "--type master_call,node_call");
    let listener = Puppet::start(&robot.graph(), Library::Roscpp, "/listener");
    listener.order("subscribe String /chatter");
    let talker = Puppet::start(&robot.graph(), Library::Rospy, "/talker");
    talker.order("advertise String /chatter plain");
    talker.order("await-subscribers /chatter 1");
    tool(&robot, "rosnode ping -c 1 /talker");
    // Another rosmon's questions are no events.
    output_of(robot.rosmon().args(["run", "--duration", "0.01"])).unwrap();

    let events = printer.stop();
    assert_eq!(
        events(
            json!({"type": "master_call", "target": "/chatter"}),
            "node method uri success forged pid"
        ),
        json!([
            [
                "/listener",
                "registerSubscriber",
                listener.api_uri,
                true,
                false,
                listener.process.id()
            ],
            [
                "/talker",
                "registerPublisher",
                talker.api_uri,
                true,
                false,
                talker.process.id()
            ],
        ])
    );
    assert_eq!(
        events(
            json!({"type": "node_call"}),
            "node method caller target sender"
        ),
        json!([
            [
                "/listener",
                "publisherUpdate",
                "/master",
                "/chatter",
                "master"
            ],
            ["/talker", "requestTopic", "/listener", "/chatter", "local"],
            ["/talker", "getPid", "/rosnode", null, "local"],
        ])
    );
    assert_eq!(events(json!({"node": "/rosmon"}), "method"), json!([]));
}

#[test]
fn only_the_named_parameters_show_their_values() {
    let robot = Robot::start();
    tool(&robot, "rosparam set /gains/p 1.5");
    let printer = Printer::start(
        &robot,
        "--type get_param,set_param,delete_param --param /gains/*",
    );

    tool(&robot, "rosparam set /password hunter2");
    tool(&robot, "rosparam set /gains/i [1,two,true]");
    assert_eq!(tool(&robot, "rosparam get /password"), "hunter2\n");
    tool(&robot, "rosparam delete /gains");

    assert_eq!(
        printer.stop()(json!({}), "type param initial message"),
        json!([
            ["set_param", "/gains/p", true, {"/gains/p": {"value": 1.5}}],
            ["set_param", "/password", null, null],
            ["set_param", "/gains/i", null, {"/gains/i": {"value": [1, "two", true]}}],
            ["get_param", "/password", null, null],
            ["delete_param", "/gains", null, null],
            ["delete_param", "/gains/i", null, null],
            ["delete_param", "/gains/p", null, null],
        ])
    );
}

#[test]
fn a_rule_follows_a_parameter_from_before_the_attach_and_through_its_namespace() {
    let scenario = "
Source:
    topic: chatter
    param: /speech/longest
Property:
    ltl terse: [] chatter.send => len(chatter.data) <= longest
";
    let robot = Robot::start();
    tool(&robot, "rosparam set /speech/longest 3");
    let rosmon = Run::start(&robot, scenario);
    let (talker, listener) = Puppet::chatting(&robot.graph());

    talker.say(&["one", "three"], &listener);
    let mut load = robot.graph().command("python3");
    let script = "import rosgraph; rosgraph.Master('/tuner').setParam('/speech', {'longest': 5})";
    output_of(load.args(["-c", script])).unwrap();
    talker.say(&["three", "eleven"], &listener);

    let report = rosmon.stop();
    let tally = report.tally("terse");
    assert_eq!((&*tally.status, tally.violations), ("violated", 2));
    report.assert_nothing_missed();
}
