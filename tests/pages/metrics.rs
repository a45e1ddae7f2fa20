//! `/metrics`, as promtool and a real Prometheus read it.

use std::fs;

use serde_json::json;

use crate::prometheus::Prometheus;
use crate::replay::{ECHO, HOSTILE, HOSTILE_AS_SHOWN, Replay, lines, send};
use crate::served::{ADDRESS, Served};

/// /chat at 10 Hz with three rude words, and more topics than have room, one with a hostile name.
fn chatter() -> Replay {
    let mut records = Vec::new();
    for tick in 0..=20 {
        let (time, word) = (
            f64::from(tick) / 10.0,
            if tick < 3 { "rude" } else { "hello" },
        );
        records.push(send(time, "/a", "/chat", json!({"data": word})));
        let others = (0..600)
            .map(|it| format!("/z{it}"))
            .chain([format!("/{HOSTILE}\\")]);
        records.extend(others.map(|topic| send(time, "/a", &topic, json!({}))));
    }
    Replay::of(ECHO, &lines(records))
}

#[test]
fn promtool_passes_the_metrics_and_prometheus_scrapes_them() {
    let replay = chatter();
    let (served, home) = (Served::replaying(&replay, ""), replay.host.home());
    let metrics = served.get("/metrics").body;
    fs::write(home.join("metrics.txt"), &metrics).unwrap();
    assert_eq!(
        replay
            .host
            .shell("promtool check metrics < metrics.txt 2>&1")
            .unwrap(),
        ""
    );
    assert!(
        metrics
            .lines()
            .all(|it| it.starts_with("# ") || it.starts_with("rosmon_"))
    );
    assert!(!metrics.contains(|it: char| it.is_control() && it != '\n'));

    let job = json!({"job_name": "robot", "scrape_interval": "1s", "static_configs": [{"targets": [ADDRESS]}]});
    fs::write(
        home.join("prometheus.yml"),
        json!({"scrape_configs": [job]}).to_string(),
    )
    .unwrap();
    let prometheus = Prometheus::start(&replay.host);
    let query = |expression| prometheus.await_series(expression).remove(0);
    let value = |expression| {
        query(expression)["value"][1]
            .as_str()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };

    assert_eq!(value(r#"rosmon_violations_total{property="polite"}"#), 3.0);
    assert_eq!(
        query("rosmon_property_status == 1")["metric"]["status"],
        "violated"
    );
    assert!((value(r#"rosmon_topic_rate_hertz{topic="/chat"}"#) - 10.0).abs() < 0.6);
    assert_eq!(value("count(rosmon_topic_rate_hertz)"), 500.0);
    assert_eq!(value("rosmon_topics_omitted"), 102.0);
    assert!(value("rosmon_resident_memory_bytes") > 1e6);
    let shown = format!("/{HOSTILE_AS_SHOWN}\\n\\u{{1b}}[31m\\u{{202e}}\u{ffff}\\");
    assert_eq!(
        query(r#"rosmon_topic_rate_hertz{topic=~".*img.*"}"#)["metric"]["topic"],
        shown
    );
}

#[test]
fn a_rule_whose_verdict_was_final_is_finished() {
    let scenario = "Source: topic: t  Property: ltl once: <> t.x > 0  ltl always: [] t.x > 0
        ltl each: t.x == $x";
    let replay = Replay::of(scenario, &lines([json!({"message": {"t": {"x": 1}}})]));
    let metrics = Served::replaying(&replay, "").get("/metrics").body;

    for line in [
        r#"rosmon_property_finished{property="once"} 1"#,
        r#"rosmon_property_finished{property="always"} 0"#,
        r#"rosmon_finished_instances{property="each"} 1"#,
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}

#[test]
fn a_misspelt_topic_is_unchecked_and_missing_but_a_silent_one_only_unchecked() {
    let scenario = "Source: topic: chta, quiet
        Property: ltl typo: [] chta.data != 0  ltl silent: [] quiet.data != 0";
    let offer = json!({"node_event": {"node": "/a", "type": "publish", "topic": "/quiet"}});
    let replay = Replay::of(scenario, &lines([offer]));
    let metrics = Served::replaying(&replay, "").get("/metrics").body;

    for line in [
        r#"rosmon_property_status{property="typo",status="unchecked"} 1"#,
        r#"rosmon_property_status{property="silent",status="unchecked"} 1"#,
        r#"rosmon_property_missing{property="typo"} 1"#,
        r#"rosmon_property_missing{property="silent"} 0"#,
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}
