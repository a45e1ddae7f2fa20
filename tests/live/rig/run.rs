//! `rosmon run --json`, and what it reported.

use std::fs;
use std::process::Command;
use std::time::Instant;

use rosmon_bed::{Process, Signal, Stream, Summary, Tally};
use serde_json::Value;

use super::Robot;

pub struct Run(pub Process);

impl Run {
    /// Monitors a scenario, given as text, without the guards unless the flags have
    /// `--guards`. Returns once rosmon is ready.
    pub fn start(robot: &Robot, scenario: &str) -> Self {
        Self::with_flags(robot, scenario, &[])
    }

    pub fn with_flags(robot: &Robot, scenario: &str, flags: &[&str]) -> Self {
        Self::of(robot.rosmon(), robot, scenario, flags)
    }

    pub fn of(mut rosmon: Command, robot: &Robot, scenario: &str, flags: &[&str]) -> Self {
        fs::write(robot.host.home().join("test.rosmon"), scenario).unwrap();
        rosmon.args(["run", "--json", "--no-guards", "test.rosmon"]);
        Self::ready(rosmon.args(flags))
    }

    /// With no scenario, so that only the guards are checked.
    pub fn guards(robot: &Robot, flags: &[&str]) -> Self {
        Self::ready(robot.rosmon().args(["run", "--json"]).args(flags))
    }

    /// `rosmon` is a whole command line, with `--json`.
    pub fn ready(rosmon: &mut Command) -> Self {
        let run = Self(Process::start("rosmon", rosmon).unwrap());
        run.await_record("ready");
        run
    }

    /// The first record of this type, when it comes.
    #[track_caller]
    pub fn await_record(&self, kind: &str) -> Value {
        self.await_first(kind, |record| record["type"] == kind)
    }

    #[track_caller]
    pub fn await_violation(&self, property: &str) -> Value {
        self.await_first(property, |record| {
            record["type"] == "violation" && record["property"] == property
        })
    }

    /// Waits for a property's record of this type with this number, counting from 1.
    #[track_caller]
    pub fn await_nth(&self, number: usize, kind: &str, property: &str) -> Value {
        let is_wanted = |line: &str| {
            let record = record(line);
            record["type"] == kind && record["property"] == property
        };
        match self.0.await_lines(Stream::Stdout, number, is_wanted) {
            Ok(lines) => record(&lines[number - 1]),
            Err(error) => panic!("no `{kind}` number {number} of {property}: {error:#}"),
        }
    }

    /// Waits for this many records of a type, and returns the last.
    #[track_caller]
    pub fn await_records(&self, count: usize, kind: &str) -> Value {
        let is_wanted = |line: &str| record(line)["type"] == kind;
        match self.0.await_lines(Stream::Stdout, count, is_wanted) {
            Ok(lines) => record(&lines[count - 1]),
            Err(error) => panic!("no `{kind}` number {count}: {error:#}"),
        }
    }

    /// Those of this type so far.
    pub fn count(&self, kind: &str) -> usize {
        let lines = self.0.lines(Stream::Stdout);
        let records = lines.iter().map(|line| record(line));
        records.filter(|record| record["type"] == kind).count()
    }

    #[track_caller]
    pub fn await_blind(&self, reason: &str) -> Value {
        self.await_first(reason, |record| {
            record["type"] == "blind"
                && record["reason"]
                    .as_str()
                    .is_some_and(|why| why.contains(reason))
        })
    }

    /// Repeats an offence until it is reported, for a link that rosmon has yet to find.
    #[track_caller]
    pub fn provoke(&self, property: &str, offend: impl Fn()) {
        let started = Instant::now();
        let is_alert =
            |record: Value| record["type"] == "violation" && record["property"] == property;
        while !self
            .0
            .lines(Stream::Stdout)
            .iter()
            .map(|line| record(line))
            .any(&is_alert)
        {
            assert!(started.elapsed().as_secs() < 60, "{property} never fired");
            offend();
        }
    }

    /// The first line on stderr that has this text, when it comes.
    #[track_caller]
    pub fn await_notice(&self, text: &str) -> String {
        self.0.await_text(Stream::Stderr, text).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        self.0.signal(signal).unwrap();
    }

    #[track_caller]
    fn await_first(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let is_wanted = |line: &str| wanted(&record(line));
        match self.0.await_lines(Stream::Stdout, 1, is_wanted) {
            Ok(lines) => record(&lines[0]),
            Err(error) => panic!("no `{what}` record: {error:#}"),
        }
    }

    pub fn stop(self) -> Report {
        self.stop_by(Signal::INT)
    }

    pub fn stop_by(mut self, signal: Signal) -> Report {
        self.signal(signal);
        self.await_end()
    }

    pub fn await_end(mut self) -> Report {
        let status = self.0.await_exit().unwrap();
        let stdout = self.0.lines(Stream::Stdout);
        Report {
            exit_status: status.code().expect("rosmon exits by itself"),
            summary: Summary::ending(&stdout).unwrap(),
            records: stdout.iter().map(|line| record(line)).collect(),
            process: self.0,
        }
    }
}

fn record(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON on stdout: {line}"))
}

pub struct Report {
    pub exit_status: i32,
    pub summary: Summary,
    pub process: Process,
    records: Vec<Value>,
}

impl Report {
    pub fn records(&self, kind: &str) -> Vec<&Value> {
        let records = self.records.iter();
        records.filter(|record| record["type"] == kind).collect()
    }

    pub fn tally(&self, property: &str) -> &Tally {
        self.summary.of(property).unwrap()
    }

    /// The property of each alert.
    pub fn alarms(&self) -> Vec<&str> {
        let alerts = self.records("violation").into_iter();
        let names = alerts.map(|alert| alert["property"].as_str().expect("a name"));
        names.collect()
    }

    /// Why rosmon went blind, but for a publisher that had no subscriber for a
    /// while: how long a node takes to start is not in a test's hands.
    pub fn faults(&self) -> Vec<&str> {
        let blind = self.records("blind").into_iter();
        let reasons = blind.map(|record| record["reason"].as_str().expect("a reason"));
        reasons
            .filter(|why| !why.contains("no subscriber"))
            .collect()
    }

    /// The property saw all that there was, and counted this.
    #[track_caller]
    pub fn assert_checked(&self, property: &str, steps: usize, violations: usize) {
        let tally = self.tally(property);
        let status = if violations == 0 { "ok" } else { "violated" };
        assert_eq!(
            (tally.status.as_str(), tally.steps, tally.violations),
            (status, steps, violations),
            "the status, steps and violations of {property}"
        );
    }

    #[track_caller]
    pub fn assert_nothing_missed(&self) {
        assert_eq!(self.faults(), [""; 0]);
        assert_eq!(self.summary.packets_lost, 0);
    }
}
