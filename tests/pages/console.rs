//! The console's main paths.

use std::fs;

use rosmon_bed::browser::{Browser, DOWN, ENTER};
use rosmon_bed::crossroads::Drive;
use rosmon_bed::{Graph, Host, Ros, Signal, Stream};
use serde_json::{Value, json};

use crate::replay::{ECHO, HOSTILE, HOSTILE_AS_SHOWN, Replay, lines, send};
use crate::served::{ADDRESS, Served, eventually};

const CROSSROADS: [(&str, &str); 4] = [
    ("#source", "topic: cmd_vel\nnode: car_control, car"),
    ("#var", "speed: cmd_vel.linear.x\nangle: cmd_vel.angular.z"),
    (
        "#event",
        "advertised: car_control.publish\nlistening: car.subscribe\nclosed: car_control.unregister\n\
         sent: car_control.send\nbrisk: speed > 13\nsharp: angle > 50\ntoo_fast: speed > 16",
    ),
    (
        "#property",
        "ltl: [] listening => <*> advertised\nltl: [] sent => (not closed S advertised)\n\
         @violation: System.out.println(\"a closed node is sending\");\n\
         ltl: [] !too_fast\n@violation: print \"too fast: {speed}\"\nltl: [] !(brisk and sharp)",
    ),
];

#[test]
fn the_papers_scenario_is_typed_generated_monitored_and_reset_on_a_live_graph() {
    main_path(Browser::on);
}

#[test]
fn so_it_is_in_firefox() {
    main_path(Browser::firefox_on);
}

fn main_path(start: fn(&Host) -> Browser) {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    let (served, browser) = (Served::live(&host, &[]), start(&host));
    browser.open(&served.link);
    browser.await_text("#state", "Live");

    browser.visit("editor");
    for (field, text) in CROSSROADS {
        browser.type_in(field, text);
    }
    browser.click("#generate");
    browser.await_text("#outcome", "4 properties. What does not fit");
    browser.await_text("#source-mistakes", "the topic /cmd_vel never appeared");
    browser.await_text(".card:last-child .automaton svg", "");
    assert_eq!(browser.texts(".automaton").len(), 4);
    browser.await_text(".trace", "/car subscribe /cmd_vel");
    browser.click("#monitor");
    browser.await_text("#outcome", "Started");

    let _nodes = Drive::PAPER.stage(&graph, |_| ()).unwrap();
    for (property, violations) in [("V1", "0"), ("V2", "5"), ("V3", "13"), ("V4", "4")] {
        let place = format!("#running [data-property={property}] .number");
        eventually(property, || {
            Some(()).filter(|()| {
                browser
                    .texts(&place)
                    .get(1)
                    .is_some_and(|it| it == violations)
            })
        });
    }
    browser.run("scrollTo(0, 0)");
    browser.photograph("console-editor");
    browser.visit("graph");
    browser.await_text("#map .box.node", "/car");
    browser.await_text("#map .box.topic", "/cmd_vel");
    browser.photograph("console-graph");
    browser.visit("overview");
    browser.await_text("#feed", "a closed node is sending");
    browser.await_text("[data-property=V3] .details", "Recovered 1 time");
    browser.photograph("console-overview");
    browser.click("#feed [href='#episode-1']");
    browser.await_text(".episode h2", "V3: too fast: 17.5");
    assert_eq!(browser.texts(".heads b"), ["/car_control", "/car"]);
    assert_eq!(browser.texts(".step.alert .value"), ["17.5"]);
    browser.photograph("console-episode");

    browser.visit("editor");
    browser.type_in("#var", "\nclimb: cmd_vel.linear.");
    browser.await_text(".choices", "cmd_vel.linear.z");
    browser.click("#reset");
    browser.await_text("dialog", "will be discarded");
    browser.press("Reset");
    browser.await_text("#outcome", "no longer checked");
    assert_eq!(browser.texts("textarea"), [""; 4]);
    assert!(served.property("V3").is_null());
    assert_eq!(served.property("node_crashed")["status"], "ok");
    browser.assert_no_complaint();
}

#[test]
fn the_editor_completes_marks_mistakes_saves_and_tells_of_a_lost_connection() {
    let replay = Replay::crossroads();
    let mut served = Served::replaying(&replay, "--scenario-dir .");
    let (browser, home) = (Browser::on(&replay.host), replay.host.home());
    browser.open(&format!("http://{ADDRESS}/#editor"));
    browser.await_text("#login", "needs its token");
    browser.type_in("#token", &format!("{}{ENTER}", served.token));
    browser.await_text("#open", "rules (running)");

    browser.type_in(
        "#source",
        &format!("# 速度\ntopic: cmd{DOWN}{ENTER}\nnode: ca{DOWN}{ENTER}"),
    );
    browser.type_in(
        "#var",
        &format!("turn: cmd_vel.angular.{DOWN}{DOWN}{DOWN}{ENTER}"),
    );
    browser.type_in("#property", "ltl gentle: [] trun < 65");
    assert_eq!(
        browser.texts("#source, #var"),
        [
            "# 速度\ntopic: /cmd_vel\nnode: /car",
            "turn: cmd_vel.angular.z"
        ]
    );
    browser.await_text("#property-mistakes", "did you mean `turn`?");
    assert_eq!(browser.texts("mark"), ["trun"]);
    browser.click("#monitor");
    browser.await_text("#outcome", "1 mistake");
    browser.photograph("console-mistake");
    // The mistake is selected, so typing replaces it.
    browser.type_in("#property", "turn");
    browser.click("#monitor");
    browser.await_text("#running [data-property=gentle]", "recovered");

    browser.click("#save");
    browser.await_text("#outcome", "Saved");
    browser.click("#download");
    let saved = fs::read_to_string(home.join("draft.rosmon")).unwrap();
    assert!(
        saved.ends_with("Property:\n    ltl gentle: [] turn < 65\n"),
        "{saved}"
    );
    let downloaded = || fs::read_to_string(home.join("Downloads/draft.rosmon")).ok();
    eventually("it is downloaded", || {
        downloaded().filter(|it| *it == saved)
    });

    browser.click("#open [value=rules]");
    browser.await_text("#rest", "trace reckless");
    browser.click("#theme");
    browser.click("#mode");
    assert_eq!(
        browser.texts("textarea"),
        [fs::read_to_string(home.join("rules.rosmon")).unwrap()]
    );
    browser.click("#generate");
    browser.await_text("#review", "passed reckless");
    browser.run("scrollTo(0, 0)");
    browser.photograph("console-text");
    browser.assert_no_complaint();

    browser.visit("overview");
    browser.await_text("h1", "of 5 properties");
    served.process.signal(Signal::TERM).unwrap();
    browser.await_text("#lost", "The connection to rosmon is lost");
    browser.await_text("#state", "Not connected");
    browser.photograph("console-lost");
}

/// 50 nodes in a pipeline with 200 topics. The first has a link that can't be seen.
fn large_robot() -> String {
    const STAGES: [&str; 5] = ["driver", "filter", "fusion", "planner", "control"];
    let node = |index: usize| format!("/{}_{}", STAGES[index / 10], index % 10);
    let mut random = fastrand::Rng::with_seed(7);
    let (mut events, mut sends) = (Vec::<Value>::new(), Vec::new());
    for from in 0..50 {
        let peers = [(); 2].map(|()| (from / 10 + 1) * 10 + (from + random.usize(..3)) % 10);
        for (index, port) in ["data", "state", "status", "debug"].into_iter().enumerate() {
            let topic = format!("{}/{port}", node(from));
            let to = node(if from < 40 {
                peers[index % 2]
            } else {
                40 + (from + 1) % 10
            });
            events.push(json!({"node": node(from), "type": "publish", "topic": topic}));
            events.push(json!({"node": to, "type": "subscribe", "topic": topic}));
            let mut link = json!({"node": to, "type": "connect", "topic": topic, "publisher": node(from), "defined": true});
            if from + index == 0 {
                link["hidden"] = json!("inside one process");
            } else {
                sends.push((node(from), topic, 1 << index));
            }
            events.push(link);
        }
    }
    let mut records: Vec<_> = events
        .into_iter()
        .map(|it| json!({"time": 0, "node_event": it}))
        .collect();
    for tick in 0..=40 {
        let due = sends.iter().filter(|(.., period)| tick % period == 0);
        records.extend(
            due.map(|(node, topic, _)| {
                send(f64::from(tick) / 20.0, node, topic, json!({"x": tick}))
            }),
        );
    }
    lines(records)
}

#[test]
fn a_large_graph_is_drawn_by_its_nodes_and_opens_around_any_of_them() {
    let replay = Replay::of(
        "Source: topic: /fusion_4/data  Property: ltl: [] data.x < 30",
        &large_robot(),
    );
    let (served, browser) = (Served::replaying(&replay, ""), Browser::on(&replay.host));
    browser.open(&served.link);
    browser.visit("graph");

    browser.await_text("#scope", "50 nodes, 200 topics");
    browser.await_text("#map .box.violated", "/fusion_4");
    assert_eq!(browser.texts("#map .box").len(), 50);
    browser.await_text("#map .box.blind", "? 1 blind");
    browser.await_text(
        "#map .edge.blind",
        "/driver_0/data (blind: inside one process)",
    );
    let text_height = "return document.querySelector('#map text').getBoundingClientRect().height";
    assert!(browser.run(text_height).as_f64() >= Some(9.0));
    browser.photograph("console-large");

    browser.click("#theme");
    browser.type_in("#search", "fusion_4");
    browser.type_in("[data-key='node /fusion_4']", ENTER);
    browser.await_text("#scope", "Around the node /fusion_4");
    browser.await_text("#map [data-id='topic /fusion_4/data']", "20.0 Hz");
    browser.photograph("console-large-focus");
    browser.assert_no_complaint();
}

#[test]
fn text_from_the_wire_stays_text_in_every_view_and_in_the_terminal() {
    let name = format!("/{HOSTILE}");
    let said = [
        send(1.0, &name, "/chat", json!({"data": HOSTILE, HOSTILE: 1})),
        send(2.0, "/__proto__", &name, json!({})),
    ];
    let replay = Replay::of(ECHO, &lines(said));
    let (served, browser) = (Served::replaying(&replay, ""), Browser::on(&replay.host));
    browser.open(&served.link);
    let await_escaped = |place| {
        browser.await_text(
            place,
            &format!("{HOSTILE_AS_SHOWN}\\n\\u{{1b}}[31m\\u{{202e}}"),
        );
        assert_eq!(browser.run("return document.images.length"), 0);
    };

    await_escaped("#feed code");
    browser.visit("episodes");
    await_escaped(".facts dd");
    await_escaped(".step .value");
    browser.visit("graph");
    for place in ["#map .box.node", "#map .box.topic", "#directory button"] {
        await_escaped(place);
    }
    browser.visit("editor");
    browser.await_text("#open", "rules");
    browser.type_in("#source", "topic: ");
    await_escaped(".choices");
    browser.assert_no_complaint();
    let printed = served
        .process
        .await_text(Stream::Stdout, "VIOLATION")
        .unwrap();
    assert!(printed.contains(HOSTILE_AS_SHOWN) && !printed.contains(char::is_control));
}
