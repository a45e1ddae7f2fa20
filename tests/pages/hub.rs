//! The streams of events and verdicts, and `/healthz`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use rosmon_bed::{Process, Signal, Stream, in_checkout};
use serde_json::{Value, json};

use crate::replay::{Replay, lines, send};
use crate::served::{ADDRESS, ROSMON, Served, connect, eventually, exchange, request};

const SMALL: &str = "Source: topic: t  Property: ltl small: [] t.x < 1000000";

fn without_cursors(mut lines: Vec<Value>) -> Vec<Value> {
    for line in &mut lines {
        line.as_object_mut().unwrap().remove("cursor").unwrap();
    }
    lines
}

fn parsed(text: &str) -> Vec<Value> {
    text.lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

#[test]
fn the_hub_gives_what_was_recorded_and_what_was_printed() {
    let replay = Replay::crossroads();
    let mut served = Served::replaying(&replay, "--json");
    let read = |path: &str| served.get(&format!("{path}&follow=false")).lines();

    let recorded = parsed(&fs::read_to_string(replay.host.home().join("drive.jsonl")).unwrap());
    let events = read("/api/events?cursor=0");
    assert_eq!(without_cursors(events.clone()), recorded);
    let resumed = read(&format!("/api/events?cursor={}", events[9]["cursor"]));
    assert_eq!(resumed, events[10..]);
    assert_eq!(read("/api/events?cursor=now"), events[..0]);
    assert_eq!(
        read("/api/events?type=send&node=car_*&topic=/cmd_vel").len(),
        48
    );
    assert_eq!(read("/api/events?type=send&node=/car").len(), 0);

    let verdicts = without_cursors(read("/api/verdicts?cursor=0"));
    let speeding = read("/api/verdicts?property=V3&type=violation");
    assert_eq!(
        (speeding.len(), &speeding[0]["message"]),
        (1, &json!("too fast: 17.5"))
    );
    for query in ["cursor=999", "cursor=x", "type=sent", "colour=red"] {
        let reply = served.send(&format!("GET /api/verdicts?{query}"), "");
        assert_eq!(
            (reply.status, reply.json()["error"].is_string()),
            (400, true),
            "{query}"
        );
    }

    served.process.signal(Signal::INT).unwrap();
    assert_eq!(served.process.await_exit().unwrap().code(), Some(1));
    assert_eq!(
        verdicts,
        parsed(&served.process.lines(Stream::Stdout).join("\n"))
    );
}

#[test]
fn the_manuals_python_client_prints_each_violation() {
    let manual = fs::read_to_string(in_checkout("docs/console.md")).unwrap();
    let (_, rest) = manual.split_once("```python\n").unwrap();
    let (client, _) = rest.split_once("```").unwrap();
    assert!(client.lines().filter(|it| !it.is_empty()).count() <= 10);
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "");

    let mut python = replay.host.command("/usr/bin/python3");
    python
        .args(["-u", "-c", client])
        .env("ROSMON_TOKEN", &served.token);
    let python = Process::start("client", &mut python).unwrap();

    let printed = python.await_lines(Stream::Stdout, 3, |_| true).unwrap();
    assert_eq!(
        printed,
        [
            "V3 too fast: 17.5",
            "V4 sharp turn at speed",
            "V2 a closed node is sending"
        ]
    );
}

#[test]
fn a_stalled_reader_holds_nothing_up_and_is_told_what_it_missed() {
    const SENT: u64 = 200_000;
    let replay = Replay::of(SMALL, "");
    let mut command = replay.host.command(ROSMON);
    command.args(["replay", "-", "rules.rosmon"]);
    let served = Served::start(&replay.host, command);
    let mut stalled = BufReader::new(served.connect());
    let asking = request("GET /api/events", &served.headers(), "");
    stalled.get_mut().write_all(asking.as_bytes()).unwrap();
    let mut heard = stalled.lines().map(Result::unwrap);
    heard.find(String::is_empty).unwrap();

    let sends = (1..=SENT).map(|x| send(x as f64, "/a", "/t", json!({"x": x})));
    served.process.tell(&lines(sends)).unwrap();
    assert_eq!(served.after_steps("small", SENT), ("ok".to_owned(), 0));

    let (mut reached, mut missed) = (0, 0);
    while reached < SENT {
        let line: Value = serde_json::from_str(&heard.next().unwrap()).unwrap();
        if line["type"] == "missed" {
            missed += line["count"].as_u64().unwrap();
            reached += line["count"].as_u64().unwrap();
        } else {
            reached += 1;
            assert_eq!(line["message"]["/t"]["x"], reached);
        }
        assert_eq!(line["cursor"], reached);
    }
    assert!(missed > 0);
    assert_eq!(served.send("PUT /api/scenarios/other", SMALL).status, 409);
}

#[test]
fn health_fails_while_a_blocked_output_stalls_the_loop() {
    let peak = |tick: u32| json!({"x": tick % 2 * 1_000_000});
    let sends = (0..8000).map(|tick| send(f64::from(tick) * 2.0, "/a", "/t", peak(tick)));
    let replay = Replay::of(SMALL, &lines(sends));
    let mut command = replay.command(&format!("--web {ADDRESS}"));
    let mut rosmon = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let await_health = |status| {
        let asking = request("GET /healthz", &[format!("Host: {ADDRESS}")], "");
        eventually("the status comes", || {
            Some(exchange(connect(&replay.host, 9311).ok()?, &asking))
                .filter(|it| it.status == status)
        })
    };

    assert!(await_health(503).body.contains("stalled"));
    let mut stdout = rosmon.stdout.take().unwrap();
    let reader = std::thread::spawn(move || stdout.read_to_end(&mut Vec::new()));
    await_health(200);

    rosmon.kill().unwrap();
    rosmon.wait().unwrap();
    reader.join().unwrap().unwrap();
}
