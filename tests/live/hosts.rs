//! A master on another host, and a master that is restarted.

pub mod watch;

use rosmon_bed::{Graph, Host, Process, Signal, Stream};

use self::watch::Watch;
use crate::rig::{Attach, Library, POLITE, Puppet, Robot, Run};

const MASTER: [&str; 2] = ["--master", "http://10.0.1.254:11311"];

const THREE_WAYS: &str = r#"
Source:
    topic: outward
    topic: inward
    topic: afar
Var:
    told: outward.data
    heard: inward.data
    rumour: afar.data
Property:
    ltl outgoing: [] told != "rude"
    ltl incoming: [] heard != "rude"
    ltl distant: [] rumour != "rude"
"#;

/// The robot and a laptop, each cabled to a base station that has the master.
struct Site {
    robot: Robot,
    base: Host,
    laptop: Host,
}

impl Site {
    fn build() -> Self {
        let robot = Robot::without_master();
        let [base, laptop] = ["base", "laptop"].map(|name| Host::boot(name).unwrap());
        base.shell("echo 1 > /proc/sys/net/ipv4/ip_forward")
            .unwrap();
        for (host, network) in [(&robot.host, "10.0.1"), (&laptop, "10.0.2")] {
            let (address, gateway) = (format!("{network}.1"), format!("{network}.254"));
            host.cable(&address, &base, &gateway).unwrap();
            host.shell(&format!("ip route add default via {gateway}"))
                .unwrap();
        }
        Self {
            robot,
            base,
            laptop,
        }
    }

    /// The robot's, the base's and the laptop's.
    fn graphs(&self) -> [Graph<'_>; 3] {
        [
            (&self.robot.host, "10.0.1.1"),
            (&self.base, "10.0.1.254"),
            (&self.laptop, "10.0.2.1"),
        ]
        .map(|(host, address)| Robot::graph_at(host, address, "10.0.1.254"))
    }
}

fn say(talker: &Puppet, topic: &str, words: &[&str], listener: &Puppet) {
    for word in words {
        talker.order(&format!("say {topic} {word}"));
    }
    listener.hears_all(topic, talker);
}

fn links_that_touch_this_host_are_checked(attach: Attach) {
    let site = Site::build();
    let [here, at_base, on_laptop] = site.graphs();
    let _master = at_base.start_master().unwrap();
    let (rosmon, (near, station, far)) = attach.order(
        || Run::with_flags(&site.robot, THREE_WAYS, &MASTER),
        || {
            let near = Puppet::start(&here, Library::Roscpp, "/near");
            let station = Puppet::start(&at_base, Library::Roscpp, "/station");
            let far = Puppet::start(&on_laptop, Library::Rospy, "/far");
            near.link("String", "/outward", &[&far]);
            far.link("String", "/inward", &[&near]);
            station.link("String", "/afar", &[&far]);
            (near, station, far)
        },
    );

    say(&near, "/outward", &["hello", "rude", "sorry"], &far);
    say(&far, "/inward", &["hi", "rude"], &near);
    say(&station, "/afar", &["rude"], &far);

    rosmon.await_blind("other hosts");

    let report = rosmon.stop();
    report.assert_checked("outgoing", 3, 1);
    report.assert_checked("incoming", 2, 1);
    assert_eq!(report.tally("distant").status, "blind");
    let limit = "only this host's calls are seen";
    report.process.await_text(Stream::Stderr, limit).unwrap();
    assert_eq!(report.alarms(), ["outgoing", "incoming"]);
    let alerts = report.records("violation");
    assert_eq!([&alerts[0]["node"], &alerts[1]["node"]], ["/near", "/far"]);
}

#[test]
fn with_a_remote_master_nodes_that_start_later_are_checked() {
    links_that_touch_this_host_are_checked(Attach::Early);
}

#[test]
fn with_a_remote_master_nodes_that_ran_already_are_checked() {
    links_that_touch_this_host_are_checked(Attach::Late);
}

#[test]
fn with_a_remote_master_a_rule_on_messages_can_be_ok_and_the_limit_is_stated() {
    let site = Site::build();
    let [here, at_base, on_laptop] = site.graphs();
    let _master = at_base.start_master().unwrap();
    let rosmon = Run::with_flags(&site.robot, POLITE, &MASTER);
    let events = Watch::start(site.robot.rosmon(), &MASTER);
    let talker = Puppet::start(&on_laptop, Library::Roscpp, "/talker");
    let listener = Puppet::start(&here, Library::Roscpp, "/listener");
    talker.link("String", "/chatter", &[&listener]);

    talker.say(&["hello", "again"], &listener);

    let statement = events.0.await_text(Stream::Stderr, "on another host");
    assert!(statement.unwrap().contains("10.0.1.254:11311"));
    let register = events.await_event("/listener", "register");
    assert_eq!(register["pid"], listener.process.id());
    let report = rosmon.stop();
    report.assert_checked("polite", 2, 0);
    assert_eq!(report.alarms(), [""; 0]);
}

#[test]
fn with_a_remote_master_a_topic_that_only_other_hosts_subscribe_to_ends_blind() {
    let site = Site::build();
    let [here, at_base, on_laptop] = site.graphs();
    let _master = at_base.start_master().unwrap();
    let talker = Puppet::start(&here, Library::Roscpp, "/talker");
    let listener = Puppet::start(&on_laptop, Library::Roscpp, "/listener");
    talker.link("String", "/chatter", &[&listener]);
    let rosmon = Run::with_flags(&site.robot, POLITE, &MASTER);

    talker.say(&["hello", "again"], &listener);

    let report = rosmon.stop();
    let polite = report.tally("polite");
    assert_eq!((polite.status.as_str(), polite.steps), ("blind", 2));
    let fix = "subscribe to it from this host";
    report.process.await_text(Stream::Stderr, fix).unwrap();
    assert_eq!(report.alarms(), [""; 0]);
}

#[test]
fn with_a_remote_master_an_exit_on_another_host_is_told_from_a_crash() {
    let site = Site::build();
    let [here, at_base, on_laptop] = site.graphs();
    let _master = at_base.start_master().unwrap();
    let listener = Puppet::start(&here, Library::Roscpp, "/listener");
    listener.order("subscribe String /chatter");
    let events = Watch::start(
        site.robot.rosmon(),
        &[MASTER[0], MASTER[1], "--topic=/chatter"],
    );
    // Each leaves just after the poll that tells of it, so the next poll is far off.
    for (name, reason) in [("/tidy", "shutdown"), ("/killed", "crashed")] {
        let mut talker = Puppet::start(&on_laptop, Library::Roscpp, name);
        talker.order("advertise String /chatter plain");
        talker.order("await-subscribers /chatter 1");
        events.await_event(name, "register");

        if reason == "shutdown" {
            talker.exit_cleanly();
        }
        drop(talker);

        assert_eq!(events.await_event(name, "unregister")["reason"], reason);
    }
}

/// `here` is rosmon's host, `there` the master's.
fn a_restart_is_survived(
    robot: &Robot,
    here: &Graph,
    there: &Graph,
    flags: &[&str],
    attach: Attach,
) {
    let master = there.start_master().unwrap();
    let ((rosmon, mut events), (talker, mut listener)) = attach.order(
        || {
            let events = Watch::start(robot.rosmon(), flags);
            let guarded = [flags, &["--guards"]].concat();
            (Run::with_flags(robot, POLITE, &guarded), events)
        },
        || {
            let talker = Puppet::start(here, Library::Roscpp, "/talker");
            let listener = Puppet::start(here, Library::Rospy, "/listener");
            talker.link("String", "/chatter", &[&listener]);
            (talker, listener)
        },
    );
    talker.say(&["before"], &listener);

    drop(master);
    talker.say(&["meanwhile"], &listener);
    let _master = there.start_master().unwrap();
    let new_talker = Puppet::start(there, Library::Roscpp, "/new_talker");
    let new_listener = Puppet::start(here, Library::Roscpp, "/new_listener");
    new_talker.link("String", "/chatter", &[&new_listener]);

    events.await_event("/master", "master_restart");
    events.0.await_text(Stream::Stderr, "restart").unwrap();
    events.await_event("/new_listener", "register");
    talker.say(&["after"], &listener);
    new_talker.say(&["new", "rude"], &new_listener);
    assert_eq!(events.nodes("unregister"), [""; 0], "the old nodes live on");
    // The new master has never heard of it, which makes its exit no crash.
    listener.exit_cleanly();
    let left = events.await_event("/listener", "unregister");
    assert_eq!(left["reason"], "shutdown");

    events.stop();
    assert_eq!(events.nodes("master_restart"), ["/master"]);
    let report = rosmon.stop();
    report.assert_checked("polite", 5, 1);
    assert_eq!(report.alarms(), ["polite"]);
}

#[test]
fn a_master_restart_is_survived_and_reported() {
    for attach in [Attach::Early, Attach::Late] {
        let robot = Robot::without_master();
        a_restart_is_survived(&robot, &robot.graph(), &robot.graph(), &[], attach);
    }
}

#[test]
fn a_remote_masters_restart_is_survived_and_reported() {
    let site = Site::build();
    let [here, at_base, _] = site.graphs();
    a_restart_is_survived(&site.robot, &here, &at_base, &MASTER, Attach::Late);
}

#[test]
fn an_exit_before_a_remote_masters_restart_is_known_is_no_crash() {
    let site = Site::build();
    let [here, at_base, _] = site.graphs();
    let master = at_base.start_master().unwrap();
    let mut node = Puppet::start(&here, Library::Rospy, "/orphan");
    let mut events = Watch::start(site.robot.rosmon(), &MASTER);

    // So that no poll comes between the restart and the exit.
    events.0.signal(Signal::STOP).unwrap();
    drop(master);
    let _master = at_base.start_master().unwrap();
    node.exit_cleanly();
    events.0.signal(Signal::CONT).unwrap();

    let left = events.await_event("/orphan", "unregister");
    assert_eq!(left["reason"], "shutdown");
}

#[test]
fn a_remote_node_whose_api_outlives_its_links_by_a_moment_has_crashed() {
    let site = Site::build();
    let here = Robot::graph_at(&site.robot.host, "10.0.1.1", "10.0.1.1");
    let there = Robot::graph_at(&site.base, "10.0.1.254", "10.0.1.1");
    let _master = here.start_master().unwrap();
    let events = Watch::start(site.robot.rosmon(), &[]);
    let listener = Puppet::start(&here, Library::Roscpp, "/listener");
    listener.order("subscribe String /chatter");
    let mut program = there.program("tests/nodes/slow_death.py").unwrap();
    let node = Process::start("slow_death", &mut program).unwrap();
    events.await_event("/listener", "connect");

    node.tell("die").unwrap();

    let left = events.await_event("/slow_death", "unregister");
    assert_eq!(left["reason"], "crashed");
}
