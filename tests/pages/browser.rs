//! Debian's Chromium, on a host of the test's own.

use std::fs;

use rosmon_bed::{Host, Process, Stream, in_checkout, in_target};
use serde_json::{Value, json};

pub struct Browser(Process);

impl Browser {
    pub fn on(host: &Host) -> Self {
        // With process ids of their own, all of Chromium's processes end with the first.
        let mut command = host.command("unshare");
        command
            .env("TZ", "UTC")
            .args(["--pid", "--kill-child", "--mount-proc", "/usr/bin/python3"])
            .arg(in_checkout("tests/pages/browser.py"));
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
