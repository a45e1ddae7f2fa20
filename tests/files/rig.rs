//! Sample recordings, bags made to order, and the binary run on them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rosmon_bed::{in_checkout, in_target, output_of};
use rosmon_event::Time;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tempfile::TempDir;

/// The time of millisecond 0 in a `Bag`.
pub const EPOCH: f64 = 1_700_000_000.0;

pub fn rosbag() -> Command {
    let mut command = Command::new("/usr/bin/python3");
    command.arg("-B").arg(in_checkout("tests/files/bags.py"));
    command.env("PYTHONPATH", in_checkout("tests/decoders"));
    command
}

pub fn mcap_writer() -> Command {
    let mut command = Command::new(in_target("oracles/mcap/bin/python"));
    command.arg("-B").arg(in_checkout("tests/files/mcaps.py"));
    command
}

/// A file that `bags.py samples` or `mcaps.py` writes.
pub fn sample(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("samples");
        fs::create_dir_all(&folder).unwrap();
        output_of(rosbag().arg("samples").arg(&folder)).unwrap();
        output_of(mcap_writer().arg(&folder)).expect("`cargo xtask test` installs the MCAP writer");
        folder
    });
    FOLDER.join(name)
}

/// The time, node and content of each message, by topic.
pub type Messages = BTreeMap<String, Vec<(i64, Value, String)>>;

/// From what `bags.py` read.
pub fn by_topic(read: &[Value]) -> Messages {
    let mut messages = Messages::new();
    for it in read {
        let topic = it["topic"].as_str().unwrap().trim_start_matches('/');
        let (time, node) = (
            it["nanos"].as_i64().unwrap(),
            it["header"]["callerid"].clone(),
        );
        let of_topic = messages.entry(format!("/{topic}")).or_default();
        of_topic.push((time, node, it["message"].to_string()));
    }
    // Unlike rosbag in C++, that in Python leaves the chunks of a topic in file order.
    messages
        .values_mut()
        .for_each(|it| it.sort_by_key(|(time, ..)| *time));
    messages
}

/// What rosbag reads from a sample bag.
pub fn expected(name: &str) -> Messages {
    let text = fs::read(sample(&format!("{name}.json"))).unwrap();
    let read: Vec<Value> = serde_json::from_slice(&text).unwrap();
    assert_eq!(read.len(), 300);
    by_topic(&read)
}

/// A plan for `bags.py write`, which also leaves NAME.active.
pub struct Bag(Value);

impl Bag {
    pub fn named(name: &str) -> Self {
        Self(json!({
            "name": name, "compression": "none", "chunk": 1000, "encrypted": false,
            "frame": 0, "padding": 0, "headers": {}, "messages": [],
        }))
    }

    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0[key] = value.into();
        self
    }

    /// Changes to the connection header; null removes a field.
    pub fn header(mut self, topic: &str, changes: Value) -> Self {
        self.0["headers"][topic] = changes;
        self
    }

    /// Messages with this `point.x`, at these milliseconds, after those so far.
    pub fn with(mut self, topic: &str, x: f64, times: impl IntoIterator<Item = u64>) -> Self {
        let messages = times.into_iter().map(|millis| json!([millis, topic, x]));
        self.0["messages"].as_array_mut().unwrap().extend(messages);
        self
    }

    /// One with an `x` of 1 every 100 ms.
    pub fn steady(self, topic: &str, millis: std::ops::Range<u64>) -> Self {
        self.with(topic, 1.0, millis.step_by(100))
    }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn of(bags: impl IntoIterator<Item = Bag>) -> Self {
        let (folder, mut plans) = (Self::empty(), tempfile::tempfile().unwrap());
        let text = Value::from_iter(bags.into_iter().map(|bag| bag.0)).to_string();
        plans.write_all(text.as_bytes()).unwrap();
        plans.rewind().unwrap();
        output_of(
            rosbag()
                .arg("write")
                .current_dir(folder.path(""))
                .stdin(plans),
        )
        .unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// A command line, in which `rosmon` fails rather than hangs, and `$SAMPLES` is a folder.
    pub fn shell(&self, line: &str) -> Finished {
        let mut shell = Command::new("sh");
        let script = format!("rosmon() {{ timeout 60 \"$ROSMON\" \"$@\"; }}; {line}");
        shell.args(["-c", &script]).current_dir(self.0.path());
        if line.contains("$SAMPLES") {
            shell.env("SAMPLES", sample(""));
        }
        let output = shell
            .env("ROSMON", env!("CARGO_BIN_EXE_rosmon"))
            .output()
            .unwrap();
        let finished = Finished {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        };
        let is_clean = finished.status <= 3 && !finished.stderr.contains("panicked");
        assert!(is_clean, "{line}: {finished:?}");
        finished
    }

    pub fn events(&self, inputs: &str) -> Finished {
        self.shell(&format!(
            "rosmon events --topic '*' --type send --input {inputs}"
        ))
    }

    /// The rules may speak of the topics `a`, `b` and `c`, and of the node `robot`.
    pub fn replay(&self, arguments: &str, rules: &str) -> Finished {
        let scenario = format!("Source:\n topic: a, b, c\n node: robot\nProperty:\n{rules}\n");
        self.write("s.rosmon", scenario);
        self.shell(&format!("rosmon replay {arguments} s.rosmon --json"))
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn records(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).expect(line);
        self.stdout.lines().map(parse).collect()
    }

    /// What `events` printed, which must be in time order.
    pub fn messages(&self) -> Messages {
        let (mut messages, mut latest) = (Messages::new(), 0);
        for (line, record) in self.stdout.lines().zip(self.records()) {
            let exact: BTreeMap<&str, &RawValue> = serde_json::from_str(line).unwrap();
            let time = exact["time"].get().parse::<Time>().unwrap().as_nanos();
            assert!(
                time >= std::mem::replace(&mut latest, time),
                "out of order: {line}"
            );
            for (topic, message) in record["message"].as_object().into_iter().flatten() {
                let node = record["node_event"]["node"].clone();
                (messages.entry(topic.clone()).or_default()).push((
                    time,
                    node,
                    message.to_string(),
                ));
            }
        }
        messages
    }

    /// One key of every property in the summary.
    pub fn column(&self, key: &str) -> Value {
        let summary = self.records().pop().expect(&self.stderr);
        let properties = summary["properties"].as_array().unwrap();
        properties.iter().map(|it| it[key].clone()).collect()
    }

    #[track_caller]
    pub fn assert_statuses(&self, expected: &[&str]) {
        assert_eq!(
            self.column("status"),
            json!(expected),
            "{}{}",
            self.stdout,
            self.stderr
        );
    }

    /// The millisecond of each record of this type.
    pub fn times_of(&self, kind: &str) -> Vec<i64> {
        let records = self.records().into_iter().filter(|it| it["type"] == kind);
        let millis = |it: Value| ((it["time"].as_f64().unwrap() - EPOCH) * 1e3).round() as i64;
        records.map(millis).collect()
    }

    #[track_caller]
    pub fn assert_says(&self, text: &str) {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:?}"
        );
    }
}
