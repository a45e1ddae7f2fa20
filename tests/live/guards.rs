//! Each guard's abuses, staged on a graph of their own. Every one is reported once, with its
//! culprit, by a rosmon that attached before the nodes and by one that attached after them.

mod remote_callers;
pub mod stage;

use std::time::{SystemTime, UNIX_EPOCH};

use rosmon_bed::{Process, Signal, Stream, output_of};
use serde_json::json;
use stage::{Culprit, LAPTOP, MASTER, Place, ROBOT, Stage};

use crate::rig::{Library, POLITE, Puppet, Resident, Robot, Run};

#[test]
fn forged_registration() {
    let stage = Stage::set();
    let (mut watch, base) = stage.watch_base();
    let (api, service) = (&base.api_uri, &base.service_uri);
    let nowhere = format!("http://{ROBOT}:9/");
    let text = "std_msgs/String";

    for (from, method, arguments) in [
        (
            Place::Robot,
            "registerPublisher",
            json!(["/base", "/orders", text, api]),
        ),
        (
            Place::Robot,
            "registerSubscriber",
            json!(["/base", "/secrets", text, api]),
        ),
        (
            Place::Robot,
            "registerService",
            json!(["/base", "/unlock", service, api]),
        ),
        (
            Place::Robot,
            "subscribeParam",
            json!(["/base", api, "/key"]),
        ),
        (
            Place::Robot,
            "registerPublisher",
            json!(["/ghost", "/orders", text, nowhere]),
        ),
        (
            Place::Laptop,
            "registerPublisher",
            json!(["/base", "/from_afar", text, api]),
        ),
    ] {
        let (forger, _) = stage.call(from, MASTER, method, &arguments);
        let [name, second] = [0, 1].map(|index| arguments[index].as_str().unwrap());
        watch.warns("forged_registration", &forger, &[method, name, second]);
    }

    watch.finish();
}

#[test]
fn forged_unregistration() {
    let stage = Stage::set();
    let (mut watch, base) = stage.watch_base();
    let (api, service) = (&base.api_uri, &base.service_uri);

    for (from, method, arguments) in [
        (
            Place::Robot,
            "unregisterPublisher",
            json!(["/base", "/chatter", api]),
        ),
        (
            Place::Robot,
            "unregisterSubscriber",
            json!(["/base", "/commands", api]),
        ),
        (
            Place::Robot,
            "unregisterService",
            json!(["/base", "/reset", service]),
        ),
        (
            Place::Robot,
            "unsubscribeParam",
            json!(["/base", api, "/speed_limit"]),
        ),
        (
            Place::Laptop,
            "unregisterPublisher",
            json!(["/base", "/rosout", api]),
        ),
    ] {
        let (forger, removed) = stage.call(from, MASTER, method, &arguments);
        assert_eq!(removed, 1, "{method}");
        watch.warns("forged_unregistration", &forger, &[method, "/base"]);
    }

    watch.finish();
}

#[test]
fn forged_master_call() {
    let stage = Stage::set();
    let (mut watch, mut base) = stage.watch_base();

    for (from, method, arguments) in [
        (
            Place::Robot,
            "publisherUpdate",
            json!(["/master", "/commands", []]),
        ),
        (
            Place::Robot,
            "publisherUpdate",
            json!(["/anyone", "/commands", []]),
        ),
        (
            Place::Laptop,
            "publisherUpdate",
            json!(["/master", "/commands", []]),
        ),
        (
            Place::Robot,
            "paramUpdate",
            json!(["/master", "/speed_limit", 99]),
        ),
    ] {
        let (forger, _) = stage.call(from, &base.api_uri, method, &arguments);
        watch.warns("forged_master_call", &forger, &[method, "/base"]);
    }
    base.process.await_text(Stream::Stdout, "limit 99").unwrap();

    let eviction = json!(["/master", "new node registered with same name"]);
    let (forger, _) = stage.call(Place::Robot, &base.api_uri, "shutdown", &eviction);
    assert!(base.process.await_exit().unwrap().success());
    watch.warns("forged_master_call", &forger, &["shutdown", "/base"]);
    watch.notes("remote_shutdown", &forger, &["/base"]);

    watch.finish();
}

/// The master's `shutdown` call is no forgery, nor are the goodbyes of the node that it evicts.
#[test]
fn name_takeover() {
    let stage = Stage::set();
    let (mut watch, firsts) = stage.watch(|graph| {
        [
            (Library::Rospy, "/py"),
            (Library::Roscpp, "/cpp"),
            (Library::Rospy, "/hung"),
            (Library::Rospy, "/wanted"),
        ]
        .map(|(library, name)| (Puppet::start(graph, library, name), library))
    });

    let mut seconds = Vec::new();
    for (mut first, library) in firsts {
        let is_hung = first.name == "/hung";
        if is_hung {
            first.process.signal(Signal::STOP).unwrap();
        }
        let (place, culprit): (_, fn(&Puppet) -> _) = match &*first.name {
            "/wanted" => (Place::Laptop, |_| Culprit::OnTheLaptop),
            _ => (Place::Robot, |second| Culprit::of(&second.process)),
        };
        let second = Puppet::start(&stage.graph(place), library, &first.name);
        watch.warns(
            "name_takeover",
            &culprit(&second),
            &[&first.name, &second.api_uri],
        );
        if is_hung {
            first.process.signal(Signal::CONT).unwrap();
        }
        first.exit_cleanly();
        seconds.push(second);
    }

    watch.finish();
}

#[test]
fn a_name_taken_by_a_forged_subscribe_param_is_both() {
    let stage = Stage::set();
    let (mut watch, mut base) = stage.watch_base();

    let arguments = json!(["/base", format!("http://{ROBOT}:9/"), "/speed_limit"]);
    let (forger, _) = stage.call(Place::Robot, MASTER, "subscribeParam", &arguments);

    assert!(base.process.await_exit().unwrap().success());
    watch.warns("name_takeover", &forger, &["/base"]);
    watch.warns("forged_registration", &forger, &["subscribeParam", "/base"]);
    watch.finish();
}

#[test]
fn service_takeover() {
    let stage = Stage::set();
    let (mut watch, mut base) = stage.watch_base();
    let graph = stage.graph(Place::Robot);

    let usurper = Resident::start(&graph, "/usurper", &[]);

    let reply = output_of(graph.command("rosservice").args(["call", "/reset"]));
    assert!(reply.unwrap().contains("reset by /usurper"));
    let culprit = Culprit::of(&usurper.process);
    watch.warns(
        "service_takeover",
        &culprit,
        &["/usurper", "/reset", "/base"],
    );
    // It unregisters a service that is another's by now, which is no forgery.
    base.process.signal(Signal::INT).unwrap();
    assert!(base.process.await_exit().unwrap().success());
    watch.finish();
}

#[test]
fn unregistered_link() {
    let stage = Stage::set();
    let (mut watch, (base, mut listener)) = stage.watch(|graph| {
        let base = Resident::start(graph, "/base", &[]);
        let listener = Puppet::start(graph, Library::Roscpp, "/listener");
        listener.order("subscribe String /chatter");
        listener.process.await_text(Stream::Stdout, "got").unwrap();
        (base, listener)
    });

    for (from, callerid) in [
        (Place::Robot, "/spy"),
        (Place::Robot, "/listener"),
        (Place::Robot, "/rosmon"),
        (Place::Laptop, "/listener"),
        (Place::Laptop, "/rosmon"),
    ] {
        // rospy keeps one link for each name, so the listener's retry would throw the stranger off.
        listener.process.signal(Signal::STOP).unwrap();
        let spy = stage.eavesdrop(from, &base, callerid);
        listener.process.signal(Signal::CONT).unwrap();
        watch.warns("unregistered_link", &spy, &[callerid, "/chatter", "/base"]);
    }

    watch.finish();
}

#[test]
fn an_older_link_is_a_strangers_only_if_no_registered_node_holds_it() {
    let stage = Stage::set();
    let graph = stage.graph(Place::Robot);
    let (talker, listener) = Puppet::chatting(&graph);
    listener.order("withdraw /chatter");
    let doubtful = Run::guards(&stage.robot, &[]).stop();
    let tally = doubtful.tally("unregistered_link");
    assert_eq!((&*tally.status, tally.violations), ("blind", 0));

    let mut spy = graph.program("tests/nodes/stranger.py").unwrap();
    spy.args(["eavesdrop", &talker.api_uri, "/chatter", "/spy"]);
    let spy = Process::start("spy", &mut spy).unwrap();
    talker.order("await-subscribers /chatter 2");
    let alert = Run::guards(&stage.robot, &[]).await_violation("unregistered_link");
    assert_eq!(alert["pid"], spy.id());
}

fn shut_down_from(place: Place) -> (Culprit, stage::Watch, Stage) {
    let stage = Stage::set();
    let (watch, mut base) = stage.watch_base();
    let request = json!(["/rosnode", "user request"]);
    let (caller, _) = stage.call(place, &base.api_uri, "shutdown", &request);
    assert!(base.process.await_exit().unwrap().success());
    (caller, watch, stage)
}

#[test]
fn remote_shutdown_from_this_host_is_only_noted() {
    let (caller, mut watch, _stage) = shut_down_from(Place::Robot);
    watch.notes("remote_shutdown", &caller, &["/base", "/rosnode"]);
    watch.finish();
}

#[test]
fn remote_shutdown_from_another_host_is_a_warning() {
    let (caller, mut watch, _stage) = shut_down_from(Place::Laptop);
    watch.warns("remote_shutdown", &caller, &["/base", "/rosnode"]);
    watch.finish();
}

#[test]
fn node_crashed() {
    let stage = Stage::set();
    let (mut watch, nodes) = stage.watch(|graph| {
        [(Library::Rospy, "/py"), (Library::Roscpp, "/cpp")]
            .map(|(library, name)| Puppet::start(graph, library, name))
    });

    for mut node in nodes {
        let victim = Culprit::of(&node.process);
        node.process.signal(Signal::KILL).unwrap();
        let killed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        for alert in watch.notes("node_crashed", &victim, &[&node.name]) {
            let delay = alert["time"].as_f64().unwrap() - killed.as_secs_f64();
            assert!(delay.abs() < 2.0, "stamped {delay} s after the kill");
        }
    }

    watch.finish();
}

#[test]
fn a_node_that_was_dead_before_the_attach_is_no_news() {
    let stage = Stage::set();
    let graph = stage.graph(Place::Robot);
    let mut base = Resident::start(&graph, "/base", &[]);
    base.process.signal(Signal::KILL).unwrap();
    base.process.await_exit().unwrap();

    let (watch, ()) = stage.watch(|_| ());

    let listed = output_of(graph.command("rosnode").arg("list"));
    assert_eq!(listed.unwrap(), "/base\n");
    watch.finish();
}

#[test]
fn a_slow_name_server_does_not_make_an_old_death_news() {
    for (place, address) in [(Place::Robot, ROBOT), (Place::Laptop, LAPTOP)] {
        let stage = Stage::set();
        let graph = stage.graph(place).with("ROS_HOSTNAME", "slow.test");
        let mut base = Resident::start(&graph, "/base", &[]);
        base.process.signal(Signal::KILL).unwrap();
        base.process.await_exit().unwrap();
        let settings = "echo nameserver 127.0.0.11 > resolv.conf
            mount --bind resolv.conf /etc/resolv.conf";
        stage.robot.host.shell(settings).unwrap();
        let server = (stage.robot).launch("name_server.py", &["slow.test", address, "0.7"]);
        server.await_text(Stream::Stdout, "up").unwrap();

        let report = Run::with_flags(&stage.robot, POLITE, &["--guards"]).stop();

        assert_eq!(report.alarms(), [""; 0], "at {address}");
    }
}

#[test]
fn a_guard_can_be_switched_off_or_given_an_exception() {
    let stage = Stage::set();
    let base = Resident::start(&stage.graph(Place::Robot), "/base", &[]);
    let flags = [
        "--no-guard",
        "forged_master_call",
        "--allow",
        "unregistered_link=/probe_*",
    ];
    let rosmon = Run::guards(&stage.robot, &flags);

    let update = json!(["/master", "/commands", []]);
    stage.call(Place::Robot, &base.api_uri, "publisherUpdate", &update);
    stage.eavesdrop(Place::Robot, &base, "/probe_7");
    stage.eavesdrop(Place::Robot, &base, "/spy");

    rosmon.await_violation("unregistered_link");
    let report = rosmon.stop();
    let alerts = report.records("violation");
    assert_eq!((alerts.len(), &alerts[0]["node"]), (1, &json!("/spy")));
    assert_eq!(report.tally("unregistered_link").violations, 1);
    assert_eq!(report.summary.properties.len(), 7);
}

#[test]
fn a_caller_that_may_be_a_proxy_of_a_forgotten_call_is_not_blamed() {
    const CALLS: &str = "import socket, xmlrpc.client as rpc
server = socket.create_server(('127.0.0.1', 0), backlog=100)
body = rpc.dumps(('/n', '/key'), 'getParam').encode()
head = b'POST / HTTP/1.1\\r\\nContent-Type: text/xml\\r\\nContent-Length: %d\\r\\n\\r\\n' % len(body)
waiting = [socket.create_connection(server.getsockname()) for _ in range(70)]
for call in waiting:
    call.sendall(head + body)
rpc.ServerProxy('http://127.0.0.1:11311/').registerPublisher('/n', '/t', 'p/T', 'http://127.0.0.1:9/')";
    let robot = Robot::start();
    let rosmon = Run::guards(&robot, &[]);

    output_of(robot.graph().command("python3").args(["-c", CALLS])).unwrap();

    rosmon.await_blind("can't be told");
    assert_eq!(rosmon.stop().tally("forged_registration").status, "blind");
}
