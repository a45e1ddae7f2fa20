//! A rule that is tried before it is started, and a recording's plots and timeline.

use rosmon_bed::browser::Browser;
use rosmon_bed::{Graph, Host, Ros, in_checkout};
use serde_json::json;

use crate::puppets::{link, node};
use crate::replay::{Replay, lines, send};
use crate::served::{ROSMON, Served, eventually};

#[test]
fn a_draft_is_tried_on_the_last_minute_and_once_started_shows_its_alert_and_its_blindness() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    // These links are older than rosmon, and no rule watches them.
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.py", it));
    link(&talker, &listener, "String", "/chat", "plain");
    let (served, browser) = (Served::live(&host, &[]), Browser::on(&host));
    browser.open(&served.link);
    browser.await_text("#state", "Live");
    let send = |length: usize| {
        talker
            .order(&format!("publish /chat 1 {length} numbered"))
            .unwrap()
    };
    [20, 300, 40].into_iter().for_each(send);

    browser.visit("editor");
    browser.type_in("#source", "topic: chta");
    browser.type_in("#property", "ltl short: [] len(chta.data) <= 100");
    browser.await_text("#source-mistakes", "did you mean /chat?");
    assert_eq!(browser.texts("mark"), ["chta"]);
    browser.run("document.querySelectorAll('textarea').forEach((it) => { it.value = '' })");
    browser.type_in("#source", "topic: chat");
    browser.type_in(
        "#property",
        "ltl short: [] len(chat.data) <= 100\nltl slip: [] chat.date != \"\"",
    );
    browser.await_text("#property-mistakes", "has no field `date`");
    assert_eq!(browser.texts("mark"), ["chat.date"]);

    browser.await_text("[data-tried=short]", "would have fired1 time");
    browser.await_text("#trial figcaption", "Least 20, greatest 300");
    send(350);
    browser.await_text("#trial figcaption", "greatest 350");
    assert!(served.property("short").is_null());
    browser.photograph("console-trial");

    browser.press("Monitor");
    browser.await_text("#outcome", "Started");
    send(200);
    browser.await_text("#running [data-property=short]", "failing");
    browser.await_text("#running [data-property=short] .details", "<= 100, since");
    listener.order("unsubscribe /chat").unwrap();
    browser.await_text(
        "#running [data-property=short] .details",
        "it has no subscriber",
    );
    browser.assert_no_complaint();
}

#[test]
fn a_trial_is_never_ok_about_what_the_run_does_not_watch_and_a_live_rate_has_its_own_span() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    let rule = "Source: topic: chat Property: ltl brisk: [] rate(chat, 1s) < 50";
    std::fs::write(host.home().join("rate.rosmon"), rule).unwrap();
    let served = Served::live(&host, &["rate.rosmon", "--web-rates=/none"]);
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.cpp", it));
    ["/chat", "/hidden"]
        .iter()
        .for_each(|it| link(&talker, &listener, "String", it, "plain"));
    eventually("the rate is too high", || {
        talker.order("publish /chat 20 10 numbered").unwrap();
        talker.order("say /hidden rude").unwrap();
        (served.property("brisk")["episodes"] != 0).then_some(())
    });

    for rule in ["hidden.data != \"rude\"", "!listener.receive(chat)"] {
        let scenario =
            format!("Source: topic: chat, hidden node: listener Property: ltl: [] {rule}");
        let tried = served.send("POST /api/trial", &scenario).json();
        assert!(
            !["ok", "pending"].contains(&tried["properties"][0]["status"].as_str().unwrap()),
            "{tried}"
        );
    }
    let episode = served.get("/api/episodes/1").json();
    let (first, alert) = (&episode["steps"][0]["time"], &episode["alerts"][0]["time"]);
    assert!(
        alert.as_f64().unwrap() - first.as_f64().unwrap() < 600.0,
        "{first} {alert}"
    );
}

#[test]
fn a_recordings_rate_falls_through_a_silence_and_its_timeline_shows_all_of_it() {
    const START: f64 = 1_700_000_000.0;
    let ticks = (0..30).chain(60..120).chain(150..200);
    let mut records = Vec::from_iter(ticks.map(|it| {
        send(
            START + f64::from(it) / 8.0,
            "/lidar",
            "/scan",
            json!({"x": it}),
        )
    }));
    records[70]["message"] = json!({"/scan": {}});
    let rules =
        "Source: topic: scan Property: ltl brisk: [] rate(scan, 1s) >= 5  ltl low: [] scan.x < 250";
    let replay = Replay::of(rules, &lines(records));
    let (served, browser) = (Served::replaying(&replay, ""), Browser::on(&replay.host));
    browser.open(&served.link);

    browser.await_text("#timeline .ends", "14 Nov 2023, 22:13:20.000 UTC");
    let marks = |name: &str| {
        browser.run(&format!("return [...document.querySelectorAll('#timeline [data-key={name}] i')].map((it) => it.className)"))
    };
    assert_eq!(marks("brisk"), json!(["violated", "violated", "closest"]));
    assert_eq!(marks("low"), json!(["blind", "closest"]));
    browser.photograph("console-timeline");
    browser.click("#feed [href='#episode-1']");
    browser.await_text("figcaption", "From -4.");
    browser.await_text("figcaption", "Least 0, greatest ");
    assert_eq!(browser.texts(".step.alert .value"), ["4"]);
    browser.photograph("console-rate");
    browser.assert_no_complaint();
}

#[test]
fn a_bags_fields_are_completed_and_a_draft_is_tried_on_all_of_it() {
    let host = Host::boot("desk").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let mut writer = graph.command("/usr/bin/python3");
    writer
        .arg(in_checkout("rosmon-user/benches/bags/write_drive.py"))
        .args(["drive.bag", "25", "none"]);
    let counts = rosmon_bed::output_of(&mut writer).unwrap();
    let too_fast = counts.split_whitespace().nth(1).unwrap();
    let mut replay = host.command(ROSMON);
    replay.args(["replay", "drive.bag", "--guards"]);
    let (served, browser) = (Served::start(&host, replay), Browser::on(&host));
    browser.open(&served.link);
    browser.await_text("#state", "Recording read");
    browser.visit("editor");
    browser.await_text("#versions", "No file");

    browser.type_in("#source", "topic: cmd_vel");
    browser.type_in("#property", "ltl limit: [] cmd_vel.lin");
    browser.await_text(".choices", "cmd_vel.linear.x");
    browser.type_in("#property", "ear.x <= 16");
    browser.await_text(
        "[data-tried=limit]",
        &format!("would have fired{too_fast} times"),
    );
    browser.await_text("#trial figcaption", "Least 1, greatest 17");
    browser.assert_no_complaint();
}

#[test]
fn the_ticks_that_plots_are_drawn_by_change_no_verdict() {
    let rules = "Source: topic: t  Var: fresh: t.x expires 300ms default 0
        Property:
            ltl: [] rate(t, 1s) >= 3
            ltl: [] fresh > 0
            ltl: [] age(t) * 2 <= 1s
            ltl: [] t.x > 5 => <>[0,700ms] mean(t.x, 2s) < 5";
    let replay = Replay::of(rules, "");
    for seed in 0..10 {
        let (mut random, mut time) = (fastrand::Rng::with_seed(seed), 0.0);
        let sends = (0..200).map(|_| {
            time += random.choice([0.0, 0.05, 0.1, 0.3, 1.0, 40.0]).unwrap();
            send(time, "/a", "/t", json!({"x": random.u8(..10)}))
        });
        std::fs::write(replay.host.home().join("drive.jsonl"), lines(sends)).unwrap();
        let [plain, plotted] = ["--json", "--json --report report.html"].map(|it| replay.run(it));
        assert_eq!(plain.status.code(), Some(1), "{plain:?}");
        assert!(plain.stdout == plotted.stdout, "seed {seed}");
    }
}
