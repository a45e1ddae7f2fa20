//! Debian's Chromium or Firefox, on a host of the test's own. An order that fails panics.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{Host, Process, Stream, in_checkout, in_target};

/// Under the target folder.
pub const AXE: &str = "oracles/axe";
pub const MARIONETTE: &str = "oracles/marionette";

pub struct Browser(Process);

impl Browser {
    pub fn on(host: &Host) -> Self {
        Self::start(host, "/usr/bin/python3".into(), "chromium.py")
    }

    /// It takes only the orders of a main path.
    pub fn firefox_on(host: &Host) -> Self {
        Self::start(host, in_target(MARIONETTE).join("bin/python"), "firefox.py")
    }

    fn start(host: &Host, python: PathBuf, script: &str) -> Self {
        // With process ids of their own, all of the browser's processes end with the first.
        let mut command = host.command("unshare");
        command
            .env("TZ", "UTC")
            .args(["--pid", "--kill-child", "--mount-proc"])
            .args([python, in_checkout("tests/pages").join(script)]);
        Self(Process::start("browser", &mut command).unwrap())
    }

    fn ask(&self, order: Value) -> Value {
        let count = self.0.lines(Stream::Stdout).len() + 1;
        self.0.tell(&order.to_string()).unwrap();
        let answers = self.0.await_lines(Stream::Stdout, count, |_| true).unwrap();
        let mut answer: Value = serde_json::from_str(&answers[count - 1]).unwrap();
        if let Some(error) = answer["error"].as_str() {
            panic!("{order} failed: {error}");
        }
        answer["result"].take()
    }

    pub fn open(&self, address: &str) {
        self.ask(json!(["open", address]));
    }

    /// The value that the script returns.
    pub fn run(&self, script: &str) -> Value {
        self.ask(json!(["run", script]))
    }

    /// Of the visible elements that match.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.ask(json!(["texts", selector]))).unwrap()
    }

    pub fn await_text(&self, selector: &str, text: &str) {
        self.ask(json!(["await_text", selector, text]));
    }

    pub fn await_no_text(&self, selector: &str, text: &str) {
        self.ask(json!(["await_no_text", selector, text]));
    }

    /// Presses the button of this name, by the keyboard.
    pub fn press(&self, name: &str) {
        self.ask(json!(["press", name]));
    }

    /// Goes to a view of the console, by the keyboard.
    pub fn visit(&self, view: &str) {
        let tab = format!(".tabs [href='#{view}']");
        self.type_in(&tab, ENTER);
        self.await_text(&format!("{tab}[aria-current=true]"), "");
    }

    /// The name of each control that Tab reaches.
    pub fn tab_stops(&self) -> Vec<String> {
        serde_json::from_value(self.ask(json!(["tab_stops"]))).unwrap()
    }

    pub fn resize(&self, width: u32) {
        self.ask(json!(["resize", width]));
    }

    /// What axe-core finds serious or critical.
    pub fn faults(&self) -> Value {
        self.ask(json!([
            "faults",
            in_target(AXE).join("node_modules/axe-core/axe.min.js")
        ]))
    }

    /// From a click to the frame that shows its effect, in milliseconds.
    pub fn time_click(&self, selector: &str) -> f64 {
        self.ask(json!(["time_click", selector])).as_f64().unwrap()
    }

    /// After a collection: the bytes of the page's heap, its nodes and its listeners.
    pub fn footprint(&self) -> [f64; 3] {
        serde_json::from_value(self.ask(json!(["footprint"]))).unwrap()
    }

    pub fn click(&self, selector: &str) {
        self.ask(json!(["click", selector]));
    }

    pub fn type_in(&self, selector: &str, keys: &str) {
        self.ask(json!(["type", selector, keys]));
    }

    /// Leaves `NAME.png` in target/screenshots, for a person to look at.
    pub fn photograph(&self, name: &str) {
        let folder = in_target("screenshots");
        fs::create_dir_all(&folder).unwrap();
        self.ask(json!(["photograph", folder.join(format!("{name}.png"))]));
    }

    pub fn assert_no_complaint(&self) {
        assert_eq!(self.ask(json!(["complaints"])), json!([]));
    }
}

/// WebDriver's codes for keys.
pub const DOWN: &str = "\u{e015}";
pub const ENTER: &str = "\u{e007}";
