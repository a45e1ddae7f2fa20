//! `--report`, opened in Chromium on a host with no network.

use rosmon_bed::browser::{Browser, ENTER};
use serde_json::json;

use crate::replay::{HOSTILE_AS_SHOWN, Replay, lines, send};

const PLOT_LABELS: &str =
    "return [...document.querySelectorAll('.plot')].map((it) => it.ariaLabel)";

fn opened(replay: &Replay) -> Browser {
    let browser = Browser::on(&replay.host);
    let output = replay.run("--report report.html");
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(
        output.stdout,
        replay.run("").stdout,
        "a report changes no verdict"
    );
    let page = replay.host.home().join("report.html");
    browser.open(&format!("file://{}", page.display()));

    browser
}

#[test]
fn the_crossroads_report_shows_the_papers_table_and_each_episode() {
    let replay = Replay::crossroads();
    let browser = opened(&replay);

    browser.await_text("h1", "3 of 4 properties violated");
    for (property, violations) in [("V1", "0"), ("V2", "5"), ("V3", "13"), ("V4", "4")] {
        let counts = browser.texts(&format!("[data-property={property}] .number"));
        assert_eq!(counts[1], violations);
    }
    browser.await_text(".episode h2", "V3: too fast: 17.5");
    assert_eq!(browser.texts(".heads b"), ["/car_control", "/car"]);
    assert_eq!(
        browser.run(PLOT_LABELS),
        json!(["speed over time, compared as > 16"])
    );
    browser.photograph("report");
    while !browser.texts(".sequence button").is_empty() {
        browser.type_in(".sequence button", ENTER);
    }
    let staged = [vec!["16"; 10], vec!["17.5"; 13], vec!["8"; 6]].concat();
    assert_eq!(browser.texts(".step .value")[..staged.len()], staged);
    assert_eq!(browser.texts(".step.alert .value"), ["17.5"]);

    browser.type_in("[data-property=V2] a", ENTER);
    browser.await_text(".episode h2", "a closed node is sending");
    browser.await_text(".explanation", "Why: closed at 17:46:09.");
    assert_eq!(
        browser.texts(".step.cause .label"),
        ["unregister reason=shutdown"]
    );
    assert_eq!(browser.texts(".step .mark code"), ["closed", "sent"]);
    assert_eq!(browser.texts(".step.alert .label"), ["send /cmd_vel"]);
    browser.photograph("report-zombie");

    browser.click("#theme");
    browser.click("[data-property=V4] a");
    browser.await_text(".episode h2", "sharp turn");
    assert_eq!(browser.texts(".step.alert .value"), ["14.5", "67.5"]);
    browser.photograph("report-dark");
    browser.assert_no_complaint();
}

#[test]
fn a_silence_is_an_alert_with_no_event_and_its_age_is_plotted() {
    let scenario = "Source: topic: scan  Property: ltl alive: [] age(scan) <= 300ms";
    let times = [0.0, 0.1, 0.2, 0.3, 1.0, 1.1, 1.2];
    let replay = Replay::of(
        scenario,
        &lines(times.map(|it| send(it, "/lidar", "/scan", json!({})))),
    );
    let browser = opened(&replay);

    browser.await_text(".step.alert", "time ran out");
    assert_eq!(browser.texts(".heads b"), ["/lidar", "/scan"]);
    assert_eq!(browser.texts(".step.alert .value"), ["0.3"]);
    assert_eq!(
        browser.run(PLOT_LABELS),
        json!(["age(scan) over time, compared as <= 0.3"])
    );
    browser.photograph("report-silence");
    browser.assert_no_complaint();
}

#[test]
fn a_long_run_keeps_its_first_and_last_episodes_and_says_what_it_left_out() {
    let scenario = "
        Source: topic: t
        Property:
            ltl often: [] t.x < 1000
            @violation: print \"peak {t.x}\"
            ltl once: [] t.x != 1075
    ";
    let peak = |tick: u32| if tick % 20 == 19 { 1000 + tick / 20 } else { 0 };
    let sends =
        (0..3000).map(|tick| send(f64::from(tick) / 10.0, "/a", "/t", json!({"x": peak(tick)})));
    let replay = Replay::of(scenario, &lines(sends));
    let browser = opened(&replay);

    browser.await_text("footer", "Left out: 51 of 151 episodes.");
    let listed = browser.texts(".episodes span");
    assert_eq!([&listed[0], &listed[99]], ["peak 1000", "peak 1149"]);
    browser.click("[data-property=once] a");
    browser.await_text(".aside", "1,120 events not kept");
    assert_eq!(browser.faults(), json!([]));
    browser.photograph("report-long");
    browser.assert_no_complaint();
}

#[test]
fn text_from_the_wire_stays_text() {
    let replay = Replay::hostile();
    let browser = opened(&replay);

    for place in [".episode h2", ".heads b", ".step .value", ".facts dd"] {
        browser.await_text(place, HOSTILE_AS_SHOWN);
        browser.await_text(place, "\\u{1b}[31m\\u{202e}");
    }
    assert_eq!(browser.run("return document.images.length"), 0);
    browser.photograph("report-hostile");
    browser.assert_no_complaint();
}

#[test]
fn an_instances_chart_leaves_out_the_other_instances() {
    let event = |time: f64, node: &str, kind: &str| json!({"time": time, "node_event": {"node": node, "type": kind, "topic": "/t"}});

    let scenario = "Source: topic: t  Property: ltl: [] $n.send => <*> $n.publish";
    let recording = [
        event(0.0, "/honest", "publish"),
        event(1.0, "/honest", "send"),
        event(2.0, "/rogue", "send"),
    ];
    let replay = Replay::of(scenario, &lines(recording));
    let browser = opened(&replay);

    browser.await_text(".aside", "2 events not kept, or of other instances");
    assert_eq!(browser.texts(".heads b"), ["/rogue", "/t"]);
    browser.assert_no_complaint();
}
