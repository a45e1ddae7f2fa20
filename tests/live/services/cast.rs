//! The servers and clients of tests/nodes/service_puppet.py and .cpp, and `rosmon events` on them.

use std::process::Command;

use rosmon_bed::{Graph, Process, Signal, Stream};
use serde_json::Value;

use crate::rig::{Library, Robot};

pub struct Party(pub Process);

impl Party {
    pub fn start(graph: &Graph, library: Library, name: &str) -> Self {
        let source = match library {
            Library::Roscpp => "tests/nodes/service_puppet.cpp",
            Library::Rospy => "tests/nodes/service_puppet.py",
        };
        Self::of(&mut graph.program(source).unwrap(), name)
    }

    pub fn of(program: &mut Command, name: &str) -> Self {
        let process = Process::start(name, program.arg(format!("__name:={name}"))).unwrap();
        process.await_text(Stream::Stdout, "up ").unwrap();
        Self(process)
    }

    /// A /client, and a /server of /calibrate.
    pub fn pair(robot: &Robot, of_client: Library, of_server: Library) -> (Self, Self) {
        let server = Self::start(&robot.graph(), of_server, "server");
        server.order("serve /calibrate");
        (Self::start(&robot.graph(), of_client, "client"), server)
    }

    #[track_caller]
    pub fn order(&self, order: &str) {
        self.0.order(order).unwrap();
    }

    /// The rest of each line that starts with this word.
    pub fn said(&self, word: &str) -> Vec<String> {
        let lines = self.0.lines(Stream::Stdout);
        let rests = lines.iter().filter_map(|line| line.strip_prefix(word));
        rests.map(|rest| rest.trim().to_owned()).collect()
    }
}

pub struct Calls(pub Process);

pub struct CallLog {
    pub lines: Vec<Value>,
    /// All else that rosmon had to say.
    pub complaints: Vec<String>,
}

impl Calls {
    /// Returns once rosmon is ready.
    pub fn start(robot: &Robot, flags: &[&str]) -> Self {
        let mut rosmon = robot.rosmon();
        rosmon.args(["events", "--type", "call,reply"]).args(flags);
        let process = Process::start("rosmon", &mut rosmon).unwrap();
        process.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(process)
    }

    pub fn stop(mut self) -> CallLog {
        self.0.signal(Signal::INT).unwrap();
        assert_eq!(self.0.await_exit().unwrap().code(), Some(0));
        let mut complaints = self.0.lines(Stream::Stderr);
        complaints
            .retain(|line| !["rosmon: found ROS 1", "rosmon: ready"].contains(&line.as_str()));
        let stdout = self.0.lines(Stream::Stdout);
        let lines = stdout
            .iter()
            .map(|line| serde_json::from_str(line).unwrap());
        CallLog {
            lines: lines
                .filter(|line: &Value| line["node_event"]["type"] != "coverage")
                .collect(),
            complaints,
        }
    }
}

impl CallLog {
    pub fn column(&self, key: &str) -> Vec<&str> {
        let values = self.lines.iter().map(|line| &line["node_event"][key]);
        values.map(|value| value.as_str().expect(key)).collect()
    }

    pub fn kinds(&self) -> Vec<&str> {
        self.column("type")
    }
}
