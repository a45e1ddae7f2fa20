//! Calls and replies, against what real clients and servers say that they did.

pub mod cast;
mod definitions;
mod rules;

use rosmon_bed::{Signal, Stream, output_of};
use serde_json::{Value, json};

use self::cast::{Calls, Party};
use crate::rig::{Attach, Library, Puppet, Robot};

fn every_call_is_told(attach: Attach, of_client: Library, of_server: Library) {
    let robot = Robot::start();
    let (rosmon, (client, server)) = attach.order(
        || Calls::start(&robot, &["--service", "/calibrate"]),
        || Party::pair(&robot, of_client, of_server),
    );
    let mut orders = Vec::new();
    for mode in ["once", "kept"] {
        for deed in ["ok", "fail", "slow", "raise", "ok"] {
            orders.push((mode, deed, if deed == "slow" { 40_000 } else { 0 }));
        }
    }
    for (number, (mode, deed, bulk)) in orders.iter().enumerate() {
        client.order(&format!(
            "call /calibrate {mode} {deed} {number} {bulk} {bulk}"
        ));
    }

    let log = rosmon.stop();
    assert_eq!(log.complaints, [""; 0]);
    assert_eq!(log.kinds(), ["call", "reply"].repeat(orders.len()));
    assert_eq!(server.said("served").len(), orders.len());
    let mut answers = client.said("answer").into_iter();
    for (number, (pair, (mode, deed, bulk))) in log.lines.chunks(2).zip(orders).enumerate() {
        let [call, reply] = [0, 1].map(|index| &pair[index]["node_event"]);
        let [request, response] = [0, 1].map(|index| &pair[index]["message"]["/calibrate"]);
        let succeeds = matches!(deed, "ok" | "slow");
        assert_has(
            call,
            json!({"node": "/client", "service": "/calibrate", "server": "/server",
                "persistent": mode == "kept", "peer": "127.0.0.1", "pid": client.0.id()}),
        );
        assert_has(
            &request["camera_info"],
            json!({"distortion_model": deed, "width": number, "D": vec![0.5; bulk], "binning_x": number}),
        );
        assert_has(
            reply,
            json!({"node": "/server", "service": "/calibrate", "client": "/client",
                "persistent": mode == "kept", "success": succeeds, "pid": server.0.id()}),
        );
        let seconds = |value: &Value| value.as_f64().unwrap();
        let duration = seconds(&reply["duration"]);
        assert!((seconds(&pair[1]["time"]) - seconds(&pair[0]["time"]) - duration).abs() < 1e-5);
        assert!(deed != "slow" || duration >= 0.2, "{duration}");
        if succeeds {
            let text = answers.next().unwrap() + &".".repeat(bulk);
            assert_eq!(*response, json!({"success": true, "status_message": text}));
            assert_eq!(reply.get("error"), None);
            continue;
        }
        let error = match (of_server, deed) {
            (Library::Roscpp, "fail") => String::new(),
            (Library::Roscpp, _) => format!("no calibration {number}"),
            (_, "fail") => "service cannot process request: service handler returned None".into(),
            _ => format!("error processing request: no calibration {number}"),
        };
        assert_eq!((&reply["error"], response), (&json!(error), &Value::Null));
    }
}

#[track_caller]
fn assert_has(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&object[key], value, "{key}");
    }
}

#[test]
fn rospy_calls_rospy() {
    every_call_is_told(Attach::Early, Library::Rospy, Library::Rospy);
}

#[test]
fn rospy_calls_roscpp() {
    every_call_is_told(Attach::Late, Library::Rospy, Library::Roscpp);
}

#[test]
fn roscpp_calls_rospy() {
    every_call_is_told(Attach::Late, Library::Roscpp, Library::Rospy);
}

#[test]
fn roscpp_calls_roscpp() {
    every_call_is_told(Attach::Early, Library::Roscpp, Library::Roscpp);
}

#[test]
fn probes_and_refused_handshakes_are_no_calls_but_a_nodes_call_to_itself_is() {
    let robot = Robot::start();
    let rosmon = Calls::start(&robot, &[]);
    let parties = [(Library::Roscpp, "cpp"), (Library::Rospy, "py")]
        .map(|(library, name)| (Party::start(&robot.graph(), library, name), name));
    let rosservice = |arguments: &[&str]| {
        output_of(robot.graph().command("rosservice").args(arguments)).unwrap()
    };
    for (server, name) in &parties {
        server.order(&format!("serve /{name}"));
        for (client, _) in &parties {
            client.order(&format!("probe /{name}"));
            client.order(&format!("miscall /{name}"));
        }
        assert!(rosservice(&["info", &format!("/{name}")]).contains("SetCameraInfo"));
        server.order(&format!("call /{name} once ok 7 0 0"));
    }
    assert!(rosservice(&["list"]).contains("/py\n"));
    rosservice(&["call", "/cpp/get_loggers"]);

    let log = rosmon.stop();
    assert_eq!(log.complaints, [""; 0]);
    assert_eq!(log.kinds(), ["call", "reply"].repeat(3));
    let services = [
        "/cpp",
        "/cpp",
        "/py",
        "/py",
        "/cpp/get_loggers",
        "/cpp/get_loggers",
    ];
    assert_eq!(log.column("service"), services);
    assert_eq!(log.column("node")[..4], services[..4]);
    for (party, _) in &parties {
        assert_eq!(
            (party.said("failure").len(), party.said("served")),
            (2, vec!["7".into()])
        );
    }
}

#[test]
fn a_server_that_dies_in_mid_call_gives_no_reply() {
    for (library, mode) in [(Library::Roscpp, "once"), (Library::Rospy, "kept")] {
        let robot = Robot::start();
        let rosmon = Calls::start(&robot, &["--service", "*"]);
        let (client, mut server) = Party::pair(&robot, Library::Rospy, library);
        client
            .0
            .tell(&format!("call /calibrate {mode} hang 1 0 0"))
            .unwrap();
        server.0.await_text(Stream::Stdout, "served 1").unwrap();
        server.0.signal(Signal::KILL).unwrap();
        client.0.await_text(Stream::Stdout, "failure").unwrap();

        let log = rosmon.stop();
        assert_eq!((log.kinds(), log.complaints.len()), (vec!["call"], 0));
    }
}

#[test]
fn a_request_sent_along_with_a_probes_header_is_a_call_and_a_wild_length_is_a_gap() {
    let robot = Robot::start();
    let rosmon = Calls::start(&robot, &["--service", "/calibrate"]);
    let (client, _server) = Party::pair(&robot, Library::Rospy, Library::Roscpp);
    let blank_request = [&297_u32.to_le_bytes()[..], &[0; 297]].concat();
    let digits: String = blank_request
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    client.order(&format!("blurt /calibrate {digits}"));
    client.order("blurt /calibrate ffffffff");
    client.order("call /calibrate once ok 1 0 0");

    let mut log = rosmon.stop();
    assert_eq!(log.kinds(), ["call", "reply"].repeat(2));
    assert_eq!(log.column("service"), ["/calibrate"; 4]);
    log.complaints.retain(|line| line.contains("blind"));
    assert_eq!(
        log.complaints,
        [
            "rosmon: blind: calls to /calibrate may go unseen: between /client and /server, \
          a malformed message claims 4294967295 bytes, past ROS's limit of 1000000000"
        ]
    );
}

#[test]
fn a_persistent_connection_is_followed_again_after_the_ring_overflows() {
    let robot = Robot::start();
    let flags = ["--service", "/calibrate", "--ring-size", "16"];
    let mut rosmon = Calls::start(&robot, &flags);
    let (client, _server) = Party::pair(&robot, Library::Roscpp, Library::Roscpp);
    client.order("call /calibrate kept ok 1 0 0");
    rosmon.0.await_text(Stream::Stdout, "reply").unwrap();

    rosmon.0.signal(Signal::STOP).unwrap();
    client.order("call /calibrate kept ok 2 3000000 0");
    client.order("call /calibrate kept ok 3 0 0");
    rosmon.0.signal(Signal::CONT).unwrap();
    rosmon.0.await_text(Stream::Stderr, "overflowed").unwrap();
    // The first call after the loss shows where the streams stand.
    let is_seen = |line: &String| line.contains(r#""status_message":"4""#);
    while !rosmon.0.lines(Stream::Stdout).iter().any(is_seen) {
        client.order("call /calibrate kept ok 4 0 0");
    }
    client.order("call /calibrate kept ok 5 0 0");

    let log = rosmon.stop();
    let gap = "calls to /calibrate may go unseen: between /client and /server, packets were lost";
    assert!(log.complaints.iter().any(|line| line.ends_with(gap)));
    let [.., call, reply] = &log.lines[..] else {
        panic!("too few events");
    };
    assert_eq!(call["message"]["/calibrate"]["camera_info"]["width"], 5);
    assert_eq!(reply["message"]["/calibrate"]["status_message"], "5");
}

#[test]
fn old_links_of_topics_are_not_taken_for_service_connections() {
    let robot = Robot::start();
    let (talker, listener) = Puppet::chatting(&robot.graph());
    let rosmon = Calls::start(&robot, &[]);
    talker.order("publish /chatter 3 100 numbered");
    listener.hears_all("/chatter", &talker);

    let log = rosmon.stop();
    assert_eq!((log.lines, log.complaints), (vec![], vec![]));
}
