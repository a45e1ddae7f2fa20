//! The editor loses no text: drafts, conflicts, versions, renaming and deleting.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rosmon_bed::browser::{Browser, ENTER};
use serde_json::json;

use crate::replay::{Replay, lines, send};
use crate::served::{ADDRESS, Served};

const LIMIT: &str = "# Agreed with the site.\r\n\r\nSource:\r\n  topic: t\r\n# Indoors.\r\nProperty:\r\n  ltl limit: [] t.x < 5\r\n";

fn drive() -> Replay {
    Replay::of(
        LIMIT,
        &lines([1.0, 2.0].map(|it| send(it, "/a", "/t", json!({"x": it})))),
    )
}

fn editor(served: &Served) -> Browser {
    let browser = Browser::on(served.host);
    browser.open(&served.link);
    browser.visit("editor");
    browser
}

fn open(browser: &Browser, entry: &str) {
    browser.await_text("#open", entry);
    let find = format!(
        "return [...document.querySelector('#open')].findIndex((it) => it.text === '{entry}')"
    );
    let place = browser.run(&find).as_u64().unwrap() + 1;
    browser.click(&format!("#open option:nth-child({place})"));
}

#[test]
fn a_draft_survives_and_nothing_is_replaced_or_discarded_without_a_question() {
    let replay = drive();
    let served = Served::replaying(&replay, "--scenario-dir .");
    let (browser, file) = (editor(&served), replay.host.home().join("rules.rosmon"));
    browser.type_in("#source", "topic: t");
    browser.type_in("#property", "ltl mine: [] t.x < 2");

    // As another tab would, which has the same draft.
    browser.run("for (const key of Object.keys(localStorage)) localStorage[key] = localStorage[key].replace('mine', 'theirs').replace('\"draft', '\"other')");

    browser.open(&format!("http://{ADDRESS}/#editor"));
    browser.await_text("#property", "ltl mine");
    browser.await_text("#open", "other (unsaved draft)");
    open(&browser, "rules (running)");
    browser.await_text("#text", "ltl limit");
    open(&browser, "draft (unsaved draft)");
    browser.await_text("#property", "ltl mine");
    browser.press("Reset");
    browser.await_text("dialog", "will be discarded");
    browser.press("Cancel");
    browser.await_no_text("dialog", "");
    browser.await_text("#property", "ltl mine");

    browser.run("document.querySelector('#name').value = ''");
    browser.type_in("#name", "rules");
    for (button, question) in [
        ("Save", "rules.rosmon exists already"),
        ("Monitor", "Another version of rules is running"),
    ] {
        browser.press(button);
        browser.await_text("dialog h2", question);
        browser.await_text("dialog del", "ltl limit");
        browser.press("Cancel");
        browser.await_no_text("dialog", "");
    }
    assert_eq!(fs::read_to_string(&file).unwrap(), LIMIT);
    assert!(served.property("mine").is_null());
    browser.press("Monitor");
    browser.press("Replace it");
    browser.await_text("#running [data-property=mine]", "failing");

    browser.await_text("#versions", "The running version is this draft");
    browser.await_text("#versions", "The file differs");
    browser.type_in("#property", "0");
    browser.await_text("#versions", "The running version differs");
    browser.press("Running → draft");
    browser.await_text("dialog ins", "t.x < 20");
    browser.photograph("console-difference");
    browser.assert_no_complaint();
}

#[test]
fn a_save_keeps_the_file_as_it_was_written_and_shows_a_conflict() {
    let replay = drive();
    replay
        .host
        .shell("chown 1234:4321 rules.rosmon; chmod 640 rules.rosmon")
        .unwrap();
    let served = Served::replaying(&replay, "--scenario-dir .");
    let (browser, home) = (editor(&served), replay.host.home());
    let read = |name: &str| fs::read_to_string(home.join(name)).ok();
    open(&browser, "rules (running)");
    browser.await_text("#text", "ltl limit");

    browser.type_in("#text", "# One.\n");
    browser.press("Save");
    browser.await_text("#outcome", "Saved");
    assert_eq!(read("rules.rosmon"), Some(format!("{LIMIT}# One.\r\n")));

    fs::write(home.join("rules.rosmon"), LIMIT.replace("< 5", "< 7")).unwrap();
    browser.type_in("#text", "# Two.\n");
    browser.press("Save");
    browser.await_text("dialog h2", "has changed on disk");
    browser.await_text("dialog del", "t.x < 7");
    browser.press("Open it instead");
    browser.await_text("#text", "t.x < 7");
    open(&browser, "rules (unsaved draft)");
    browser.await_text("#text", "# Two.");
    browser.press("Save");
    browser.press("Overwrite it");
    browser.await_text("#outcome", "Saved");
    let written = Some(format!("{LIMIT}# One.\r\n# Two.\r\n"));

    browser.press("Rename");
    browser.type_in("dialog input", &format!("\u{e009}a\u{e000}site{ENTER}"));
    browser.await_text("#outcome", "rules is now site");
    let file = fs::metadata(home.join("site.rosmon")).unwrap();
    assert_eq!(
        (file.uid(), file.gid(), file.mode() & 0o777),
        (1234, 4321, 0o640)
    );
    assert_eq!((read("rules.rosmon"), read("site.rosmon")), (None, written));
    assert_eq!(served.property("limit")["scenario"], "site");

    browser.press("Delete");
    browser.await_text("dialog", "Its file will be deleted");
    browser.press("Delete");
    browser.await_text("#outcome", "site is gone");
    assert!(read("site.rosmon").is_none() && served.property("limit").is_null());
    browser.assert_no_complaint();
}

#[test]
fn a_failing_test_is_no_success_and_an_edit_makes_the_review_stale() {
    let replay = drive();
    let served = Served::replaying(&replay, "");
    let browser = editor(&served);
    browser.press("Edit as text");
    browser.type_in("#text", "Source: topic: t Property: ltl low: [] t.x < 5 Test: trace high: at 0 t x = 9 expect: low ok");

    browser.press("Generate");
    browser.await_text("#outcome", "1 test fails");
    browser.await_text("#review", "low was violated, where ok was expected");
    assert_eq!(browser.texts("#stale").len(), 0);
    browser.type_in("#text", " ");
    browser.await_text("#stale", "of an earlier text");
    browser.await_no_text("#outcome", "test fails");
}

#[test]
fn the_api_saves_over_no_newer_file_and_renames_onto_no_other() {
    let replay = drive();
    let served = Served::replaying(&replay, "--scenario-dir .");
    let tag = served.get("/api/scenarios/rules/versions").json()["tag"].take();
    let save = |tag: &str| {
        served
            .send(
                &format!("PUT /api/scenarios/rules?save=true&start=false&over={tag}"),
                LIMIT,
            )
            .status
    };
    assert_eq!(
        ["none", tag.as_str().unwrap(), tag.as_str().unwrap()].map(save),
        [412, 200, 412]
    );

    served.put("saved?save=true&start=false", LIMIT);
    served.put("running", LIMIT);
    for (from, to, status) in [
        ("rules", "saved", 409),
        ("rules", "running", 409),
        ("running", "saved", 409),
        ("rules", "../out", 400),
        ("absent", "new", 404),
    ] {
        let reply = served.send(&format!("PUT /api/scenarios/{from}/name"), to);
        assert_eq!(reply.status, status, "{from} to {to}: {}", reply.body);
    }
    assert_eq!(
        served.get("/api/scenarios").json()["scenarios"],
        json!([
            {"name": "rules", "running": true, "saved": true},
            {"name": "running", "running": true, "saved": false},
            {"name": "saved", "running": false, "saved": true},
        ])
    );
}
