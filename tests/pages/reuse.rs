//! Constants, includes and margins in the console, the metrics and a report.

use std::fs;
use std::os::unix::fs::symlink;

use rosmon_bed::browser::{Browser, DOWN, ENTER};
use serde_json::json;

use crate::replay::{Replay, lines, send};
use crate::served::Served;

const RULES: &str = "Source: topic: /$robot/cmd as cmd
Const:
    top_speed: 16
Property:
    ltl limit: [] cmd.speed <= top_speed
    ltl idle: [] cmd.speed < 0 => <>[0,1s] cmd.speed > 0
";

fn drive() -> Replay {
    let command = |(time, speed): (f64, f64)| send(time, "/a", "/r2/cmd", json!({"speed": speed}));
    Replay::of(
        RULES,
        &lines([(1.0, 3.0), (2.0, 15.2), (3.0, 9.0)].map(command)),
    )
}

#[test]
fn a_margin_is_shown_with_its_time_and_the_editor_knows_constants_and_functions() {
    let replay = drive();
    let served = Served::replaying(&replay, "--report report.html");
    let metrics = served.get("/metrics").body;
    for line in [
        "rosmon_property_margin{property=\"limit\"} 0.8\n",
        "rosmon_property_margin_time_seconds{property=\"limit\"} 2\n",
        "rosmon_triggers_total{property=\"idle\"} 0\n",
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
    let (browser, report) = (
        Browser::on(&replay.host),
        replay.host.home().join("report.html"),
    );
    for page in [format!("file://{}", report.display()), served.link.clone()] {
        browser.open(&page);
        browser.await_text("[data-property=limit] .margin", "0.8 at 2.000 s");
        browser.await_text("[data-property=idle] .margin", "never triggered");
    }
    browser.photograph("console-margins");

    browser.click("[href='#editor']");
    browser.await_text("#open", "rules (running)");
    browser.click("#open [value=rules]");
    browser.await_text("#text", "top_speed: 16");
    browser.press("Edit as fields");
    browser.press("Use fields");
    browser.await_text("#rest", "top_speed: 16");
    let keys = format!("\nltl root: [] sqr{DOWN}{ENTER}cmd.sp{DOWN}{ENTER}) < top{DOWN}{ENTER}");
    browser.type_in("#property", &keys);
    browser.await_text("#property", "[] sqrt(cmd.speed) < top_speed");
    browser.click("#generate");
    browser.await_text("#outcome", "3 properties, with no mistake");
    browser.assert_no_complaint();
}

#[test]
fn a_scenario_over_http_includes_only_harmless_files_of_the_folder() {
    let replay = drive();
    let (home, folder) = (replay.host.home(), replay.host.home().join("saved"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("limits.rosmon"), "Const: top_speed: 99").unwrap();
    let handler = "Const: top_speed: 1  Violation: exec [\"true\"]";
    fs::write(folder.join("handler.rosmon"), handler).unwrap();
    symlink(home.join("rules.rosmon"), folder.join("link.rosmon")).unwrap();
    let served = Served::replaying(&replay, "--scenario-dir saved --set top_speed=10");
    let including = |file: &str| {
        format!(
            "include \"{file}\"\nSource: topic: /r2/cmd  Property: ltl own: [] cmd.speed < top_speed"
        )
    };

    served.put("own", &including("limits.rosmon"));
    assert_eq!(served.after_steps("own", 3), ("violated".to_owned(), 1));

    for (file, why) in [
        (
            "../rules.rosmon",
            "only a .rosmon file in the scenario folder",
        ),
        ("/etc/passwd", "only a .rosmon file in the scenario folder"),
        ("link.rosmon", "can't be included"),
        ("handler.rosmon", "has an `exec`"),
    ] {
        let reply = served.send("PUT /api/scenarios/own", &including(file));
        assert!(
            reply.status == 400 && reply.body.contains(why),
            "{}",
            reply.body
        );
    }
}
