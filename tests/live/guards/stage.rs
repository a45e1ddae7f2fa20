//! A robot under guard, with a laptop on its network, and the strangers who meddle with it.

use std::fs;
use std::path::PathBuf;

use rosmon_bed::{Graph, Host, Process, Stream};
use serde_json::{Value, json};

use crate::rig::{GUARDS, Resident, Robot, Run};

pub const ROBOT: &str = "10.0.0.1";
pub const LAPTOP: &str = "10.0.0.2";
pub const MASTER: &str = "http://10.0.0.1:11311";

pub struct Stage {
    _master: Process,
    laptop: Host,
    pub robot: Robot,
}

/// Whom an alert must name.
pub enum Culprit {
    Local { pid: u32, exe: PathBuf },
    OnTheLaptop,
}

impl Culprit {
    /// A process that is still running.
    pub fn of(process: &Process) -> Self {
        let pid = process.id();
        let exe = fs::read_link(format!("/proc/{pid}/exe")).unwrap();
        Self::Local { pid, exe }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    Robot,
    Laptop,
}

impl Stage {
    pub fn set() -> Self {
        let robot = Robot::without_master();
        let laptop = Host::boot("laptop").unwrap();
        robot.host.cable(ROBOT, &laptop, LAPTOP).unwrap();
        let master = Robot::graph_at(&robot.host, ROBOT, ROBOT).start_master();
        Self {
            _master: master.unwrap(),
            laptop,
            robot,
        }
    }

    pub fn graph(&self, place: Place) -> Graph<'_> {
        match place {
            Place::Robot => Robot::graph_at(&self.robot.host, ROBOT, ROBOT),
            Place::Laptop => Robot::graph_at(&self.laptop, LAPTOP, ROBOT),
        }
    }

    /// Starts one rosmon before the nodes, and one after them.
    pub fn watch<N>(&self, nodes: impl FnOnce(&Graph) -> N) -> (Watch, N) {
        let early = Run::guards(&self.robot, &[]);
        let nodes = nodes(&self.graph(Place::Robot));
        let watch = Watch {
            rosmons: [("early", early), ("late", Run::guards(&self.robot, &[]))],
            expected: Vec::new(),
        };
        (watch, nodes)
    }

    /// The same, where the only node is the resident /base.
    pub fn watch_base(&self) -> (Watch, Resident) {
        self.watch(|graph| Resident::start(graph, "/base", &[]))
    }

    /// A stranger makes one call, which is accepted. Returns who it was, and the call's value.
    pub fn call(
        &self,
        from: Place,
        uri: &str,
        method: &str,
        arguments: &Value,
    ) -> (Culprit, Value) {
        let arguments = arguments.as_array().unwrap().iter().map(Value::to_string);
        let words = ["call", uri, method].map(str::to_owned);
        self.stranger(from, words.into_iter().chain(arguments))
    }

    /// A stranger gets a message of /chatter straight from its publisher.
    pub fn eavesdrop(&self, from: Place, publisher: &Resident, callerid: &str) -> Culprit {
        let words = ["eavesdrop", &publisher.api_uri, "/chatter", callerid];
        let (culprit, length) = self.stranger(from, words.map(str::to_owned));
        assert_eq!(length, size_of::<u32>() + "still here".len());
        culprit
    }

    fn stranger(&self, from: Place, words: impl IntoIterator<Item = String>) -> (Culprit, Value) {
        let mut program = self.graph(from).program("tests/nodes/stranger.py").unwrap();
        let mut stranger = Process::start("stranger", program.args(words)).unwrap();
        assert!(stranger.await_exit().unwrap().success());
        let culprit = match from {
            Place::Robot => Culprit::Local {
                pid: stranger.id(),
                exe: fs::canonicalize("/usr/bin/python3").unwrap(),
            },
            Place::Laptop => Culprit::OnTheLaptop,
        };
        let value = serde_json::from_str(&stranger.lines(Stream::Stdout)[0]);
        (culprit, value.unwrap())
    }
}

/// Two rosmons, which must each raise just the expected alerts.
pub struct Watch {
    rosmons: [(&'static str, Run); 2],
    /// Each alert's guard and severity.
    expected: Vec<(&'static str, &'static str)>,
}

impl Watch {
    /// Waits for a guard's next warning, whose message has these words, and for its episode's end.
    #[track_caller]
    pub fn warns(&mut self, guard: &'static str, culprit: &Culprit, words: &[&str]) {
        self.alert(guard, "warning", culprit, words);
    }

    /// The same for an alert of severity `info`. Returns each rosmon's record.
    #[track_caller]
    pub fn notes(&mut self, guard: &'static str, culprit: &Culprit, words: &[&str]) -> Vec<Value> {
        self.alert(guard, "info", culprit, words)
    }

    #[track_caller]
    fn alert(
        &mut self,
        guard: &'static str,
        severity: &'static str,
        culprit: &Culprit,
        words: &[&str],
    ) -> Vec<Value> {
        self.expected.push((guard, severity));
        let number = self.count(guard);
        let mut alerts = Vec::new();
        for (attach, rosmon) in &self.rosmons {
            let alert = rosmon.await_nth(number, "violation", guard);
            assert_eq!(alert["severity"], severity, "{attach}: {alert}");
            let named = json!([alert["pid"], alert["exe"], alert["user"]]);
            match culprit {
                Culprit::Local { pid, exe } => {
                    assert_eq!(named, json!([pid, exe, "root"]), "{attach}: {alert}");
                }
                Culprit::OnTheLaptop => {
                    assert_eq!(named, json!([null, null, null]), "{attach}: {alert}");
                    assert_eq!(alert["peer"], LAPTOP, "{attach}: {alert}");
                }
            }
            let message = alert["message"].as_str().unwrap();
            for word in words {
                assert!(message.contains(word), "{attach}: no {word} in {alert}");
            }
            rosmon.await_nth(number, "recovered", guard);
            alerts.push(alert);
        }
        alerts
    }

    fn count(&self, guard: &str) -> usize {
        self.expected.iter().filter(|it| it.0 == guard).count()
    }

    /// Each guard fired once for each alert that was expected of it, and saw all that there was.
    #[track_caller]
    pub fn finish(self) {
        let verdict = |guard| match self.count(guard) {
            0 => (guard, "ok", 0),
            count => (guard, "violated", count),
        };
        let verdicts = GUARDS.map(verdict);
        let has_warned = self.expected.iter().any(|it| it.1 == "warning");
        for (attach, rosmon) in self.rosmons {
            let report = rosmon.stop();
            let tallies = report.summary.properties.iter();
            let got: Vec<_> = tallies
                .map(|it| (&*it.name, &*it.status, it.violations))
                .collect();
            assert_eq!(got, verdicts, "{attach}");
            assert_eq!(report.exit_status, i32::from(has_warned), "{attach}");
            report.assert_nothing_missed();
        }
    }
}
