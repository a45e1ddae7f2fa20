//! Each view on a small screen, from the keyboard, and as axe-core judges it.

use rosmon_bed::browser::Browser;
use serde_json::json;

use crate::replay::Replay;
use crate::served::Served;

/// Whatever reaches past the screen's edge, unless it can be scrolled to within its own box.
const OUT_OF_REACH: &str = "
    return [...document.querySelectorAll('body *')]
        .filter((it) => it.checkVisibility() && !it.parentElement.closest('.scrolls, #map, .plot'))
        .filter((it) => it.getBoundingClientRect().right > innerWidth + 1)
        .map((it) => it.outerHTML.slice(0, 80))";

#[test]
fn every_view_fits_a_phone_and_a_tablet_takes_the_keyboard_and_has_no_serious_fault() {
    let replay = Replay::crossroads();
    let (served, browser) = (
        Served::replaying(&replay, "--scenario-dir ."),
        Browser::on(&replay.host),
    );
    browser.open(&served.link);
    browser.visit("editor");
    browser.click("#open [value=rules]");
    browser.await_text("#rest", "trace reckless");
    browser.press("Generate");

    for (view, drawn, stops) in [
        ("editor", "#trial .plot", ["property", "generate", "delete"]),
        (
            "overview",
            "#timeline .track",
            [
                "Find a property by its name or state",
                "V3",
                "Alerts, the latest first",
            ],
        ),
        (
            "graph",
            "#map .box",
            ["Zoom in", "The graph", "Find a node or topic"],
        ),
        (
            "episodes",
            ".episode .plot",
            ["theme", "Episodes", "Events"],
        ),
    ] {
        browser.visit(view);
        if view == "episodes" {
            browser.click(".episodes [href='#episode-1']");
        }
        browser.await_text(drawn, "");
        for width in [390, 820, 1280] {
            browser.resize(width);
            assert_eq!(browser.run(OUT_OF_REACH), json!([]), "{view} at {width}");
            browser.run("scrollTo(0, 0)");
            browser.photograph(&format!("console-{view}-{width}"));
        }
        for _theme in 0..2 {
            assert_eq!(browser.faults(), json!([]), "{view}");
            browser.click("#theme");
        }
        let reached = browser.tab_stops();
        assert!(
            stops.iter().all(|it| reached.iter().any(|own| own == it)),
            "{view}: {reached:?}"
        );
    }
    browser.assert_no_complaint();
}
