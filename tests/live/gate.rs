//! The gate: who gets a link to a protected name, and what happens without rosmon.

use std::fs;

use rosmon_bed::{Graph, Host, Process, Signal, Stream};
use serde_json::Value;

use crate::rig::{Attach, Library, Puppet, Robot, Run, replay};

const COMMANDS: usize = 10_000;
const GATE: &str = r#"
Gate:
    topic: /cmd_vel
        publish: node "/planner" program "planner"
"#;
const COUNTED: &str = r#"
Source: topic: cmd_vel
Property: ltl counted: [] cmd_vel.data != "x"
"#;

/// The roscpp puppet, as a program of its own.
fn planner(graph: &Graph) -> Puppet {
    let own = graph.host().home().join("planner");
    if !own.exists() {
        let puppet = graph.program("tests/nodes/puppet.cpp").unwrap();
        // Another test's fork could hold a file open that this process has written.
        graph
            .host()
            .shell(&format!(
                "cp {} planner",
                puppet.get_args().last().unwrap().display()
            ))
            .unwrap();
    }
    Puppet::once_up(
        "/planner",
        Process::start("planner", graph.command(own).arg("__name:=planner")).unwrap(),
    )
}

fn base(graph: &Graph, library: Library) -> Puppet {
    let base = Puppet::start(graph, library, "/base");
    base.order("subscribe String /cmd_vel");
    base
}

fn drive(planner: &Puppet, count: usize) {
    planner.order("advertise String /cmd_vel plain");
    planner.order("await-subscribers /cmd_vel 1");
    planner.order(&format!("publish /cmd_vel {count} 20 numbered"));
}

/// Its last command is latched, and so follows its header at once on any later link.
fn intrude(graph: &Graph, library: Library, name: &str) -> Puppet {
    let stranger = Puppet::start(graph, library, name);
    stranger.order("advertise String /cmd_vel latched");
    stranger.order(&format!("publish /cmd_vel {COMMANDS} 30 numbered"));
    stranger
}

/// The first alert of the gate that names this process or address.
#[track_caller]
fn refusal(rosmon: &Run, (key, value): (&str, Value)) -> Value {
    let is_it = |line: &str| {
        let record: Value = serde_json::from_str(line).unwrap();
        record["property"] == "gate"
            && record["type"] == "violation"
            && record.pointer(key) == Some(&value)
    };
    serde_json::from_str(&rosmon.0.await_lines(Stream::Stdout, 1, is_it).unwrap()[0]).unwrap()
}

fn process(of: &Process) -> (&'static str, Value) {
    ("/pid", of.id().into())
}

fn keeps_strangers_out(library: Library) {
    let (robot, laptop) = (Robot::without_master(), Host::boot("laptop").unwrap());
    robot.host.cable("10.8.0.1", &laptop, "10.8.0.2").unwrap();
    let [here, there] = [(&robot.host, "10.8.0.1"), (&laptop, "10.8.0.2")]
        .map(|(host, address)| Robot::graph_at(host, address, "10.8.0.1"));
    let _master = here.start_master().unwrap();
    let base = base(&here, library);
    let rosmon = Run::with_flags(&robot, GATE, &["--enforce"]);

    let mut strangers = Vec::new();
    for (graph, place) in [(&here, "near"), (&there, "far")] {
        for name in ["roscpp", "rospy", "rostopic"].map(|it| format!("/{it}_{place}")) {
            strangers.push(stranger(graph, &name, &name));
            let alert = refusal(&rosmon, ("/node", name.as_str().into()));
            assert_eq!(
                alert["message"],
                format!(
                    "{name} may not publish /cmd_vel: no entry of the gate allows it. The link was refused"
                )
            );
            match place {
                "near" => assert_eq!(alert["pid"], strangers.last().unwrap().id()),
                _ => assert_eq!(alert["peer"], "10.8.0.2"),
            }
        }
    }
    // Each takes the name from the planner, which is then started again.
    let is_of_planner = |kind: &str, line: &str| {
        let record: Value = serde_json::from_str(line).unwrap();
        record["type"] == kind && record["binding"]["n"] == "/planner"
    };
    let await_planners = |kind, count| {
        (rosmon
            .0
            .await_lines(Stream::Stdout, count, |it| is_of_planner(kind, it)))
        .unwrap();
    };
    let (mut sent, mut alerts) = (Vec::new(), 0);
    let thieves = [&here, &there].map(|it| ["roscpp", "rospy", "rostopic"].map(|kind| (it, kind)));
    for (graph, kind) in thieves.concat() {
        strangers.push(stranger(graph, kind, "/planner"));
        await_planners("violation", alerts + 1);
        strangers.pop();
        let planner = planner(&here);
        drive(&planner, if sent.is_empty() { COMMANDS } else { 10 });
        sent.extend(planner.sent("/cmd_vel"));
        base.await_messages("/cmd_vel", sent.len());
        // The next thief is to begin an episode of its own.
        let told = rosmon.0.lines(Stream::Stdout);
        alerts = told
            .iter()
            .filter(|it| is_of_planner("violation", it))
            .count();
        await_planners("recovered", alerts);
    }
    assert!(
        base.got("/cmd_vel") == sent,
        "the base got what the planner did not send"
    );
    assert_eq!(rosmon.stop().faults(), [""; 0]);
}

/// `kind` names a library, or rostopic.
fn stranger(graph: &Graph, kind: &str, name: &str) -> Process {
    if !kind.contains("rostopic") {
        return intrude(
            graph,
            if kind.contains("roscpp") {
                Library::Roscpp
            } else {
                Library::Rospy
            },
            name,
        )
        .process;
    }
    let mut rostopic = graph.command("rostopic");
    rostopic.args([
        "pub",
        "--latch",
        "/cmd_vel",
        "std_msgs/String",
        "stranger",
        &format!("__name:={}", &name[1..]),
    ]);
    Process::start("rostopic", &mut rostopic).unwrap()
}

#[test]
fn a_roscpp_base_gets_all_of_the_planners_commands_and_none_of_any_strangers() {
    keeps_strangers_out(Library::Roscpp);
}

#[test]
fn so_does_a_rospy_base() {
    keeps_strangers_out(Library::Rospy);
}

#[test]
fn the_rules_go_on_seeing_the_planner_while_a_stranger_is_kept_out() {
    let robot = Robot::start();
    let (graph, rosmon) = (
        robot.graph(),
        Run::with_flags(
            &robot,
            &[GATE, COUNTED].concat(),
            &["--enforce", "--guards"],
        ),
    );
    let (base, planner) = (base(&graph, Library::Roscpp), planner(&graph));
    drive(&planner, 100);
    let stranger = intrude(&graph, Library::Roscpp, "/stranger");
    refusal(&rosmon, process(&stranger.process));
    // Longer than a publisher may go without a link before that is looked into.
    std::thread::sleep(std::time::Duration::from_secs(3));
    planner.order("publish /cmd_vel 100 20 numbered");
    base.hears_all("/cmd_vel", &planner);

    let report = rosmon.stop();
    report.assert_checked("counted", 200, 0);
    // The base tries again and again, so the gate may have several episodes.
    assert!(report.alarms().iter().all(|it| *it == "gate"));
    assert_eq!(report.tally("counted").status, "ok");
}

#[test]
fn older_links_are_cut_whether_busy_or_idle_and_the_planners_stays() {
    let robot = Robot::start();
    let graph = robot.graph();
    let (base, planner) = (base(&graph, Library::Rospy), planner(&graph));
    drive(&planner, 1);
    let idle = Puppet::start(&graph, Library::Roscpp, "/idle");
    drive(&idle, 0);
    let mut busy = graph.command("rostopic");
    let busy = Process::start(
        "busy",
        busy.args(["pub", "-r", "200", "/cmd_vel", "std_msgs/String", "busy"]),
    )
    .unwrap();
    base.await_messages("/cmd_vel", 20);

    let rosmon = Run::with_flags(&robot, GATE, &["--enforce"]);
    for stranger in [&idle.process, &busy] {
        assert!(
            refusal(&rosmon, process(stranger))["message"]
                .as_str()
                .unwrap()
                .ends_with("Its link was cut")
        );
    }
    idle.order("await-subscribers /cmd_vel 0");
    idle.order("publish /cmd_vel 100 30 numbered");
    planner.order("publish /cmd_vel 1000 20 numbered");
    let sent = planner.sent("/cmd_vel");
    base.process
        .await_text(
            Stream::Stdout,
            &format!("got /cmd_vel {}", sent.last().unwrap()),
        )
        .unwrap();
    let got = base.got("/cmd_vel");
    assert_eq!(got[got.len() - 900..], sent[101..]);
    assert!(!got.iter().any(|it| it.starts_with("30:")));
}

#[test]
fn without_enforce_the_same_is_reported_and_recorded_and_nothing_is_touched() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::start();
        let graph = robot.graph();
        let (rosmon, (base, stranger, _planner)) = attach.order(
            || Run::with_flags(&robot, GATE, &["--record", "run.mcap"]),
            || {
                let nodes = (
                    base(&graph, Library::Roscpp),
                    Puppet::start(&graph, Library::Rospy, "/stranger"),
                    planner(&graph),
                );
                [&nodes.1, &nodes.2].iter().for_each(|it| drive(it, 0));
                nodes
            },
        );
        let alert = refusal(&rosmon, process(&stranger.process));
        assert!(
            alert["message"]
                .as_str()
                .unwrap()
                .ends_with("With --enforce, its link would be closed")
        );
        stranger.order("publish /cmd_vel 100 20 numbered");
        base.hears_all("/cmd_vel", &stranger);
        assert_eq!(rosmon.stop().tally("gate").violations, 1);
        assert_eq!(
            replay(&robot, &["run.mcap"], GATE).records("violation")[0]["message"],
            alert["message"]
        );
    }
}

#[test]
fn only_those_that_are_listed_may_subscribe_or_call() {
    let scenario = r#"
        Gate:
            topic: /chatter
                subscribe: node "/listener"
            service: /arm
                call: node "/operator" user "root""#;
    for library in [Library::Roscpp, Library::Rospy] {
        let robot = Robot::start();
        let graph = robot.graph();
        let rosmon = Run::with_flags(&robot, scenario, &["--enforce"]);
        let [talker, listener, spy] =
            ["/talker", "/listener", "/spy"].map(|it| Puppet::start(&graph, library, it));
        talker.link("String", "/chatter", &[&listener]);
        spy.order("subscribe String /chatter");
        assert!(
            refusal(&rosmon, process(&spy.process))["message"]
                .as_str()
                .unwrap()
                .contains("may not subscribe to /chatter")
        );
        talker.say(&["secret"], &listener);
        talker.link("String", "/open", &[&spy]);
        assert_eq!(spy.got("/chatter").len(), 0);

        let [server, operator, stranger] = ["/server", "/operator", "/stranger"]
            .map(|it| Puppet::for_services(&graph, library, it));
        ["serve /arm", "serve /other"]
            .iter()
            .for_each(|it| server.order(it));
        for (client, call) in [
            (&stranger, "/arm once ok 1"),
            (&operator, "/arm once ok 2"),
            (&operator, "/arm kept ok 3"),
            (&stranger, "/other once ok 4"),
        ] {
            client.order(&format!("call {call} 5000 0"));
        }
        refusal(&rosmon, process(&stranger.process));
        server
            .process
            .await_text(Stream::Stdout, "served 4")
            .unwrap();
        assert_eq!(
            (
                server.reported("served "),
                stranger.reported("failure").len()
            ),
            (["2", "3", "4"].map(String::from).into(), 1)
        );
    }
}

#[test]
fn a_cut_keeps_the_sender_out_until_it_is_released() {
    let scenario = r#"
        Source: topic: cmd_vel
        Property: ltl calm: [] cmd_vel.data != "wild"
        @violation: cut"#;
    let robot = Robot::start();
    let graph = robot.graph();
    let rosmon = Run::with_flags(&robot, scenario, &["--enforce"]);
    let (base, planner) = (base(&graph, Library::Roscpp), planner(&graph));
    let joystick = Puppet::start(&graph, Library::Rospy, "/joystick");
    [&planner, &joystick].iter().for_each(|it| drive(it, 0));

    joystick.order("say /cmd_vel wild");
    let alert = refusal(&rosmon, process(&joystick.process));
    assert!(
        alert["message"]
            .as_str()
            .unwrap()
            .contains("calm has cut it off, until `rosmon release /joystick`")
    );
    joystick.order("say /cmd_vel wilder");
    drop(joystick);
    let joystick = Puppet::start(&graph, Library::Roscpp, "/joystick");
    joystick.order("advertise String /cmd_vel latched");
    joystick.order("say /cmd_vel sorry");
    planner.order("say /cmd_vel steady");
    std::thread::sleep(std::time::Duration::from_millis(500));
    base.hears("/cmd_vel", &["wild", "steady"]);

    assert_eq!(robot.give("release").unwrap(), "released /joystick");
    base.hears("/cmd_vel", &["wild", "steady", "sorry"]);
    assert_eq!(rosmon.await_record("released")["node"], "/joystick");
}

#[test]
fn a_reload_lets_a_refused_node_in_and_cuts_one_that_is_no_longer_listed() {
    let robot = Robot::start();
    let graph = robot.graph();
    let mut rosmon = Run::with_flags(&robot, GATE, &["--enforce"]);
    let (base, planner) = (base(&graph, Library::Roscpp), planner(&graph));
    drive(&planner, 0);
    let joystick = Puppet::start(&graph, Library::Roscpp, "/joystick");
    joystick.order("advertise String /cmd_vel latched");
    joystick.order("say /cmd_vel left");
    refusal(&rosmon, process(&joystick.process));

    fs::write(
        robot.host.home().join("test.rosmon"),
        r#"Gate: topic: /cmd_vel publish: node "/joystick""#,
    )
    .unwrap();
    rosmon.signal(Signal::HUP);
    refusal(&rosmon, process(&planner.process));
    base.hears("/cmd_vel", &["left"]);
}

#[test]
fn it_stands_open_once_rosmon_is_frozen_or_killed_and_shuts_again_after_a_freeze() {
    for signal in [Signal::STOP, Signal::KILL] {
        let robot = Robot::start();
        let graph = robot.graph();
        let mut rosmon = Run::with_flags(&robot, GATE, &["--enforce"]);
        let (base, planner) = (base(&graph, Library::Roscpp), planner(&graph));
        let stranger = Puppet::start(&graph, Library::Roscpp, "/stranger");
        drive(&planner, 100);
        planner
            .process
            .tell(&format!("publish /cmd_vel {COMMANDS} 20 numbered"))
            .unwrap();
        base.await_messages("/cmd_vel", 200);

        rosmon.signal(signal);
        base.await_messages("/cmd_vel", 100 + COMMANDS);
        planner
            .process
            .await_lines(Stream::Stdout, 100 + COMMANDS, |it| it.starts_with("sent "))
            .unwrap();
        base.hears_all("/cmd_vel", &planner);
        stranger.order("advertise String /cmd_vel latched");
        stranger.order("say /cmd_vel free");
        base.await_messages("/cmd_vel", 101 + COMMANDS);

        if signal == Signal::STOP {
            rosmon.signal(Signal::CONT);
            rosmon.await_blind("the gate stood open");
            refusal(&rosmon, process(&stranger.process));
        }
    }
}

#[test]
fn it_works_over_ipv6_and_on_an_interface_that_comes_later() {
    let (robot, laptop) = (Robot::without_master(), Host::boot("laptop").unwrap());
    let rosmon = Run::with_flags(
        &robot,
        r#"Gate: topic: /cmd_vel publish: node "/planner" address "fd00::/64""#,
        &["--enforce", "--master", "http://[fd00::1]:11311"],
    );
    robot.host.cable("10.8.0.1", &laptop, "10.8.0.2").unwrap();
    robot
        .host
        .shell("ip address add fd00::1/64 dev to-laptop nodad")
        .unwrap();
    laptop
        .shell("ip address add fd00::2/64 dev to-robot nodad")
        .unwrap();
    let [here, there] = [(&robot.host, "fd00::1"), (&laptop, "fd00::2")].map(|(host, address)| {
        let hosts = "echo fd00::1 six >> /etc/hosts; echo fd00::2 seven >> /etc/hosts";
        host.shell(hosts).unwrap();
        let name = if address == "fd00::1" { "six" } else { "seven" };
        Robot::graph_at(host, address, "six")
            .without("ROS_IP")
            .with("ROS_HOSTNAME", name)
            .with("ROS_IPV6", "on")
    });
    let _master = here.start_master().unwrap();
    let (base, planner) = (base(&here, Library::Roscpp), planner(&there));
    std::thread::sleep(std::time::Duration::from_millis(1500));

    drive(&planner, 100);
    let _stranger = intrude(&there, Library::Roscpp, "/stranger");
    assert!(
        refusal(&rosmon, ("/peer", "fd00::2".into()))["message"]
            .as_str()
            .unwrap()
            .ends_with("The link was refused")
    );
    base.hears_all("/cmd_vel", &planner);
}
